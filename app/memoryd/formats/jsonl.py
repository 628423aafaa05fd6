"""memoryd's own format, one record a line with its history; and any other JSON whose objects hold a text."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from memoryd.formats import loose
from memoryd.formats.entries import Deletion, Format, Found, Item
from memoryd.formats.lines import BadLine
from memoryd.formats.source import Source
from memoryd.schemas.transfer import Entry

FORMAT_VERSION = 1
MEDIA_TYPE = "application/jsonl"

TEXT_FIELDS = ("content", "text", "memory", "fact", "summary")

_OURS = {loose.spelling(name): name for name in Entry.model_fields}
_COMPUTED = ("stale", "score", "why", "dedup")
_WRAPPERS = ("records", "results", "memories", "items", "entries", "facts", "notes", "data")
_OTHER_NAMES = {
    "created_at": ("timestamp", "created", "date", "time"),
    "updated_at": ("updated", "modified"),
    "tags": ("labels",),
    "title": ("subject",),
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
    wrapper = wrapper_of(value)
    for one in [value] if wrapper is None else value[wrapper]:
        fields = {"content": one} if isinstance(one, str) else one
        yield (
            _entry(number, fields)
            if isinstance(fields, dict)
            else BadLine(number, "holds an item that is not a JSON object")
        )


def wrapper_of(value: dict[str, Any]) -> str | None:
    """The key under which an object holds a list of entries, if it is no entry itself."""
    inner = None if says_something(value) else loose.inside(value, *_WRAPPERS)
    return None if inner is None else next(name for name, one in value.items() if one is inner)


def is_ours(value: dict[str, Any]) -> bool:
    return loose.Fields(value).has("format_version")


def says_something(value: dict[str, Any]) -> bool:
    if "content" in value:
        return True
    fields = loose.Fields(value)
    return any(isinstance(fields.peek(name), str) for name in TEXT_FIELDS) or (fields.has("title") and is_ours(value))


def _entry(number: int, value: dict[str, Any]) -> Item:
    fields = loose.Fields(value)
    if fields.peek("deleted") is True and isinstance(fields.peek("id"), str):
        return Deletion(number, fields.peek("id"))
    version = str(fields.peek("format_version") or "")
    if version.isdecimal() and len(version) < 9 and int(version) > FORMAT_VERSION:
        return BadLine(number, f"has format_version {version}, from a newer release; upgrade memoryd")
    found = _own(value) if version else _foreign(fields)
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


def _foreign(fields: loose.Fields) -> dict[str, Any]:
    if not any(fields.has(name) for name in (*TEXT_FIELDS, "title")):
        return _own(fields.rest())  # to be refused, with the names that it does have
    kept_on_purpose = not fields.peek("content") and bool(fields.peek("fact") or fields.peek("memory"))
    found = {"content": fields.take(*TEXT_FIELDS), "kind": fields.take("kind") or ("fact" if kept_on_purpose else None)}
    if fields.has("version", "created_at", "updated_at", "stale"):  # a record as the REST API gives it
        for name in _COMPUTED:
            fields.take(name)
    fields.take("dedup")
    for name in fields.rest():
        if (ours := _OURS.get(loose.spelling(name))) and ours not in found:
            found[ours] = fields.take(name)
    for name, others in _OTHER_NAMES.items():
        if found.get(name) is None:
            found[name] = fields.take(*others)
    return loose.record(rest=fields.rest(), **found)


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
