"""Many small scopes, searched as one.

The database's index is by scope, so asking it about a thousand scopes is a thousand searches for every token. A pool
reads their tokens into one index in memory instead, and follows the change log as a catalog does.
"""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.catalog import Catalog
from memoryd.recall.vocabulary import Vocabulary
from memoryd.store import changes, postings, reindex, scans
from memoryd.store.scope_sets import FEW
from memoryd.store.transaction import Reading
from memoryd.system.sized_cache import SizedCache

POSTINGS_KEPT = 4_000_000
"""About 40 MB."""
LARGEST_SCOPE = 500
"""In records. A larger scope is worth its own searches of the database."""
STEP = 16
"""A pool takes scopes in steps of this many, so that not every new project has it read again."""

_NONE = np.empty(0, np.intp)


class Pool(NamedTuple):
    """As it was at one position in the change log."""

    scope_ids: Sequence[int]
    catalog: Catalog
    vocabulary: Vocabulary
    documents: Mapping[str, list[int]]
    """For each token. A document is one state of a record. The lists are shared with later states, and only grow."""
    rows: NDArray[np.intp]
    """Each document's row in the catalog, or -1 if its record has since changed."""

    def holding(self, token: str) -> NDArray[np.intp]:
        if token not in self.documents:
            return _NONE
        documents = np.array(self.documents[token][:], np.intp)
        rows = self.rows[documents[documents < len(self.rows)]]
        return np.sort(rows[rows >= 0])


class _Follower:
    def __init__(self, candidates: Sequence[int], *, archived: bool) -> None:
        self.lock = threading.Lock()
        self.postings = 0
        self._candidates, self._archived = candidates, archived
        self._pool: Pool | None = None
        self._position = self._outdated = 0
        self._documents: defaultdict[str, list[int]] = defaultdict(list)

    def current(self, tx: Reading, head: int) -> Pool:
        # Indexing again changes tokens, and is not in the change log.
        pool, outdated = self._pool, reindex.outdated_below(tx, self._candidates)
        self._pool = None  # until this has succeeded
        touched = self._changes_to(tx, pool, head) if pool and outdated == self._outdated else None
        if pool is None or touched is None:
            pool, self._position = self._empty(tx), 0
            touched = set(scans.seqs_in(tx, pool.scope_ids, archived=self._archived))
        self._pool = self._revised(tx, pool, touched) if touched else pool
        self._position, self._outdated = max(self._position, head), outdated
        return self._pool

    def _changes_to(self, tx: Reading, pool: Pool, head: int) -> set[int] | None:
        """None if reading the pool afresh is the better way."""
        if self._position >= head:
            return set()
        room = 2 * len(pool.catalog) + LARGEST_SCOPE - len(pool.rows)
        return changes.touched_in(tx, pool.scope_ids, self._position, limit=max(room, 0))

    def _empty(self, tx: Reading) -> Pool:
        large = scans.larger_than(tx, self._candidates, LARGEST_SCOPE, archived=self._archived)
        small = tuple(one for one in self._candidates if one not in large)
        self._documents, self.postings = defaultdict(list), 0
        return Pool(small if len(small) > FEW else (), Catalog.of(()), Vocabulary(), self._documents, _NONE)

    def _revised(self, tx: Reading, pool: Pool, touched: set[int]) -> Pool:
        features = scans.features_of(tx, sorted(touched), archived=self._archived)
        catalog = pool.catalog.revised(touched, features)
        earlier = np.append(pool.catalog.seq, -1)[pool.rows]
        seqs, words = np.where(np.isin(earlier, list(touched)), -1, earlier).tolist(), set[str]()
        for seq, tokens in postings.tokens_by_record(tx, [one[0] for one in features]):
            document = len(seqs)
            seqs.append(seq)
            for token in tokens:
                self._documents[token].append(document)
            words.update(tokens)
            self.postings += len(tokens)
        pool.vocabulary.add(words)
        return pool._replace(catalog=catalog, rows=np.where(np.less(seqs, 0), -1, catalog.seq.searchsorted(seqs)))


class Pools:
    """Those that lookups needed most recently."""

    def __init__(self) -> None:
        self._kept: SizedCache[tuple[int, bool, Sequence[int]], _Follower] = SizedCache(POSTINGS_KEPT)

    def current(self, tx: Reading, scope_ids: Sequence[int], head: int, *, archived: bool) -> Pool | None:
        """A pool of some of these scopes, if they are many."""
        if not (candidates := tuple(scope_ids[: len(scope_ids) - len(scope_ids) % STEP])):
            return None
        key = tx.epoch, archived, candidates
        if (follower := self._kept.get(key)) is None:
            # Kept at once, so that lookups that come meanwhile wait for this reading.
            self._kept.put(key, follower := _Follower(candidates, archived=archived), 0)
        with follower.lock:
            pool = follower.current(tx, head)
        self._kept.put(key, follower, follower.postings + len(candidates))
        self._kept.trim(spare=2)  # the live records, and the archive
        return pool
