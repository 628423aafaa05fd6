"""memoryd's own format, one record a line with its history; and any other JSON whose objects hold a text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memoryd.formats import loose
from memoryd.formats.entries import Deletion, Format, Found, Item, header_remark
from memoryd.formats.json_values import numbered
from memoryd.formats.lines import BadLine
from memoryd.formats.source import Source
from memoryd.schemas.transfer import Entry

FORMAT_VERSION = 1
MEDIA_TYPE = "application/jsonl"

TEXT_FIELDS = ("content", "text", "memory", "fact", "summary")
TIME_NAMES = {
    "created_at": ("created_at_iso", "timestamp", "ts", "created", "date", "datetime", "time"),
    "updated_at": ("updated_at_iso", "updated", "modified", "last_modified", "last_updated"),
}

_OURS = {loose.spelling(name): name for name in Entry.model_fields}
_COMPUTED = ("stale", "score", "why", "dedup")
_KEPT_LISTS = ("memories", "facts", "decisions", "learnings", "lessons", "preferences", "rules")
_WRAPPERS = ("records", "results", "items", "entries", "notes", "data", "messages", *_KEPT_LISTS)
_LESSER_TEXT_FIELDS = ("description", "details", "body", "message", "note", "observation", "value")
# A key that holds the text, or a `type`, and the kind that it shows the entry to be. None of these ages out.
_KEPT_KINDS = {
    **{kind: kind for kind in ("fact", "decision", "learning", "preference", "rule")},
    "memory": "fact",
    "lesson": "learning",
    "insight": "learning",
}
_OTHER_NAMES = {
    "tags": ("labels",),
    "title": ("subject",),
    "author": ("created_by", "agent", "agent_id"),
    "session": ("session_id",),
    "paths": ("files", "related_files"),
}
_TEXTUAL = (
    "id",
    "key",
    "user",
    "project",
    "session",
    "title",
    "content",
    "author",
    "sha",
    "status",
    "severity",
    "phase",
)
# Valid in JSON as they are, but many line readers break at them.
_LINE_BREAKERS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


def record_line(body: str, history: Sequence[str]) -> bytes:
    """From the stored JSON of a record and of its earlier versions."""
    past = f',"history":[{",".join(history)}]' if history else ""
    line = f'{body[:-1]},"format_version":{FORMAT_VERSION}{past}}}\n'
    return (line if line.isascii() else line.translate(_LINE_BREAKERS)).encode()


def deletion_line(record_id: str) -> bytes:
    return json.dumps({"id": record_id, "deleted": True}, separators=(",", ":")).encode() + b"\n"


def entries(number: int, value: dict[str, Any]) -> Iterator[Item]:
    """What one JSON object stands for: an entry, or those in its list."""
    if says_something(value) or loose.inside(value, *_WRAPPERS) is None:
        yield _entry(number, value)
        return
    lists = {
        name: one
        for name, one in value.items()
        if loose.holds_objects(one) or loose.inside({name: one}, *_WRAPPERS) is not None
    }
    rest = {name: one for name, one in value.items() if name not in lists}
    is_entry = any(_prose(loose.Fields(rest).peek(name)) for name in ("title", *_KEPT_KINDS, *_LESSER_TEXT_FIELDS))
    if is_entry and not any(map(loose.holds_objects, lists.values())):
        yield _entry(number, value)
        return
    for name, items in lists.items():
        yield from listed_entries(numbered(number, items), name)
    yield from header_remark(number, [name for name, one in rest.items() if one])


def listed_entries(items: Iterable[tuple[int, Any]], name: str) -> Iterator[Item]:
    """The items of the list that has this name, each with its line."""
    kind = _KEPT_KINDS.get(loose.spelling(name).replace("ies", "y").removesuffix("s"))
    for number, one in items:
        fields = {"content": one} if isinstance(one, str) else one
        yield (
            _entry(number, fields, kind)
            if isinstance(fields, dict)
            else BadLine(number, "holds an item that is not a JSON object")
        )


def is_ours(value: dict[str, Any]) -> bool:
    return loose.Fields(value).has("format_version")


def says_something(value: dict[str, Any]) -> bool:
    if "content" in value:
        return True
    fields = loose.Fields(value)
    return any(isinstance(fields.peek(name), str) for name in TEXT_FIELDS) or (fields.has("title") and is_ours(value))


def _entry(number: int, value: dict[str, Any], kind: str | None = None) -> Item:
    fields = loose.Fields(value)
    if fields.peek("deleted") is True and isinstance(fields.peek("id"), str):
        return Deletion(number, fields.peek("id"))
    version = str(fields.peek("format_version") or "")
    if version.isdecimal() and len(version) < 9 and int(version) > FORMAT_VERSION:
        return BadLine(number, f"has format_version {version}, from a newer release; upgrade memoryd")
    found = _own(value) if version else _foreign(fields, kind)
    for name in _TEXTUAL:
        if name in found:
            found[name] = loose.text(found[name])
    for name in ("tags", "paths"):
        if name in found:
            found[name] = loose.labels(found[name])
    return Found(number, found)


def _own(value: dict[str, Any]) -> dict[str, Any]:
    """Without what is computed, and without nulls: a null `user` names no user."""
    found = {
        _OURS.get(loose.spelling(name), name): one
        for name, one in value.items()
        if one is not None and name not in _COMPUTED
    }
    if isinstance(history := found.get("history"), list):
        found["history"] = [_own(one) if isinstance(one, dict) else one for one in history]
    return found


def _foreign(fields: loose.Fields, usual_kind: str | None) -> dict[str, Any]:
    holder = next((name for name in TEXT_FIELDS if fields.peek(name) not in (None, "")), None) or next(
        (name for name in (*_KEPT_KINDS, *_LESSER_TEXT_FIELDS) if _prose(fields.peek(name))), None
    )
    if not (holder or any(fields.has(name) for name in (*TEXT_FIELDS, "title"))):
        return _own(fields.rest())  # to be refused, with the names that it does have
    content = fields.take(holder) if holder else fields.take(*TEXT_FIELDS)
    named = fields.peek("type")
    kept = _KEPT_KINDS.get(named.casefold() if isinstance(named, str) else "") or _KEPT_KINDS.get(holder or "")
    found = {"content": _prose(content) or content, "kind": fields.take("kind") or kept or usual_kind}
    if fields.has("version", "created_at", "updated_at", "stale"):  # a record as the REST API gives it
        for name in _COMPUTED:
            fields.take(name)
    fields.take("dedup")
    fields.take(*(name for name in TEXT_FIELDS if fields.peek(name) == ""))
    for name in fields.rest():
        if (ours := _OURS.get(loose.spelling(name))) and ours not in found:
            found[ours] = fields.take(name)
    for name, others in _OTHER_NAMES.items():
        if found.get(name) is None:
            found[name] = fields.take(*others)
    found |= {name: fields.take_time(name, *others) for name, others in TIME_NAMES.items() if found.get(name) is None}
    return loose.record(rest=fields.rest(), **found)


def _prose(value: Any) -> str | None:
    """A text, or a list of texts as its lines."""
    lines = value if isinstance(value, list) else [value]
    return "\n".join(lines) if all(isinstance(one, str) for one in lines) else None


def _recognises(source: Source) -> bool:
    return (
        bool(source.first_objects)
        or source.head.lstrip().startswith(("{", "["))
        or source.name.endswith((".jsonl", ".json"))
    )


def _read(source: Source) -> Iterator[Item]:
    for item in source.values():
        yield from [item] if isinstance(item, BadLine) else entries(*item)


FORMAT = Format("jsonl", _recognises, _read)
