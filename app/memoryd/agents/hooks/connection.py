"""A hook's way to memory: the server at `url`, the one on the state folder, or else the store itself."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote, urlencode, urlsplit

from memoryd.agents.hooks.http import Request, exchange
from memoryd.config import background
from memoryd.config.discovery import Server, running_server
from memoryd.config.quick import QuickSettings
from memoryd.errors import MemorydError, UnauthorizedError, UnavailableError

if TYPE_CHECKING:
    from memoryd.memory import Memory

PATIENCE_SECONDS = 2

_ROUTES = {
    "context": ("POST", "/v1/context"),
    "lookup": ("POST", "/v1/lookup"),
    "list": ("GET", "/v1/records"),
    "get": ("GET", "/v1/records/{id}"),
    "add": ("POST", "/v1/records"),
    "upsert": ("PUT", "/v1/records"),
    "projects": ("GET", "/v1/projects"),
    "sync.status": ("GET", "/v1/sync"),
    "sync.acknowledge": ("POST", "/v1/sync/acknowledge"),
    "access": ("GET", "/v1/access"),
}


class Call(Protocol):
    def __call__(self, verb: str, /, **fields: Any) -> dict[str, Any]:
        """Call the method of `Memory` with this name, and return the REST reply."""


@contextmanager
def reach_memory(settings: QuickSettings) -> Iterator[Call]:
    if settings.url:
        yield _Remote(Server(settings.url, settings.api_key))
    elif server := running_server(settings.state_dir, settings.database_url):
        yield _Remote(server)
    else:
        with ExitStack() as stack:
            yield _Local(background.find_or_start(settings), stack)


class _Local:
    """The background server is only a short cut, so when it does not answer, the store itself does."""

    def __init__(self, server: Server | None, stack: ExitStack) -> None:
        self._remote = _Remote(server) if server else None
        self._stack = stack

    def __call__(self, verb: str, /, **fields: Any) -> dict[str, Any]:
        if self._remote:
            try:
                return self._remote(verb, **fields)
            except UnavailableError:
                self._remote = None
        reply: dict[str, Any] = attrgetter(verb)(self._memory)(**fields).model_dump(mode="json")
        return reply

    @cached_property
    def _memory(self) -> "Memory":
        from memoryd.memory import Memory

        return self._stack.enter_context(Memory(background=False))


class _Remote:
    """All the calls of one hook share one deadline."""

    def __init__(self, server: Server) -> None:
        address = urlsplit(server.url)
        self._url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
        self._headers = {"Content-Type": "application/json"}
        if server.api_key:
            self._headers["Authorization"] = f"Bearer {server.api_key}"
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    def __call__(self, verb: str, /, **fields: Any) -> dict[str, Any]:
        method, path = _ROUTES[verb]
        if "{id}" in path:
            path = path.format(id=quote(fields.pop("id"), safe=""))
        if method == "GET":
            fields = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}
            request = Request(method, f"{self._url}{path}?{urlencode(fields, doseq=True)}", self._headers, None)
        else:
            request = Request(method, self._url + path, self._headers, json.dumps(fields).encode())
        try:
            status, body = exchange(request, self._deadline)
        except (OSError, ValueError) as error:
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
