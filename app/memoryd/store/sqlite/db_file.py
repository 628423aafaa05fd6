"""A SQLite database as a file: inspect it, copy it, and lock other processes out of it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memoryd.errors import ConflictError, StorageError
from memoryd.store.sqlite import open_lock
from memoryd.store.sqlite.engine import database_path, read_only
from memoryd.system.disk import sync


def database_file(url: str | None, state_dir: Path) -> Path | None:
    """None for a database that lives on a server."""
    return None if url and url.lower().startswith("postgres") else database_path(url, state_dir).resolve()


def parts_of(path: Path) -> list[Path]:
    """The database last: SQLite deletes a log that it finds without one."""
    return [path.with_name(path.name + suffix) for suffix in ("-journal", "-wal", "-shm", "")]


def damage_in(path: Path) -> str | None:
    """The first fault in the file's pages, tables or indexes."""
    with _translating(f"Cannot read {path}"):
        try:
            with closing(read_only(path)) as connection:
                faults = [row[0] for row in connection.execute("PRAGMA integrity_check")]
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (0, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                return str(error)
            raise
    # From SQLite 3.44 the check covers the search index too, which can be made again.
    found = (fault for fault in faults if fault != "ok" and "fts5" not in fault.lower())
    return next((fault.removeprefix("*** in database main ***\n").split("\n")[0] for fault in found), None)


def records_in(path: Path) -> int | None:
    """How many records a store holds. None if the database is not one of ours."""
    with _translating(f"Cannot read {path}"), closing(read_only(path)) as connection:
        try:
            if connection.execute("SELECT 1 FROM meta WHERE name = 'store_id'").fetchall():
                count = "SELECT count(*) FROM records WHERE scope_id NOT IN (SELECT id FROM scopes WHERE owner = '')"
                return int(connection.execute(count).fetchone()[0])
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:  # anything but a missing table or column
                raise
    return None


def revoked_keys_in(path: Path) -> dict[str, int]:
    """Their ids, and when they were revoked. Empty if the database is lost, or too damaged to say."""
    with suppress(sqlite3.Error), closing(read_only(path)) as connection:
        return dict(connection.execute("SELECT id, revoked_at FROM api_keys WHERE revoked_at IS NOT NULL"))
    return {}


def last_change_in(path: Path) -> int:
    """The highest position that its change log has given out. 0 if the database cannot say."""
    with suppress(sqlite3.Error), closing(read_only(path)) as connection:
        return int(connection.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'changes'").fetchone()[0])
    return 0


def copy(source: Path, target: Path) -> None:
    """Copy a snapshot of `source`, its WAL included, to a new file. Writers are not blocked."""
    with _translating(f"Cannot copy {source} to {target.parent}"):
        target.touch(mode=0o600, exist_ok=False)
        with closing(read_only(source)) as connection:
            # Unlike the backup API, this takes no free page, and so none of the deleted text that may lie there.
            connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(target.absolute()),))
        with target.open("rb+") as file:
            sync(file.fileno())


@contextmanager
def in_use(path: Path) -> Iterator[None]:
    """Keep a restore from starting."""
    with _translating(f"Cannot use {path}"):
        lock = open_lock.join(path)
    with closing(lock):
        yield


@contextmanager
def unused(path: Path) -> Iterator[None]:
    """Keep every other process from opening the store. Raises if one has it open."""
    with _translating(f"Cannot use {path}"):
        lock = open_lock.exclude_others(path)
    if lock is None:
        raise ConflictError(
            f"{path} is in use. Stop the server and whatever else has it open, such as an agent's `memoryd mcp`, "
            "and try again. Nothing was changed.",
            code="store_in_use",
        )
    with closing(lock):
        yield


@contextmanager
def _translating(failure: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise StorageError(f"{failure}: {getattr(error, 'strerror', error)}.") from error
