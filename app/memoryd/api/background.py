"""The background server: the REST API for its owner's hooks and commands, for as long as it is wanted."""

import hmac
import os
import secrets
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from starlette.types import ASGIApp, Receive, Scope, Send

from memoryd.api import server
from memoryd.api.app import create_app
from memoryd.api.problems import problem_response
from memoryd.config import Settings, background
from memoryd.config.discovery import AddressFile, Server, running_server
from memoryd.memory import Memory
from memoryd.schemas.problems import problem
from memoryd.system.version import VERSION
from memoryd.upkeep.backups import database_of

_CHECK_SECONDS = 0.25
_LINGER_SECONDS = 0.5  # for a hook that has read the address, and is between two requests


def serve(settings: Settings, address: AddressFile, stamp: int) -> None:
    """The caller holds the lock of `address`, and took `stamp` before it read the settings."""
    key = secrets.token_urlsafe(32)
    with server.listen("127.0.0.1", 0) as listener, Memory(settings, background=False, api_key=None) as memory:
        memory._start_jobs(audit_files=False)
        app = create_app(memory, owner_key=key)
        app.state.posted = address
        owner_only = OwnerOnly(app, key)
        runner = server.Runner(app, outermost=owner_only)
        files = [address.lock_path, *filter(None, [database_of(settings)])]
        opened = _identities(files)
        database_url = settings.database_url.get_secret_value() if settings.database_url else None

        def is_wanted() -> bool:
            if opened is None or _identities(files) != opened:
                os._exit(0)  # the store was deleted or replaced, and closing it would write its files again
            return (
                owner_only.idle_seconds() < settings.background_idle_seconds
                and address.path.exists()
                and background.stamp() == stamp
                and not running_server(settings.state_dir, database_url)
            )

        def watch() -> None:
            try:
                while is_wanted():
                    time.sleep(_CHECK_SECONDS)
                address.withdraw()
                time.sleep(_LINGER_SECONDS)
                while owner_only.idle_seconds() < _LINGER_SECONDS:
                    time.sleep(_CHECK_SECONDS)
                is_wanted()  # removing the whole folder may have been what took the address file away
            finally:
                runner.should_exit = True

        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        address.post(Server(url, key), {"version": VERSION, "stamp": stamp, "started": time.time(), "pid": os.getpid()})
        threading.Thread(target=watch, daemon=True).start()
        with server.interruptible():
            runner.run(sockets=[listener])


class OwnerOnly:
    """Any user of the machine can connect to loopback, so every path needs the key, and no other key will do."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._expected = f"Bearer {key}".encode()
        self._in_progress = 0
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._in_progress else time.monotonic() - self._last_used

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if not hmac.compare_digest(dict(scope["headers"]).get(b"authorization", b""), self._expected):
            detail = "This server is for its owner's hooks and commands. For the API and the page, run `memoryd serve`."
            return await problem_response(problem(401, "unauthorized", detail))(scope, receive, send)
        self._in_progress += 1
        try:
            return await self._app(scope, receive, send)
        finally:
            self._last_used = time.monotonic()
            self._in_progress -= 1


def _identities(paths: Iterable[Path]) -> list[int] | None:
    try:
        return [path.stat().st_ino for path in paths]
    except OSError:
        return None
