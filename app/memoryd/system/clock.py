"""Time and ids. Both are passed in, so that a test can move one and predict the other."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import uuid_utils

Clock = Callable[[], datetime]
IdSource = Callable[[], str]

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
DRIFT = HOUR
"""Clocks may differ by this much. A time stamped further ahead comes from one that was wrong."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def system_clock() -> datetime:
    return datetime.now(UTC)


def local_offset() -> str | None:
    """This machine's time zone as of now, such as `-0800`. None where that is UTC."""
    now = system_clock().astimezone()
    return f"{now:%z}" if now.utcoffset() else None


def uuid7() -> str:
    return str(uuid_utils.uuid7())


def to_micros(moment: datetime) -> int:
    """Microseconds since 1970: how times are stored and compared, exactly, on any database."""
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND
