"""all-MiniLM-L6-v2 on ONNX Runtime, for the peers that leave the choice of an embedder to their user."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

DIMENSIONS = 384


class MiniLM:
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()
        # The peers take an older major version of tokenizers than ours, so its types are not the ones checked.
        self._tokenizer: Any = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._session = onnxruntime.InferenceSession(str(folder / "model.onnx"), providers=["CPUExecutionProvider"])

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        """The signature is that of mem0's embedders."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, feed)[0][0].mean(axis=0)
        unit: list[float] = (vector / np.linalg.norm(vector)).tolist()
        return unit
