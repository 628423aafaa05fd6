"""The queries behind sessions, the board and the graph."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Select, String, bindparam, case, false, func, literal, not_, or_, select, text, true

from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import CLOSED, OPEN, SESSION_KIND, SUPERSEDES, Record
from memoryd.schemas.tasks import TASK
from memoryd.store import columns, rows
from memoryd.store.conditions import IN_PARTITION, IS_ARCHIVED
from memoryd.store.scope_sets import ByScopes, is_listed, listed
from memoryd.store.tables import RECORDS, RELATIONS, SCOPES
from memoryd.store.transaction import ByList, Prepared, Reading, Writing, chunks

LONG_SESSION = 5_000
"""A session with more records than this, such as a long chat, is not read through to find a few."""


class Summary(NamedTuple):
    """The fields needed to pick a record without loading it. Sorts by time, then by order of writing."""

    touched_at: int
    seq: int
    id: str
    kind: str
    key: str | None
    session: str | None
    phase: str | None
    status: str | None
    assignee: str | None
    urgency: int
    labels: str
    created_at: int

    @property
    def place(self) -> tuple[int, int]:
        """Its place in its session. Not by `seq` alone, since an import may bring a session's records kind by kind."""
        return self.created_at, self.seq

    def has(self, name: str, value: str | bool | None) -> bool:
        """Whether its metadata holds this entry."""
        return value is not None and columns.label_of_entry(name, value) in self.labels


class Member(NamedTuple):
    """What a session's steps need to know of one of its records. Sorts like `Summary.place`."""

    created_at: int
    seq: int
    kind: str
    key: str | None
    iteration: int
    point: str
    """The content of a decision or a learning."""


class Revision(NamedTuple):
    """One state of a record. Sorts by when the record was last written or verified."""

    touched_at: int
    seq: int
    version: int
    scope_id: int


_SUMMARIES = select(*(RECORDS.c[name] for name in Summary._fields))
_NEWEST = (RECORDS.c.created_at.desc(), RECORDS.c.seq.desc())


def _in_scopes(statement: Select[Any]) -> ByScopes:
    return ByScopes(lambda within: statement.where(within(RECORDS.c.scope_id)))


def _of_session(session: Any, kind: Any) -> ByList:
    within = _SUMMARIES.where(*IN_PARTITION, session == bindparam("session"))
    return ByList(lambda kinds: within.where(kind.in_(kinds)).order_by(*_NEWEST).limit(bindparam("limit")))


