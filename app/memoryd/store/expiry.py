"""The queries behind compaction. None of them returns a pinned record."""

from collections.abc import Iterator
from contextlib import closing

from sqlalchemy import ColumnElement, Executable, delete, exists, false, func, or_, select, tuple_, update

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import OPEN, SESSION_KIND, SUPERSEDES
from memoryd.store import rows, threads
from memoryd.store.tables import CLAIMS, RECEIPTS, RECORDS, RELATIONS
from memoryd.store.transaction import Reading, Writing
from memoryd.system.clock import DRIFT

_SWEEP_BATCH = 2_000
_BATCH_CHARACTERS = 2**20
_LIVE = RECORDS.c.archived_at.is_(None)
_UNPINNED = RECORDS.c.pinned == false()
_AGEING = (_LIVE, _UNPINNED, RECORDS.c.expires_at.is_(None))
_OLDER = RECORDS.alias("older")
# In the archive, a correction would go on hiding what it corrects, and lookups would find neither.
_CORRECTS_A_LIVE_RECORD = exists().where(
    RELATIONS.c.seq == RECORDS.c.seq,
    RELATIONS.c.type == SUPERSEDES,
    _OLDER.c.id == RELATIONS.c.target,
    _OLDER.c.seq != RECORDS.c.seq,
    _OLDER.c.archived_at.is_(None),
)
_SESSION = RECORDS.alias("its_session")


def _session_is(*, open_: bool) -> ColumnElement[bool]:
    return exists().where(
        _SESSION.c.scope_id == RECORDS.c.scope_id,
        _SESSION.c.kind == SESSION_KIND,
        _SESSION.c.key == RECORDS.c.session,
        _SESSION.c.archived_at.is_(None),
        _SESSION.c.status == OPEN if open_ else _SESSION.c.status != OPEN,
    )


def _batch(tx: Reading, statement: Executable) -> list[rows.Stored]:
    """Cut short if the records are large."""
    batch, size = [], 0
    with closing(tx.stream(statement)) as found:
        for row in found:
            batch.append(rows.stored(row))
            if (size := size + len(row.body)) > _BATCH_CHARACTERS:
                break
    return batch


def is_full(batch: list[rows.Stored], limit: int) -> bool:
    """Whether more may follow it."""
    return len(batch) == limit or sum(len(one.body) for one in batch) > _BATCH_CHARACTERS


def live_kinds(tx: Reading) -> Iterator[str]:
    """Seeks in the index from one kind to the next, because DISTINCT would read every record."""
    kind = ""
    while kind := tx.value(select(func.min(RECORDS.c.kind)).where(_LIVE, RECORDS.c.kind > kind)):
        yield kind


def touched_before(
    tx: Reading,
    kind: str,
    cutoff: int,
    *,
    after: tuple[int, int] | None,
    spare_open_sessions: bool,
    limit: int,
) -> list[rows.Stored]:
    """Oldest first. `after` is the touch time and seq of the last record of the page before."""
    statement = rows.STORED.where(
        *_AGEING, RECORDS.c.kind == kind, RECORDS.c.touched_at <= cutoff, ~_CORRECTS_A_LIVE_RECORD
    )
    if after is not None:
        statement = statement.where(tuple_(RECORDS.c.touched_at, RECORDS.c.seq) > after)
    if kind == MESSAGE:
        statement = statement.where(~threads.thread_has_turn_since(cutoff))
    if spare_open_sessions:
        statement = statement.where(~_session_is(open_=True))
    return _batch(tx, statement.order_by(RECORDS.c.touched_at, RECORDS.c.seq).limit(limit))


def expired_before(tx: Reading, cutoff: int, *, limit: int) -> list[rows.Stored]:
    statement = rows.STORED.where(_LIVE, _UNPINNED, RECORDS.c.expires_at <= cutoff)
    return _batch(tx, statement.limit(limit))


def of_ended_sessions(tx: Reading, kind: str, *, limit: int) -> list[rows.Stored]:
    statement = rows.STORED.where(*_AGEING, RECORDS.c.kind == kind, _session_is(open_=False))
    return _batch(tx, statement.limit(limit))


def crowded_scopes(tx: Reading, kind: str, keep: int) -> list[int]:
    statement = select(RECORDS.c.scope_id).where(_LIVE, RECORDS.c.kind == kind).group_by(RECORDS.c.scope_id)
    return [row[0] for row in tx.rows(statement.having(func.count() > keep))]


def beyond_newest(tx: Reading, scope_id: int, kind: str, keep: int, *, limit: int) -> list[rows.Stored]:
    here = (RECORDS.c.scope_id == scope_id, RECORDS.c.archived == false(), RECORDS.c.kind == kind)
    newest = select(RECORDS.c.seq).where(*here).order_by(RECORDS.c.touched_at.desc(), RECORDS.c.seq.desc())
    kept = newest.limit(keep).correlate(None)
    statement = rows.STORED.where(*here, *_AGEING, RECORDS.c.seq.not_in(kept), ~_session_is(open_=True))
    if kind == MESSAGE:  # a thread goes whole, once none of its messages is among the newest
        recent = kept.with_only_columns(RECORDS.c.session).subquery()
        in_use = select(recent.c.session).where(recent.c.session.is_not(None))
        statement = statement.where(or_(RECORDS.c.session.is_(None), RECORDS.c.session.not_in(in_use)))
    return _batch(tx, statement.limit(limit))


def archived_before(tx: Reading, cutoff: int, *, limit: int) -> list[rows.Handle]:
    statement = rows.HANDLES.where(RECORDS.c.archived_at <= cutoff, _UNPINNED)
    return [rows.Handle(*row) for row in tx.rows(statement.limit(limit))]


def archived_between(tx: Reading, start: int, end: int) -> list[int]:
    """Their seqs, the last written first."""
    statement = select(RECORDS.c.seq).where(RECORDS.c.archived_at > start, RECORDS.c.archived_at <= end)
    return sorted((row[0] for row in tx.rows(statement)), reverse=True)


def cap(tx: Writing, *, dedup_keys_at: int, receipts_at: int) -> None:
    """Deal with what expires later than anything stamped now would. A receipt may still be needed, for a retry."""
    tx.rows(delete(CLAIMS).where(CLAIMS.c.expires_at > dedup_keys_at + DRIFT))
    tx.rows(update(RECEIPTS).where(RECEIPTS.c.expires_at > receipts_at + DRIFT).values(expires_at=receipts_at))


def sweep(tx: Writing, cutoff: int) -> bool:
    """Delete a batch of the dedup keys and receipts that had expired by then. True if there may be more."""
    more = False
    for table, key in ((CLAIMS, CLAIMS.c.digest), (RECEIPTS, RECEIPTS.c.key)):
        expired = select(key).where(table.c.expires_at <= cutoff).limit(_SWEEP_BATCH)
        more |= len(tx.rows(delete(table).where(key.in_(expired)).returning(key))) == _SWEEP_BATCH
    return more
