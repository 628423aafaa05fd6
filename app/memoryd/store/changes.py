"""The change log. Each write appends ids, never text, and each reader keeps a cursor into it."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select

from memoryd.store import meta
from memoryd.store.scope_sets import ByScopes
from memoryd.store.tables import CHANGES, NOTICES
from memoryd.store.transaction import Insert, Op, Prepared, Reading, Writing
from memoryd.system.clock import DAY, DRIFT

KEPT_CHANGES = 100_000
KEPT_FOR = 7 * DAY

_FLOOR = "changes_floor"


class Change(NamedTuple):
    position: int
    op: Op
    scope_id: int
    seq: int
    record_id: str
    was_archived: bool
    at: int
    version: int
    event: str | None


_WRITTEN = Change._fields[1:]
_APPEND = Insert(CHANGES.name, _WRITTEN)
_HEAD = Prepared(select(func.max(CHANGES.c.position)))
_LATER = CHANGES.c.position > bindparam("position")
_AFTER = Prepared(
    select(*(CHANGES.c[name] for name in Change._fields))
    .where(_LATER)
    .order_by(CHANGES.c.position)
    .limit(bindparam("limit"))
)
_IN_SCOPES = ByScopes(
    lambda within: select(CHANGES.c.seq).where(within(CHANGES.c.scope_id), _LATER).limit(bindparam("limit"))
)
_FIRST_ADDED = Prepared(
    select(CHANGES.c.seq)
    .where(CHANGES.c.scope_id == bindparam("scope_id"), _LATER, CHANGES.c.op == "add")
    .order_by(CHANGES.c.position)
    .limit(1)
)
_FIRST_EDITS = Prepared(
    select(CHANGES.c.seq, func.min(CHANGES.c.version))
    .where(CHANGES.c.scope_id == bindparam("scope_id"), _LATER, CHANGES.c.op == "update")
    .group_by(CHANGES.c.seq)
)


def append(tx: Writing) -> None:
    tx.insert(_APPEND, [change[: len(_WRITTEN)] for change in tx.pending if change.op != "index"])


def head(tx: Reading) -> int:
    """The position of the latest change."""
    position: int = tx.value(_HEAD) or floor(tx)
    return position


def floor(tx: Reading) -> int:
    """A cursor below this has missed changes that were trimmed, and must start afresh."""
    return meta.number(tx, _FLOOR)


def after(tx: Reading, position: int, *, limit: int) -> list[Change] | None:
    """The changes that follow a cursor, or None if it fell behind."""
    if position < floor(tx):
        return None
    return [Change(*row) for row in tx.rows(_AFTER, position=position, limit=limit)]


def touched_in(tx: Reading, scope_ids: Sequence[int], position: int, *, limit: int) -> set[int] | None:
    """The records of some scopes that changed after a cursor, or None if it fell behind or there are too many."""
    rows = _IN_SCOPES.rows(tx, scope_ids, position=position, limit=limit + 1)
    return None if len(rows) > limit or position < floor(tx) else {row[0] for row in rows}


def first_added_after(tx: Reading, scope_id: int, position: int) -> int | None:
    """The seq of the first record that a scope gained after a cursor. Those after it have higher ones."""
    seq: int | None = tx.value(_FIRST_ADDED, scope_id=scope_id, position=position)
    return seq


def first_edits_after(tx: Reading, scope_id: int, position: int) -> dict[int, int]:
    """By seq, the first version that each record of a scope gained after a cursor."""
    return dict(tx.rows(_FIRST_EDITS, scope_id=scope_id, position=position))


def scopes_with_deletions(tx: Reading, position: int) -> set[int]:
    """The scopes in which text was deleted after a cursor, or that a project left."""
    removes_text = CHANGES.c.op.in_(("delete", "retract", "move"))
    deletions = select(CHANGES.c.scope_id).where(CHANGES.c.position > position, removes_text)
    return {row[0] for row in tx.rows(deletions)}


def skip_to(tx: Writing, position: int) -> None:
    """Go on from a later position, so that every cursor into the log has fallen behind. For SQLite."""
    # A change in no scope, which no listener sees. SQLite numbers the next from the highest that it was ever given.
    tx.rows(insert(CHANGES).values(Change(position, "index", 0, 0, "", False, tx.now, 0, None)._asdict()))
    meta.put(tx, _FLOOR, position)


def trim(tx: Writing, *, up_to: int) -> None:
    """Drop old changes, but none after `up_to`."""
    is_recent = CHANGES.c.at > tx.now - KEPT_FOR, CHANGES.c.at <= tx.now + DRIFT
    recent = select(CHANGES.c.position).where(*is_recent).order_by(CHANGES.c.position)
    first_recent = tx.value(recent.limit(1)) or up_to + 1
    new_floor = min(up_to, max(first_recent - 1, head(tx) - KEPT_CHANGES))
    if new_floor > floor(tx):
        published = select(CHANGES.c.record_id).where(CHANGES.c.position <= new_floor, CHANGES.c.op == "publish")
        tx.rows(delete(NOTICES).where(NOTICES.c.id.in_(published)))
        tx.rows(delete(CHANGES).where(CHANGES.c.position <= new_floor))
        meta.put(tx, _FLOOR, new_floor)
