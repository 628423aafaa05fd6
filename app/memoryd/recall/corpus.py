"""The records that one lookup can see, numbered from 0. All ranking statistics come from here alone."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.catalog import Catalogs
from memoryd.recall.text.traits import Trait
from memoryd.recall.vocabulary import Vocabularies, Vocabulary
from memoryd.store import changes, postings
from memoryd.store.transaction import Partition, Reading

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]


class Caches:
    """What lookups keep in memory. Each lookup brings what it reads up to its own snapshot."""

    def __init__(self) -> None:
        self.catalogs = Catalogs()
        self.vocabularies = Vocabularies()


class Corpus:
    def __init__(self, tx: Reading, caches: Caches, partitions: Sequence[Partition]) -> None:
        self.tx = tx
        self.head = changes.head(tx)
        self._caches = caches
        self._columns: dict[str, NDArray[Any]] = {}
        self._postings: dict[str, Rows] = {}
        current = zip(partitions, caches.catalogs.current(tx, partitions, self.head), strict=True)
        filled = [(partition, catalog) for partition, catalog in current if len(catalog)]
        starts = [0, *accumulate(len(catalog) for _, catalog in filled)]
        self.parts = [(partition, catalog, start) for (partition, catalog), start in zip(filled, starts, strict=False)]
        self.size = starts[-1]

    def column(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            self._columns[name] = _joined([catalog.columns[name] for _, catalog, _ in self.parts])
        return self._columns[name]

    def has_trait(self, rows: Rows, trait: Trait) -> NDArray[np.bool_]:
        return np.asarray(self.column("traits")[rows] & trait.value, np.bool_)

    def has_kind(self, rows: Rows, kinds: Collection[str]) -> NDArray[np.bool_]:
        theirs, found = self.column("kind")[rows], np.zeros(len(rows), bool)
        for kind in kinds:
            found |= theirs == hash(kind)
        return found

    def holding(self, tokens: Iterable[str]) -> dict[str, Rows]:
        """For each token, the records that have it, in ascending order."""
        wanted = list(dict.fromkeys(tokens))
        if new := [token for token in wanted if token not in self._postings]:
            by_partition = [
                [catalog.locate(seqs) + start if len(seqs) else seqs for seqs in postings.fetch(self.tx, one, new)]
                for one, catalog, start in self.parts
            ]
            self._postings |= {token: _joined(list(found)) for token, *found in zip(new, *by_partition, strict=True)}
        return {token: self._postings[token] for token in wanted}

    @cached_property
    def vocabularies(self) -> list[Vocabulary]:
        return self._caches.vocabularies.current(self.tx, [partition for partition, _, _ in self.parts], self.head)

    def zeros(self) -> Scores:
        return np.zeros(self.size)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
