"""The queries behind listing users and projects by name, and behind deleting a user."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import exists, false, func, select, true, tuple_

from memoryd.schemas.queries import Extent
from memoryd.store import detached, events, scans, scopes, synced
from memoryd.store.conditions import LIVE_OR_ARCHIVED
from memoryd.store.tables import RECORDS, SCOPES
from memoryd.store.transaction import Pending, Reading, Writing, chunks

_IN_SCOPE = RECORDS.c.scope_id == SCOPES.c.id
_HAS_RECORDS = exists().where(_IN_SCOPE)
_NO_SCOPE = 0


class ScopeCount(NamedTuple):
    user: str
    live: int
    archived: int


def names_after(tx: Reading, user: str, *, project: str | None, limit: int) -> list[str]:
    """The next users who have records."""
    statement = scans.of_extent(select(SCOPES.c.owner), Extent(project=project))
    statement = statement.where(SCOPES.c.owner > user, _HAS_RECORDS).distinct()
    return [row[0] for row in tx.rows(statement.order_by(SCOPES.c.owner).limit(limit))]


def scopes_after(tx: Reading, extent: Extent, user: str, project: str, *, limit: int | None) -> list[scopes.Scope]:
    """The next scopes that have records, by name."""
    names = SCOPES.c.owner, SCOPES.c.project
    statement = scans.of_extent(select(SCOPES.c.id, *names), extent).where(tuple_(*names) > (user, project))
    return [scopes.Scope(*row) for row in tx.rows(statement.where(_HAS_RECORDS).order_by(*names).limit(limit))]


def counts_of(tx: Reading, names: Sequence[str], *, project: str | None = None) -> list[ScopeCount]:
    """One for each scope of these users that has records."""
    # Not a join, for which PostgreSQL reads every record until it has statistics.
    counts = (
        select(func.count()).where(_IN_SCOPE, RECORDS.c.archived == flag).scalar_subquery()
        for flag in (false(), true())
    )
    statement = scans.of_extent(select(SCOPES.c.owner, *counts), Extent(project=project))
    found = (ScopeCount(*row) for some in chunks(names) for row in tx.rows(statement.where(SCOPES.c.owner.in_(some))))
    return [count for count in found if count.live or count.archived]


def sessions_of(tx: Reading, user: str) -> set[str]:
    statement = scans.within(select(RECORDS.c.session), Extent(user=user))
    return {row[0] for row in tx.rows(statement.where(LIVE_OR_ARCHIVED, RECORDS.c.session.is_not(None)).distinct())}


def owned_among(tx: Reading, user: str, ids: Sequence[str]) -> set[str]:
    """Those of the ids that name the user's records."""
    statement = scans.within(select(RECORDS.c.id), Extent(user=user))
    return {row[0] for some in chunks(ids) for row in tx.rows(statement.where(RECORDS.c.id.in_(some)))}


def detach_all(tx: Writing, user: str) -> list[int]:
    """Take a user's records and events out of every read. Returns the scopes whose rows are still to be removed."""
    former = scopes.matching(tx, user=user)
    for scope in former:
        synced.forget_scope(tx, scope.id)  # what they shared with others stays with those
        detached.detach(tx, scope, keeping=())
    for heirs in chunks(scopes.matching(tx, user=user)):
        events.retract(tx, [heir.id for heir in heirs], session=None)
    return [scope.id for scope in former]


def drop_empty_scopes(tx: Writing, user: str) -> None:
    for scope in scopes.matching(tx, user=user):
        scopes.drop_if_empty(tx, scope.id)


def ask_for_erasure(tx: Writing) -> None:
    """Compaction erases only after a logged deletion, and that of a key or a receipt is not logged."""
    tx.pending.append(Pending("retract", _NO_SCOPE, 0, "", False, tx.now, 0))
