"""An embedding model that runs here, on the CPU."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from memoryd.recall.embeddings import pooling
from memoryd.recall.embeddings.in_thread import started
from memoryd.recall.embeddings.model_folder import read_model
from memoryd.recall.embeddings.models import Vectors, failure, unit_vectors

_MOST_AT_ONCE = 4
_IN_8_BITS = "8bit"
_POOLED_OUTPUT = "sentence_embedding"
_OUTPUTS_FOR_OTHER_TASKS = ("logits", "pooler_output", "present.")
_TOKEN_INPUTS: dict[str, Callable[[list[int]], Any]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.arange(len(ids)),
}
_TYPES = {
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
}


class Onnx:
    """A sentence-embedding model from a folder or from the Hugging Face hub.

    `name#cls` chooses the pooling, and `name#8bit` the 8-bit copy.
    """

    def __init__(self, setting: str) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise failure(
                "embedding_model needs memoryd installed with its `semantic` extra.", "extra_missing"
            ) from error
        source, choices = _taken_apart(setting)
        self._folder = folder = read_model(source, in_8_bits=_IN_8_BITS in choices)
        self._tokenizer = tokenizers.Tokenizer.from_file(folder.tokenizer).compile()
        self._truncation = tokenizers.Truncation(folder.most_tokens)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Cores do more on a text each than together on one. From four cores up, a lone query gets help.
        self._at_once = min(cores := _cores(), _MOST_AT_ONCE)
        options.intra_op_num_threads = min(max(cores // 2, 1), _MOST_AT_ONCE)
        # Idle threads that spin would take the processor from the requests.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(folder.graph), options, providers=["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        self._output = _output_of(self._session, source)
        self._pooling = [one for one in choices if one != _IN_8_BITS][-1:] or folder.pooling
        is_pooled = self._output.name == _POOLED_OUTPUT or len(self._output.shape) == 2
        self._refuse_what_is_unknown(source, is_pooled=is_pooled)

        # A mean with no prompt adds nothing to the name, which keeps the vectors that the first release stored.
        method = self._output.name if is_pooled else "+".join(self._pooling)
        particulars = [method] * (method != "mean") + [folder.record_prompt] * bool(folder.record_prompt)
        self.name = "#".join([setting, str(folder.graph.stat().st_size), *particulars])

    def fits(self, text: str) -> bool:
        return len(self._ids(self._folder.record_prompt + text, truncation=None)) <= self._folder.most_tokens

    def embed(self, texts: Sequence[str], *, patience: float, is_query: bool = False) -> Vectors:
        prompt = self._folder.query_prompt if is_query else self._folder.record_prompt
        # A run for each text: there is no padding to pay for, and no vector depends on its batch.
        waiting = iter(sorted(set(texts), key=len, reverse=True))  # the short ones last, so that all end together

        def take_turns() -> dict[str, Any]:
            return {text: self._embed_one(prompt + text) for text in waiting}

        helpers = [started(take_turns) for _ in range(min(self._at_once, len(texts)) - 1)]
        found = take_turns()
        for helper in helpers:
            found |= helper.result()
        return unit_vectors(np.array([found[text] for text in texts], dtype=np.float32), count=len(texts))

    def _embed_one(self, text: str) -> Any:
        ids = self._ids(text, truncation=self._truncation)
        feed = {entry.name: _value_of(entry, ids) for entry in self._inputs}
        output = self._session.run([self._output.name], feed)[0][0].astype(np.float32, copy=False)
        return output if output.ndim == 1 else pooling.pool(output, self._pooling)

    def _ids(self, text: str, *, truncation: Any) -> list[int]:
        text = text.lower() if self._folder.lower_case else text
        ids: list[int] = self._tokenizer.encode(text, padding=None, truncation=truncation).ids
        return ids

    def _refuse_what_is_unknown(self, source: str, *, is_pooled: bool) -> None:
        needs = [f"the input {one.name}" for one in self._inputs if not _is_known(one)]
        if not is_pooled:
            needs += [f"the pooling mode {mode}" for mode in self._pooling if mode not in pooling.MODES]
            needs += [f"a {layer} layer that is not in its ONNX file" for layer in self._folder.further_layers]
        if needs:
            raise failure(
                f"memoryd cannot run {source}, which needs {' and '.join(needs)}. Serve it from an endpoint instead.",
                "model_unsupported",
            )


def _taken_apart(setting: str) -> tuple[str, list[str]]:
    """The model, and the choices after it. Any other `#` is part of a folder's name."""
    source, _, last = setting.rpartition("#")
    if not source or last not in (*pooling.MODES, _IN_8_BITS):
        return setting, []
    source, choices = _taken_apart(source)
    return source, [*choices, last]


def _output_of(session: Any, source: str) -> Any:
    usable = [one for one in session.get_outputs() if not one.name.startswith(_OUTPUTS_FOR_OTHER_TASKS)]
    if not usable:
        raise failure(f"{source} is not an embedding model: it has no output of vectors.", "model_unsupported")
    return next((one for one in usable if one.name == _POOLED_OUTPUT), usable[0])


def _is_known(entry: Any) -> bool:
    return entry.type in _TYPES and (entry.name in _TOKEN_INPUTS or entry.name.startswith("past_key_values."))


def _value_of(entry: Any, ids: list[int]) -> Any:
    if entry.name in _TOKEN_INPUTS:
        return np.array([_TOKEN_INPUTS[entry.name](ids)], dtype=_TYPES[entry.type])
    _, heads, _, width = entry.shape  # a decoder's cache of earlier tokens, of which there are none
    return np.zeros((1, heads, 0, width), dtype=_TYPES[entry.type])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
