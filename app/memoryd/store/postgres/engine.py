"""What is particular to PostgreSQL: pools that reconnect, advisory locks and error codes.

Every lock and setting lasts for one transaction, so nothing is left behind in a session that a pooler hands on.
"""

import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from math import ceil
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from memoryd.errors import MemorydError, StorageError, UnavailableError
from memoryd.store import backend
from memoryd.store.backend import BUSY, translating
from memoryd.store.postgres.connections import Connector, read_url
from memoryd.system.deadline import allowed_seconds

MOST_READERS = 16

_OLDEST_SERVER = 15
# Every query has an index made for it, which missing or table-wide statistics could make the planner skip.
_PLANNING = "SET LOCAL jit = off; SET LOCAL enable_seqscan = off"
# A cursor is read to its end. Planned for its first rows, the export of one project walks the whole store in order.
_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_PLANNING}; SET LOCAL cursor_tuple_fraction = 1"
# READ COMMITTED, because a snapshot would be taken before the wait for the lock, and miss the last holder's commit.
# The second timeout frees the lock from a replica that froze while it held it.
_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; {_PLANNING}; "
    "SET LOCAL lock_timeout = {wait}; SET LOCAL idle_in_transaction_session_timeout = {idle}; "
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'; "
    "SELECT pg_advisory_xact_lock({lock})"
)
# The idle timeout does not fire during a COPY, a pipeline or a reply, so a waiter ends the frozen session itself.
_END_FROZEN = (
    "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = {lock} "
    "AND datname = current_database() AND state = 'active' AND wait_event_type = 'Client' "
    "AND state_change < now() - interval '{idle} seconds'"
)
# The keepalives free it from a machine that has vanished, which by default takes two hours.
_LEASE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL tcp_keepalives_idle = 15; SET LOCAL tcp_keepalives_interval = 5; SET LOCAL tcp_keepalives_count = 3"
)
_FROZEN_SECONDS = 30
_MIGRATION_SECONDS = 600
_THROUGH_A_POOLER = (
    "A connection pooler does not pass `options` on. Take it out of database_url, and set the schema on the role: "
    "ALTER ROLE name SET search_path = schema."
)
_IN_DOUBT = (
    "The connection to {} was lost during the commit, so the write may or may not be stored. "
    "Repeat it under the same Idempotency-Key, and it has one effect."
)


