"""The few numbers that ranking needs about every record of a shelf, kept in memory as columns.

A catalog is checked against the change log in each lookup's own transaction, so it is never behind, whichever
process wrote. It holds no text, and the records themselves always come from the database.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.store import bulk, changes
from memoryd.store.transaction import Reading, Shelf

ROWS_KEPT = 1_000_000
REACH = 4
"""How many turns away a neighbour can be."""

_SEVERITY = {"critical": 4, "fatal": 4, "high": 3, "error": 3, "medium": 2, "warning": 2, "low": 1, "info": 1}
_COLUMNS = np.dtype(
    {
        "names": ["seq", "length", "traits", "created_at", "kind", "conversation", "severity"],
        "formats": ["i8", "i4", "i1", "i8", "i8", "i8", "i1"],
    }
)
_SHELF_OVERHEAD_ROWS = 50


class Layout(NamedTuple):
    """A shelf's conversation turns, session by session and in the order of writing."""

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

    def __init__(self, table: NDArray[np.void]) -> None:
        self.seq: NDArray[np.int64] = table["seq"].copy()
        self.length: NDArray[np.int32] = table["length"].copy()
        self.traits: NDArray[np.int8] = table["traits"].copy()
        self.kind: NDArray[np.int64] = table["kind"].copy()
        """The `hash` of the kind."""
        self.created_at: NDArray[np.int64] = table["created_at"].copy()
        self.conversation: NDArray[np.int64] = table["conversation"].copy()
        """Equal for the messages of one session; 0 for any other record."""
        self.severity: NDArray[np.int8] = table["severity"].copy()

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
        rows = np.searchsorted(self.seq, seqs)
        return rows.compress(self.seq.take(rows, mode="clip") == seqs)

    def revised(self, touched: set[int], current: Sequence[Any]) -> "Catalog":
        table = np.empty(len(self), _COLUMNS)
        for name in _COLUMNS.names or ():
            table[name] = getattr(self, name)
        table = np.concatenate([table[~np.isin(self.seq, list(touched))], _table(current)])
        return Catalog(table[np.argsort(table["seq"], kind="stable")])


class Catalogs:
    """The catalogs of the shelves searched most recently."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[int, Shelf], tuple[int, Catalog]] = OrderedDict()
        self._rows = 0
        self._lock = threading.Lock()

    def current(self, tx: Reading, shelf: Shelf, head: int) -> Catalog:
        with self._lock:
            position, catalog = self._kept.get((tx.epoch, shelf), (0, None))
        if catalog is not None and position < head:
            touched = changes.touched_in_scope(tx, shelf.scope_id, position, limit=len(catalog) // 2 + 100)
            if touched is None:
                catalog = None
            elif touched:
                catalog = catalog.revised(touched, bulk.features_of(tx, sorted(touched), archived=shelf.archived))
        if catalog is None:
            catalog = Catalog(np.concatenate([_table(()), *map(_table, bulk.features_on(tx, shelf))]))
        self._keep((tx.epoch, shelf), max(position, head), catalog)
        return catalog

    def _keep(self, key: tuple[int, Shelf], position: int, catalog: Catalog) -> None:
        with self._lock:
            if key in self._kept:
                self._rows -= len(self._kept.pop(key)[1]) + _SHELF_OVERHEAD_ROWS
            self._kept[key] = position, catalog
            self._rows += len(catalog) + _SHELF_OVERHEAD_ROWS
            while self._rows > ROWS_KEPT and len(self._kept) > 2:
                self._rows -= len(self._kept.popitem(last=False)[1][1]) + _SHELF_OVERHEAD_ROWS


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
