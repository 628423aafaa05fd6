"""How other tools mark an entry that they have deleted or replaced, but still export."""

from datetime import datetime
from typing import Any

from memoryd.transfer.formats import statuses, times
from memoryd.transfer.formats.entries import AT_SOURCE, DELETED, REPLACED
from memoryd.transfer.formats.field_values import spelling

_ARCHIVED = "archived"
# Names are as `spelling` gives them.
_FLAGS = {
    **dict.fromkeys(("deleted", "isdeleted", "deletedat", "forgotten", "isforgotten"), DELETED),
    **dict.fromkeys(("superseded", "supersededat"), REPLACED),
    **dict.fromkeys(("archived", "isarchived"), _ARCHIVED),
}
_SUCCESSORS = ("supersededby", "replacedby")
_ENDS = ("invalidat", "invalidatedat", "expiredat", "validto", "validuntil")
_STATE_FIELDS = ("status", "state", "lifecyclestate", spelling(AT_SOURCE))
_STATES = {DELETED: DELETED, _ARCHIVED: _ARCHIVED, REPLACED: REPLACED, statuses.SUPERSEDED: REPLACED}
_IS_LATEST = "islatest"
_MARKS = {*_FLAGS, *_SUCCESSORS, *_ENDS, _IS_LATEST}
# As a spreadsheet, SQL and Go write "not set".
_FALSE = ("", "0", "false", "no", "n", "none", "null", "n/a", "-", "0001-01-01t00:00:00z")


def is_a_mark(name: str) -> bool:
    return spelling(name) in _MARKS


def state_of(fields: dict[str, Any], now: datetime) -> str | None:
    """Such as `deleted` or `replaced`. None for an entry that is current."""
    states: set[str | None] = set()
    for name, value in _candidates(fields):
        if name in _FLAGS and _is_true(value):
            states.add(_FLAGS[name])
        elif name in _STATE_FIELDS and isinstance(value, str):
            states.add(_state_called(value, is_a_decision=fields.get("kind") == "decision"))
        elif (name in _SUCCESSORS and _is_set(value)) or (name == _IS_LATEST and not _is_set(value)):
            states.add(REPLACED)
    if (end := end_of(fields)) and end <= now:
        states.add(REPLACED)
    return next((one for one in (DELETED, REPLACED, *statuses.RETIRED) if one in states), None)


def _state_called(status: str, *, is_a_decision: bool) -> str | None:
    """A note that is `deprecated` or `rejected` may be about something that is."""
    known = statuses.status_in(status[:200]) or status.casefold()
    return _STATES.get(known, known if is_a_decision and known in statuses.RETIRED else None)


def end_of(fields: dict[str, Any]) -> datetime | None:
    """When the entry stops being true."""
    ends = (times.parsed(value) for name, value in _candidates(fields) if name in _ENDS and _is_set(value))
    return min(filter(None, ends), default=None)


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


def _is_set(value: Any) -> bool:
    return value.strip().casefold() not in _FALSE if isinstance(value, str) else bool(value)
