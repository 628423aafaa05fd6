"""The records that one lookup can see, numbered from 0. All ranking statistics come from here alone."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from memoryd.search.catalog import Catalogs
from memoryd.store import changes, postings
from memoryd.store.transaction import Reading, Shelf

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]


class Corpus:
    def __init__(self, tx: Reading, catalogs: Catalogs, shelves: Sequence[Shelf]) -> None:
        self.tx = tx
        self.head = head = changes.head(tx)
        self._columns: dict[str, NDArray[np.int64]] = {}
        spared = set(shelves)
        current = [(shelf, catalogs.current(tx, shelf, head, spared=spared)) for shelf in shelves]
        filled = [(shelf, catalog) for shelf, catalog in current if len(catalog)]
        starts = [0, *accumulate(len(catalog) for _, catalog in filled)]
        self.parts = [(shelf, catalog, start) for (shelf, catalog), start in zip(filled, starts, strict=False)]
        self.size = starts[-1]

    def column(self, name: str) -> NDArray[np.int64]:
        if name not in self._columns:
            self._columns[name] = _joined([getattr(catalog, name) for _, catalog, _ in self.parts])
        return self._columns[name]

    def holding(self, tokens: Iterable[str]) -> dict[str, Rows]:
        """For each token, the records that have it, in ascending order."""
        wanted = list(dict.fromkeys(tokens))
        by_shelf = [
            [catalog.locate(seqs) + start if len(seqs) else seqs for seqs in postings.fetch(self.tx, shelf, wanted)]
            for shelf, catalog, start in self.parts
        ]
        return {token: _joined([found[index] for found in by_shelf]) for index, token in enumerate(wanted)}

    def zeros(self) -> Scores:
        return np.zeros(self.size)


def _joined(arrays: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
