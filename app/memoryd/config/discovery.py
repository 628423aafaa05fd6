"""How a command finds the server that runs on its state folder, without guessing a port.

The server holds a lock for as long as it lives, so a file left by a crash is never believed.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memoryd.system.disk import replacing

if TYPE_CHECKING:
    from filelock import FileLock

_FILE = "server.json"
_LOCK = "server.lock"


class Server(NamedTuple):
    url: str
    api_key: str | None


@contextmanager
def announced(state_dir: Path, server: Server, database_url: str | None = None) -> Iterator[None]:
    """Of several servers on one folder, the first is the one that commands use."""
    lock = _lock(state_dir)
    try:
        lock.acquire(timeout=0.2)  # a command may be testing the lock at this instant
    except TimeoutError:
        pass
    else:
        with replacing(state_dir / _FILE) as file:
            file.write(json.dumps(server._asdict() | {"database": _digest(database_url)}).encode())
    try:
        yield
    finally:
        if lock.is_locked:
            (state_dir / _FILE).unlink(missing_ok=True)
            lock.release()


def running_server(state_dir: Path, database_url: str | None = None) -> Server | None:
    """A caller that names a database is never led to a server on another."""
    try:
        found = json.loads((state_dir / _FILE).read_bytes())
        server = Server(found["url"], found["api_key"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    try:
        with _while_unheld(state_dir):
            (state_dir / _FILE).unlink(missing_ok=True)
    except (TimeoutError, BlockingIOError):
        return server if database_url is None or found.get("database") == _digest(database_url) else None
    return None


def _digest(database_url: str | None) -> str | None:
    """The URL itself may hold a password."""
    if database_url is None:
        return None
    import hashlib  # most hooks need not wait for it

    return hashlib.sha256(database_url.encode(errors="replace")).hexdigest()


@contextmanager
def _while_unheld(state_dir: Path) -> Iterator[None]:
    """Raises if a server holds the lock. Hooks ask on every prompt, and filelock is slow to import."""
    if sys.platform == "win32":
        with _lock(state_dir).acquire(timeout=0.02, poll_interval=0.005):
            yield
    else:
        import fcntl

        with open(state_dir / _LOCK, "rb", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600)) as file:
            fcntl.flock(
                file, fcntl.LOCK_SH | fcntl.LOCK_NB
            )  # shared, or one command would pass for a server to another
            yield


def _lock(state_dir: Path) -> "FileLock":
    from filelock import FileLock

    return FileLock(state_dir / _LOCK, mode=0o600, thread_local=False)
