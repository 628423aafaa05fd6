"""How a model's vectors for each token become one for the text, as sentence-transformers defines it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from memoryd.recall.embeddings.models import Vectors

MODES: dict[str, Callable[[Vectors], Any]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / np.sqrt(len(tokens)),
    "weightedmean": lambda tokens: np.average(tokens, axis=0, weights=np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}


def modes_in(config: Mapping[str, Any]) -> list[str]:
    """A newer file names its modes. An older one has a flag for each, such as `pooling_mode_cls_token`."""
    if named := config.get("pooling_mode"):
        return [named] if isinstance(named, str) else list(named)
    flags = [name.removeprefix("pooling_mode_") for name in config if name.startswith("pooling_mode_") and config[name]]
    found = {flag if flag in MODES else flag.removesuffix("_tokens").removesuffix("_token") for flag in flags}
    return [*(mode for mode in MODES if mode in found), *sorted(found - MODES.keys())] or ["mean"]


def pool(tokens: Vectors, modes: Sequence[str]) -> Vectors:
    return np.concatenate([MODES[mode](tokens) for mode in modes])
