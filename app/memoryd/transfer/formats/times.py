"""Times as other programs print them. Only spellings with one reading are accepted: 03/04/2026 has two."""

import re
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)(?!\d)",
        r"(?P<day>\d\d?)[ -](?P<month>[A-Za-z]{3,9})\.?[ ,-]+(?P<year>\d{4})(?!\d)",
        r"(?P<month>[A-Za-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})(?!\d)",
        # A number above 12 can only be the day.
        r"(?P<day>1[3-9]|[23]\d)[/.-](?P<month>\d\d?)[/.-](?P<year>\d{4})(?!\d)",
        r"(?P<month>\d\d?)[/.-](?P<day>1[3-9]|[23]\d)[/.-](?P<year>\d{4})(?!\d)",
    )
]
# Go prints a zone's name after its offset.
_CLOCK = re.compile(
    r"(?:,?[T ](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)(?:\s?(?P<half>[AaPp])[Mm])?"
    r" ?(?:Z|UTC|GMT|(?P<zone>[+-]\d\d:?\d\d)(?: [A-Z]{2,5})?)?)?"
)
_MAIL = re.compile(r"\w{3}, \d\d? \w{3} \d{4} [\d:]{5,8} (?:GMT|[+-]\d{4})")
_DATE_LIKE = re.compile(r"\d[/.-]\d\d?[/.-]\d|^\s*\d{9,}(?:\.\d*)?\s*$")
_POWERSHELL = re.compile(r"/Date\((\d{12,13})(?:[+-]\d{4})?\)/")
_LONGEST = 60


def respelled(value: Any) -> Any:
    """As RFC 3339 if it has one reading, and otherwise as it is."""
    if not isinstance(value, str) or len(value) > _LONGEST:
        return value
    text = value.strip()
    if millis := _POWERSHELL.fullmatch(text):
        return int(millis[1])
    with suppress(ValueError):
        if _MAIL.fullmatch(text):
            return parsedate_to_datetime(text).isoformat()
        for pattern in _DATES:
            if (date := pattern.match(text)) and (clock := _CLOCK.fullmatch(text, date.end())):
                month = int(date["month"]) if date["month"].isdigit() else _MONTHS.index(date["month"][:3].lower()) + 1
                day = f"{date['year']}-{month:02}-{int(date['day']):02}"
                hour = int(clock["hour"] or 0)
                if clock["half"] and hour <= 12:
                    hour = hour % 12 + 12 * (clock["half"] in "Pp")
                moment = f"{day}T{hour:02}{clock['rest'] or ':00'}{clock['zone'] or 'Z'}"
                return datetime.fromisoformat(moment).isoformat()
    return value


def looks_like_one(value: Any) -> bool:
    """A key such as `time` or `updated` may as well hold a duration, an hour of the day or a flag."""
    if type(value) in (int, float):
        return bool(value >= 10**8)
    return isinstance(value, str) and bool(_DATE_LIKE.search(str(respelled(value))[:_LONGEST]))
