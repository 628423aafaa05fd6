"""What a store knows of the folders that a project is synced with.

There is a row for every id that was ever shared. When its record is deleted the row loses its `seq` and its text, and
stands for the deletion from then on.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select, true, update

from memoryd.store import rows
from memoryd.store.conditions import LIVE_OR_ARCHIVED
from memoryd.store.rows import Stored
from memoryd.store.tables import RECORDS, SYNC_FOLDERS, SYNCED
from memoryd.store.transaction import Insert, Prepared, Reading, Writing, chunks


class Row(NamedTuple):
    id: str
    seq: int | None
    state: str | None = None
    """On one of a record's ids: its lines, and what it was like at the last sync."""
    conflicted: bool = False
    unreported: bool = False


class SyncFolder(NamedTuple):
    writer: str
    """Tells apart the replicas of one store, which each have their own disk."""
    path: str
    name: str
    include: str
    fingerprint: str
    """Of the folder and the records after the last sync. Empty if the next must look at everything."""


_ROWS = select(*(SYNCED.c[name] for name in Row._fields))
_OF_SCOPE = SYNCED.c.scope_id == bindparam("scope")
_ALL = Prepared(_ROWS.where(_OF_SCOPE))
_OF_RECORD = Prepared(_ROWS.where(SYNCED.c.seq == bindparam("seq"), SYNCED.c.state.is_not(None)))
_WAITING = Prepared(_ROWS.where(_OF_SCOPE, SYNCED.c.waiting == true()).order_by(SYNCED.c.id))
_DROP = Prepared(delete(SYNCED).where(_OF_SCOPE, SYNCED.c.id == bindparam("id")))
_INSERT = Insert(SYNCED.name, ("scope_id", *Row._fields, "waiting"))
_FORGET = Prepared(delete(SYNCED).where(SYNCED.c.seq == bindparam("seq")))
_OWN_ID = Prepared(select(RECORDS.c.id).where(RECORDS.c.seq == bindparam("seq")))
_FOLDERS = select(*(SYNC_FOLDERS.c[name] for name in SyncFolder._fields)).order_by(SYNC_FOLDERS.c.path)


def all_rows(tx: Reading, scope_id: int) -> list[Row]:
    return [*map(_row, tx.rows(_ALL, scope=scope_id))]


def of_record(tx: Reading, seq: int) -> Row | None:
    return next(map(_row, tx.rows(_OF_RECORD, seq=seq)), None)


def waiting(tx: Reading, scope_id: int) -> list[Row]:
    """Those that are conflicted or unreported."""
    return [*map(_row, tx.rows(_WAITING, scope=scope_id))]


def save(tx: Writing, scope_id: int, changed: Sequence[Row]) -> None:
    tx.each(_DROP, ({"scope": scope_id, "id": row.id} for row in changed))
    tx.insert(_INSERT, [(scope_id, *row, row.conflicted or row.unreported) for row in changed])


def forget(tx: Writing, seqs: Iterable[int]) -> None:
    """Before a removal that is this store's own affair, so that it does not travel."""
    tx.each(_FORGET, ({"seq": seq} for seq in seqs))


def forget_scope(tx: Writing, scope_id: int) -> None:
    for table in (SYNCED, SYNC_FOLDERS):
        tx.rows(delete(table).where(table.c.scope_id == scope_id))


def folders(tx: Reading, scope_id: int | None) -> list[SyncFolder]:
    return [SyncFolder(*row) for row in tx.rows(_FOLDERS.where(SYNC_FOLDERS.c.scope_id == scope_id))]


def save_folder(tx: Writing, scope_id: int, folder: SyncFolder) -> None:
    drop_folder(tx, scope_id, folder)
    tx.rows(insert(SYNC_FOLDERS).values(scope_id=scope_id, **folder._asdict()))


def drop_folder(tx: Writing, scope_id: int, folder: SyncFolder) -> None:
    here = SYNC_FOLDERS.c.scope_id == scope_id, SYNC_FOLDERS.c.writer == folder.writer
    tx.rows(delete(SYNC_FOLDERS).where(*here, SYNC_FOLDERS.c.path == folder.path))


def outdate_fingerprints(tx: Writing, scope_id: int) -> None:
    tx.rows(update(SYNC_FOLDERS).where(SYNC_FOLDERS.c.scope_id == scope_id).values(fingerprint=""))


def records_digest(tx: Reading, scope_id: int, *, without_kinds: Collection[str]) -> str:
    """It changes with any write to the records of the other kinds, and with any deletion of a shared one."""
    columns = (RECORDS.c[name] for name in ("seq", "version", "touched_at", "expires_at", "archived"))
    wanted = RECORDS.c.scope_id == scope_id, LIVE_OR_ARCHIVED, RECORDS.c.kind.not_in(list(without_kinds))
    states = sorted(map(tuple, tx.rows(select(*columns).where(*wanted))))
    deletions = tx.value(select(func.count()).where(SYNCED.c.scope_id == scope_id, SYNCED.c.seq.is_(None)))
    return hashlib.sha256(repr((states, deletions)).encode()).hexdigest()


def records(
    tx: Reading, scope_id: int, *, without_kinds: Collection[str], besides: Collection[int]
) -> Iterator[Stored]:
    """Live and archived, in the order of writing. Those whose seqs are in `besides` come whatever their kind."""
    kinds = tx.rows(select(RECORDS.c.seq, RECORDS.c.kind).where(RECORDS.c.scope_id == scope_id, LIVE_OR_ARCHIVED))
    for some in chunks(sorted(seq for seq, kind in kinds if kind not in without_kinds or seq in besides)):
        yield from (one for _, one in sorted(rows.by_seqs(tx, some).items()))


def _row(row: Sequence[Any]) -> Row:
    return Row(row[0], row[1], row[2], bool(row[3]), bool(row[4]))


def hand_over(tx: Writing, former: int, target: int) -> None:
    """Give one scope's sync state to another. Where both know an id, a record outweighs a deletion.

    Of two records that stand for one id, one is a copy that was given another id here. It is shared anew under that.
    """
    held = {row.id: row for row in all_rows(tx, target)}
    both = [row for row in all_rows(tx, former) if row.id in held] if held else []
    for row in both:
        ours, theirs = row.seq, held[row.id].seq
        if ours is None or theirs is None:
            tx.rows(_DROP, scope=former if ours is None else target, id=row.id)
        else:
            forget(tx, [theirs if tx.value(_OWN_ID, seq=ours) == row.id else ours])
    for folder in folders(tx, target):
        drop_folder(tx, former, folder)
    for table in (SYNCED, SYNC_FOLDERS):
        tx.rows(update(table).where(table.c.scope_id == former).values(scope_id=target))
    outdate_fingerprints(tx, target)
