"""Keep a model in use: load it, work round what it refuses, and leave it alone for a while when it fails."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from memoryd.config import Settings
from memoryd.errors import MemorydError
from memoryd.recall.embeddings.in_thread import started
from memoryd.recall.embeddings.matrix import Matrices
from memoryd.recall.embeddings.models import BusyError, Model, RefusedError, SlowError, Vectors, failure
from memoryd.recall.embeddings.onnx import Onnx

BATCH = 32

# Ollama gives up loading a model when the caller hangs up, and by default allows itself five minutes.
_PATIENCE_FOR_LOADING = 300.0
_PATIENCE_WITH_NO_JOB = 12.0  # someone waits: a command, or a hook, which is allowed twenty seconds
_PATIENCE_FOR_RECORDS = 60.0
_RETRY_SECONDS = (1.0, 60.0)
_LONGEST_PAUSE_ON_REQUEST = 86_400.0
_PROBE = "memory"
_SHORTEST_RETRIED = 100


class Loaded(NamedTuple):
    model: Model
    dimensions: int
    matrices: Matrices
    signature: str


class Runner:
    def __init__(self, setting: str, settings: Settings) -> None:
        self.setting_hash = hashlib.sha256(setting.encode()).hexdigest()  # an address may hold a password
        self.has_job = False
        """Whether a background job loads the model, so that no caller need wait for that."""
        self.batch_size = BATCH
        self._setting = setting
        self._is_endpoint = setting.startswith(("http://", "https://"))
        self._api_key = settings.embedding_api_key.get_secret_value() if settings.embedding_api_key else None
        self._query_seconds = settings.embedding_wait_seconds
        self._loaded: Loaded | None = None
        self._loading = threading.Lock()
        self._failure: MemorydError | None = None
        self._retry_at = self._pause = 0.0
        self._late: Future[Vectors] | None = None

    def load(self) -> Loaded:
        """During the pause after a failure, raises that again."""
        with self._loading:
            return self._load()

    def ready(self) -> Loaded | None:
        """For a lookup, which loads the model only where no job will."""
        if time.monotonic() < self._retry_at or (self._late and not self._late.done()):
            return None
        if self._loaded is None and not self.has_job and self._loading.acquire(blocking=False):
            try:
                with suppress(MemorydError):
                    self._load()
            finally:
                self._loading.release()
        return self._loaded

    def embed_records(self, loaded: Loaded, texts: list[str]) -> Vectors:
        return self._embed(loaded, texts, patience=_PATIENCE_FOR_RECORDS, is_query=False)

    def start_query(self, loaded: Loaded, query: str) -> Callable[[], Vectors | None]:
        """Return the call that waits for the vector. A late request is left to run, and so to load the model."""
        deadline = time.monotonic() + self._query_seconds
        outcome = started(partial(self._embed, loaded, [query], patience=self._patience, is_query=True))

        def wait() -> Vectors | None:
            try:
                return outcome.result(deadline - time.monotonic() if self._is_endpoint and self.has_job else None)
            except TimeoutError:
                self._late = outcome
            except MemorydError:
                pass
            return None

        return wait

    @property
    def _patience(self) -> float:
        return _PATIENCE_FOR_LOADING if self.has_job else max(_PATIENCE_WITH_NO_JOB, self._query_seconds)

    def _load(self) -> Loaded:
        self._require_no_pause()
        if (loaded := self._loaded) is None:
            with self._watching():
                model = self._open()
                dimensions = self._probe(model).shape[1]
            # With the setting, because the backlog is counted by it before any model is loaded.
            signature = f"{model.name}|{dimensions}|{self.setting_hash}"
            loaded = self._loaded = Loaded(model, dimensions, Matrices(dimensions), signature)
        return loaded

    def _open(self) -> Model:
        if not self._is_endpoint:
            return Onnx(self._setting)
        from memoryd.recall.embeddings.endpoint import Endpoint  # httpx is slow to import

        return Endpoint(self._setting, self._api_key)

    def _probe(self, model: Model) -> Vectors:
        """Raises if the model itself is at fault, and not some text."""
        return model.embed([_PROBE], patience=self._patience)

    def _require_no_pause(self) -> None:
        if self._failure and time.monotonic() < self._retry_at:
            raise self._failure.with_traceback(None)

    def _embed(self, loaded: Loaded, texts: list[str], *, patience: float, is_query: bool) -> Vectors:
        self._require_no_pause()
        with self._watching():
            found = self._work_round(loaded, texts, partial(loaded.model.embed, patience=patience, is_query=is_query))
            if found.shape[1] != loaded.dimensions:
                raise failure("The embedding model changed size.")
        self._pause = 0.0
        return found

    def _work_round(self, loaded: Loaded, texts: list[str], embed: Callable[[list[str]], Vectors]) -> Vectors:
        """What a working model refuses, or takes too long over, is split, shortened, and at last given up."""
        if len(texts) <= self.batch_size:
            try:
                return embed(texts)
            except SlowError:
                if not self.has_job and len(texts) == 1:
                    raise
                self._probe(loaded.model)
                if len(texts) > 1:  # or every batch would cost the same wait
                    self.batch_size = (len(texts) + 1) // 2
            except RefusedError:
                self._probe(loaded.model)
        if len(texts) > 1:
            halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
            return np.concatenate([self._work_round(loaded, half, embed) for half in halves])
        if len(texts[0]) > _SHORTEST_RETRIED:
            return self._work_round(loaded, [texts[0][: len(texts[0]) // 2]], embed)
        try:
            return embed(texts)  # the fault may have passed just before the probe
        except RefusedError:
            self._probe(loaded.model)
            return np.zeros((1, loaded.dimensions), np.float32)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Whatever goes wrong, pause, for longer each time. Then load the model again, unless it was only busy."""
        try:
            yield
        except Exception as error:
            shortest, longest = _RETRY_SECONDS
            self._pause = longest if isinstance(error, SlowError) else min(max(self._pause * 2, shortest), longest)
            pause = self._pause
            if isinstance(error, BusyError):
                pause = min(error.seconds, _LONGEST_PAUSE_ON_REQUEST) or pause
            else:
                self._loaded = None
            self._retry_at = max(self._retry_at, time.monotonic() + pause)
            if isinstance(error, MemorydError):
                self._failure = error
                raise
            self._failure = failure(f"The embedding model failed: {error}")
            raise self._failure from error
