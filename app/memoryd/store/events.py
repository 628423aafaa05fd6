"""The change log as events, and the events that callers publish into it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import and_, bindparam, delete, func, insert, select

from memoryd.schemas.events import EventsRequest, NewEvent, News
from memoryd.schemas.names import GLOBAL
from memoryd.store import changes, scopes
from memoryd.store.tables import CHANGES, KEYS, NOTICES, RECORDS, SCOPES, VERSIONS
from memoryd.store.transaction import Pending, Prepared, Reading, Writing

_PUBLISH = Prepared(insert(NOTICES).values({column.name: bindparam(column.name) for column in NOTICES.columns}))
_FIELDS = ("kind", "key", "session", "phase", "status", "assignee")

# A change names a version. Its fields are read from the history once a later version has replaced it.
_EVENTS = (
    select(
        *(CHANGES.c[name] for name in ("position", "op", "event", "at", "record_id", "version")),
        SCOPES.c.project,
        NOTICES.c.body.label("notice"),
        *(func.coalesce(VERSIONS.c[name], RECORDS.c[name]).label(name) for name in _FIELDS),
    )
    .select_from(CHANGES)
    .join(SCOPES, SCOPES.c.id == CHANGES.c.scope_id)
    .outerjoin(NOTICES, NOTICES.c.id == CHANGES.c.record_id)
    .outerjoin(VERSIONS, and_(VERSIONS.c.seq == CHANGES.c.seq, VERSIONS.c.version == CHANGES.c.version))
    .outerjoin(RECORDS, and_(RECORDS.c.seq == CHANGES.c.seq, RECORDS.c.version == CHANGES.c.version))
)
_LATEST_BY_USER = Prepared(
    select(SCOPES.c.owner, func.max(CHANGES.c.position))
    .join_from(CHANGES, SCOPES, SCOPES.c.id == CHANGES.c.scope_id)
    .where(CHANGES.c.position > bindparam("after"))
    .group_by(SCOPES.c.owner)
)
_KEY_COUNTS = Prepared(select(func.count(), func.count(KEYS.c.revoked_at)))


def news(tx: Reading, after: int) -> News:
    head = changes.head(tx)
    latest = dict(tx.rows(_LATEST_BY_USER, after=after)) if after < head else {}
    return News(changes.floor(tx), head, latest, tuple(tx.rows(_KEY_COUNTS)[0]))


def publish(tx: Writing, event: NewEvent) -> None:
    scope_id, notice_id = scopes.ensure(tx, event.user, event.project), tx.new_id()
    body = event.model_dump_json(include={"session", "name", "data"})
    tx.rows(_PUBLISH, id=notice_id, scope_id=scope_id, session=event.session, at=tx.now, body=body)
    tx.pending.append(Pending("publish", scope_id, 0, notice_id, False, tx.now, 0, event.type))


def retract(tx: Writing, scope_ids: Sequence[int], *, session: str | None) -> None:
    statement = delete(NOTICES).where(NOTICES.c.scope_id.in_(scope_ids))
    if session is not None:
        statement = statement.where(NOTICES.c.session == session)
    for scope_id in {row[0] for row in tx.rows(statement.returning(NOTICES.c.scope_id))}:
        tx.pending.append(Pending("retract", scope_id, 0, "", False, tx.now, 0))


def between(tx: Reading, request: EventsRequest, *, after: int, up_to: int) -> Sequence[Any]:
    statement = _EVENTS.where(CHANGES.c.position > after, CHANGES.c.position <= up_to, SCOPES.c.owner == request.user)
    if request.project is not None:
        scopes.find(tx, request.user, request.project)  # which raises for a former name
        statement = statement.where(SCOPES.c.project.in_([request.project, *[GLOBAL] * request.include_global]))
    elif not request.include_global:
        statement = statement.where(SCOPES.c.project != GLOBAL)
    return tx.rows(statement.order_by(CHANGES.c.position))
