"""The two clients. They differ only in how they wait."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Self

import httpx

from memoryd.client.exchange import Exchange, RetryPolicy
from memoryd.errors import ConfigError, MemorydError
from memoryd.project.placing import without_root_warning, write_returned
from memoryd.schemas.queries import Extent
from memoryd.schemas.sessions import NewSession, SessionWrite, Started
from memoryd.system.key_file import read_key
from memoryd.system.loopback import is_loopback
from memoryd.verbs import Blocking, Call, Reach, Verbs
from memoryd.verbs.base import Awaiting, Mode

DEFAULT_URL = "http://127.0.0.1:8750"


class _Client(Verbs[Mode]):
    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        user: str | None = None,
        project: str | None = None,
        project_root: str | os.PathLike[str] | None = None,
        timeout: float = 10,
        retries: int = 2,
        fail_soft: bool = False,
        transport: httpx.BaseTransport | httpx.AsyncBaseTransport | None = None,
    ) -> None:
        """The first four default to MEMORY_URL, MEMORY_API_KEY (or its _FILE), MEMORY_USER and MEMORY_PROJECT."""
        address = _address(url or os.environ.get("MEMORY_URL") or DEFAULT_URL)
        api_key = api_key or _key_from_environment()
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ConfigError("api_key must be printable ASCII.")
        user, project = user or os.environ.get("MEMORY_USER"), project or os.environ.get("MEMORY_PROJECT")
        super().__init__(self._perform, user or None, project or None)
        self.url = str(address.copy_with(userinfo=b""))
        self._policy = RetryPolicy(self.url, timeout, max(retries, 0), fail_soft)
        self._default_root = Path(project_root).absolute() if project_root else None
        self._roots: dict[str, Path] = {}
        self._connect(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            # A proxy named in the environment must not see traffic to this machine.
            trust_env=not is_loopback(address.host),
            transport=transport,
        )

    def _connect(self, **options: Any) -> None:
        raise NotImplementedError

    def _perform(self, call: Call[Any]) -> Any:
        raise NotImplementedError

    def _exchange(self, call: Call[Any]) -> Exchange:
        """Project files that the server hands back are written here, but only under a root that this caller named."""
        if call.verb.reach not in (Reach.NOTHING, Reach.STORE):
            self._check_default_scope()
        then: Callable[[Any], Any] | None = None
        if isinstance(call.request, NewSession) and (named := call.request.project_root or self._default_root):
            call.request.project_root = str(Path(named).absolute())
            then = partial(self._remember_root, Path(named).absolute())
        elif (
            root := self._roots.get(call.id, self._default_root)
        ) and call.verb.reply in SessionWrite.__subclasses__():
            then = partial(write_returned, root=root)
        return Exchange(call, self._policy, then=then)

    def _check_default_scope(self) -> None:
        """The server checks it too, but a name with half an emoji in it could not even be sent."""
        Extent.parse(dict(zip(("user", "project"), self._default_scope, strict=True)))

    def _remember_root(self, root: Path, started: Started) -> Started:
        self._roots[started.session_id] = root
        started.warnings = without_root_warning(started.warnings)
        return started


class Client(_Client[Blocking]):
    """A memoryd server, with the methods of `Memory`. Safe to share between threads.

    A call that gets no answer, or a busy one, is tried `retries` more times, and a write has one effect however often
    it is tried. With `fail_soft`, an outage is a logged warning: a search finds nothing, and a write comes back with
    the reason "unavailable".
    """

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

    def _perform(self, call: Call[Any]) -> Any:
        exchange = self._exchange(call)
        while not exchange.is_for_unsaved_session:
            try:
                with self._http.stream(**exchange.request()) as response:
                    if (file := exchange.download(response)) is None:
                        response.read()
                    else:
                        for block in response.iter_bytes():
                            file.write(block)
                return exchange.result(response, file)
            except (MemorydError, httpx.HTTPError) as error:
                if (pause := exchange.pause_after(error)) is None:
                    break
            time.sleep(pause)
        return exchange.fallback


class AsyncClient(_Client[Awaiting]):
    """`Client` for asyncio: the same methods, awaited."""

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _connect(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def _perform(self, call: Call[Any]) -> Any:
        exchange = self._exchange(call)
        while not exchange.is_for_unsaved_session:
            try:
                request = exchange.request()
                if call.source is not None:
                    request["content"] = _off_the_loop(request["content"])
                async with self._http.stream(**request) as response:
                    if (file := exchange.download(response)) is None:
                        await response.aread()
                    else:
                        async for block in response.aiter_bytes():
                            file.write(block)
                if exchange.then:  # it writes files
                    return await asyncio.to_thread(exchange.result, response, file)
                return exchange.result(response, file)
            except (MemorydError, httpx.HTTPError) as error:
                if (pause := exchange.pause_after(error)) is None:
                    break
            await asyncio.sleep(pause)
        return exchange.fallback


async def _off_the_loop(blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while block := await asyncio.to_thread(next, blocks, b""):
        yield block


def _key_from_environment() -> str | None:
    key, path = os.environ.get("MEMORY_API_KEY"), os.environ.get("MEMORY_API_KEY_FILE")
    if key and path:
        raise ConfigError("MEMORY_API_KEY is set together with MEMORY_API_KEY_FILE; keep one.")
    return read_key(Path(path)) if path else key


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise ConfigError(f"The server's address must look like {DEFAULT_URL}.")
    return address
