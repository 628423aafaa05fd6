"""What is particular to SQLite: connections, locks between processes, checkpoints and error codes."""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import quote
from weakref import WeakSet

from filelock import FileLock, Timeout
from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from memoryd.errors import ConfigError, MemorydError, StorageError, UnavailableError
from memoryd.store import backend
from memoryd.store.backend import BUSY, translating
from memoryd.store.sqlite import open_lock
from memoryd.store.sqlite.file_watch import FileWatch
from memoryd.system.deadline import has_passed
from memoryd.system.disk import make_private_folder

_OLDEST_SQLITE = (3, 35)  # RETURNING
_URL_PREFIX = "sqlite:///"
_WAL_BYTES_KEPT = 16 * 2**20
_FULL_SYNC = "fullfsync = ON"  # without it, a sync on macOS does not reach the disk
_WRITING = (
    "query_only = OFF",
    "synchronous = FULL",
    _FULL_SYNC,
    "secure_delete = ON",  # erasure relies on a freed page being zeroed
)
_CHECKPOINT_PAGES = 3_000  # the same few are written by every commit
_BULK_CHECKPOINT_PAGES = 500
_MIGRATION_WAIT_SECONDS = 120
_STEPS_BETWEEN_CHECKS = 1_000_000  # of a read's deadline; each check takes the GIL


def database_path(url: str | None, state_dir: Path) -> Path:
    """A relative path is taken from the state folder, so that it names one file from anywhere."""
    if url is None:
        return state_dir / "memory.db"
    path = url.removeprefix(_URL_PREFIX)
    if not url.startswith(_URL_PREFIX) or path in ("", ":memory:"):
        raise ConfigError(
            f"database_url must name a SQLite file, as in {_URL_PREFIX}/var/lib/memoryd/memory.db, "
            "or a PostgreSQL database, as in postgresql://user:password@host/database"
        )
    return state_dir / Path(path).expanduser()


def read_only(path: Path) -> sqlite3.Connection:
    # Not `as_uri`, which makes the server of a Windows share into a host. SQLite refuses a URI with one.
    uri = f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode=ro"
    return sqlite3.connect(uri, uri=True, timeout=backend.LOCK_WAIT_SECONDS, isolation_level=None)


def damaged(path: Path, reason: str) -> StorageError:
    return StorageError(
        f"{path} is damaged or is not a database ({reason}). It was left as it is. Stop memoryd, and either `memoryd "
        "restore` a backup, or move it and its -wal and -shm files away and run `memoryd import` on the `files` folder "
        "in the state folder.",
        code="database_damaged",
    )


