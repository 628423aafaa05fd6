"""What a page says about itself: when each section was written, and whether it still holds.

A label such as `Date: 2025-03-04` or `Status: Superseded` counts for its section and for those under it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.entries import Remark
from memoryd.transfer.formats.markdown import front_matter
from memoryd.transfer.formats.markdown.outline import Section
from memoryd.transfer.formats.statuses import SUPERSEDED, status_in

DAY = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?"

_DATED_HEADING = re.compile(rf"(?:^\W{{0,8}}|[\[(]|[-:\u2013\u2014] )({DAY})(?!\d)")
_DATED_START = re.compile(rf"\W{{0,8}}(?:(?:date|created|timestamp)\W{{1,8}})?({DAY})(?!\d)", re.IGNORECASE)
_DATED_NAME = re.compile(r"(?<![\dA-Za-z])((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_ONLY_A_DATE = re.compile(rf"[\W_]{{0,8}}({DAY})[\W_]{{0,8}}")
_UPDATED = re.compile(rf"^[^\w\n]{{0,8}}(?:last )?updated[^\w\n]{{1,8}}({DAY})(?!\d)", re.IGNORECASE | re.MULTILINE)
_NAMES = "date|decision date|decided|created|status"
# At the start of a line, in a list, in bold or in a table; or after another label on its line.
_LABEL = re.compile(
    rf"(?:^[\W_]{{0,8}}(?=[^:|]*[:|])|[|·•][*_ ]{{0,8}}(?=[^:|]{{0,20}}:))({_NAMES})[*_ ]{{0,8}}[:|][*_ ]*([^|·•]*)",
    re.IGNORECASE,
)
_SUCCESSOR = re.compile(r"[\W_]{0,8}super[sc]ee?ded[ _-]by\b", re.IGNORECASE)
_ABOUT_THE_PARENT = re.compile(r"\W{0,8}(status|date|metadata|relations|links)\W{0,8}?(?::(.*))?", re.IGNORECASE)
_DECISION = re.compile(r"\W{0,8}(?:adr|decision)(?![a-z])", re.IGNORECASE)
_OF_DECISIONS = re.compile(r"decisions|decision[ _-]?log|\badrs\b", re.IGNORECASE)
_FIRST_LINES = 15
_AMBIGUOUS = "The date is ambiguous, so it dates nothing; write it like 2026-03-04."


class Stated(NamedTuple):
    date: str | None = None
    status: str | None = None


def of_sections(sections: Sequence[Section], file: str) -> tuple[list[Stated], list[Remark]]:
    """For each section, what it or the nearest one above it states. The first is the text before any heading."""
    parents = list(_parents(sections))
    named = Counter((parent, one.heading.lower()) for parent, one in zip(parents, sections, strict=True))
    titles = [one for one in sections if len(one.path) == 1]
    own, remarks = [Stated() for _ in sections], []
    for index, (parent, section) in enumerate(zip(parents, sections, strict=True)):
        about = _ABOUT_THE_PARENT.fullmatch(section.heading) if named[parent, section.heading.lower()] == 1 else None
        owner = parent if about else index
        is_page = owner == 0 or titles == [sections[owner]]
        said = _labels(section, about)
        date = _time(said["date"][0]) if len(said["date"]) == 1 else None
        if not date and len(said["date"]) == 1 and times.looks_like_one(said["date"][0]):
            remarks.append(Remark(section.number, _AMBIGUOUS))
        status = status_in("\n".join(said["status"]))
        if is_page or _is_a_decision(sections[owner], file):
            status = SUPERSEDED if status_in("\n".join(said["successor"])) else status
        elif status != SUPERSEDED:
            status = None  # `Status: deprecated` under the name of an API is itself the news
        own[owner] = Stated(own[owner].date or date, status or own[owner].status)
    for index, (parent, section) in enumerate(zip(parents, sections, strict=True)):
        in_heading = _DATED_HEADING.search(section.heading)
        date = own[index].date or (front_matter.time_in(in_heading[1]) if in_heading else None)
        own[index] = Stated(date or own[parent].date, own[index].status or own[parent].status)
    return own, remarks


def _is_a_decision(section: Section, file: str) -> bool:
    """By its heading, or because it stands in a list of them."""
    return bool(_DECISION.match(section.heading)) or any(map(_OF_DECISIONS.search, (file, *section.path[:-1])))


def _parents(sections: Sequence[Section]) -> Iterator[int]:
    above = [0]
    for index, section in enumerate(sections):
        if section.path:
            above[len(section.path) :] = [index]
        yield above[-2] if section.path else 0


def _labels(section: Section, about: re.Match[str] | None) -> dict[str, list[str]]:
    lines = section.prose[:_FIRST_LINES]
    said: dict[str, list[str]] = {"date": [], "status": [], "successor": list(filter(_SUCCESSOR.match, lines))}
    for line in lines:
        for name, value in _LABEL.findall(line):
            said["status" if name.lower() == "status" else "date"].append(value.strip(" *_`"))
    if len(said["status"]) > 1:  # they are those of the items of a list
        said["status"] = []
    if lines and (alone := _ONLY_A_DATE.fullmatch(lines[0])):
        said["date"] = [alone[1]]
    if about and (name := about[1].lower()) in said and not said[name]:
        said[name] = [about[2]] if about[2] else lines if name == "status" else lines[:1]
    return said


def _time(text: str) -> str | None:
    start = _DATED_START.match(text)
    spelled = start[1] if start else times.respelled(text.strip(" *_`."))
    return front_matter.time_in(spelled) if isinstance(spelled, str) and not spelled.isdigit() else None


def date_in_name(file: str) -> str | None:
    """As in `2026-02-12.md`, `20260212-use-redis.md` or `session_2026_02_12.md`."""
    found = _DATED_NAME.search(file)
    return front_matter.time_in(f"{found[1]}-{found[3]}-{found[4]}") if found else None


def times_of(section: Section, inherited: str | None) -> dict[str, Any]:
    start, changed = _DATED_START.match("".join(section.prose[:1])), _UPDATED.search("\n".join(section.prose))
    created, updated = (front_matter.time_in(one[1]) if one else None for one in (start, changed))
    created = created or inherited or updated
    return field_values.record(created_at=created, updated_at=max(updated, created or updated) if updated else None)
