"""The queries about threads. A thread has no row of its own: it is the messages that share a session in a scope."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    FromClause,
    Select,
    and_,
    bindparam,
    false,
    func,
    select,
    true,
    tuple_,
)

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.transfer import ARCHIVED, AT_SOURCE, DELETED, REPLACED
from memoryd.store import columns
from memoryd.store.scope_sets import ByScopes, InScopes
from memoryd.store.selection import Place
from memoryd.store.tables import RECORDS
from memoryd.store.transaction import Prepared, Reading

_OTHER = RECORDS.alias("other_turn")
_PARTITION = bindparam("archived", type_=Boolean)
_PLACE = tuple_(RECORDS.c.created_at, RECORDS.c.seq)
_LATEST_FIRST = RECORDS.c.created_at.desc(), RECORDS.c.seq.desc()
_LONGEST_WALK = 2_000


class Head(NamedTuple):
    """A thread, by its last message."""

    created_at: int
    seq: int
    scope_id: int
    session: str


def _is_turn_of(table: FromClause, scope_id: Any, session: Any, archived: Any) -> ColumnElement[bool]:
    # Joined to nothing, so that the database follows the index of sessions and not that of kinds.
    is_a_message = table.c.kind + "" == MESSAGE
    return and_(table.c.scope_id == scope_id, table.c.archived == archived, table.c.session == session, is_a_message)


def _of_last_turn(column: str, archived: Any) -> ColumnElement[Any]:
    """For a record's thread. It is one seek in an index, where PostgreSQL might turn an EXISTS into a slow join."""
    turns = select(_OTHER.c[column]).where(_is_turn_of(_OTHER, RECORDS.c.scope_id, RECORDS.c.session, archived))
    return turns.order_by(_OTHER.c.created_at.desc(), _OTHER.c.seq.desc()).limit(1).scalar_subquery()


def _place(name: str) -> Any:
    return tuple_(*(bindparam(f"{name}_{part}", type_=BigInteger) for part in Place._fields))


def _values(name: str, place: Place) -> dict[str, int]:
    return {f"{name}_{part}": value for part, value in place._asdict().items()}


def _messages(within: InScopes, *names: str) -> Select[Any]:
    return (
        select(*(RECORDS.c[name] for name in names))
        .where(within(RECORDS.c.scope_id), RECORDS.c.archived == _PARTITION, RECORDS.c.kind == MESSAGE)
        .where(_place("before") > _PLACE)
        .order_by(*_LATEST_FIRST)
    )


def _heads_by_message(within: InScopes) -> Select[Any]:
    """Walks back through the messages, as far as `floor`."""
    is_last = RECORDS.c.seq + 0 == _of_last_turn("seq", _PARTITION)
    return _messages(within, *Head._fields).where(_place("floor") <= _PLACE, is_last).limit(bindparam("limit"))


def _heads_by_session() -> Select[Any]:
    """Hops through the index from each session of a scope to the next, however many messages lie between."""
    scope_id, later = bindparam("scope_id", type_=BigInteger), RECORDS.alias("later")

    def next_session(after: Any) -> Any:
        found = select(later.c.session).where(later.c.scope_id == scope_id, later.c.archived == _PARTITION)
        return found.where(later.c.session > after).order_by(later.c.session).limit(1).scalar_subquery()

    sessions = select(next_session("").label("name")).cte("sessions", recursive=True)
    sessions = sessions.union_all(select(next_session(sessions.c.name)).where(sessions.c.name.is_not(None)))
    turns = select(_OTHER.c.seq).where(_is_turn_of(_OTHER, scope_id, sessions.c.name, _PARTITION))
    last = turns.order_by(_OTHER.c.created_at.desc(), _OTHER.c.seq.desc()).limit(1).correlate(sessions)
    return (
        select(*(RECORDS.c[name] for name in Head._fields))
        .where(RECORDS.c.seq.in_(select(last.scalar_subquery()).select_from(sessions)), _place("before") > _PLACE)
        .order_by(*_LATEST_FIRST)
        .limit(bindparam("limit"))
    )


_IN_THREAD = _is_turn_of(RECORDS, bindparam("scope_id"), bindparam("session"), _PARTITION)
_PLACES = select(RECORDS.c.created_at, RECORDS.c.seq).where(_IN_THREAD)
# Not a turn that set its own end, or that was removed or regenerated in the chat that it was imported from.
_ONLY_AGED = and_(
    RECORDS.c.expires_at.is_(None),
    *(~RECORDS.c.labels.contains(columns.label_of_entry(AT_SOURCE, why)) for why in (DELETED, REPLACED, ARCHIVED)),
)

