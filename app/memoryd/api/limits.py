"""How much the server takes on: at once, from one key, and in one body. What is over a limit is refused."""

import asyncio
import json
import math
import time
from collections import Counter
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memoryd.api.authentication import PRINCIPAL, Principal
from memoryd.api.problems import problem_response
from memoryd.errors import InvalidInputError, MemorydError, TooLargeError, UnavailableError
from memoryd.schemas.problems import problem, to_problem
from memoryd.system.json_text import holds_more_values

MAX_REQUESTS = 2_048
MAX_STREAMS = 256
MAX_TRANSFERS = 16
MAX_BUFFERED_BYTES = 128 * 2**20

MAX_BODY_BYTES = 32 * 2**20
MAX_IMPORT_BYTES = 4 * 2**30
MAX_VALUES = 250_000
STALL_SECONDS = 60.0

_SMALL_BYTES = 32 * 2**10
_IMPORTS = (("POST", "/v1/import"), ("POST", "/page/import"))
_ADVICE = "Send smaller batches, or use POST /v1/import."


class _Pool:
    """Only the administrator may take more than half, so that one key cannot shut out the others."""

    def __init__(self, size: int, what: str) -> None:
        self._size = size
        self._what = what
        self._total = 0
        self._shares: Counter[str | None] = Counter()

    def take(self, principal: Principal | None, amount: int) -> None:
        name = principal and principal.name
        is_administrator = principal is not None and principal.key is None
        if self._total + amount > self._size or (
            not is_administrator and self._shares[name] + amount > self._size // 2
        ):
            raise UnavailableError(f"Too many {self._what} at once; try again shortly.", code="overloaded")
        self._total += amount
        self._shares[name] += amount

    def give_back(self, principal: Principal | None, amount: int) -> None:
        self._total -= amount
        self._shares[principal and principal.name] -= amount


class Rates:
    """A token bucket for each key, which holds a minute's requests."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def wait_for(self, name: str) -> int:
        """0 if the request may go ahead, which counts it; or else the seconds until one may."""
        now, each_second = self._clock(), self._per_minute / 60
        left, then = self._buckets.get(name, (self._per_minute, now))
        left = min(left + (now - then) * each_second, self._per_minute)
        if left < 1:
            return math.ceil((1 - left) / each_second)
        self._buckets[name] = left - 1, now
        return 0


class Limits:
    def __init__(self, app: ASGIApp, *, requests_per_minute: int) -> None:
        self._app = app
        self._rates = Rates(requests_per_minute) if requests_per_minute else None
        self._requests = _Pool(MAX_REQUESTS, "requests")
        self._buffered = _Pool(MAX_BUFFERED_BYTES, "large bodies")
        transfers = _Pool(MAX_TRANSFERS, "imports and exports")
        self._lasting = {
            ("GET", "/v1/events"): _Pool(MAX_STREAMS, "event streams"),
            ("GET", "/v1/export"): transfers,
            **dict.fromkeys(_IMPORTS, transfers),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        principal: Principal | None = scope.get(PRINCIPAL)
        if self._rates and principal and principal.key and (wait := self._rates.wait_for(principal.name)):
            refusal = problem(429, "rate_limited", f"This key is over its rate. Try again in {wait} s.")
            return await problem_response(refusal, {"Retry-After": str(wait)})(scope, receive, send)
        held: dict[_Pool, int] = {}

        def hold(pool: _Pool, amount: int) -> None:
            pool.take(principal, amount)
            held[pool] = held.get(pool, 0) + amount

        try:
            try:
                hold(self._lasting.get((scope["method"], scope["path"]), self._requests), 1)
                receive = await bounded(scope, receive, reserve=lambda size: hold(self._buffered, size))
            except MemorydError as error:
                return await problem_response(to_problem(error))(scope, receive, send)
            return await self._app(scope, receive, send)
        finally:
            for pool, amount in held.items():
                pool.give_back(principal, amount)


async def bounded(scope: Scope, receive: Receive, *, reserve: Callable[[int], None]) -> Receive:
    """A large body is read here, and `reserve` is told of each part as it arrives."""
    declared, chunked = 0, False
    for name, value in scope["headers"]:
        if name == b"content-length" and value.isdigit():
            declared = int(value)
        elif name == b"transfer-encoding":
            chunked = True
    if declared <= _SMALL_BYTES and not chunked:
        return receive
    if (scope["method"], scope["path"]) in _IMPORTS:  # it goes to disk as it arrives
        return _watched(receive, declared, MAX_IMPORT_BYTES, "Split the file.")
    waiting = [await _whole(_watched(receive, declared, MAX_BODY_BYTES, _ADVICE), reserve)]
    if _has_too_many_values(waiting[0]):
        raise TooLargeError(f"The body holds more than {MAX_VALUES:,} JSON values. {_ADVICE}")

    async def again() -> Message:
        return {"type": "http.request", "body": waiting.pop()} if waiting else await receive()

    return again


def _watched(receive: Receive, declared: int, limit: int, advice: str) -> Receive:
    def check(size: int) -> None:
        if size > limit:
            raise TooLargeError(f"The body is over {limit // 2**20:,} MB. {advice}")

    check(declared)
    received = 0

    async def watching() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(STALL_SECONDS):
                message = await receive()
        except TimeoutError:
            raise InvalidInputError.at("body", f"stopped arriving for {STALL_SECONDS:g} seconds") from None
        check(received := received + len(message.get("body", b"")))
        return message

    return watching


async def _whole(receive: Receive, reserve: Callable[[int], None]) -> bytes:
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        reserve(len(part := message.get("body", b"")))
        body += part
        if not message.get("more_body"):
            return bytes(body)
    raise InvalidInputError.at("body", "was cut off")


def _has_too_many_values(body: bytes) -> bool:
    return holds_more_values(body.decode(json.detect_encoding(body), "replace"), MAX_VALUES)
