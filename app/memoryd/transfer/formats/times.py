"""Times as other programs print them. Only spellings with one reading are accepted: 03/04/2026 has two."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone
from typing import Any

from dateutil import parser
from pydantic import TypeAdapter, ValidationError

from memoryd.schemas.values import Timestamp

CREATED = ("created_at", "created_at_iso", "timestamp", "ts", "created", "date", "datetime", "time")
UPDATED = ("updated_at", "updated_at_iso", "updated", "modified", "last_modified", "last_updated")

# A part that the text lacks comes from the default, so it differs between these two.
_DEFAULTS = (datetime(2001, 1, 1, tzinfo=UTC), datetime(2002, 3, 28, tzinfo=UTC))
# Go and JavaScript print a name beside the offset. dateutil refuses the first, and reads GMT+0100 as -0100.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)?([+-]\d\d:?\d\d)(?: [A-Z]{2,5}| \(.*\))?$")
# dateutil refuses 13:30 PM.
_NEEDLESS_PM = re.compile(r"([T ](?:1[3-9]|2\d):[\d:.]+)\s?[Pp][Mm]")
# dateutil would misread GMT+3, 2026-03-04-01 and 4 Mar 2026-05:00.
_MISREAD = re.compile(r"(?:GMT|UTC|Z)[+-]|^\d+(?:[/.-]\d+){3}| \d{4}-\d\d:", re.IGNORECASE)
_DATE_LIKE = re.compile(r"\d[/.-]\d\d?[/.-]\d|^\s*\d{9,}(?:\.\d*)?\s*$")
_POWERSHELL = re.compile(r"/Date\((\d{12,13})(?:[+-]\d{4})?\)/")
_YEAR_LAST = re.compile(
    r"(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)(?P<time>,? .*)?"
)
_LONGEST = 60
_validated = TypeAdapter(Timestamp).validate_python


def parsed(value: Any) -> datetime | None:
    """None for what is no time, or has two readings."""
    if value is not None:
        with suppress(ValidationError):
            return _validated(value)
        with suppress(ValidationError):
            return _validated(respelled(value))
    return None


def in_one_order(column: list[str]) -> list[str]:
    """A column's dates are written alike, so one 25/12/2026 shows what 03/04/2026 is. Dots put the day first."""
    matches = [_YEAR_LAST.fullmatch(one) for one in column]
    dates = [one for one in matches if one]
    day_first = any(int(one["first"]) > 12 for one in dates)
    month_first = any(int(one["second"]) > 12 for one in dates)
    day_first = day_first or (not month_first and all(one["mark"] == "." for one in dates))
    if day_first == month_first:
        return column
    day, month = ("first", "second") if day_first else ("second", "first")

    def rewritten(date: re.Match[str]) -> str:
        year = parser.parserinfo().convertyear(int(date["year"]))
        return f"{year}-{date[month]:0>2}-{date[day]:0>2}{(date['time'] or '').lstrip(',')}"

    return [rewritten(match) if match else one for one, match in zip(column, matches, strict=True)]


def respelled(value: Any) -> Any:
    """As RFC 3339 if it has one reading, and otherwise as it is."""
    if not isinstance(value, str) or len(value) > _LONGEST:
        return value
    text = value.strip()
    if millis := _POWERSHELL.fullmatch(text):
        return int(millis[1])
    text = _NAMED_OFFSET.sub(r"\1", _NEEDLESS_PM.sub(r"\1", text))
    if _MISREAD.search(text):
        return value
    with suppress(ValueError, ArithmeticError):
        moment = parser.parse(text, default=_DEFAULTS[0], tzinfos=_zone)
        year = re.search(rf"(?<!\d){moment.year:04}(?!\d)", text)
        # The year must be written in full, and a bare number after the date need not be an hour.
        if year and (":" in text or moment.time() == time()):
            # 03/04/2026 changes with `dayfirst`. A date that starts with its year has only one order.
            other = parser.parse(text, default=_DEFAULTS[1], tzinfos=_zone, dayfirst=year.start() > 0)
            return moment.isoformat() if moment == other else value
    return value


def _zone(name: str | None, offset: int | None) -> timezone:
    """No zone means UTC. Other names are refused: CST is used in both America and China."""
    if name not in (None, "UTC", "GMT", "Z") or (name and offset):
        raise ValueError(name)
    return timezone(timedelta(seconds=offset or 0))


def looks_like_one(value: Any) -> bool:
    """A key such as `time` or `updated` may as well hold a duration, an hour of the day or a flag."""
    if type(value) in (int, float):
        return bool(value >= 10**8)
    return isinstance(value, str) and bool(_DATE_LIKE.search(str(respelled(value))[:_LONGEST]))
