"""The records that one lookup can see, numbered from 0. All ranking statistics come from here alone."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.catalog import Catalog, Catalogs
from memoryd.recall.text.traits import Trait
from memoryd.recall.vocabulary import Vocabularies, Vocabulary
from memoryd.store import changes, postings
from memoryd.store.transaction import Partition, Reading
from memoryd.system.sized_cache import SizedCache

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]


POSTINGS_KEPT = 2_000_000
"""16 MB."""
_LONG_LIST = 64


class Caches:
    """What lookups keep in memory. Each lookup brings what it reads up to its own snapshot."""

    def __init__(self) -> None:
        self.catalogs = Catalogs()
        self.vocabularies = Vocabularies()
        self.long_lists: SizedCache[tuple[object, str], Rows] = SizedCache(POSTINGS_KEPT)
        """The holders of common tokens, which are most of what a lookup reads. They last until their scope changes."""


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
            by_partition = [self._holding_in(*part, new) for part in self.parts]
            self._postings |= {token: _joined(list(found)) for token, *found in zip(new, *by_partition, strict=True)}
        return {token: self._postings[token] for token in wanted}

    def _holding_in(self, partition: Partition, catalog: Catalog, start: int, tokens: list[str]) -> list[Rows]:
        kept = self._caches.long_lists
        found = {token: rows for token in tokens if (rows := kept.get((catalog.state, token))) is not None}
        if missing := [token for token in tokens if token not in found]:
            for token, seqs in zip(missing, postings.fetch(self.tx, partition, missing), strict=True):
                found[token] = catalog.locate(seqs) if len(seqs) else seqs
        for token, rows in found.items():
            if len(rows) >= _LONG_LIST:
                kept.put((catalog.state, token), rows, len(rows))
        kept.trim(spare=0)
        return [found[token] + start if start else found[token] for token in tokens]

    @cached_property
    def vocabularies(self) -> list[Vocabulary]:
        return self._caches.vocabularies.current(self.tx, [partition for partition, _, _ in self.parts], self.head)

    def zeros(self) -> Scores:
        return np.zeros(self.size)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
