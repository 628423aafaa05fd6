"""What every embedding model offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memoryd.errors import UnavailableError

Vectors = NDArray[np.float32]


class RefusedError(UnavailableError):
    """The fault may lie with these texts, and not with the model."""


class Model(Protocol):
    name: str
    """Differs between models whose vectors must not be compared."""

    def embed(self, texts: Sequence[str], *, patience: float) -> Vectors:
        """A unit vector for each text."""


def unit_vectors(vectors: Vectors, *, count: int) -> Vectors:
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
        raise ValueError("expected one finite vector for each text")
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def failure(detail: str, code: str = "embedding_failed") -> UnavailableError:
    return UnavailableError(detail, code=code)
