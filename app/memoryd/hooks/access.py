"""A hook's way to memory: the server at `url`, the one on the state folder, or else the store itself."""

import json
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from queue import Empty, SimpleQueue
from typing import Any, Protocol
from urllib.parse import urlencode, urlsplit

from memoryd.config.quick import QuickSettings
from memoryd.discovery import Server, running_server
from memoryd.errors import MemorydError, UnauthorizedError, UnavailableError

PATIENCE_SECONDS = 2

_ROUTES = {
    "context": ("POST", "/v1/context"),
    "lookup": ("POST", "/v1/lookup"),
    "list": ("GET", "/v1/records"),
    "upsert": ("PUT", "/v1/records"),
    "projects": ("GET", "/v1/projects"),
}


class Call(Protocol):
    def __call__(self, verb: str, /, **fields: Any) -> dict[str, Any]:
        """Call the method of `Memory` with this name, and return the REST reply."""


@contextmanager
def reach_memory(settings: QuickSettings) -> Iterator[Call]:
    server = Server(settings.url, settings.api_key) if settings.url else running_server(settings.state_dir)
    if server:
        yield _Remote(server)
        return
    from memoryd.memory import Memory

    with Memory(background=False) as memory:
        yield lambda verb, /, **fields: getattr(memory, verb)(**fields).model_dump(mode="json")


class _Remote:
    """All the calls of one hook share one deadline."""

    def __init__(self, server: Server) -> None:
        address = urlsplit(server.url)
        self._url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
        self._headers = {"Content-Type": "application/json"}
        if server.api_key:
            self._headers["Authorization"] = f"Bearer {server.api_key}"
        # Assembled by hand to leave out redirects, which would carry the key to another host.
        self._opener = urllib.request.OpenerDirector()
        secure = address.scheme == "https"
        self._opener.add_handler(urllib.request.HTTPSHandler() if secure else urllib.request.HTTPHandler())
        if address.hostname not in ("localhost", "127.0.0.1", "::1"):
            self._opener.add_handler(urllib.request.ProxyHandler())
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    def __call__(self, verb: str, /, **fields: Any) -> dict[str, Any]:
        try:
            status, body = _by_deadline(self._deadline, lambda: self._exchange(*_ROUTES[verb], fields))
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise UnavailableError(f"No answer from {self._url}: {cause}. Check that memoryd runs there.") from error
        if status == 401:
            raise UnauthorizedError(f"{self._url} refused the API key. Set api_key or MEMORY_API_KEY to its key.")
        try:
            reply = json.loads(body)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise MemorydError(f"{self._url} does not answer like memoryd (HTTP {status}). Check the address.")
        if status >= 300:
            raise MemorydError(f"{self._url} refused the request (HTTP {status}): {reply.get('detail')}")
        return reply

    def _exchange(self, method: str, path: str, fields: dict[str, Any]) -> tuple[int, bytes]:
        query, body = (
            (f"?{urlencode(fields, doseq=True)}", None) if method == "GET" else ("", json.dumps(fields).encode())
        )
        request = urllib.request.Request(self._url + path + query, body, self._headers, method=method)
        with self._opener.open(request, timeout=PATIENCE_SECONDS) as response:
            return response.status, response.read()


def _by_deadline(deadline: float, exchange: Callable[[], tuple[int, bytes]]) -> tuple[int, bytes]:
    """A socket's timeout covers neither a name lookup nor a reply that trickles in."""
    outcomes: SimpleQueue[tuple[int, bytes] | Exception] = SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put(exchange())
        except Exception as error:  # noqa: BLE001 - raised again in the waiting thread
            outcomes.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=max(deadline - time.monotonic(), 0))
    except Empty:
        raise TimeoutError("timed out") from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
