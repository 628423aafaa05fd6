"""How other tools mark an entry that they have deleted or replaced, but still export."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from memoryd.schemas.transfer import ARCHIVED, AT_SOURCE, DELETED, REPLACED
from memoryd.transfer.formats import statuses, times
from memoryd.transfer.formats.field_values import spelling

_INACTIVE = "inactive"
_STATES = {
    **dict.fromkeys((DELETED, "forgotten", "trash", "trashed"), DELETED),
    **dict.fromkeys((REPLACED, statuses.SUPERSEDED), REPLACED),
    ARCHIVED: ARCHIVED,
}
_STATE_FIELDS = ("status", "state", "lifecyclestate", spelling(AT_SOURCE))
# Of a name as `spelling` gives it.
_MARK = re.compile(
    rf"""(?:is|in)?(?P<flag>{"|".join(_STATES)})(?:at|on)?
    | (?P<successor>(?:superseded|replaced)by(?:u?u?ids?)?)
    | (?P<current>is(?:latest|current))
    | (?P<active>(?:is)?active)
    | (?P<end>(?:invalid|invalidated|expired)at|valid(?:to|until))""",
    re.VERBOSE,
)
_RETIRED_LIST = re.compile(rf"({'|'.join(_STATES)})(?:[a-z]+s)?")


@lru_cache(maxsize=4_096)
def _mark(name: str) -> tuple[str | None, str]:
    """Which kind of mark a field is, if any, and the word that makes it one."""
    said = _MARK.fullmatch(spelling(name))
    return (said.lastgroup, said[said.lastgroup]) if said and said.lastgroup else (None, "")


def is_a_mark(name: str) -> bool:
    return _mark(name)[0] is not None


def of_list(name: str) -> dict[str, str]:
    """The mark for the entries of a list such as `trash` or `archived_notes`. Empty for any other list."""
    said = _RETIRED_LIST.fullmatch(spelling(name))
    return {AT_SOURCE: _STATES[said[1]]} if said else {}


def state_of(fields: dict[str, Any], now: datetime) -> str | None:
    """Such as `deleted` or `replaced`. None for an entry that is current."""
    if not (candidates := _candidates(fields)):
        return None
    states: set[str | None] = set()
    for name, value in candidates:
        mark, word = _mark(name)
        if mark == "flag" and _is_true(value):
            states.add(_STATES[word])
        elif (mark == "successor" and _is_set(value)) or (mark == "current" and _is_false(value)):
            states.add(REPLACED)
        elif mark == "active" and _is_false(value):
            states.add(_INACTIVE)
        elif name in _STATE_FIELDS and isinstance(value, str):
            states.add(_state_called(value, is_a_decision=fields.get("kind") == "decision"))
    if (end := end_of(fields)) and end <= now:
        states.add(REPLACED)
    return next((one for one in (DELETED, REPLACED, *statuses.RETIRED, _INACTIVE) if one in states), None)


def _state_called(status: str, *, is_a_decision: bool) -> str | None:
    """A note that is `deprecated` or `rejected` may be about something that is."""
    known = statuses.status_in(status[:200]) or status.casefold()
    return _STATES.get(known, known if is_a_decision and known in statuses.RETIRED else None)


def end_of(fields: dict[str, Any]) -> datetime | None:
    """When the entry stops being true."""
    ends = (times.parsed(value) for name, value in _candidates(fields) if _mark(name)[0] == "end" and _is_set(value))
    return min(filter(None, ends), default=None)


def deleted_at(fields: dict[str, Any]) -> datetime | None:
    """When an entry that is deleted last changed, if it says so."""
    flags = [value for name, value in _candidates(fields) if _mark(name)[0] == "flag" and times.looks_like_one(value)]
    return max(filter(None, map(times.parsed, (*flags, fields.get("updated_at")))), default=None)


def unmarked(fields: dict[str, Any]) -> dict[str, Any]:
    """The entry as it was while current. One that has no id is known by that."""
    metadata = fields.get("metadata")
    if not isinstance(metadata, dict):
        return fields
    kept = {name: value for name, value in metadata.items() if not is_a_mark(name)}
    return fields | {"metadata": kept} if kept else {name: one for name, one in fields.items() if name != "metadata"}


def _candidates(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    """A reader leaves what it does not know in metadata."""
    metadata = fields.get("metadata")
    found = [("status", fields.get("status")), *(metadata.items() if isinstance(metadata, dict) else ())]
    return [(spelling(name), value) for name, value in found if value is not None]


def _is_true(value: Any) -> bool:
    """Yes, or a time. `deleted` may as well count lines or list files."""
    is_a_time = times.looks_like_one(value) and _is_set(value)
    return is_a_time or str(value).strip().casefold() in ("true", "yes", "y", "x", "1")


def _is_false(value: Any) -> bool:
    return str(value).strip().casefold() in ("false", "no", "n", "0")


def _is_set(value: Any) -> bool:
    return not statuses.is_a_placeholder(value) if isinstance(value, str) else bool(value)
