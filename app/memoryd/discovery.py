"""How a command finds the server that runs on its state folder, without guessing a port.

The server holds a lock for as long as it lives, so a file left by a crash is never believed.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from memoryd.disk import replacing

_FILE = "server.json"


class Server(NamedTuple):
    url: str
    api_key: str | None


@contextmanager
def announced(state_dir: Path, server: Server) -> Iterator[None]:
    """Of several servers on one folder, the first is the one that commands use."""
    lock = _lock(state_dir)
    try:
        lock.acquire(timeout=0.2)  # a command may be testing the lock at this instant
    except Timeout:
        pass
    else:
        with replacing(state_dir / _FILE) as file:
            file.write(json.dumps(server._asdict()).encode())
    try:
        yield
    finally:
        if lock.is_locked:
            (state_dir / _FILE).unlink(missing_ok=True)
            lock.release()


def running_server(state_dir: Path) -> Server | None:
    try:
        found = json.loads((state_dir / _FILE).read_bytes())
        server = Server(found["url"], found["api_key"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    try:
        with _lock(state_dir).acquire(timeout=0.02, poll_interval=0.005):
            (state_dir / _FILE).unlink(missing_ok=True)
    except Timeout:
        return server
    return None


def _lock(state_dir: Path) -> FileLock:
    return FileLock(state_dir / "server.lock", mode=0o600, thread_local=False)
