"""The few numbers that ranking needs about every record of a partition, kept in memory as columns.

A catalog is checked against the change log in each lookup's own transaction, so it is never behind, whichever
process wrote. It holds no text, and the records themselves always come from the database.
"""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.store import changes, scans
from memoryd.store.transaction import Partition, Reading

ROWS_KEPT = 500_000
"""About 25 MB."""
REACH = 4
"""How many turns away a neighbour can be."""

_SEVERITY = {"critical": 4, "fatal": 4, "high": 3, "error": 3, "medium": 2, "warning": 2, "low": 1, "info": 1}
_COLUMNS = np.dtype(
    {
        "names": ["seq", "length", "traits", "created_at", "kind", "conversation", "severity"],
        "formats": ["i8", "i4", "i1", "i8", "i8", "i8", "i1"],
    }
)
_PARTITION_OVERHEAD_ROWS = 50


class Layout(NamedTuple):
    """A partition's conversation turns, session by session and in the order of writing."""

    rows: NDArray[np.intp]
    sessions: NDArray[np.intp]
    places: NDArray[np.intp]
    """Counted from the start of the session."""
    slots: NDArray[np.intp]
    """Places in one long row that has `REACH` empty slots around each session."""
    session_count: int
    width: int


class Catalog:
    """Never changed once made, so that lookups can share it across threads."""

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = columns
        self.seq: NDArray[np.int64] = columns["seq"]
        self.length: NDArray[np.int32] = columns["length"]
        self.traits: NDArray[np.int8] = columns["traits"]
        self.kind: NDArray[np.int64] = columns["kind"]
        """The `hash` of the kind."""
        self.created_at: NDArray[np.int64] = columns["created_at"]
        self.conversation: NDArray[np.int64] = columns["conversation"]
        """Equal for the messages of one session; 0 for any other record."""
        self.severity: NDArray[np.int8] = columns["severity"]

    @classmethod
    def of(cls, pages: Iterable[Sequence[Any]]) -> "Catalog":
        tables = [_table(()), *map(_table, pages)]
        return cls({name: np.concatenate([table[name] for table in tables]) for name in _COLUMNS.names or ()})

    def __len__(self) -> int:
        return len(self.seq)

    @cached_property
    def layout(self) -> Layout:
        turns = np.flatnonzero(self.conversation)
        rows = turns[np.argsort(self.conversation[turns], kind="stable")]
        opens = np.diff(self.conversation[rows], prepend=0) != 0
        sessions, order = np.cumsum(opens) - 1, np.arange(len(rows))
        count = int(opens.sum())
        places = order - order[opens][sessions]
        return Layout(rows, sessions, places, order + (sessions + 1) * REACH, count, len(rows) + (count + 1) * REACH)

    def locate(self, seqs: NDArray[np.int64]) -> NDArray[np.intp]:
        """The rows of those of `seqs` that are here."""
        rows = self.seq.searchsorted(seqs)
        return rows.compress(self.seq.take(rows, mode="clip") == seqs)

    def revised(self, touched: set[int], current: Sequence[Any]) -> "Catalog":
        columns, new = self._columns, np.sort(_table(current), order="seq")
        if len(self) and len(gone := self.locate(np.fromiter(touched, np.int64))):
            kept = np.ones(len(self), bool)
            kept[gone] = False
            columns = {name: column[kept] for name, column in columns.items()}
        places = np.searchsorted(columns["seq"], new["seq"])
        if not len(new) or places[0] == len(columns["seq"]):  # the usual case, and several times quicker
            return Catalog({name: np.concatenate([column, new[name]]) for name, column in columns.items()})
        return Catalog({name: np.insert(column, places, new[name]) for name, column in columns.items()})


class Catalogs:
    """The catalogs of the partitions searched most recently."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[int, Partition], tuple[int, Catalog]] = OrderedDict()
        self._rows = 0
        self._lock = threading.Lock()

    def current(self, tx: Reading, partition: Partition, head: int, *, spared: Collection[Partition]) -> Catalog:
        """`spared` holds the lookup's partitions, which stay whatever their size, or it would evict its own."""
        with self._lock:
            position, catalog = self._kept.get((tx.epoch, partition), (0, None))
        if catalog is not None and position < head:
            touched = changes.touched_in_scope(tx, partition.scope_id, position, limit=len(catalog) // 2 + 100)
            if touched is None:
                catalog = None
            elif touched:
                catalog = catalog.revised(touched, scans.features_of(tx, sorted(touched), archived=partition.archived))
        if catalog is None:
            catalog = Catalog.of(scans.features_on(tx, partition))
        self._keep((tx.epoch, partition), max(position, head), catalog, spared)
        return catalog

    def _keep(self, key: tuple[int, Partition], position: int, catalog: Catalog, spared: Collection[Partition]) -> None:
        with self._lock:
            if key in self._kept:
                self._rows -= len(self._kept.pop(key)[1]) + _PARTITION_OVERHEAD_ROWS
            self._kept[key] = position, catalog
            self._rows += len(catalog) + _PARTITION_OVERHEAD_ROWS
            while self._rows > ROWS_KEPT and len(self._kept) > 2:
                oldest = next((one for one in self._kept if one[0] != key[0] or one[1] not in spared), None)
                if oldest is None:
                    break
                self._rows -= len(self._kept.pop(oldest)[1]) + _PARTITION_OVERHEAD_ROWS


def _table(features: Sequence[Any]) -> NDArray[np.void]:
    return np.array(
        [
            (
                seq,
                length,
                traits,
                created_at,
                hash(kind),
                hash(session) if session and kind == "message" else 0,
                _SEVERITY.get(severity.strip().lower(), 0) if severity else 0,
            )
            for seq, length, traits, created_at, kind, session, severity in features
        ],
        dtype=_COLUMNS,
    )
