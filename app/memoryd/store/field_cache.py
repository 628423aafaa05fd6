"""The columns of fields that were filtered or sorted on lately, so that a large scope is not read for each request.

Like a catalog, a column is brought up to each request's snapshot from the change log.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from sqlalchemy import func, select

from memoryd.schemas.where import Condition, Path
from memoryd.store import changes
from memoryd.store.conditions import IS_ARCHIVED
from memoryd.store.field_values import Column, Mask, Seqs, columns_of, passing, paths_in
from memoryd.store.scope_sets import FEW, ByScopes
from memoryd.store.tables import RECORDS
from memoryd.store.transaction import ByList, Reading, chunks
from memoryd.system import deadline
from memoryd.system.sized_cache import SizedCache

BYTES_KEPT = 64 * 2**20
READ_DIRECTLY = 200
"""Up to so many records are tested by reading them, which needs no column."""

_LONG_BODY = 20_000
_NEVER_KEPT = ("content",)  # it would be a copy of the scope
_SEQS = ByScopes(lambda within: select(RECORDS.c.seq).where(within(RECORDS.c.scope_id), IS_ARCHIVED))
_BODIES = ByList(lambda seqs: select(RECORDS.c.seq, RECORDS.c.archived, RECORDS.c.body).where(RECORDS.c.seq.in_(seqs)))
_SHORT_BODIES = ByList(
    lambda seqs: select(RECORDS.c.seq, RECORDS.c.archived, func.substr(RECORDS.c.body, 1, _LONG_BODY)).where(
        RECORDS.c.seq.in_(seqs)
    )
)

_Key = tuple[int, tuple[int, ...], bool, Path]


class FieldCache:
    def __init__(self) -> None:
        self._kept: SizedCache[_Key, tuple[int, Column]] = SizedCache(BYTES_KEPT)

    def passing(
        self, tx: Reading, scope_ids: Sequence[int], condition: Condition, seqs: Seqs, *, archived: bool
    ) -> Mask:
        """Which of these records of the scopes pass. One that changed since the snapshot may count as it is now."""
        if len(seqs) <= READ_DIRECTLY or not is_kept(condition):
            return np.isin(seqs, passing_as_stored(tx, condition, seqs.tolist()))
        found = np.zeros(len(seqs), bool)
        for columns in self.columns(tx, scope_ids, paths_in(condition), archived=archived):
            here = np.flatnonzero(np.isin(seqs, columns[EVERY_RECORD].seq))
            found[here] = passing(condition, seqs[here], columns)
        return found

    def columns(
        self, tx: Reading, scope_ids: Sequence[int], paths: Collection[Path], *, archived: bool
    ) -> list[dict[Path, Column]]:
        """For each scope, or for many as one. Each comes with the column `EVERY_RECORD`."""
        groups = [tuple(scope_ids)] if len(scope_ids) > FEW else [(one,) for one in scope_ids]
        paths, head = {*paths, EVERY_RECORD}, changes.head(tx)
        with deadline.limited(0):  # a caller that gives up early must leave the next one less to wait for
            found = [self._current(tx, group, paths, head, archived=archived) for group in groups]
        self._kept.trim(spare=len(groups) * len(paths))
        return found

    def _current(
        self, tx: Reading, scope_ids: tuple[int, ...], paths: Collection[Path], head: int, *, archived: bool
    ) -> dict[Path, Column]:
        found: dict[Path, tuple[int, Column]] = {}
        for path in paths:
            position, column = self._kept.get((tx.epoch, scope_ids, archived, path)) or (0, None)
            if column is not None and position < head:
                column = _revised(tx, scope_ids, path, column, position, archived=archived)
            if column is not None:
                found[path] = max(position, head), column
        if missing := [path for path in paths if path not in found]:
            seqs = sorted(row[0] for row in _SEQS.rows(tx, scope_ids, archived=archived))
            found |= {path: (head, column) for path, column in _read(tx, missing, seqs, archived=archived).items()}
        for path, (position, column) in found.items():
            self._kept.put((tx.epoch, scope_ids, archived, path), (position, column), column.size + 1_000)
        return {path: column for path, (_, column) in found.items()}


EVERY_RECORD: Path = ("created_at",)


def is_kept(condition: Condition) -> bool:
    return _NEVER_KEPT not in paths_in(condition)


def passing_as_stored(tx: Reading, condition: Condition, seqs: Sequence[int]) -> list[int]:
    """Those of `seqs` that pass, by reading each."""
    paths, found = paths_in(condition), list[int]()
    for page in _pages(tx, seqs):
        here = np.array([seq for seq, _, _ in page], np.int64)
        found += here[passing(condition, here, columns_of(paths, ((seq, body) for seq, _, body in page)))].tolist()
    return found


def _revised(
    tx: Reading, scope_ids: Sequence[int], path: Path, column: Column, position: int, *, archived: bool
) -> Column | None:
    touched = changes.touched_in(tx, scope_ids, position, limit=len(column.seq) // 2 + 1_000)
    if not touched:
        return None if touched is None else column
    return Column.joined([column.without(touched), _read(tx, [path], sorted(touched), archived=archived)[path]])


def _read(tx: Reading, paths: Sequence[Path], seqs: Sequence[int], *, archived: bool) -> dict[Path, Column]:
    parts = [columns_of(paths, ())]
    for page in _pages(tx, seqs):
        parts.append(columns_of(paths, ((seq, body) for seq, is_archived, body in page if is_archived == archived)))
    return {path: Column.joined([part[path] for part in parts]) for path in paths}


def _pages(tx: Reading, seqs: Sequence[int]) -> Iterator[list[tuple[int, bool, str]]]:
    """Short records come many at a time, and long ones singly, since a page of those could be a gigabyte."""
    for some in chunks(seqs, 512):
        page = _SHORT_BODIES.rows(tx, some)
        yield [row for row in page if len(row[2]) < _LONG_BODY]
        yield from (_BODIES.rows(tx, [row[0]]) for row in page if len(row[2]) == _LONG_BODY)
