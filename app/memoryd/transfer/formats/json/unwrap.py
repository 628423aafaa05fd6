"""Which objects in any JSON are entries, and which only hold them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Remark, header_remark
from memoryd.transfer.formats.json.json_values import numbered
from memoryd.transfer.formats.lines import BadLine

TEXT_FIELDS = ("content", "text", "memory", "fact", "summary")
_KEPT_LISTS = ("memories", "facts", "decisions", "learnings", "lessons", "preferences", "rules")
_WRAPPERS = ("records", "results", "items", "entries", "notes", "data", "messages", *_KEPT_LISTS)
_ABOUT_THE_FILE = ("metadata", "meta", "exportmetadata", "tags", "labels")
_DEEPEST_WRAPPER = 4
LESSER_TEXT_FIELDS = ("description", "details", "body", "message", "note", "observation", "value")
# A key that holds the text, or a `type`, and the kind that it shows the entry to be. None of these ages out.
KEPT_KINDS = {
    **{kind: kind for kind in ("fact", "decision", "learning", "preference", "rule")},
    "memory": "fact",
    "lesson": "learning",
    "insight": "learning",
}


class Unwrapped(NamedTuple):
    number: int
    value: dict[str, Any]
    kind: str | None
    """The kind that the name of its list implies."""
    place: str
    """Its file, and the keys that lead to it."""


_Objects = Iterator[Unwrapped | BadLine | Remark]


def objects_in(number: int, value: dict[str, Any], place: str) -> _Objects:
    if _is_wrapper(value):
        yield from _unwrapped(number, value, place)
    else:
        yield Unwrapped(number, value, None, place)


def listed(items: Iterable[tuple[int, Any]], name: str, place: str = "", depth: int = 0) -> _Objects:
    kind = KEPT_KINDS.get(field_values.spelling(name).replace("ies", "y").removesuffix("s"))
    # Keep any other list name in metadata: it may be meaningful, such as a person's name or `goals`.
    label = {} if kind or field_values.spelling(name) in _WRAPPERS else {"list": name}
    within = f"{place}/{name}"
    for number, one in items:
        value = {"content": one} if isinstance(one, str) else one
        if not isinstance(value, dict):
            yield BadLine(number, "holds an item that is not a JSON object")
        elif _is_wrapper(value, depth + 1):
            yield from _unwrapped(number, value, within, depth + 1)
        else:
            yield Unwrapped(number, value if is_ours(value) else label | value, kind, within)


def _has_text(value: dict[str, Any]) -> bool:
    """Whether an object has text of its own. A `description` counts only if the object is not a wrapper."""
    if says_something(value) or is_ours(value):
        return True
    fields = field_values.Fields(value)
    return any(field_values.prose(fields.peek(name)) for name in ("title", *KEPT_KINDS, *LESSER_TEXT_FIELDS)) and not (
        field_values.inside(value, *_WRAPPERS) is not None and any(map(field_values.holds_objects, value.values()))
    )


def _is_wrapper(value: dict[str, Any], depth: int = 0) -> bool:
    return not _has_text(value) and any(_holds_entries(name, one, depth) for name, one in value.items())


def _holds_entries(name: str, value: Any, depth: int) -> bool:
    if depth > _DEEPEST_WRAPPER or not isinstance(value, list | dict) or field_values.spelling(name) in _ABOUT_THE_FILE:
        return False
    if field_values.spelling(name) in (_WRAPPERS if isinstance(value, list) else _KEPT_LISTS):
        return True
    inner = value if isinstance(value, list) else [value]
    return any(isinstance(one, dict) and (says_something(one) or _is_wrapper(one, depth + 1)) for one in inner)


def _unwrapped(number: int, wrapper: dict[str, Any], place: str, depth: int = 0) -> _Objects:
    header = []
    for name, one in wrapper.items():
        holds_entries = _holds_entries(name, one, depth)
        if isinstance(one, list) and field_values.spelling(name) not in _ABOUT_THE_FILE:
            holds_entries = holds_entries or field_values.holds_objects(one) or bool(field_values.prose(one))
        if not holds_entries:
            header += [name] if one else []
        elif isinstance(one, list):
            yield from listed(numbered(number, one), name, place, depth)
        elif field_values.spelling(name) in _KEPT_LISTS and not says_something(one):
            yield from listed(((number, _by_name(*pair)) for pair in one.items()), name, place, depth)
        elif _has_text(one):
            yield Unwrapped(number, _by_name(name, one), None, place)
        else:
            yield from _unwrapped(number, one, f"{place}/{name}", depth + 1)
    yield from header_remark(number, header)


def _by_name(name: str, value: Any) -> dict[str, Any]:
    """An entry of a mapping, such as `"editor": "vim"`."""
    if isinstance(value, dict) and _has_text(value):
        return {"name": name} | value
    if field_values.holds_objects(value) or (isinstance(value, dict) and _is_wrapper(value)):
        return {name: value}
    return {"title": name, "content": field_values.prose(value) or json.dumps(value, ensure_ascii=False)}


def is_ours(value: dict[str, Any]) -> bool:
    return field_values.Fields(value).has("format_version")


def says_something(value: dict[str, Any]) -> bool:
    if "content" in value:
        return True
    fields = field_values.Fields(value)
    return any(isinstance(fields.peek(name), str) for name in TEXT_FIELDS) or (fields.has("title") and is_ours(value))