class _ClosingAtOnce(sqlite3.Connection):
    """A cursor that a traceback still holds would put off the close, and its checkpoint, until it is collected."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *arguments: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*arguments))
        return cursor

    def close(self) -> None:
        while self._cursors:
            self._cursors.pop().close()
        super().close()


class Sqlite:
    epoch = 0  # a restore refuses a store that is open

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StorageError(f"memoryd needs SQLite 3.35 or later; this Python has {sqlite3.sqlite_version}.")
        make_private_folder(path.parent)
        self.path = path.resolve()
        self.name = str(self.path)
        self._writer: Connection | None = None
        # SQLite up to 3.51.2 can corrupt a WAL when two connections write or checkpoint at the same
        # instant, so every commit and checkpoint, in every process, happens under this lock.
        self._write_lock = self._lock("write")
        self._until_closed = ExitStack()
        self._damage: str | None = None
        self._files: FileWatch | None = None
        # We say BEGIN and COMMIT ourselves: the driver's own rules would leave schema changes outside.
        self._engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
            paramstyle="named",
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
        )

    @contextmanager
    def starting(self) -> Iterator[Connection]:
        with translating(self), self.exclusive(wait=_MIGRATION_WAIT_SECONDS):
            self._until_closed.enter_context(closing(open_lock.join(self.path)))
            # O_EXCL, because opening and closing a live database file would drop SQLite's locks on it.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            self._writer = connection = self._engine.connect()
            connection.detach()
            for pragma in (
                *_WRITING,
                "temp_store = MEMORY",
                "cache_size = -16000",
                f"wal_autocheckpoint = {_CHECKPOINT_PAGES}",
                f"journal_size_limit = {_WAL_BYTES_KEPT}",
            ):
                connection.exec_driver_sql(f"PRAGMA {pragma}").close()
            with _transaction(connection, "BEGIN IMMEDIATE"):
                yield connection
            # This is saved in the file, so it waits until the database is known to be ours.
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            connection.exec_driver_sql("PRAGMA schema_version").close()  # a read, which makes the WAL
            self._files = FileWatch(self.path)
            self._files.check_content()
            with self._engine.connect() as reader:  # it stays in the pool, and can save the records if the files go
                reader.exec_driver_sql("PRAGMA schema_version").close()

    def open_reader(self) -> Connection:
        return self._engine.connect()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with translating(self), self._engine.connect() as connection, _transaction(connection, "BEGIN"):
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        assert self._writer is not None
        assert self._files is not None
        with translating(self), self.exclusive():
            with _transaction(self._writer, "BEGIN IMMEDIATE") as driver:
                self._files.check_log(driver)
                yield self._writer
            self._files.check()  # they may have gone during the write
            self._files.check_log(driver)

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """For writes that each touch other pages: a checkpoint of the usual size would hold writers up."""
        assert self._writer is not None
        driver_of(self._writer).execute(f"PRAGMA wal_autocheckpoint = {_BULK_CHECKPOINT_PAGES}").close()
        try:
            yield
        finally:
            driver_of(self._writer).execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}").close()

    def require_in_place(self) -> None:
        if self._files:
            self._files.check()

    @contextmanager
    def exclusive(self, *, wait: float | None = None) -> Iterator[None]:
        self._require_sound()
        try:
            held = self._write_lock.acquire(timeout=wait or backend.LOCK_WAIT_SECONDS, poll_interval=0.002)
        except Timeout:
            raise UnavailableError(BUSY, code="busy") from None
        with held:
            if self._files:
                self._files.check_content()
            yield

    @contextmanager
    def lease(self, name: str, *, wait: float) -> Iterator[bool]:
        self._require_sound()
        lock = self._lock(name)
        with suppress(Timeout), translating(self):
            lock.acquire(timeout=wait, poll_interval=0.02)
        try:
            yield lock.is_locked
        finally:
            if "@" in name and lock.is_locked:
                with suppress(OSError):  # Windows refuses, and there the release removes it
                    Path(lock.lock_file).unlink()
            lock.release()

    def rebuild(self) -> None:
        """Copy the live rows into fresh pages in one write, and give the free ones back to the disk."""
        # On a connection of its own: the writer's keeps temporary data in memory, and this is the whole store.
        with translating(self), self.exclusive(), closing(self._connect()) as connection:
            for pragma in _WRITING:
                connection.execute(f"PRAGMA {pragma}")
            connection.execute("VACUUM")

    def log_bytes(self) -> int:
        try:
            return Path(f"{self.path}-wal").stat().st_size
        except OSError:
            return 0

    def empty_log(self, *, patience: float = 30.0) -> None:
        """Cut the WAL to nothing, so that no earlier image of a page stays in it."""
        deadline = time.monotonic() + patience
        # A checkpoint that waits for readers keeps writers waiting too, so it begins briefly. But where reads
        # always overlap, only a wait that outlasts two of them in a row succeeds.
        for wait in cycle((0.05, 0.1, 0.2, 0.4, 0.8, 1.6)):
            with translating(self), self.exclusive():
                connection = sqlite3.connect(self.path, timeout=wait)
                try:
                    connection.execute(f"PRAGMA {_FULL_SYNC}")
                    busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                finally:
                    connection.close()
            if not busy:
                return
            if time.monotonic() > deadline:
                raise UnavailableError("A long read keeps deleted text in the WAL; compact again.", code="busy")
            time.sleep(2 * wait)

    def close(self) -> None:
        # The last connection to close makes a checkpoint, so this too wants the lock. If another process
        # holds it, that process has a connection open, and ours is not the last.
        with suppress(Timeout, OSError):
            if not self._files or self._files.is_in_place:  # a lock would bring back a folder that was deleted
                self._write_lock.acquire(timeout=backend.LOCK_WAIT_SECONDS, poll_interval=0.002)
        try:
            if self._damage or (self._files and self._files.was_overwritten):
                # A read-only connection cannot make that checkpoint, so let one be the last.
                with suppress(sqlite3.Error):
                    self._until_closed.enter_context(closing(read_only(self.path))).execute("PRAGMA schema_version")
            self._engine.dispose()
            if self._writer is not None:
                self._writer.close()
        finally:
            self._until_closed.close()
            self._write_lock.release()

    def translate(self, error: Exception) -> Exception:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if isinstance(cause, OSError) and self._is_ours(str(cause.filename)):
            code = "disk_full" if cause.errno in (errno.ENOSPC, errno.EDQUOT) else None
            return StorageError(
                f"Cannot use {cause.filename}: {cause.strerror}. Check the disk and who owns it.", code=code
            )
        return self._typed(cause) or error if isinstance(cause, sqlite3.Error) else error

    def _is_ours(self, filename: str) -> bool:
        """The database, one of its locks, or a folder on the way there."""
        return filename.startswith(str(self.path)) or Path(filename) in self.path.parents

    def _typed(self, error: sqlite3.Error) -> MemorydError | None:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return UnavailableError(BUSY, code="busy")
            case sqlite3.SQLITE_FULL:
                return StorageError(f"The disk that holds {self.path} is full. Free space and retry.", code="disk_full")
            case sqlite3.SQLITE_CORRUPT if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT_VTAB:
                return StorageError("The search index is damaged. Run `memoryd doctor`.", code="index_damaged")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                self._damage = str(error)
                return damaged(self.path, self._damage)
            case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return StorageError(f"Cannot use {self.path}: {error}. Check the disk and the folder's permissions.")
        return None

    def _require_sound(self) -> None:
        """After corruption is seen, stop writing both the database and the JSONL files, which recovery needs."""
        if self._damage:
            raise damaged(self.path, self._damage)
        self.require_in_place()

    def _connect(self) -> sqlite3.Connection:
        self.require_in_place()  # or this would make an empty database, or open another store's
        connection = sqlite3.connect(
            self.path,
            timeout=backend.LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=512,
            factory=_ClosingAtOnce,
        )
        connection.execute("PRAGMA query_only = ON")
        connection.execute(f"PRAGMA {_FULL_SYNC}")  # even a reader makes a checkpoint, if it is the last to close
        connection.set_progress_handler(has_passed, _STEPS_BETWEEN_CHECKS)
        return connection

    def _lock(self, name: str) -> FileLock:
        return FileLock(self.path.with_name(f"{self.path.name}.{name}.lock"), mode=0o600)


def driver_of(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.dbapi_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


@contextmanager
def _transaction(connection: Connection, begin: str) -> Iterator[sqlite3.Connection]:
    driver = driver_of(connection)
    driver.execute(begin)
    try:
        yield driver
        driver.commit()
    except BaseException:
        driver.rollback()
        raise
