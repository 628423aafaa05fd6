"""Embed records by following the change log, and compare queries with them."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from memoryd.config import Settings
from memoryd.errors import MemorydError, UnavailableError
from memoryd.recall.corpus import Corpus
from memoryd.recall.embeddings.in_thread import beside
from memoryd.recall.embeddings.matrix import STORED_AS, Matrices
from memoryd.recall.embeddings.models import Model, RefusedError, Vectors
from memoryd.recall.embeddings.onnx import Onnx
from memoryd.recall.relevance import Similarity
from memoryd.recall.text.passages import pieces
from memoryd.schemas.queries import Extent
from memoryd.schemas.records import Record
from memoryd.store import changes, meta, vectors
from memoryd.store.database import Store
from memoryd.store.rows import Stored
from memoryd.store.transaction import Reading, Writing

PASSAGE_CHARACTERS = 1_000
MOST_PASSAGES = 32

_POSITION = "embedding_position"
_BACKFILL_BELOW = "embedding_backfill_below"
_BATCH = 32
_PATIENCE_FOR_RECORDS = 60.0
_PATIENCE_FOR_QUERY = 3.0
_RETRY_SECONDS = (1.0, 60.0)
_PROBE = "memory"
_SHORTEST_RETRIED = 100
# Digits, punctuation and CJK: each is about a whole token, where a letter is about a quarter of one.
_DENSE = re.compile(r"[!-@\[-`{-~\u2e80-\U0010ffff]")


class _Loaded(NamedTuple):
    model: Model
    dimensions: int
    matrices: Matrices
    signature: str


class Embedder:
    def __init__(self, store: Store, settings: Settings, model: str) -> None:
        self._store = store
        self._model = model
        self._setting = hashlib.sha256(model.encode()).hexdigest()  # an address may hold a password
        self._api_key = settings.embedding_api_key.get_secret_value() if settings.embedding_api_key else None
        self._threshold = settings.embedding_min_similarity
        self._loaded: _Loaded | None = None
        self._loading = threading.Lock()
        self._failure: MemorydError | None = None
        self._retry_at = self._pause = 0.0
        self._followed = False

    def pending(self, tx: Reading, extent: Extent) -> int:
        return vectors.count_lacking(tx, extent, setting=self._setting)

    def lag(self, tx: Reading) -> int:
        return changes.head(tx) - meta.number(tx, _POSITION)

    def follow(self, *, seconds: float = 1.0) -> bool:
        """Work on the backlog for up to about this long. True if the time ran out first."""
        self._followed = True
        if self._failure and time.monotonic() < self._retry_at:
            raise self._failure.with_traceback(None)
        with self._loading:
            loaded = self._load()
        deadline = time.monotonic() + seconds
        with self._store.lease("embeddings") as ours:
            while ours and self._step(loaded):
                if time.monotonic() >= deadline:
                    return True
        return False

    def finish(self, *, seconds: float) -> None:
        """Before a short-lived process exits. The model is loaded only if there is something to embed."""
        with self._store.read() as tx:
            idle = not self.pending(tx, Extent())
        if not idle:
            self.follow(seconds=seconds)

    def similarity(self, corpus: Corpus, query: str) -> Callable[[], Similarity | None]:
        """Start to embed the query. The result is None when meaning cannot be had, and keywords alone must do."""
        loaded = self._ready()
        if loaded is None or vectors.signature(corpus.tx) != loaded.signature or not any(map(str.isalnum, query)):
            return lambda: None
        embedded = beside(partial(self._embed, loaded, [query[:PASSAGE_CHARACTERS]], patience=_PATIENCE_FOR_QUERY))
        return partial(self._compare, corpus, loaded, embedded)

    def _compare(self, corpus: Corpus, loaded: _Loaded, embedded: Callable[[], Vectors]) -> Similarity | None:
        try:
            wanted = embedded()[0]
        except MemorydError:
            return None
        cosines = corpus.zeros()
        matrices = loaded.matrices.current(corpus.tx, [part.scope_ids for part in corpus.parts], corpus.head)
        for (_, catalog, start, _), matrix in zip(corpus.parts, matrices, strict=True):
            for seqs, rows in matrix.blocks:
                places = np.searchsorted(catalog.seq, seqs)
                here = catalog.seq.take(places, mode="clip") == seqs
                # Row by row: `@` would start threads that go on spinning, and slow the model for the next lookup.
                products = np.vecdot(rows, wanted)[here].astype(np.float64)
                # Rounded, because the last bits of a product depend on the processor.
                np.maximum.at(cosines, places[here] + start, products.round(4))
        return Similarity(cosines, self._threshold)

    def _ready(self) -> _Loaded | None:
        """A lookup loads the model only where no background job will, and leaves a failed one alone for a while."""
        may_try = self._loaded is None and not self._followed and time.monotonic() >= self._retry_at
        if may_try and self._loading.acquire(blocking=False):
            try:
                with suppress(MemorydError):
                    self._load()
            finally:
                self._loading.release()
        return self._loaded

    def _load(self) -> _Loaded:
        if (loaded := self._loaded) is None:
            with self._watching():
                model = open_model(self._model, api_key=self._api_key)
                dimensions = model.embed([_PROBE], patience=_PATIENCE_FOR_QUERY * 3).shape[1]
            # With the setting, because the backlog is counted by it before any model is loaded.
            signature = f"{model.name}|{dimensions}|{self._setting}"
            loaded = self._loaded = _Loaded(model, dimensions, Matrices(dimensions), signature)
            self._failure = None
        return loaded

    def _embed(self, loaded: _Loaded, texts: list[str], *, patience: float) -> np.ndarray:
        with self._watching():
            found = _embed_what_it_takes(loaded, texts, patience=patience)
        self._pause = 0.0
        return found

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Whatever goes wrong in a model, drop it, and load it again after a pause that grows."""
        try:
            yield
        except Exception as error:
            self._loaded = None
            self._pause = min(max(self._pause * 2, _RETRY_SECONDS[0]), _RETRY_SECONDS[1])
            self._retry_at = time.monotonic() + self._pause
            if isinstance(error, MemorydError):
                self._failure = error
                raise
            self._failure = UnavailableError(f"The embedding model failed: {error}", code="embedding_failed")
            raise self._failure from error

    def _step(self, loaded: _Loaded) -> bool:
        """Embed one batch: fresh changes first, then older records that have no vector. False when there are none."""
        with self._store.read() as tx:
            same_model = vectors.signature(tx) == loaded.signature
            batch = changes.after(tx, meta.number(tx, _POSITION), limit=_BATCH) if same_model else None
            below = meta.number(tx, _BACKFILL_BELOW)
            if batch:
                due = vectors.lacking_among(tx, [change.seq for change in batch])
                cursor = (_POSITION, batch[-1].position)
            elif batch is not None and below:
                due = vectors.lacking_below(tx, below, limit=_BATCH)
                cursor = (_BACKFILL_BELOW, due[-1].seq if due else 0)
            elif batch is not None:
                return False
        if batch is None:
            self._store.write(lambda tx: self._start_afresh(tx, loaded))
            return True
        embedded = self._embed_records(loaded, due)

        def save(tx: Writing) -> None:
            vectors.save(tx, embedded)
            meta.put(tx, *cursor)

        self._store.write(save)
        return True

    def _start_afresh(self, tx: Writing, loaded: _Loaded) -> None:
        if vectors.signature(tx) != loaded.signature:
            vectors.start_over(tx, signature=loaded.signature, setting=self._setting)
        meta.put(tx, _POSITION, changes.head(tx))
        meta.put(tx, _BACKFILL_BELOW, 2**63 - 1)

    def _embed_records(self, loaded: _Loaded, due: list[Stored]) -> list[tuple[Stored, bytes]]:
        passages = [_passages(one.record) for one in due]
        texts = [text for some in passages for text in some]
        found = iter(
            vector.astype(STORED_AS).tobytes()
            for start in range(0, len(texts), _BATCH)
            for vector in self._embed(loaded, texts[start : start + _BATCH], patience=_PATIENCE_FOR_RECORDS)
        )
        return [(one, b"".join(next(found) for _ in some)) for one, some in zip(due, passages, strict=True)]


