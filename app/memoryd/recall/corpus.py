"""The records that one lookup can see, numbered from 0. All ranking statistics come from here alone."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.catalog import Catalogs
from memoryd.store import changes, postings
from memoryd.store.transaction import Partition, Reading

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]


class Corpus:
    def __init__(self, tx: Reading, catalogs: Catalogs, partitions: Sequence[Partition]) -> None:
        self.tx = tx
        self.head = head = changes.head(tx)
        self._columns: dict[str, NDArray[np.int64]] = {}
        spared = set(partitions)
        current = [(partition, catalogs.current(tx, partition, head, spared=spared)) for partition in partitions]
        filled = [(partition, catalog) for partition, catalog in current if len(catalog)]
        starts = [0, *accumulate(len(catalog) for _, catalog in filled)]
        self.parts = [(partition, catalog, start) for (partition, catalog), start in zip(filled, starts, strict=False)]
        self.size = starts[-1]

    def column(self, name: str) -> NDArray[np.int64]:
        if name not in self._columns:
            self._columns[name] = _joined([getattr(catalog, name) for _, catalog, _ in self.parts])
        return self._columns[name]

    def holding(self, tokens: Iterable[str]) -> dict[str, Rows]:
        """For each token, the records that have it, in ascending order."""
        wanted = list(dict.fromkeys(tokens))
        by_partition = [
            [catalog.locate(seqs) + start if len(seqs) else seqs for seqs in postings.fetch(self.tx, partition, wanted)]
            for partition, catalog, start in self.parts
        ]
        return {token: _joined([found[index] for found in by_partition]) for index, token in enumerate(wanted)}

    def zeros(self) -> Scores:
        return np.zeros(self.size)


def _joined(arrays: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
