"""API keys, by digest. A revoked key keeps its row, so a store that once had a key never looks as if it had none.

So does the key of a deleted user, with every name taken out of it.
"""

import json
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from memoryd.errors import StorageError, UnavailableError
from memoryd.schemas.keys import ApiKey, Grant, NewKey
from memoryd.schemas.queries import SharedScope
from memoryd.store.backend import Backend, translating
from memoryd.store.tables import KEYS
from memoryd.store.transaction import Prepared, Reading, Writing
from memoryd.system.clock import from_micros

_LONGEST_REST_SECONDS = 0.5

_DELETED_USER = ""
_SHOWN = ("id", "name", "owner", "project", "read_only", "created_at", "revoked_at", "shared")
_ALL = select(*(KEYS.c[name] for name in _SHOWN)).where(KEYS.c.owner.is_distinct_from(_DELETED_USER))
_ANY = Prepared(select(KEYS.c.id).limit(1))
_LIVE = Prepared(_ALL.where(KEYS.c.digest == bindparam("digest"), KEYS.c.revoked_at.is_(None)))


def add(tx: Writing, new: NewKey, digest: bytes) -> ApiKey:
    rights = {"owner": new.user, "project": new.project, "read_only": new.read_only, "shared": _stored(new.shared)}
    tx.rows(insert(KEYS).values(id=(key_id := tx.new_id()), digest=digest, name=new.name, created_at=tx.now, **rights))
    return _key(*tx.rows(_ALL.where(KEYS.c.id == key_id))[0])


def every(tx: Reading) -> list[ApiKey]:
    return [_key(*row) for row in tx.rows(_ALL.order_by(KEYS.c.created_at, KEYS.c.id))]


def revoke(tx: Writing, key_id: str, *, at: int) -> ApiKey | None:
    tx.rows(update(KEYS).where(KEYS.c.id == key_id, KEYS.c.revoked_at.is_(None)).values(revoked_at=at))
    return next((_key(*row) for row in tx.rows(_ALL.where(KEYS.c.id == key_id))), None)


def of_user(tx: Reading, user: str) -> list[ApiKey]:
    return [_key(*row) for row in tx.rows(_ALL.where(KEYS.c.owner == user))]


def granted_by(tx: Reading, user: str) -> list[ApiKey]:
    """The keys of others that have a grant to any scope of this user."""
    likely = _ALL.where(KEYS.c.shared.contains(json.dumps(user), autoescape=True), KEYS.c.owner.is_distinct_from(user))
    found = (_key(*row) for row in tx.rows(likely))
    return [key for key in found if any(grant.user == user for grant in key.shared)]


def forget_user(tx: Writing, user: str) -> dict[str, int]:
    """Revoke a user's keys and the grants that name them. Returns the ids of the keys, and when each was revoked."""
    for key in granted_by(tx, user):
        others = _stored(grant for grant in key.shared if grant.user != user)
        tx.rows(update(KEYS).where(KEYS.c.id == key.id).values(shared=others))
    nameless = update(KEYS).values(
        owner=_DELETED_USER, name=None, project=None, shared=None, revoked_at=func.coalesce(KEYS.c.revoked_at, tx.now)
    )
    return dict(tx.rows(nameless.where(KEYS.c.owner == user).returning(KEYS.c.id, KEYS.c.revoked_at)))


class Checker:
    """Runs the key queries that precede each request, on its own connection and outside any transaction."""

    def __init__(self, database: Backend) -> None:
        self._database = database
        self._connection: Connection | None = None
        self._turn = threading.Lock()
        self._closed = False
        self._outage: tuple[float, UnavailableError] | None = None

    def any_made(self) -> bool:
        return bool(self._rows(_ANY))

    def live(self, digest: bytes) -> ApiKey | None:
        return next((_key(*row) for row in self._rows(_LIVE, digest=digest)), None)

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._disconnect()

    def _rows(self, statement: Prepared, **values: Any) -> Sequence[Any]:
        with self._turn:
            if self._closed:
                raise StorageError("This Memory has been closed; open a new one.", code="closed")
            started = time.monotonic()
            if self._outage and started < self._outage[0]:
                raise self._outage[1].with_traceback(None)
            try:
                return self._ask(statement, values)
            except UnavailableError as error:
                # Fail fast for a moment, or each waiting request would wait for its own timeout in turn.
                self._outage = time.monotonic() + min(time.monotonic() - started, _LONGEST_REST_SECONDS), error
                raise

    def _ask(self, statement: Prepared, values: dict[str, Any]) -> Sequence[Any]:
        if self._connection is not None:
            with suppress(Exception):  # it may have died while idle; any other fault shows again on a new one
                return _run(self._connection, statement, values)
            self._disconnect()
        with translating(self._database):
            self._connection = self._database.open_reader()
            return _run(self._connection, statement, values)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.invalidate()
            connection.close()


def _run(connection: Connection, statement: Prepared, values: dict[str, Any]) -> Sequence[Any]:
    sql, constants = statement.compiled(connection.dialect)
    cursor = connection.connection.cursor()
    cursor.execute(sql, constants | values)
    return cursor.fetchall()


def _stored(grants: Iterable[Grant | SharedScope]) -> str | None:
    pairs = list(dict.fromkeys((grant.user, grant.project) for grant in grants))
    return json.dumps(pairs) if pairs else None


def _key(*row: Any) -> ApiKey:
    key_id, name, user, project, read_only, made, ended, shared = row
    return ApiKey(
        id=key_id,
        name=name,
        user=user,
        project=project,
        read_only=read_only,
        all_users=user is None,
        shared=[Grant(user=owner, project=granted) for owner, granted in json.loads(shared or "[]")],
        created_at=from_micros(made),
        revoked_at=None if ended is None else from_micros(ended),
    )