def open_model(setting: str, *, api_key: str | None) -> Model:
    if not setting.startswith(("http://", "https://")):
        return Onnx(setting)
    from memoryd.recall.embeddings.endpoint import (
        Endpoint,  # httpx is slow to import, and a server has no other use for it
    )

    return Endpoint(setting, api_key)


def _embed_what_it_takes(loaded: _Loaded, texts: list[str], *, patience: float) -> Vectors:
    """A text that a working model refuses is shortened, and at last given up, so that it holds up no others."""
    try:
        found = loaded.model.embed(texts, patience=patience)
    except RefusedError:
        loaded.model.embed([_PROBE], patience=patience)  # raises if the model itself is at fault
        if len(texts) > 1:
            halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
            return np.concatenate([_embed_what_it_takes(loaded, half, patience=patience) for half in halves])
        if len(texts[0]) > _SHORTEST_RETRIED:
            return _embed_what_it_takes(loaded, [texts[0][: len(texts[0]) // 2]], patience=patience)
        try:
            found = loaded.model.embed(texts, patience=patience)  # the fault may have passed just before the probe
        except RefusedError:
            loaded.model.embed([_PROBE], patience=patience)
            return np.zeros((1, loaded.dimensions), np.float32)
    if found.shape[1] != loaded.dimensions:
        raise UnavailableError("The embedding model changed size.", code="embedding_failed")
    return found


def _passages(record: Record) -> list[str]:
    """Stretches that a model reads to the end: fewer characters of code or Chinese than of English."""
    passages, room = [""], PASSAGE_CHARACTERS
    for piece in pieces(record.content[: PASSAGE_CHARACTERS * MOST_PASSAGES]):
        size = len(piece) + 3 * len(_DENSE.findall(piece))
        if size > room:
            passages.append("")
            room = PASSAGE_CHARACTERS
        passages[-1] += piece
        room -= size
    title = (record.title or "").strip()[:200]
    return [f"{title}\n{passage}".strip() for passage in passages if passage.strip()][:MOST_PASSAGES] or [
        title or _PROBE
    ]
