"""Embedding models: ONNX on the CPU, or an OpenAI-compatible endpoint."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

import httpx
import numpy as np
from numpy.typing import NDArray

from memoryd.errors import UnavailableError

Vectors = NDArray[np.float32]

_MOST_TOKENS = 256
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_POOLING_FILE = "1_Pooling/config.json"
# How servers say that a text or a batch is too long for the model. llama.cpp's says 500.
_REFUSALS = (400, 413, 422, 500)


class RefusedError(UnavailableError):
    """The fault may lie with these texts, and not with the model."""


class Model(Protocol):
    name: str
    """Differs between models whose vectors must not be compared."""

    def embed(self, texts: Sequence[str], *, patience: float) -> Vectors:
        """A unit vector for each text."""


def open_model(setting: str, *, api_key: str | None) -> Model:
    return Endpoint(setting, api_key) if setting.startswith(("http://", "https://")) else Onnx(setting)


class Endpoint:
    """`http://localhost:11434/v1#nomic-embed-text`: the address, and after the # the model to ask for."""

    def __init__(self, setting: str, api_key: str | None) -> None:
        address, _, model = setting.partition("#")
        url = httpx.URL(address)
        path = url.path.rstrip("/").removesuffix("/embeddings") or ("" if "embeddings" in url.path else "/v1")
        self._url = url.copy_with(path=f"{path}/embeddings")
        self._model = {"model": unquote(model)} if model else {}
        self.name = f"{self._url.copy_with(userinfo=b'', query=None)}#{model}"
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def embed(self, texts: Sequence[str], *, patience: float) -> Vectors:
        try:
            response = self._http.post(self._url, json={**self._model, "input": list(texts)}, timeout=patience)
        except httpx.HTTPError as error:
            raise _failure(f"{self.name} did not answer ({type(error).__name__}).") from error
        if not response.is_success:  # the body is not quoted: it may echo memory text
            detail = f"{self.name} answered {response.status_code}. Check the model's name and embedding_api_key."
            raise (RefusedError if response.status_code in _REFUSALS else UnavailableError)(
                detail, code="embedding_failed"
            )
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            return _unit(np.array([item["embedding"] for item in items], dtype=np.float32), count=len(texts))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise _failure(f"{self.name} did not answer with embeddings in the OpenAI format.") from error


class Onnx:
    """A sentence-embedding model from a folder or from the Hugging Face hub."""

    def __init__(self, setting: str) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise _failure(
                "embedding_model needs memoryd installed with its `semantic` extra.", "extra_missing"
            ) from error
        find = _finder(setting)
        weights = next(filter(None, map(find, _ONNX_FILES)), None)
        tokenizer = weights and find("tokenizer.json")
        if weights is None or tokenizer is None:
            raise _failure(f"Cannot get onnx/model.onnx and tokenizer.json from {setting}.", "model_not_found")
        self.name = f"{setting}#{weights.stat().st_size}"
        pooling = find(_POOLING_FILE)
        self._first_token_only = bool(pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
        self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Idle threads that spin would take the processor from the requests.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def embed(self, texts: Sequence[str], *, patience: float) -> Vectors:
        # One text at a time: there is no padding to pay for, and no vector depends on its batch.
        return _unit(np.array([self._embed_one(text) for text in texts], dtype=np.float32), count=len(texts))

    def _embed_one(self, text: str) -> Any:
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        if output.ndim == 1:
            return output
        return output[0] if self._first_token_only else output.mean(axis=0)


def _finder(setting: str) -> Callable[[str], Path | None]:
    folder = Path(setting).expanduser()
    if folder.is_dir() or folder.is_absolute() or setting.startswith("."):
        return lambda name: folder / name if (folder / name).is_file() else None

    import huggingface_hub

    def cached(name: str) -> Path | None:
        found = huggingface_hub.try_to_load_from_cache(setting, name)
        return Path(found) if isinstance(found, str) else None

    def download(name: str) -> Path | None:
        try:
            return Path(huggingface_hub.hf_hub_download(setting, name))
        except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
            return None

    # Once a model is here, starting needs no network, and the hub cannot change it underneath the vectors.
    return cached if any(map(cached, _ONNX_FILES)) and cached("tokenizer.json") else download


def _unit(vectors: Vectors, *, count: int) -> Vectors:
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
        raise ValueError("expected one finite vector for each text")
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def _failure(detail: str, code: str = "embedding_failed") -> UnavailableError:
    return UnavailableError(detail, code=code)