_LIVE = _SUMMARIES.where(RECORDS.c.archived == false())
_OF_KIND = (
    _SUMMARIES.where(IS_ARCHIVED, RECORDS.c.kind == bindparam("kind")).order_by(*_NEWEST).limit(bindparam("limit"))
)
_NEWEST_OF_KIND = _in_scopes(_OF_KIND)
_LABELLED = _in_scopes(_OF_KIND.where(RECORDS.c.labels.like(bindparam("pattern"))))
_OPEN_TASKS = _in_scopes(_LIVE.where(RECORDS.c.kind == TASK, func.coalesce(RECORDS.c.status, "") != "done"))
_IS_DONE = (
    RECORDS.c.archived == false(),
    RECORDS.c.kind == TASK,
    RECORDS.c.status == "done",
    bindparam("assignee", type_=String).in_([literal(""), RECORDS.c.assignee]),
    not_(is_listed(RECORDS.c.seq, "besides")),
)
_LATEST_DONE = _in_scopes(
    select(RECORDS.c.touched_at, RECORDS.c.seq)
    .where(*_IS_DONE)
    .order_by(RECORDS.c.touched_at.desc(), RECORDS.c.seq.desc())
    .limit(bindparam("limit"))
)
_COUNT_DONE = _in_scopes(select(func.count()).where(*_IS_DONE))
_BY_SEQS = ByList(lambda seqs: _SUMMARIES.where(RECORDS.c.seq.in_(seqs)))
_PINNED = _in_scopes(_LIVE.where(RECORDS.c.pinned == true()))
# A column is joined to nothing, so that the database follows the index of the other.
_BY_SESSION = _of_session(RECORDS.c.session, RECORDS.c.kind + "")
_BY_KIND = _of_session(RECORDS.c.session + "", RECORDS.c.kind)
_IS_LONG = Prepared(
    select(RECORDS.c.seq).where(*IN_PARTITION, RECORDS.c.session == bindparam("session")).limit(1).offset(LONG_SESSION)
)
_BY_KEY_RANGE = Prepared(
    _SUMMARIES.where(
        *(RECORDS.c[name] == bindparam(name) for name in ("scope_id", "kind")),
        RECORDS.c.key >= bindparam("first"),
        RECORDS.c.key < bindparam("beyond"),
        RECORDS.c.archived_at.is_(None),
    ).order_by(RECORDS.c.key)
)
_MEMBERS = select(
    *(RECORDS.c[name] for name in ("scope_id", "session", "created_at", "seq", "kind", "key", "iteration")),
    case((or_(RECORDS.c.kind == "decision", RECORDS.c.kind == "learning"), RECORDS.c.body)),
)
_MEMBERS_OF = Prepared(_MEMBERS.where(*IN_PARTITION, RECORDS.c.session == bindparam("session")))
_MEMBERS_AMONG = ByList(lambda seqs: _MEMBERS.where(RECORDS.c.seq.in_(seqs)))
_ACTIVITY = Prepared(
    select(
        func.max(RECORDS.c.touched_at),
        # A caller's own records may count iterations in another way.
        func.max(case((or_(RECORDS.c.kind == "iteration", RECORDS.c.kind == "handoff"), RECORDS.c.iteration))),
    ).where(
        *IN_PARTITION,
        RECORDS.c.session == bindparam("session"),
        RECORDS.c.kind != SESSION_KIND,
    )
)
_OPEN_SESSIONS = Prepared(
    select(RECORDS.c.seq).where(
        RECORDS.c.archived_at.is_(None),
        RECORDS.c.kind == SESSION_KIND,
        RECORDS.c.touched_at <= bindparam("cutoff"),
        RECORDS.c.status == OPEN,
    )
)
_OF_TYPE = ByScopes(
    lambda within: select(RELATIONS.c.seq, RELATIONS.c.target).where(
        within(RELATIONS.c.scope_id), RELATIONS.c.type == bindparam("type")
    )
)
_WITH_IDS = ByList(lambda ids: select(RECORDS.c.seq, RECORDS.c.scope_id).where(RECORDS.c.id.in_(ids)))
# `+ 0` keeps the database from reading all of a scope's relations, or all relations in the order of their seqs.
_HOLDER = (RELATIONS.c.seq + 0).label("holder")
_POINTING_AT = ByList(
    lambda ids: (
        select(_HOLDER)
        .where(RELATIONS.c.target.in_(ids), RELATIONS.c.scope_id + 0 == bindparam("scope_id"))
        .distinct()
        .order_by(_HOLDER)
        .limit(bindparam("limit"))
    )
)
_SUCCESSORS = (
    select(RECORDS.c.id)
    .join(RELATIONS, RELATIONS.c.seq == RECORDS.c.seq)
    .where(RELATIONS.c.type == SUPERSEDES, RELATIONS.c.target != RECORDS.c.id)
    .order_by(RELATIONS.c.since.desc(), RELATIONS.c.seq.desc())
)
_SUCCESSOR = Prepared(
    _SUCCESSORS.join(SCOPES, SCOPES.c.id == RELATIONS.c.scope_id).where(
        RELATIONS.c.target == bindparam("id"),
        SCOPES.c.owner == bindparam("user"),
        or_(SCOPES.c.project == bindparam("project"), SCOPES.c.project == GLOBAL),
    )
)
_NEXT_NUMBER = Prepared(
    text(
        "INSERT INTO counters (scope_id, name, value) VALUES (:scope_id, :name, 1) "
        "ON CONFLICT (scope_id, name) DO UPDATE SET value = counters.value + 1 RETURNING value"
    )
)
_MENTIONING = Prepared(
    select(RECORDS.c.seq).where(*IN_PARTITION, RECORDS.c.body.like(bindparam("pattern"))).order_by(RECORDS.c.seq)
)
ALL = 2**62