class Postgres:
    def __init__(self, url: str) -> None:
        self.name, parameters = read_url(url)
        self._connector = Connector(parameters)
        self.epoch = 0
        self._schema_id = 0
        self._readers = self._engine(MOST_READERS)
        # Separate pools, so that reads, writes and leases cannot use up each other's connections.
        self._writers = self._engine(1)
        self._lease_pool = self._engine(2, overflow=MOST_READERS)
        self._kept = self._engine(1)

    @contextmanager
    def starting(self) -> Iterator[Connection]:
        with self._transaction(self._writers, "BEGIN") as connection:
            self._schema_id = self._checked_schema(connection)
        with self._locked(wait=_MIGRATION_SECONDS, idle=_MIGRATION_SECONDS) as connection:
            yield connection

    def reading(self) -> AbstractContextManager[Connection]:
        limit = (
            f"; SET LOCAL statement_timeout = {min(ceil(seconds * 1000), 2**31 - 1)}"
            if (seconds := allowed_seconds())
            else ""
        )
        return self._transaction(self._readers, _READ + limit)

    def require_in_place(self) -> None:
        """The files are the server's to watch."""

    def open_reader(self) -> Connection:
        self._connector.require_answer()
        return self._kept.connect()

    def writing(self) -> AbstractContextManager[Connection]:
        return self._locked(wait=backend.LOCK_WAIT_SECONDS, idle=_FROZEN_SECONDS)

    @contextmanager
    def lease(self, name: str, *, wait: float) -> Iterator[bool]:
        deadline, attempt = time.monotonic() + wait, f"SELECT pg_try_advisory_xact_lock({self._lock(name)})"
        while True:
            with self._transaction(self._lease_pool, _LEASE) as connection:
                held = bool(connection.exec_driver_sql(attempt).scalar())
                if held or time.monotonic() >= deadline:
                    yield held
                    return
            time.sleep(0.02)

    def close(self) -> None:
        for engine in (self._readers, self._writers, self._lease_pool, self._kept):
            engine.dispose()

    def translate(self, error: Exception) -> Exception:
        if isinstance(error, PoolTimeoutError):
            return UnavailableError(f"Every connection to {self.name} is in use; try again shortly.", code="overloaded")
        cause = error.orig if isinstance(error, DBAPIError) else error
        return self._typed(cause) or error if isinstance(cause, psycopg.Error) else error

    def _typed(self, error: psycopg.Error) -> MemorydError | None:
        # The first line only: the rest can quote a row.
        reason = " ".join(str(error).partition("\n")[0].split()).rpartition("failed: ")[2].removeprefix("FATAL: ")
        match error.sqlstate:
            case "55P03":
                return UnavailableError(BUSY, code="busy")
            case "53100":
                return StorageError(f"The disk of {self.name} is full. Free space and retry.", code="disk_full")
            case "42501":
                return StorageError(f"Cannot use {self.name}: {reason}. Its role must own the tables' schema.")
            case "XX001" | "XX002":
                return StorageError(f"{self.name} is damaged: {reason}. Restore a backup.", code="database_damaged")
            case str(state) if state.startswith("54"):  # the request is too large, so a retry would not help
                return None
            case "25006" | "25P03":  # a standby, as after a failover; a transaction that sat idle
                pass
            case _ if "unsupported startup parameter" in reason:
                return StorageError(f"Cannot use {self.name}: {reason}. {_THROUGH_A_POOLER}")
            case _ if not isinstance(error, psycopg.OperationalError):
                return None
        return UnavailableError(f"Cannot use {self.name}: {reason}.", code="database_unavailable")

    @contextmanager
    def _locked(self, *, wait: float, idle: float) -> Iterator[Connection]:
        begin = _WRITE.format(wait=round(wait * 1000), idle=round(idle * 1000), lock=self._lock("write"))
        try:
            with self._transaction(self._writers, begin) as connection:
                yield connection
        except UnavailableError as error:
            if error.code == "busy":
                with suppress(MemorydError), self._transaction(self._writers, "BEGIN") as connection:
                    connection.exec_driver_sql(_END_FROZEN.format(lock=self._lock("write"), idle=_FROZEN_SECONDS))
            raise

    @contextmanager
    def _transaction(self, engine: Engine, begin: str) -> Iterator[Connection]:
        with translating(self), self._begun(engine, begin) as connection:
            driver = _driver(connection)
            try:
                yield connection
            except BaseException as error:
                self._abandon(connection, driver, error)
                raise
            try:
                driver.commit()
            except psycopg.Error as error:
                in_doubt = driver.broken and engine is self._writers
                self._abandon(connection, driver, error)
                if in_doubt:
                    raise UnavailableError(_IN_DOUBT.format(self.name), code="database_unavailable") from error
                raise

    def _begun(self, engine: Engine, begin: str) -> Connection:
        """Nothing has been done yet, so a pooled connection that died while idle is simply replaced."""
        while True:
            self._connector.require_answer()
            was_pooled = isinstance(engine.pool, QueuePool) and engine.pool.checkedin() > 0
            connection = engine.connect()
            driver = _driver(connection)
            try:
                driver.execute(begin.encode(), prepare=False)
            except BaseException as error:
                died = driver.broken and not isinstance(error, psycopg.errors.ConnectionTimeout)
                self._abandon(connection, driver, error)
                connection.close()
                if not (died and was_pooled):
                    raise
            else:
                return connection

    def _abandon(self, connection: Connection, driver: psycopg.Connection[Any], error: BaseException) -> None:
        with suppress(psycopg.Error):
            driver.rollback()
        # After a failover, a connection to the old primary stays open and refuses every write.
        cause = error.orig if isinstance(error, DBAPIError) else error
        if driver.closed or isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
            connection.invalidate()
            self.epoch += 1

    def _lock(self, name: str) -> int:
        """Advisory locks span a database, in which several schemas may each hold a store."""
        return zlib.crc32(f"memoryd {name}".encode()) >> 1 << 32 | self._schema_id

    def _checked_schema(self, connection: Connection) -> int:
        version, encoding, schema_id = connection.exec_driver_sql(
            "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'), "
            "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
        ).one()
        if version < _OLDEST_SERVER:
            raise StorageError(f"{self.name} is version {version}; memoryd needs {_OLDEST_SERVER} or later.")
        if encoding != "UTF8":
            raise StorageError(f"{self.name} stores text as {encoding}. Create the database with ENCODING 'UTF8'.")
        if schema_id is None:
            raise StorageError(f"{self.name} has no schema on its search_path that this role may use; create one.")
        return int(schema_id)

    def _engine(self, size: int, *, overflow: int = 0) -> Engine:
        return create_engine(
            "postgresql+psycopg://",
            creator=self._connector.connect,
            pool_size=size,
            max_overflow=overflow,
            pool_timeout=backend.LOCK_WAIT_SECONDS,
            pool_use_lifo=True,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
            hide_parameters=True,
        )


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.dbapi_connection
    assert isinstance(driver, psycopg.Connection)
    return driver
