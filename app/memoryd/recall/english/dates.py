"""Dates as English writes them, absolute or relative. ISO and CJK notations share their readers."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

Period = tuple[date, date]
"""The first day, and the day after the last."""

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_PLAIN_MONTHS = "january|february|april|june|july|august|september|october|november|december"
_MONTH = rf"(?P<month>{_PLAIN_MONTHS}|march|sept|{'|'.join(_MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{'|'.join(_NUMBERS)})"
_UNIT = "(?P<unit>day|week|month|year)"
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}
_YEARS_BACK = 12
PRESENT = re.compile(r"today|tonight|this |今天|今日", re.IGNORECASE)
BOUND = re.compile(r"\b(?:(?P<earlier>before|until|up to|as of|prior to)|since|after) (?:the )?$", re.IGNORECASE)


def periods(query: str, today: date) -> Iterator[tuple[tuple[int, int], list[Period]]]:
    """Each date in the query, with its place. One without a year stands for that date in any recent year."""
    taken: list[range] = []
    for pattern, read in _FORMS:
        for found in pattern.finditer(query):
            if not any(found.start() < span.stop and span.start < found.end() for span in taken):
                taken.append(range(*found.span()))
                parts = {name: value.lower() for name, value in found.groupdict().items() if value}
                with suppress(ValueError, OverflowError):  # looks like a date and is none
                    if meant := read(parts, today):
                        yield found.span(), meant


def _calendar(parts: dict[str, str], today: date) -> list[Period]:
    if "month" not in parts:
        return [_containing(date(int(parts["year"]), 1, 1), "year")]
    month = int(parts["month"]) if parts["month"].isdecimal() else _MONTHS.index(parts["month"][:3]) + 1
    if parts.get("which") == "last":
        parts["year"] = str(today.year - (month >= today.month))
    years = [int(parts["year"])] if "year" in parts else range(today.year - _YEARS_BACK, today.year + 1)
    found = []
    for year in years:
        with suppress(ValueError):
            found.append(_containing(date(year, month, int(parts.get("day", 1))), "day" if "day" in parts else "month"))
    return found


def _ago(parts: dict[str, str], today: date) -> list[Period]:
    return [_back(today, _count(parts), parts["unit"])]


def _recent(parts: dict[str, str], today: date) -> list[Period]:
    return [(today - timedelta(_count(parts) * _DAYS_IN[parts["unit"]]), today + timedelta(1))]


def _recent_hours(parts: dict[str, str], today: date) -> list[Period]:
    return [(today - timedelta(math.ceil(_count(parts) / 24)), today + timedelta(1))]


def _this_or_last(parts: dict[str, str], today: date) -> list[Period]:
    return [_back(today, int(parts["which"] != "this"), parts["unit"])]


def _weekday(parts: dict[str, str], today: date) -> list[Period]:
    weekend = parts["weekday"] == "weekend"
    days = (today.weekday() - _WEEKDAYS.index("saturday" if weekend else parts["weekday"])) % 7
    if parts.get("which") == "last" and days <= weekend:
        days += 7
    return [(today - timedelta(days), today - timedelta(days - 1 - weekend))]


def _days_ago(days: int) -> Callable[[dict[str, str], date], list[Period]]:
    return lambda _, today: [_back(today, days, "day")]


def _count(parts: dict[str, str]) -> int:
    count = parts.get("count", "a")
    return int(count) if count.isdecimal() else 1 if count in ("a", "an") else _NUMBERS.index(count) + 1


def _back(today: date, count: int, unit: str) -> Period:
    if unit in ("day", "week"):
        return _containing(today - timedelta(count * _DAYS_IN[unit]), unit)
    year, month = divmod(today.year * 12 + today.month - 1 - count * (12 if unit == "year" else 1), 12)
    return _containing(date(year, month + 1, 1), unit)


def _containing(day: date, unit: str) -> Period:
    match unit:
        case "day":
            return day, day + timedelta(1)
        case "week":
            monday = day - timedelta(day.weekday())
            return monday, monday + timedelta(7)
        case "month":
            return day.replace(day=1), (day.replace(day=1) + timedelta(31)).replace(day=1)
    return date(day.year, 1, 1), date(day.year + 1, 1, 1)


# The more specific first. 03/04/2026 is absent because it means two different days. "may", "march" and a
# bare year count only after a word that makes them a date.
_FORMS = [
    (re.compile(pattern, re.IGNORECASE | re.ASCII), read)
    for pattern, read in (
        (rf"\b{_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?(?!\d)", _calendar),
        (rf"(?:{_YEAR}年)?(?P<month>\d{{1,2}})月(?:(?P<day>\d{{1,2}})[日号])?", _calendar),
        (rf"\b{_DAY} (?:of )?(?!(?-i:may) [a-z]){_MONTH}(?:,? ?{_YEAR}\b)?", _calendar),
        (rf"\b{_MONTH} {_DAY}\b(?:,? ?{_YEAR}\b)?", _calendar),
        (rf"\b{_MONTH},? (?:of )?{_YEAR}\b", _calendar),
        (rf"\b(?P<which>last|in|during|of|early|late|mid)[ -]{_MONTH}", _calendar),
        (rf"(?:(?<=\bsince )|(?<=\buntil )|(?<=\bafter )|(?<=\bbefore ))(?:{_MONTH}|{_YEAR}\b)", _calendar),
        (rf"\b(?P<month>{_PLAIN_MONTHS})\b", _calendar),
        (rf"\b(?:in|during|of|early|late|spring|summer|autumn|fall|winter) {_YEAR}\b", _calendar),
        (rf"\b{_COUNT} {_UNIT}s? ago\b", _ago),
        (rf"\b(?:past|last) {_COUNT} {_UNIT}s\b", _recent),
        (rf"\b(?:past|last) {_COUNT} hours\b", _recent_hours),
        (rf"\b(?:past|(?<=in the )last) {_UNIT}\b(?! of)", _recent),
        (r"\b(?P<which>this|last|previous) (?P<unit>week|month|year)\b(?! of| before)", _this_or_last),
        (rf"\b(?P<which>last|on|this) (?P<weekday>weekend|{'|'.join(_WEEKDAYS)})\b(?! of| before)", _weekday),
        (r"\bday before yesterday\b|前天|一昨日", _days_ago(2)),
        (r"\b(?:yesterday|last night)\b|昨天|昨日", _days_ago(1)),
        (r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b|今天|今日", _days_ago(0)),
    )
]