def of_kind(
    tx: Reading,
    scope_ids: Sequence[int],
    kind: str,
    *,
    limit: int = ALL,
    having: tuple[str, str] | None = None,
    archived_too: bool = False,
) -> list[Summary]:
    """The newest live records of a kind, perhaps only those with one metadata entry. Each scope may give `limit`."""
    values: dict[str, Any] = {"kind": kind, "limit": limit}
    if having:
        values["pattern"] = f"%{columns.labels((), dict([having]))[0]}%"
    statement = _LABELLED if having else _NEWEST_OF_KIND
    return _newest_first(
        row
        for archived in _partitions(archived_too)
        for row in statement.rows(tx, scope_ids, archived=archived, **values)
    )


def with_metadata_key(tx: Reading, scope_id: int, name: str) -> Iterator[Record]:
    """The archived ones, and then the live ones. It reads the whole scope."""
    for archived in (True, False):
        seqs = [row[0] for row in tx.rows(_MENTIONING, scope_id=scope_id, archived=archived, pattern=f'%"{name}":%')]
        for some in chunks(seqs):
            yield from (one.record for _, one in sorted(rows.by_seqs(tx, some).items()) if name in one.record.metadata)


def revisions(tx: Reading, scope_ids: Sequence[int], *, without_kinds: Collection[str]) -> list[Revision]:
    """Of the live records."""
    return [Revision(*row) for row in _revisions(tuple(without_kinds)).rows(tx, scope_ids)]


@lru_cache(maxsize=4)
def _revisions(without_kinds: tuple[str, ...]) -> ByScopes:
    statement = select(*(RECORDS.c[name] for name in Revision._fields))
    is_wanted = RECORDS.c.kind.not_in([*map(literal, without_kinds)])
    return _in_scopes(statement.where(RECORDS.c.archived == false(), is_wanted))


def pinned(tx: Reading, scope_ids: Sequence[int]) -> list[Summary]:
    return _newest_first(_PINNED.rows(tx, scope_ids))


def of_session(
    tx: Reading, scope_id: int, session: str, kinds: Sequence[str], *, limit: int = ALL, archived_too: bool = False
) -> list[Summary]:
    """Oldest first. The live records and the archive may each give their newest `limit`."""
    found: list[Any] = []
    for archived in _partitions(archived_too):
        place = {"scope_id": scope_id, "session": session, "archived": archived}
        found += (_BY_KIND if tx.rows(_IS_LONG, **place) else _BY_SESSION).rows(tx, kinds, **place, limit=limit)
    return sorted(map(Summary._make, found), key=lambda one: one.place)


def with_key_prefix(tx: Reading, scope_id: int, kind: str, prefix: str) -> list[Summary]:
    """The live records of a kind whose keys start so, oldest first."""
    beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    found = tx.rows(_BY_KEY_RANGE, scope_id=scope_id, kind=kind, first=prefix, beyond=beyond)
    return sorted(map(Summary._make, found), key=lambda one: one.place)


def members(tx: Reading, scope_id: int, session: str) -> list[Member]:
    """Live or archived, in no order."""
    parts = (tx.rows(_MEMBERS_OF, scope_id=scope_id, session=session, archived=archived) for archived in (False, True))
    return [_member(*row[2:]) for part in parts for row in part]


def members_among(tx: Reading, scope_id: int, session: str, seqs: Sequence[int]) -> list[Member]:
    # Tested in Python: in SQL, the planner might choose to read the whole session.
    return [_member(*row[2:]) for row in _MEMBERS_AMONG.rows(tx, seqs) if (row[0], row[1]) == (scope_id, session)]


def _member(created_at: int, seq: int, kind: str, key: str | None, iteration: int | None, body: str | None) -> Member:
    return Member(created_at, seq, kind, key, iteration or 0, json.loads(body).get("content", "") if body else "")


def activity(tx: Reading, scope_id: int, session: str) -> tuple[int, int]:
    """When a record of the session was last written, and its highest iteration. 0 where there is none."""
    found = [tx.rows(_ACTIVITY, scope_id=scope_id, session=session, archived=archived)[0] for archived in (False, True)]
    return max(row[0] or 0 for row in found), max(row[1] or 0 for row in found)


