"""Which objects in any JSON are entries, and which only hold them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Remark, header_remark
from memoryd.transfer.formats.json.json_values import NO_OBJECT, numbered
from memoryd.transfer.formats.json.paging import page_remark
from memoryd.transfer.formats.lines import BadLine

TEXT_FIELDS = ("content", "text", "memory", "fact", "summary")
_KEPT_LISTS = ("memories", "facts", "decisions", "learnings", "lessons", "preferences", "rules")
_WRAPPERS = ("records", "results", "items", "entries", "notes", "data", "messages", *_KEPT_LISTS)
_LISTS_OF_TEXTS = (*_WRAPPERS, "documents", "texts")
_ABOUT_THE_FILE = ("metadata", "meta", "exportmetadata", "tags", "labels")
# Under an entry these belong to it, even if they have texts of their own.
_PARTS_OF_AN_ENTRY = (
    *("content", "comments", "replies", "links", "relations"),
    *("evidence", "citations", "references", "options", "alternatives", "steps"),
)
# So do these, but under a header they hold the entries.
_PARTS_OR_ENTRIES = ("history", "versions", "attachments", "files", "sources", "entities")
_DEEPEST_WRAPPER = 4
_OUR_MARK = field_values.spelling("format_version")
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
    whole: dict[str, Any] | None = None
    """If other entries were taken out of it, the object with them."""


_Objects = Iterator[Unwrapped | BadLine | Remark]


def kind_called(name: Any) -> str | None:
    """The kind that a name such as `Decision` or `memories` stands for."""
    singular = field_values.spelling(name[:40]).replace("ies", "y").removesuffix("s") if isinstance(name, str) else ""
    return KEPT_KINDS.get(singular)


def objects_in(number: int, value: dict[str, Any], place: str) -> _Objects:
    if _is_wrapper(value):
        yield from _unwrapped(number, value, place)
    else:
        yield Unwrapped(number, value, None, place)


def listed(items: Iterable[tuple[int, Any]], name: str, place: str = "", depth: int = 0) -> _Objects:
    kind = kind_called(name)
    # Keep any other list name in metadata: it may be meaningful, such as a person's name or `goals`.
    label = {} if kind or field_values.spelling(name) in _WRAPPERS else {"list": name}
    within = f"{place}/{name}"
    for number, one in items:
        value = {"content": one} if isinstance(one, str) else one
        if not isinstance(value, dict):
            yield BadLine(number, NO_OBJECT)
        elif _is_wrapper(value, depth + 1):
            yield from _unwrapped(number, value, within, depth + 1)
        else:
            yield Unwrapped(number, value if is_ours(value) else label | value, kind, within)


def _has_text(value: dict[str, Any]) -> bool:
    if says_something(value) or is_ours(value):
        return True
    fields = field_values.Fields(value)
    texts = (field_values.prose(fields.peek(name)) for name in ("title", *KEPT_KINDS, *LESSER_TEXT_FIELDS))
    return any(texts) or fields.has("key", "value")


def _is_a_header(value: dict[str, Any]) -> bool:
    """Whether all that an object says may be about the entries that it lists."""
    return not field_values.Fields(value).has("id") and not _has_text(
        {name: one for name, one in value.items() if field_values.spelling(name) not in ("description", "summary")}
    )


def _lists_below_a_header(name: str, value: Any, parent: dict[str, Any]) -> bool:
    spelled = field_values.spelling(name)
    if not isinstance(value, list) or not value:
        return False
    if spelled in _LISTS_OF_TEXTS:
        return bool(field_values.prose(value)) and _is_a_header(parent)
    entries = [one for one in value if isinstance(one, dict) and says_something(one)]
    if spelled not in _PARTS_OR_ENTRIES or not entries:
        return False
    return _is_a_header(parent) or (
        not _stands_alone(parent) and all(field_values.Fields(one).has("id") for one in entries)
    )


def _stands_alone(value: dict[str, Any]) -> bool:
    """Whether an object is an entry wherever it is. A `title` or a `description` alone may describe something else."""
    fields = field_values.Fields(value)
    if says_something(value) or any(field_values.prose(fields.peek(name)) for name in KEPT_KINDS):
        return True
    return fields.has("id") and _has_text(value)


def _is_wrapper(value: dict[str, Any], depth: int = 0) -> bool:
    if not any(isinstance(one, list | dict) for one in value.values()) or is_ours(value):
        return False
    lists_memory = any(field_values.spelling(name) in _KEPT_LISTS and one for name, one in value.items())
    is_more_than_a_header = _stands_alone(value) if lists_memory else _has_text(value)
    holds = _holds_other_entries if is_more_than_a_header else _holds_entries
    return any(holds(name, one, depth) or _lists_below_a_header(name, one, value) for name, one in value.items())


def _holds_entries(name: str, value: Any, depth: int) -> bool:
    if depth > _DEEPEST_WRAPPER or not isinstance(value, list | dict) or field_values.spelling(name) in _ABOUT_THE_FILE:
        return False
    if field_values.spelling(name) in (_WRAPPERS if isinstance(value, list) else _KEPT_LISTS):
        return True
    inner, is_entry = (value, _has_text) if isinstance(value, list) else ([value], _stands_alone)
    return any(isinstance(one, dict) and (is_entry(one) or _is_wrapper(one, depth + 1)) for one in inner)


def _holds_other_entries(name: str, value: Any, depth: int) -> bool:
    """The same for a field of an object that has text itself, where it takes more to show it."""
    spelled = field_values.spelling(name)
    if depth > _DEEPEST_WRAPPER or spelled in (*_ABOUT_THE_FILE, *_PARTS_OF_AN_ENTRY, *_PARTS_OR_ENTRIES):
        return False
    if isinstance(value, dict):
        entries = [one for one in value.values() if isinstance(one, dict) and _stands_alone(one)]
        return bool(entries) or any(_holds_other_entries(*pair, depth + 1) for pair in value.items())
    objects = [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
    return any(
        spelled in _WRAPPERS
        or _stands_alone(one)
        or (_has_text(one) and len(one) > 1)
        or any(_holds_other_entries(*pair, depth + 1) for pair in one.items())
        for one in objects
    )


def _unwrapped(number: int, wrapper: dict[str, Any], place: str, depth: int = 0) -> _Objects:
    if _stands_alone(wrapper):
        others = {
            name: one
            for name, one in wrapper.items()
            if _holds_other_entries(name, one, depth) or _lists_below_a_header(name, one, wrapper)
        }
        yield Unwrapped(
            number, {name: one for name, one in wrapper.items() if name not in others}, None, place, wrapper
        )
        wrapper = others
    yield from page_remark(number, wrapper)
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
        elif _has_text(one) and not _is_wrapper(one, depth + 1):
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
    return _OUR_MARK in map(field_values.spelling, value)


def says_something(value: dict[str, Any]) -> bool:
    if "content" in value:
        return True
    fields = field_values.Fields(value)
    return any(isinstance(fields.peek(name), str) for name in TEXT_FIELDS) or (fields.has("title") and is_ours(value))