_HEADS_BY_MESSAGE = ByScopes(_heads_by_message)
_HEADS_BY_SESSION = Prepared(_heads_by_session())
_END_OF_WALK = ByScopes(lambda within: _messages(within, "created_at", "seq").limit(1).offset(_LONGEST_WALK))
_TURNS = Prepared(_PLACES)
_AGED_TURNS = Prepared(_PLACES.where(_ONLY_AGED))
_LAST_TURN = Prepared(_PLACES.order_by(*_LATEST_FIRST).limit(1))
_LAST_AGED_TURN = Prepared(_PLACES.where(_ONLY_AGED).order_by(*_LATEST_FIRST).limit(1))
_FIRST_TURNS = Prepared(
    select(RECORDS.c.seq).where(_IN_THREAD).order_by(RECORDS.c.created_at, RECORDS.c.seq).limit(bindparam("limit"))
)
_SIZE = Prepared(select(func.count(), func.min(RECORDS.c.created_at)).where(_IN_THREAD))
_ANY_SINCE = Prepared(_PLACES.where(RECORDS.c.created_at > bindparam("since")).limit(1))
_RESUMED = Prepared(
    select(RECORDS.c.scope_id, RECORDS.c.session)
    .where(RECORDS.c.archived_at.is_(None), RECORDS.c.kind == MESSAGE, RECORDS.c.touched_at > bindparam("written"))
    .where(RECORDS.c.created_at > bindparam("since"), RECORDS.c.pinned == false())
    .where(_of_last_turn("seq", true()).is_not(None))
    .distinct()
)


def heads(tx: Reading, scope_ids: Sequence[int], *, archived: bool, limit: int, before: Place | None) -> list[Head]:
    """Latest first. A short walk usually fills a page. If long threads are in its way, every thread is looked at."""
    page = {"archived": archived, **_values("before", before or Place(2**63 - 1, 0))}
    ends = [*map(Place._make, _END_OF_WALK.rows(tx, scope_ids, **page))]
    floor = _values("floor", max(ends, default=Place(-(2**63), 0)))
    found = _HEADS_BY_MESSAGE.rows(tx, scope_ids, limit=limit, **page, **floor)
    if ends and len(found) < limit:
        found = [row for one in scope_ids for row in tx.rows(_HEADS_BY_SESSION, scope_id=one, limit=limit, **page)]
    return sorted(map(Head._make, found), reverse=True)[:limit]


def size(tx: Reading, scope_id: int, session: str, *, archived: bool) -> tuple[int, int]:
    """How many messages it has, and the time of the first."""
    count, first_at = tx.rows(_SIZE, scope_id=scope_id, session=session, archived=archived)[0]
    return count, first_at


def first_turns(tx: Reading, scope_id: int, session: str, *, archived: bool, limit: int) -> list[int]:
    return [row[0] for row in tx.rows(_FIRST_TURNS, scope_id=scope_id, session=session, archived=archived, limit=limit)]


def turns(tx: Reading, scope_id: int, session: str, *, archived: bool) -> list[Place]:
    """In no order. Of the archived ones, only those that would be live had the thread stayed in use."""
    found = tx.rows(_AGED_TURNS if archived else _TURNS, scope_id=scope_id, session=session, archived=archived)
    return [*map(Place._make, found)]


def last_turn(tx: Reading, scope_id: int, session: str, *, archived: bool) -> Place | None:
    """The latest of `turns`."""
    statement = _LAST_AGED_TURN if archived else _LAST_TURN
    return next(map(Place._make, tx.rows(statement, scope_id=scope_id, session=session, archived=archived)), None)


def has_turn_since(tx: Reading, scope_id: int, session: str, since: int) -> bool:
    return bool(tx.rows(_ANY_SINCE, scope_id=scope_id, session=session, archived=False, since=since))


def thread_has_turn_since(since: int) -> ColumnElement[bool]:
    """`has_turn_since` as a condition on a record. It is never NULL, so it can be negated."""
    return func.coalesce(_of_last_turn("created_at", false()), since) > since


def resumed(tx: Reading, *, since: int, written: int) -> list[tuple[int, str]]:
    """The threads with messages in the archive, and a live one said after `since` and written after `written`."""
    return [(scope_id, session) for scope_id, session in tx.rows(_RESUMED, since=since, written=written)]
