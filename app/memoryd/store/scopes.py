"""Users and projects. Every read starts here, by turning names into the ids it may see."""

import json
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, insert, literal_column, select, update

from memoryd.errors import ConflictError
from memoryd.schemas.base import shown
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import View
from memoryd.store.tables import COUNTERS, FILES, NOTICES, RECORDS, SCOPES, SYNC_FOLDERS, SYNCED
from memoryd.store.transaction import Prepared, Reading, Writing


class Scope(NamedTuple):
    id: int
    user: str
    project: str


class Renamed(ConflictError):  # noqa: N818 - callers seldom see it; see `records/former_names.py`
    def __init__(self, user: str, former: str, present: str) -> None:
        super().__init__(f"The project {shown(former)} is now {shown(present)}. If you mean that one, name it.")
        self.user, self.former, self.present = user, former, present


_NOBODY: ColumnElement[str] = literal_column("''")  # owns the scopes that are detached; see `detached.py`
IS_ATTACHED = SCOPES.c.owner != _NOBODY
_HAS_MOVED = SCOPES.c.moved_to.is_not(None)
DETACHED = select(SCOPES.c.id).where(SCOPES.c.owner == _NOBODY).correlate(None)

_ANY = select(SCOPES.c.id, SCOPES.c.owner, SCOPES.c.project)
_ALL = _ANY.where(IS_ATTACHED)
_OF_USER = _ANY.where(SCOPES.c.owner == bindparam("user"))
_EMPTY = _ALL.where(
    ~_HAS_MOVED,
    *(~exists().where(table.c.scope_id == SCOPES.c.id) for table in (RECORDS, NOTICES, SYNCED, SYNC_FOLDERS)),
)
_IS_NAMED = SCOPES.c.owner == bindparam("user"), SCOPES.c.project == bindparam("project")
_FIND = Prepared(select(SCOPES.c.id, SCOPES.c.moved_to).where(*_IS_NAMED))
_LEADING_TO = Prepared(
    select(SCOPES.c.project).where(SCOPES.c.owner == bindparam("user"), SCOPES.c.moved_to == bindparam("project"))
)
_SPACED_OTHERWISE = Prepared(
    _OF_USER.where(func.trim(SCOPES.c.project) == bindparam("bare"), SCOPES.c.project != bindparam("project"))
)
_IDS = Prepared(
    select(SCOPES.c.id).where(SCOPES.c.owner == bindparam("user"), SCOPES.c.project != bindparam("besides"))
)
_BY_ID = Prepared(_ALL.where(SCOPES.c.id == bindparam("id")))
_IS_GIVEN = SCOPES.c.id == bindparam("scope")
_DETACH = Prepared(update(SCOPES).where(_IS_GIVEN).values(owner=_NOBODY, project=bindparam("names")))
_NAMES_OF_DETACHED = Prepared(select(SCOPES.c.project).where(_IS_GIVEN))
_DROP = [
    Prepared(delete(column.table).where(column == bindparam("scope")))
    for column in (FILES.c.scope_id, COUNTERS.c.scope_id, SCOPES.c.id)
]
_INSERT = Prepared(insert(SCOPES).values(owner=bindparam("user"), project=bindparam("project")).returning(SCOPES.c.id))


def find(tx: Reading, user: str, project: str) -> int | None:
    """Raises `Renamed` for a project's former name."""
    scope_id: int | None
    scope_id, moved_to = next(iter(tx.rows(_FIND, user=user, project=project)), (None, None))
    if moved_to is not None:
        raise Renamed(user, project, moved_to)
    return scope_id


def named(tx: Reading, user: str, project: str) -> Scope | None:
    """The scope that has this very name, even if it only leads to another."""
    return next((Scope(row[0], user, project) for row in tx.rows(_FIND, user=user, project=project)), None)


def present_name(tx: Reading, user: str, project: str) -> str:
    return next((row[1] for row in tx.rows(_FIND, user=user, project=project)), None) or project