def open_sessions_untouched_since(tx: Reading, cutoff: int) -> list[int]:
    return [row[0] for row in tx.rows(_OPEN_SESSIONS, cutoff=cutoff)]


def sessions_closed_after(tx: Reading, moment: int) -> list[int]:
    live_sessions = select(RECORDS.c.seq).where(RECORDS.c.archived_at.is_(None), RECORDS.c.kind == SESSION_KIND)
    return [row[0] for row in tx.rows(live_sessions.where(RECORDS.c.touched_at > moment, RECORDS.c.status == CLOSED))]


def done_tasks(
    tx: Reading, scope_ids: Sequence[int], *, assignee: str | None, besides: Iterable[int], limit: int
) -> tuple[list[int], int]:
    """The seqs of the latest, and how many there are. They are kept for good, so only the database reads them all."""
    values = {"assignee": assignee or "", "besides": listed([*besides])}
    latest = sorted(map(tuple, _LATEST_DONE.rows(tx, scope_ids, limit=limit, **values)), reverse=True)[:limit]
    count = len(latest) if len(latest) < limit else sum(row[0] for row in _COUNT_DONE.rows(tx, scope_ids, **values))
    return [seq for _, seq in latest], count


def open_tasks(tx: Reading, scope_ids: Sequence[int]) -> list[Summary]:
    return _most_urgent_first([*map(Summary._make, _OPEN_TASKS.rows(tx, scope_ids))])


def summaries(tx: Reading, seqs: Sequence[int]) -> list[Summary]:
    """In the order given."""
    found = {brief.seq: brief for brief in map(Summary._make, _BY_SEQS.rows(tx, seqs))}
    return [found[seq] for seq in seqs if seq in found]


def relations_of_type(tx: Reading, scope_ids: Sequence[int], type_: str) -> Iterator[tuple[int, str]]:
    """The seq of the holder, and the id of the target."""
    return iter(_OF_TYPE.rows(tx, scope_ids, type=type_))


def successor_of(tx: Reading, record: Record, project: str) -> str | None:
    """The id of the latest record that supersedes this one, in `project` or in `global`."""
    found: str | None = tx.value(_SUCCESSOR, id=record.id, user=record.user, project=project)
    return found


def superseding_and_superseded(tx: Reading) -> list[str]:
    """The ids of the records in the middle of a chain, the one whose own relation is newest first."""
    others = RELATIONS.alias("others")
    targets = select(others.c.target).where(others.c.type == SUPERSEDES)
    return [row[0] for row in tx.rows(_SUCCESSORS.where(RECORDS.c.id.in_(targets)))]


def linked(
    tx: Reading, scope_ids: Sequence[int], *, ids: Sequence[str], pointing_at: Sequence[str], limit: int = ALL
) -> list[tuple[int, str]]:
    """The seq and id of the first records in these scopes with one of `ids`, or a relation to one of `pointing_at`."""
    seqs = {seq for seq, scope_id in _WITH_IDS.rows(tx, ids) if scope_id in scope_ids}
    for scope_id in scope_ids:
        seqs.update(row[0] for row in _POINTING_AT.rows(tx, pointing_at, scope_id=scope_id, limit=limit))
    return [(one.seq, one.id) for one in summaries(tx, sorted(seqs)[:limit])]


def records(tx: Reading, seqs: Sequence[int]) -> list[Record]:
    """In the order given."""
    stored = rows.by_seqs(tx, seqs)
    return [stored[seq].record for seq in seqs if seq in stored]


def next_number(tx: Writing, scope_id: int, name: str) -> int:
    """The next value of a counter. It starts at 1 and never repeats."""
    return int(tx.value(_NEXT_NUMBER, scope_id=scope_id, name=name))


def _most_urgent_first(found: list[Summary]) -> list[Summary]:
    return sorted(found, key=lambda task: (task.urgency, task.seq))


def _partitions(archived_too: bool) -> tuple[bool, ...]:
    return (False, True) if archived_too else (False,)


def _newest_first(found: Iterable[Any]) -> list[Summary]:
    return sorted(map(Summary._make, found), reverse=True)
