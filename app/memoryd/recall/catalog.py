"""The few numbers that ranking needs about every record of a partition, kept in memory as columns.

A catalog is checked against the change log in each lookup's own transaction, so it is never behind, whichever
process wrote. It holds no text, and the records themselves always come from the database.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.text.traits import Trait
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.threads import ASSISTANTS
from memoryd.store import changes, reindex, scans
from memoryd.store.transaction import Partition, Reading
from memoryd.system.sized_cache import SizedCache

ROWS_KEPT = 500_000
"""Up to 25 MB."""
REACH = 4
"""How many turns away a neighbour can be."""

_SEVERITY = {"critical": 4, "fatal": 4, "high": 3, "error": 3, "medium": 2, "warning": 2, "low": 1, "info": 1}
_COLUMNS = np.dtype(
    [
        ("seq", "i8"),
        ("length", "i4"),
        ("traits", "i2"),
        ("created_at", "i8"),
        ("written_at", "i8"),  # when the current version was
        ("kind", "i8"),  # its `hash`
        ("conversation", "i8"),  # equal for the messages of one session; 0 for any other record
        ("by_assistant", "?"),
        ("severity", "i1"),
    ]
)
_PARTITION_OVERHEAD_ROWS = 50


class Layout(NamedTuple):
    """A partition's conversation turns, session by session and in the order of writing. Silent ones take no place."""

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
        self.columns = columns
        self.seq: NDArray[np.int64] = columns["seq"]
        self.state = object()
        """Stands for this state of the partition in the keys of other caches, without keeping the columns alive."""

    @classmethod
    def of(cls, pages: Iterable[Sequence[Any]]) -> "Catalog":
        tables = [_table(()), *map(_table, pages)]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in _COLUMNS.names or ()}
        # Many scopes have no conversations, severities or edits, and those columns then need no memory of their own.
        columns |= {
            name: np.broadcast_to(one.dtype.type(0), len(one)) for name, one in columns.items() if not one.any()
        }
        if np.array_equal(columns["written_at"], columns["created_at"]):
            columns["written_at"] = columns["created_at"]
        return cls(columns)

    def __len__(self) -> int:
        return len(self.seq)

    @cached_property
    def layout(self) -> Layout:
        has_text = self.columns["traits"] & Trait.SILENT.value == 0
        turns = np.flatnonzero((self.columns["conversation"] != 0) & has_text)
        rows = turns[np.argsort(self.columns["conversation"][turns], kind="stable")]
        opens = np.diff(self.columns["conversation"][rows], prepend=0) != 0
        sessions, order = np.cumsum(opens) - 1, np.arange(len(rows))
        count = int(opens.sum())
        places = order - order[opens][sessions]
        return Layout(rows, sessions, places, order + (sessions + 1) * REACH, count, len(rows) + (count + 1) * REACH)

    def locate(self, seqs: NDArray[np.int64]) -> NDArray[np.intp]:
        """The rows of those of `seqs` that are here."""
        rows = self.seq.searchsorted(seqs)
        return rows.compress(self.seq.take(rows, mode="clip") == seqs)

    def revised(self, touched: set[int], current: Sequence[Any]) -> "Catalog":
        columns, new = self.columns, np.sort(_table(current), order="seq")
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
        self._kept: SizedCache[tuple[int, Partition], tuple[int, int, Catalog]] = SizedCache(ROWS_KEPT)

    def current(self, tx: Reading, partitions: Sequence[Partition], head: int) -> list[Catalog]:
        catalogs = [self._current(tx, partition, head) for partition in partitions]
        self._kept.trim(spare=len(partitions))
        return catalogs

    def _current(self, tx: Reading, partition: Partition, head: int) -> Catalog:
        # Indexing again changes lengths and traits, and is not in the change log.
        outdated = reindex.outdated_below(tx, [partition.scope_id])
        position, outdated_then, catalog = self._kept.get((tx.epoch, partition)) or (0, 0, None)
        if outdated != outdated_then:
            position, catalog = 0, None
        if catalog is not None and position < head:
            touched = changes.touched_in(tx, [partition.scope_id], position, limit=len(catalog) // 2 + 100)
            if touched is None:
                catalog = None
            elif touched:
                catalog = catalog.revised(touched, scans.features_of(tx, sorted(touched), archived=partition.archived))
        if catalog is None:
            catalog = Catalog.of(scans.features_on(tx, partition))
        size = len(catalog) + _PARTITION_OVERHEAD_ROWS
        self._kept.put((tx.epoch, partition), (max(position, head), outdated, catalog), size)
        # One that is ahead of this snapshot will do for ranking, but the snapshot's index is not of its state.
        return catalog if position <= head else Catalog(catalog.columns)


def conversation_of(scope_id: int, session: str) -> int:
    return hash((scope_id, session))


def _table(features: Sequence[Any]) -> NDArray[np.void]:
    return np.array(
        [
            (
                seq,
                length,
                traits,
                created_at,
                written_at,
                hash(kind),
                conversation_of(scope_id, session) if session and kind == MESSAGE else 0,
                author is not None and author.lower() in ASSISTANTS,
                _SEVERITY.get(severity.strip().lower(), 0) if severity else 0,
            )
            for seq, scope_id, length, traits, created_at, written_at, kind, session, author, severity in features
        ],
        dtype=_COLUMNS,
    )
