"""Run the HTTP server."""

import gc
import secrets
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from memoryd.api.app import create_app
from memoryd.config import Settings
from memoryd.config.discovery import Server, announced
from memoryd.errors import ConfigError
from memoryd.memory import Memory
from memoryd.schemas.agents import Connected
from memoryd.schemas.problems import MEDIA_TYPE, problem
from memoryd.system.disk import replacing
from memoryd.system.loopback import is_loopback

_BACKLOG = 2048
_SHUTDOWN_SECONDS = 8  # under the ten that Docker allows

MAX_HEAD_BYTES = 128 * 2**10


def serve(settings: Settings, *, host: str, port: int, agents: Callable[[], list[Connected]] = list) -> None:
    """Serve until interrupted. Port 0 takes any free port."""
    with listen(host, port) as listener, Memory(settings) as memory:
        address, port = listener.getsockname()[:2]
        api_key = settings.api_key.get_secret_value() if settings.api_key else None
        if api_key is None and not is_loopback(address):
            api_key = _saved_key(settings.state_dir / "api_key")
        if memory._keys.any_made() and not memory.keys.list().keys:
            _say(
                "This store had API keys, which its database no longer holds. Make them again with `memoryd keys "
                f"create`, or delete {settings.state_dir / 'keys_required'} and restart to do without."
            )
        # Requests that name loopback are allowed anyway; listing it would also admit its other ports as origins.
        named = host.lower() if host != address and not is_loopback(host) else None
        owner_key = api_key or secrets.token_urlsafe(32)
        app = create_app(memory, api_key=api_key, owner_key=owner_key, own_name=named, agents=agents)
        url = _url({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address), port)
        database_url = settings.database_url.get_secret_value() if settings.database_url else None
        with interruptible(), announced(settings.state_dir, Server(url, owner_key), database_url) as posted:
            app.state.posted = posted
            places = f"web page: {url}/, API docs: {url}/docs, state: {settings.state_dir}"
            _say(f"memoryd is serving on {_url(address, port)} ({places})")
            run(app, listener)


@contextmanager
def interruptible() -> Iterator[None]:
    """Once it has drained, uvicorn raises its signal again, which would end the process before the store is closed."""
    signal.signal(signal.SIGTERM, _interrupt)
    with suppress(KeyboardInterrupt):
        yield


def run(app: FastAPI, listener: socket.socket) -> None:
    Runner(app).run(sockets=[listener])


class Runner(uvicorn.Server):
    def __init__(self, app: FastAPI, *, outermost: ASGIApp | None = None) -> None:
        config = uvicorn.Config(
            outermost or app,
            http=BoundedHeads,
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._state = app.state

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        gc.freeze()  # or each full collection would stall every request to walk the modules
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.stopping = True  # or an event stream would keep the server waiting
        if posted := getattr(self._state, "posted", None):
            posted.withdraw()  # before the port is given up, after which another program may take it
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    try:
        choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
        if sys.platform != "win32":  # there it would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(_BACKLOG)  # at once: until then, SO_REUSEADDR lets a second server bind the same port
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise ConfigError(f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port.") from None
    return listener


def _saved_key(path: Path) -> str:
    with suppress(FileNotFoundError):
        if key := path.read_text(encoding="utf-8-sig", errors="replace").strip():
            if not (key.isascii() and key.isprintable()):
                raise ConfigError(f"{path} must hold one line of ASCII. Delete it to have a new key made.")
            _say(f"Requests need the API key saved in {path}.")
            return key
    key = secrets.token_urlsafe(32)
    with replacing(path) as file:
        file.write(key.encode() + b"\n")
    _say(
        f"Other machines can reach this address, so requests need an API key.\n"
        f"It is saved in {path} and shown only this once: {key}"
    )
    return key


def _url(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _interrupt(signal_number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class BoundedHeads(HttpToolsProtocol):
    _unfinished = 0

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers are over {MAX_HEAD_BYTES // 2**10} KB.")

    def send_400_response(self, msg: str) -> None:
        """uvicorn's own is plain text."""
        detail = f"{msg} Send well-formed HTTP with a URL under 64 KB; POST /v1/lookup takes longer filters."
        body = problem(400, "bad_request", detail).model_dump_json().encode()
        head = f"HTTP/1.1 400 Bad Request\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(head.encode() + b"connection: close\r\n\r\n" + body)
        self.transport.close()

    def on_headers_complete(self) -> None:
        self._unfinished = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)
