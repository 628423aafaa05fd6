"""Run a verb from an event loop."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")

_WAITING_WRITES = 40
_for_writes: RunVar[CapacityLimiter] = RunVar("threads for writes")


async def in_thread(work: Callable[[], T], *, writes: bool) -> T:
    """A write holds its thread while it waits for the database, so writes have their own, and never use up the rest."""
    if writes and _for_writes.get(None) is None:
        _for_writes.set(CapacityLimiter(_WAITING_WRITES))
    return await to_thread.run_sync(work, limiter=_for_writes.get() if writes else None)
