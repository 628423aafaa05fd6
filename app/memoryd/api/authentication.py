"""Who is calling: the administrator, the holder of a key, or nobody."""

import asyncio
import hmac
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from starlette.types import Scope

from memoryd.errors import ConfigError, UnauthorizedError
from memoryd.memory import Memory
from memoryd.schemas.keys import ApiKey

T = TypeVar("T")

PRINCIPAL = "memoryd.visitor"
"""Where the guard leaves the `Principal` in a request's scope."""


class Principal(NamedTuple):
    name: str
    """For logs and limits: a key's id, and never the key."""
    key: ApiKey | None
    """None has the administrator's rights."""


_ADMINISTRATOR = Principal("administrator", None)
_ANYONE = Principal("anyone", None)


class Authenticator:
    """`owner_key` is the administrator's too, but does not by itself close the server to those without a key."""

    def __init__(self, memory: Memory, *, api_key: str | None, owner_key: str | None) -> None:
        if api_key and memory._keys.live(api_key):
            raise ConfigError(
                "api_key is a key from `memoryd keys create`, and serving with it would make its holder the "
                "administrator. Unset MEMORY_API_KEY or MEMORY_API_KEY_FILE for the server, or choose another."
            )
        self._keys = memory._keys
        self._administrators = [key.encode() for key in (api_key, owner_key) if key]
        self._closed_for_good = bool(api_key)
        self._answers: dict[tuple[asyncio.AbstractEventLoop, str | None], Any] = {}

    async def keys_required(self) -> bool:
        if not self._closed_for_good and await self._answer(None, self._keys.any_made):
            self._closed_for_good = True
        return self._closed_for_good

    async def principal(self, scope: Scope) -> Principal | None:
        """Who the caller is now. A long request calls this again to notice a revoked key."""
        if key := _bearer(scope):
            if self._is_administrators(key):
                return _ADMINISTRATOR
            text = key.decode("latin-1")
            if found := await self._answer(text, partial(self._keys.live, text)):
                return Principal(found.id, found)
        return None if await self.keys_required() else _ANYONE

    def is_owner(self, scope: Scope) -> bool:
        """Whether the request has the administrator's key. The database, which may be what failed, is not asked."""
        return self._is_administrators(_bearer(scope))

    def _is_administrators(self, key: bytes) -> bool:
        return any(hmac.compare_digest(key, known) for known in self._administrators)

    async def _answer(self, question: str | None, ask: Callable[[], T]) -> T:
        if self._keys.are_local:
            return self._fresh(question, ask)
        # The event loop must not wait on a network. Shielded, because other requests share the answer.
        loop = asyncio.get_running_loop()
        return await asyncio.shield(self._fresh(question, lambda: loop.run_in_executor(None, ask)))

    def _fresh(self, question: str | None, ask: Callable[[], T]) -> T:
        """Ask the database once for all the requests of one turn of the event loop.

        The answer is dropped by a callback queued when the query is made. Callbacks run in order, so every request
        that shares the answer arrived before the query, and none gets an answer older than itself.
        """
        loop = asyncio.get_running_loop()
        if (loop, question) not in self._answers:
            self._answers[loop, question] = ask()
            loop.call_soon(self._answers.pop, (loop, question))
        answer: T = self._answers[loop, question]
        return answer


def principal_of(scope: Scope) -> Principal:
    principal: Principal | None = scope.get(PRINCIPAL)
    if principal is None:
        raise UnauthorizedError("Send a valid API key in the header Authorization: Bearer <key>.")
    return principal


def _bearer(scope: Scope) -> bytes:
    header: bytes = next((value for name, value in scope["headers"] if name == b"authorization"), b"")
    scheme, _, key = header.partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else b""