def former_names(tx: Reading, user: str | None = None) -> dict[tuple[str, str], str]:
    """By user and former name, the present name."""
    statement = select(SCOPES.c.owner, SCOPES.c.project, SCOPES.c.moved_to).where(IS_ATTACHED, _HAS_MOVED)
    found = tx.rows(statement if user is None else statement.where(SCOPES.c.owner == user))
    return {(owner, former): present for owner, former, present in found}


def former_names_of(tx: Reading, user: str, project: str) -> list[str]:
    return sorted(row[0] for row in tx.rows(_LEADING_TO, user=user, project=project))


def point(tx: Writing, user: str, project: str, *, to: str) -> None:
    """Make a name lead to another, along with those that led to it. So there is never more than one step."""
    leading = (SCOPES.c.project == project) | (SCOPES.c.moved_to == project)
    tx.rows(update(SCOPES).where(SCOPES.c.owner == user, leading).values(moved_to=to))
    tx.scope_ids.clear()


def spaced_otherwise(tx: Reading, user: str, project: str) -> str | None:
    """Another project of this user whose name differs only in the spaces around it."""
    return next((row[2] for row in tx.rows(_SPACED_OTHERWISE, user=user, project=project, bare=project.strip())), None)


def get(tx: Reading, scope_id: int) -> Scope | None:
    return next((Scope(*row) for row in tx.rows(_BY_ID, id=scope_id)), None)


def ensure(tx: Writing, user: str, project: str) -> int:
    if (user, project) not in tx.scope_ids:
        tx.scope_ids[user, project] = find(tx, user, project) or tx.value(_INSERT, user=user, project=project)
    return tx.scope_ids[user, project]


def visible(tx: Reading, view: View) -> list[int]:
    """The scopes that a read sees. They all belong to the view's user."""
    if view.all_projects:
        return sorted(row[0] for row in tx.rows(_IDS, user=view.user, besides="" if view.include_global else GLOBAL))
    projects = dict.fromkeys([view.project, GLOBAL] if view.include_global else [view.project])
    return [scope_id for project in projects if (scope_id := find(tx, view.user, project))]


def matching(tx: Reading, *, user: str | None = None, project: str | None = None) -> list[Scope]:
    """Scopes by name, where None matches any."""
    if user is not None and project is not None:
        return [Scope(scope_id, user, project)] if (scope_id := find(tx, user, project)) else []
    statement = _ALL.order_by(SCOPES.c.id)
    if user is not None:
        statement = statement.where(SCOPES.c.owner == user)
    if project is not None:
        statement = statement.where(SCOPES.c.project == project)
    return [Scope(*row) for row in tx.rows(statement)]


def after(tx: Reading, scope_id: int, *, limit: int) -> list[Scope]:
    return [Scope(*row) for row in tx.rows(_ALL.where(SCOPES.c.id > scope_id).order_by(SCOPES.c.id).limit(limit))]


def empty(tx: Reading) -> list[Scope]:
    return [Scope(*row) for row in tx.rows(_EMPTY)]


def drop_if_empty(tx: Writing, scope_id: int) -> None:
    """Delete an empty scope, because the names of a user and a project are personal data too."""
    if tx.rows(_EMPTY.where(SCOPES.c.id == scope_id)):
        drop(tx, scope_id)


def drop(tx: Writing, scope_id: int) -> None:
    for statement in _DROP:
        tx.rows(statement, scope=scope_id)
    tx.scope_ids.clear()


def detach(tx: Writing, scope: Scope) -> int:
    """Give a scope's names to a new one, its heir, whose id is returned."""
    tx.rows(_DETACH, scope=scope.id, names=json.dumps(scope))
    tx.scope_ids.clear()
    return ensure(tx, scope.user, scope.project)


def heir_of(tx: Writing, scope_id: int) -> int:
    """The scope that has a detached one's names now."""
    former = Scope(*json.loads(tx.value(_NAMES_OF_DETACHED, scope=scope_id)))
    return ensure(tx, former.user, present_name(tx, former.user, former.project))


def detached(tx: Reading) -> list[int]:
    return [row[0] for row in tx.rows(DETACHED)]
