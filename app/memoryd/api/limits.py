"""How much the server takes on at once, and how fast from one key. What is over a limit is refused, never queued."""

import math
import time
from collections import Counter
from collections.abc import Callable

from starlette.types import ASGIApp, Receive, Scope, Send

from memoryd.api import bodies
from memoryd.api.keyring import VISITOR, Visitor
from memoryd.api.problems import problem_response
from memoryd.errors import MemorydError, UnavailableError
from memoryd.schemas.problems import problem, to_problem

MAX_REQUESTS = 2_048
MAX_STREAMS = 256
MAX_TRANSFERS = 16
MAX_BUFFERED_BYTES = 128 * 2**20


class _Pool:
    """Only the administrator may take more than half, so that one key cannot shut out the others."""

    def __init__(self, size: int, what: str) -> None:
        self._size = size
        self._what = what
        self._total = 0
        self._shares: Counter[str | None] = Counter()

    def take(self, visitor: Visitor | None, amount: int) -> None:
        name = visitor and visitor.name
        is_administrator = visitor is not None and visitor.key is None
        if self._total + amount > self._size or (
            not is_administrator and self._shares[name] + amount > self._size // 2
        ):
            raise UnavailableError(f"Too many {self._what} at once; try again shortly.", code="overloaded")
        self._total += amount
        self._shares[name] += amount

    def give_back(self, visitor: Visitor | None, amount: int) -> None:
        self._total -= amount
        self._shares[visitor and visitor.name] -= amount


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
            ("POST", "/v1/import"): transfers,
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        visitor: Visitor | None = scope.get(VISITOR)
        if self._rates and visitor and visitor.key and (wait := self._rates.wait_for(visitor.name)):
            refusal = problem(429, "rate_limited", f"This key is over its rate. Try again in {wait} s.")
            return await problem_response(refusal, {"Retry-After": str(wait)})(scope, receive, send)
        held: dict[_Pool, int] = {}

        def hold(pool: _Pool, amount: int) -> None:
            pool.take(visitor, amount)
            held[pool] = held.get(pool, 0) + amount

        try:
            try:
                hold(self._lasting.get((scope["method"], scope["path"]), self._requests), 1)
                receive = await bodies.bounded(scope, receive, reserve=lambda size: hold(self._buffered, size))
            except MemorydError as error:
                return await problem_response(to_problem(error))(scope, receive, send)
            return await self._app(scope, receive, send)
        finally:
            for pool, amount in held.items():
                pool.give_back(visitor, amount)
