"""Await the writer from the event loop, at a fraction of what `asyncio.wrap_future` costs for each request."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")


class _Inbox:
    """One loop's outcomes. The loop is woken once for all that arrive together."""

    def __init__(self) -> None:
        self._ready: deque[tuple[asyncio.Future[Any], Callable[[Any], None], Any]] = deque()
        self._woken = False

    def put(self, future: asyncio.Future[Any], settle: Callable[[Any], None], outcome: Any) -> None:
        self._ready.append((future, settle, outcome))
        if not self._woken:
            self._woken = True
            with suppress(RuntimeError):  # the loop has closed, and nobody waits
                future.get_loop().call_soon_threadsafe(self._empty)

    def _empty(self) -> None:
        self._woken = False  # first, so that an outcome which this call misses wakes the loop again
        while self._ready:
            future, settle, outcome = self._ready.popleft()
            if not future.cancelled():
                settle(outcome)


_INBOXES: WeakKeyDictionary[asyncio.AbstractEventLoop, _Inbox] = WeakKeyDictionary()


class LoopFuture(Generic[T]):
    """Lets any thread set the outcome of the loop's `future`."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.future: asyncio.Future[T] = loop.create_future()
        self._inbox = _INBOXES.get(loop) or _INBOXES.setdefault(loop, _Inbox())

    def set_result(self, result: T) -> None:
        self._inbox.put(self.future, self.future.set_result, result)

    def set_exception(self, error: BaseException) -> None:
        self._inbox.put(self.future, self.future.set_exception, error)


def outcome_of(submit: Callable[[LoopFuture[T]], None]) -> asyncio.Future[T]:
    """`submit` runs in the loop's next turn, back to back with those of other requests, which keeps the caches warm."""
    loop = asyncio.get_running_loop()
    loop_future: LoopFuture[T] = LoopFuture(loop)
    loop.call_soon(_start, submit, loop_future)
    return loop_future.future


def _start(submit: Callable[[LoopFuture[T]], None], loop_future: LoopFuture[T]) -> None:
    try:
        submit(loop_future)
    except Exception as error:  # noqa: BLE001 - it is raised again in the request
        loop_future.set_exception(error)
