"""Any JSON whose objects hold a text. Those that memoryd wrote are handed to `native`."""

import json
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Deletion, Format, Found, Item, Remark
from memoryd.transfer.formats.json import native, unwrap
from memoryd.transfer.formats.json.unwrap import KEPT_KINDS, LESSER_TEXT_FIELDS, TEXT_FIELDS, Unwrapped
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

TIME_NAMES = {
    "created_at": ("created_at_iso", "timestamp", "ts", "created", "date", "datetime", "time"),
    "updated_at": ("updated_at_iso", "updated", "modified", "last_modified", "last_updated"),
}

_COUNTER = re.compile(r"[0-9]{1,9}")
_OTHER_NAMES = {
    "tags": ("labels",),
    "title": ("subject",),
    "author": ("created_by", "agent", "agent_id"),
    "session": ("session_id",),
    "paths": ("files", "related_files"),
}


def entries(number: int, value: dict[str, Any], file: str = "") -> Iterator[Item]:
    """What one JSON object stands for: an entry, or those that it wraps. `file` is the name of its file."""
    stem = file.rpartition("/")[2].removesuffix(".gz").rsplit(".", 1)[0]
    return _converted(unwrap.objects_in(number, value, stem))


def listed_entries(items: Iterable[tuple[int, Any]], name: str) -> Iterator[Item]:
    """The items of the list that has this name, each with its line."""
    return _converted(unwrap.listed(items, name))


def _converted(objects: Iterable[Unwrapped | BadLine | Remark]) -> Iterator[Item]:
    return (_entry(*one) if isinstance(one, Unwrapped) else one for one in objects)


def _entry(number: int, value: dict[str, Any], kind: str | None, place: str) -> Item:
    fields = field_values.Fields(value)
    if fields.peek("deleted") is True and isinstance(fields.peek("id"), str):
        return Deletion(number, _within(place, fields.peek("id")))
    if fields.peek("format_version"):
        return native.item(number, value)
    found = _foreign(fields, kind)
    if found is None:
        return BadLine(number, _why_no_text(list(value)))
    return Found(number, _with_ids_within(place, native.coerced(found)))


def _why_no_text(names: list[str]) -> str:
    listed = json.dumps(names[:5])[1:-1][:200]
    near = (one for name in names[:20] for one in get_close_matches(name[:40].lower(), TEXT_FIELDS, cutoff=0.8))
    hint = next((f"; did you mean {one}?" for one in near), "")
    found = f"has only {listed}" if names else "is blank"
    return f"needs one of {', '.join(TEXT_FIELDS)} or title, and {found}{hint}"


def _with_ids_within(place: str, found: dict[str, Any]) -> dict[str, Any]:
    if "id" in found:
        found["id"] = _within(place, found["id"])
    if isinstance(relations := found.get("relations"), list):
        found["relations"] = [
            one | {"to": _within(place, one["to"])} if isinstance(one, dict) and "to" in one else one
            for one in relations
        ]
    return found


def _within(place: str, own_id: Any) -> Any:
    """Prefix a numeric id with its file and list, since each of those may count from 1."""
    name = field_values.text(own_id)
    return f"{place[-150:]}#{name}" if place and isinstance(name, str) and _COUNTER.fullmatch(name) else own_id


def _foreign(fields: field_values.Fields, usual_kind: str | None) -> dict[str, Any] | None:
    holder = next((name for name in TEXT_FIELDS if fields.peek(name) not in (None, "")), None) or next(
        (name for name in (*KEPT_KINDS, *LESSER_TEXT_FIELDS) if field_values.prose(fields.peek(name))), None
    )
    if not (holder or any(fields.has(name) for name in (*TEXT_FIELDS, "title"))):
        return None
    content = fields.take(holder) if holder else fields.take(*TEXT_FIELDS)
    named = fields.peek("type")
    kept = KEPT_KINDS.get(named.casefold() if isinstance(named, str) else "") or KEPT_KINDS.get(holder or "")
    found = {"content": field_values.prose(content) or content, "kind": fields.take("kind") or kept or usual_kind}
    if fields.has("version", "created_at", "updated_at", "stale"):  # a record as the REST API gives it
        for name in native.COMPUTED:
            fields.take(name)
    fields.take("dedup")
    fields.take(*(name for name in TEXT_FIELDS if fields.peek(name) == ""))
    for name in fields.rest():
        if (ours := native.FIELDS.get(field_values.spelling(name))) and ours not in found:
            found[ours] = fields.take(name)
    for name, others in _OTHER_NAMES.items():
        if found.get(name) is None:
            found[name] = fields.take(*others)
    found |= {name: fields.take_time(name, *others) for name, others in TIME_NAMES.items() if found.get(name) is None}
    return field_values.record(rest=fields.rest(), **found)


def _recognises(source: Source) -> bool:
    return (
        bool(source.first_objects)
        or source.head.lstrip().startswith(("{", "["))
        or source.name.endswith((".jsonl", ".json"))
    )


def _read(source: Source) -> Iterator[Item]:
    for item in source.values():
        yield from [item] if isinstance(item, BadLine) else entries(*item, source.name)


FORMAT = Format("jsonl", _recognises, _read)
