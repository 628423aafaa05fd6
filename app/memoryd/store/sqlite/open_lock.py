"""Who has a SQLite store open: everyone who does shares a lock, which a restore must hold alone.

The lock is an empty database beside the real one. SQLite gives shared and exclusive locks on every platform,
and asking the real one would not do: it may be missing or damaged.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from memoryd.errors import UnavailableError

_WAIT_SECONDS = 30


def join(database: Path) -> sqlite3.Connection:
    """Take the shared lock. It is held until the connection is closed."""
    if lock := _take(database, "BEGIN; SELECT 1 FROM sqlite_master", wait=_WAIT_SECONDS):
        return lock
    raise UnavailableError(f"{database} is being restored from a backup; try again.", code="busy")


def exclude_others(database: Path) -> sqlite3.Connection | None:
    """Take the exclusive lock until the connection is closed. None if the store is open elsewhere."""
    return _take(database, "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE", wait=0)


def _take(database: Path, script: str, *, wait: float) -> sqlite3.Connection | None:
    path = database.with_name(f"{database.name}.open.lock")
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    lock = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)
    try:
        lock.executescript(script)
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return None
    return lock
