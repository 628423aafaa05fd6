"""When the read in progress must stop: its time is up, or nobody waits for it any more."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from memoryd.errors import UnavailableError


class Deadline(NamedTuple):
    seconds: float
    """0 for no limit."""
    started: float
    is_abandoned: Callable[[], bool] | None


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def limited(seconds: float, is_abandoned: Callable[[], bool] | None = None) -> Iterator[None]:
    """Within the block, this replaces any other limit."""
    token = _current.set(Deadline(seconds, time.monotonic(), is_abandoned))
    try:
        yield
    finally:
        _current.reset(token)


def allowed_seconds() -> float:
    return deadline.seconds if (deadline := _current.get()) else 0


def has_passed() -> bool:
    if (deadline := _current.get()) is None:
        return False
    is_late = 0 < deadline.seconds <= time.monotonic() - deadline.started
    return is_late or (deadline.is_abandoned is not None and deadline.is_abandoned())


def check() -> None:
    if has_passed():
        raise UnavailableError(
            "The read took too long, and was stopped. Ask for less, or raise read_timeout_seconds.", code="timed_out"
        )
