"""What every embedding model offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memoryd.errors import UnavailableError

Vectors = NDArray[np.float32]

USUAL_TOKENS = 256
"""What a model that does not say is taken to read. It is the limit of all-MiniLM-L6-v2."""


class RefusedError(UnavailableError):
    """The fault may lie with these texts, and not with the model."""

    code = "embedding_failed"


class SlowError(RefusedError):
    """No answer came in time. Fewer texts may do better."""


class BusyError(UnavailableError):
    """The model works, but takes no request for now. `seconds` is 0 if it does not say for how long."""

    def __init__(self, detail: str, *, seconds: float) -> None:
        super().__init__(detail, code="embedding_busy")
        self.seconds = seconds


class Model(Protocol):
    name: str
    """Differs between models whose vectors must not be compared."""

    def fits(self, text: str) -> bool:
        """Whether the model reads this passage to its end."""

    def embed(self, texts: Sequence[str], *, patience: float, is_query: bool = False) -> Vectors:
        """A unit vector for each text."""


def unit_vectors(vectors: Vectors, *, count: int) -> Vectors:
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
        raise ValueError("expected one finite vector for each text")
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def failure(detail: str, code: str = "embedding_failed") -> UnavailableError:
    return UnavailableError(detail, code=code)
