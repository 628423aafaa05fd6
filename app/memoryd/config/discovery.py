"""How a command finds the server that runs on its state folder, without guessing a port.

A server posts its address in a file, and holds a lock for as long as it lives. A file left by a crash is never
believed, since another program may have the port by now.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memoryd.system.disk import replacing

if TYPE_CHECKING:
    from filelock import FileLock


class Server(NamedTuple):
    url: str
    api_key: str | None


class AddressFile:
    """`NAME.json` in the state folder, which counts only while someone holds `NAME.lock`."""

    def __init__(self, state_dir: Path, name: str) -> None:
        self.path = state_dir / f"{name}.json"
        self.lock_path = state_dir / f"{name}.lock"
        self._held: os.stat_result | None = None

    def read(self) -> dict[str, Any] | None:
        """What the living holder has posted: `url`, `api_key` and any more."""
        # Read again after the lock's test: a new holder has by then removed what an earlier one left.
        return self._posted() if self._posted() and self.is_held() else None

    def is_held(self) -> bool:
        """If it is not, any file is stale, and is removed."""
        if not (os.path.lexists(self.lock_path) or os.path.lexists(self.path)):
            return False
        try:
            with self._while_unheld():
                self.withdraw()
        except (TimeoutError, BlockingIOError):
            return True
        except OSError:  # a folder that this process may only read
            pass
        return False

    @contextmanager
    def holding(self) -> Iterator[bool]:
        """Yields False if another process holds the lock."""
        lock = self._lock()
        if not self.is_held():
            with suppress(TimeoutError):
                lock.acquire(timeout=0.2)  # a command may be testing the lock at this instant
        self._held = self.lock_path.stat() if lock.is_locked else None
        try:
            yield lock.is_locked
        finally:
            if lock.is_locked:
                self.withdraw()
                lock.release()

    def post(self, server: Server, more: Mapping[str, Any]) -> None:
        with replacing(self.path) as file:
            file.write(json.dumps({**server._asdict(), **more}).encode())

    def withdraw(self) -> None:
        with suppress(OSError):  # gone already, or on Windows being read; without the lock it is not believed
            # If the folder has been replaced since the lock was taken, the address is another server's.
            if self._held is None or os.path.samestat(self._held, self.lock_path.stat()):
                self.path.unlink()

    def _posted(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError):
            posted = json.loads(self.path.read_bytes())
            if isinstance(posted, dict) and posted.keys() >= set(Server._fields):
                return posted
        return None

    @contextmanager
    def _while_unheld(self) -> Iterator[None]:
        """Raises if a server holds the lock. Hooks ask on every prompt, and filelock is slow to import."""
        if sys.platform == "win32":
            with self._lock().acquire(timeout=0.02, poll_interval=0.005):
                yield
        else:
            import fcntl

            with open(
                self.lock_path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600)
            ) as file:
                # Shared, or one command would pass for a server to another.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                yield

    def _lock(self) -> "FileLock":
        from filelock import FileLock

        return FileLock(self.lock_path, mode=0o600, thread_local=False)


@contextmanager
def announced(state_dir: Path, server: Server, database_url: str | None = None) -> Iterator[AddressFile | None]:
    """Of several servers on one folder, the first is the one that commands use. The others get None."""
    address = AddressFile(state_dir, "server")
    with address.holding() as is_first:
        if is_first:
            address.post(server, {"database": _digest(database_url)})
        yield address if is_first else None


def running_server(state_dir: Path, database_url: str | None = None) -> Server | None:
    """That of `memoryd serve`. A caller that names a database is never led to a server on another."""
    posted = AddressFile(state_dir, "server").read()
    if posted and (database_url is None or posted.get("database") == _digest(database_url)):
        return Server(posted["url"], posted["api_key"])
    return None


def _digest(database_url: str | None) -> str | None:
    """The URL itself may hold a password."""
    if database_url is None:
        return None
    import hashlib  # most hooks need not wait for it

    return hashlib.sha256(database_url.encode(errors="replace")).hexdigest()
