"""An embedding model that runs here, on the CPU."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memoryd.recall.embeddings.in_thread import beside
from memoryd.recall.embeddings.models import Vectors, failure, unit_vectors

_MOST_TOKENS = 256
_MOST_AT_ONCE = 4
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_POOLING_FILE = "1_Pooling/config.json"


class Onnx:
    """A sentence-embedding model from a folder or from the Hugging Face hub."""

    def __init__(self, setting: str) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise failure(
                "embedding_model needs memoryd installed with its `semantic` extra.", "extra_missing"
            ) from error
        find = _finder(setting)
        weights = next(filter(None, map(find, _ONNX_FILES)), None)
        tokenizer = weights and find("tokenizer.json")
        if weights is None or tokenizer is None:
            raise failure(f"Cannot get onnx/model.onnx and tokenizer.json from {setting}.", "model_not_found")
        self.name = f"{setting}#{weights.stat().st_size}"
        pooling = find(_POOLING_FILE)
        self._first_token_only = bool(pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
        self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Cores do more on a text each than together on one. From four cores up, a lone query gets help.
        self._at_once = min(cores := _cores(), _MOST_AT_ONCE)
        options.intra_op_num_threads = min(max(cores // 2, 1), _MOST_AT_ONCE)
        # Idle threads that spin would take the processor from the requests.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def embed(self, texts: Sequence[str], *, patience: float) -> Vectors:
        # A run for each text: there is no padding to pay for, and no vector depends on its batch.
        waiting = iter(sorted(set(texts), key=len, reverse=True))  # the short ones last, so that all end together

        def take_turns() -> dict[str, Any]:
            return {text: self._embed_one(text) for text in waiting}

        helpers = [beside(take_turns) for _ in range(min(self._at_once, len(texts)) - 1)]
        found = take_turns()
        for result in helpers:
            found |= result()
        return unit_vectors(np.array([found[text] for text in texts], dtype=np.float32), count=len(texts))

    def _embed_one(self, text: str) -> Any:
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        if output.ndim == 1:
            return output
        return output[0] if self._first_token_only else output.mean(axis=0)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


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
