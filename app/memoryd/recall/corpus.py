"""The records that one lookup can see, numbered from 0. All ranking statistics come from here alone."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.catalog import Catalog, Catalogs
from memoryd.recall.pool import Pools
from memoryd.recall.text.traits import Trait
from memoryd.recall.vocabulary import Vocabularies, Vocabulary
from memoryd.store import changes, postings
from memoryd.store.transaction import Partition, Reading
from memoryd.system import deadline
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
        self.pools = Pools()
        self.vocabularies = Vocabularies()
        self.long_lists: SizedCache[tuple[object, str], Rows] = SizedCache(POSTINGS_KEPT)
        """The holders of common tokens, which are most of what a lookup reads. They last until their scope changes."""


def filling_caches() -> AbstractContextManager[None]:
    """No deadline applies. A caller that gives up early must leave the next one less to wait for."""
    return deadline.limited(0)


class Part(NamedTuple):
    """One scope, or a pool of many."""

    scope_ids: Sequence[int]
    catalog: Catalog
    start: int
    """The number of its first record in the corpus."""
    holding: Callable[[list[str]], list[Rows]]
    """For each token, its rows in the catalog."""


class Corpus:
    def __init__(self, tx: Reading, caches: Caches, scope_ids: Sequence[int], *, archived: bool) -> None:
        self.tx = tx
        self.head = changes.head(tx)
        self._caches = caches
        self._columns: dict[str, NDArray[Any]] = {}
        self._postings: dict[str, Rows] = {}
        self.parts: list[Part] = []
        self.size = 0
        with filling_caches():
            self._pool = pool = caches.pools.current(tx, scope_ids, self.head, archived=archived)
            pooled = set(pool.scope_ids if pool else ())
            partitions = [Partition(one, archived) for one in scope_ids if one not in pooled]
            current = zip(partitions, caches.catalogs.current(tx, partitions, self.head), strict=True)
        if pool:
            self._add(pool.scope_ids, pool.catalog, lambda tokens: [*map(pool.holding, tokens)])
        self._partitions = {partition: catalog for partition, catalog in current if len(catalog)}
        for partition, catalog in self._partitions.items():
            self._add((partition.scope_id,), catalog, partial(_holding_in, tx, caches, partition, catalog))

    def _add(self, scope_ids: Sequence[int], catalog: Catalog, holding: Callable[[list[str]], list[Rows]]) -> None:
        if len(catalog):
            self.parts.append(Part(scope_ids, catalog, self.size, holding))
            self.size += len(catalog)

    def column(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            self._columns[name] = _joined([part.catalog.columns[name] for part in self.parts])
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
        deadline.check()  # what is in memory is read with no statement to check it
        wanted = list(dict.fromkeys(tokens))
        if new := [token for token in wanted if token not in self._postings]:
            by_part = [
                [rows + start if start else rows for rows in holding(new)] for _, _, start, holding in self.parts
            ]
            self._postings |= {token: _joined(list(found)) for token, *found in zip(new, *by_part, strict=True)}
        return {token: self._postings[token] for token in wanted}

    @cached_property
    def vocabularies(self) -> list[Vocabulary]:
        pooled = [self._pool.vocabulary] if self._pool else []
        with filling_caches():
            return pooled + self._caches.vocabularies.current(self.tx, list(self._partitions), self.head)

    def zeros(self) -> Scores:
        return np.zeros(self.size)


def _holding_in(tx: Reading, caches: Caches, partition: Partition, catalog: Catalog, tokens: list[str]) -> list[Rows]:
    kept = caches.long_lists
    found = {token: rows for token in tokens if (rows := kept.get((catalog.state, token))) is not None}
    if missing := [token for token in tokens if token not in found]:
        for token, seqs in zip(missing, postings.fetch(tx, partition, missing), strict=True):
            found[token] = catalog.locate(seqs) if len(seqs) else seqs
    for token, rows in found.items():
        if len(rows) >= _LONG_LIST:
            kept.put((catalog.state, token), rows, len(rows))
    kept.trim(spare=0)
    return [found[token] for token in tokens]


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
