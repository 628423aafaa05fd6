"""Field types: what counts as acceptable text, name, time or JSON, with the limits on each."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from memoryd.schemas.names import MAX_NAME, UNPRINTABLE
from memoryd.system.text import UNSTORABLE

MAX_CONTENT = 1_000_000
MAX_TEXT = 4_000
MAX_KEY = 400
MAX_ITEMS = 1_000
MAX_JSON_DEPTH = 32
MAX_IDEMPOTENCY_KEY = 255
MAX_INTEGER = 2**53 - 1

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"\s*[-+]?\d+(\.\d*)?\s*")
# Below this, a number is more likely a year or a date such as 20260304 than seconds since 1970.
_SMALLEST_EPOCH = 100_000_000


def storable(text: str) -> str:
    if (not text.isascii() or "\x00" in text) and (found := UNSTORABLE.search(text)):
        what = "a NUL character" if found.group() == "\x00" else "a lone surrogate"
        raise ValueError(f"holds {what} at position {found.start()}; remove it")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _printable(text: str) -> str:
    if not text.isprintable() and (found := UNPRINTABLE.search(text)):
        raise ValueError(f"must be printable text, but holds U+{ord(found.group()):04X}")
    return text


def blank_as_absent(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _without_hash_sign(value: Any) -> Any:
    return value.strip().removeprefix("#") if isinstance(value, str) else value


def _unambiguous_time(value: Any) -> Any:
    numeric = isinstance(value, int | float) or (isinstance(value, str) and _NUMBER.fullmatch(value))
    if numeric and -_SMALLEST_EPOCH < (float(value) if isinstance(value, str) else value) < _SMALLEST_EPOCH:
        raise ValueError("is ambiguous as a time; write it like 2026-03-04T09:30:00Z")
    return value


def _in_utc(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC)
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("is outside the years 1 to 9999 in UTC") from None


def whole_day(value: Any) -> date | None:
    """The day, if this is a date with no time."""
    if _DAY.fullmatch(text := str(value).strip()):
        with suppress(ValueError):
            return date.fromisoformat(text)
    return None


def time_zone(name: str | None) -> tzinfo:
    """From an IANA name or an offset. None is UTC."""
    name = (name or "").strip()
    try:
        if offset := _OFFSET.fullmatch(name):
            return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
        return UTC if name in ("", "UTC", "Z") else ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        raise ValueError("is not a time zone; write it like Europe/Berlin or -08:00") from None


def _check_json(value: Any, depth: int) -> None:
    if isinstance(value, str):
        storable(value)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("holds NaN or Infinity, which JSON cannot carry; use null or text")
    elif isinstance(value, dict | list):
        if depth >= MAX_JSON_DEPTH:
            raise ValueError(f"is nested more than {MAX_JSON_DEPTH} levels deep")
        if isinstance(value, dict) and not all(isinstance(name, str) for name in value):
            raise ValueError("has a key that is not text")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_json(item, depth + 1)
    elif isinstance(value, int) and value.bit_length() > 1024:
        raise ValueError("holds a number too large for JSON readers; send it as text")
    elif not (value is None or isinstance(value, int | float)):
        raise ValueError(f"holds a {type(value).__name__}, which is not a JSON value")


def _plain_json(value: Any) -> Any:
    _check_json(value, 0)
    return value


def fits_in_metadata(value: Any) -> Any:
    """Check a value that will be nested one level down in metadata, so that its record can be imported again."""
    _check_json(value, 1)
    return value


Content = Annotated[str, Field(max_length=MAX_CONTENT), AfterValidator(storable)]
Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(storable)]
Label = Annotated[Text, AfterValidator(_not_blank)]
Name = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(_printable), AfterValidator(_not_blank)]
Number = Annotated[float, BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(ge=0, le=MAX_INTEGER), BeforeValidator(_not_a_flag)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_flag)]
Timestamp = Annotated[datetime, BeforeValidator(_unambiguous_time), AfterValidator(_in_utc)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(_plain_json)]
JsonValue = Annotated[Any, BeforeValidator(_plain_json)]
Labels = Annotated[list[Label], Field(max_length=MAX_ITEMS)]

# A key is part of a unique index, whose entries PostgreSQL limits to about 2,700 bytes.
Key = Annotated[str, Field(max_length=MAX_KEY), AfterValidator(storable), AfterValidator(_not_blank)]

OptionalText = Annotated[Text | None, BeforeValidator(blank_as_absent)]
OptionalKey = Annotated[Key | None, BeforeValidator(blank_as_absent)]
OptionalTimestamp = Annotated[Timestamp | None, BeforeValidator(blank_as_absent)]
PrNumber = Annotated[Count | None, BeforeValidator(blank_as_absent), BeforeValidator(_without_hash_sign)]
