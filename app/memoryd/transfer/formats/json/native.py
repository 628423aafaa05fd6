"""memoryd's own lines: a record with its history, and a deletion."""

import json
from collections.abc import Sequence
from typing import Any

from memoryd.schemas.transfer import Entry
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Found, Item
from memoryd.transfer.formats.lines import BadLine

FORMAT_VERSION = 1
MEDIA_TYPE = "application/jsonl"

FIELDS = {field_values.spelling(name): name for name in Entry.model_fields}
COMPUTED = ("stale", "score", "why", "dedup")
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


def item(number: int, value: dict[str, Any]) -> Item:
    """From an object that has a `format_version`."""
    version = str(field_values.Fields(value).peek("format_version"))
    if version.isdecimal() and len(version) < 9 and int(version) > FORMAT_VERSION:
        return BadLine(number, f"has format_version {version}, from a newer release; upgrade memoryd")
    return Found(number, coerced(_own(value)))


def coerced(found: dict[str, Any]) -> dict[str, Any]:
    """With a number where text belongs read as text, and a text of tags or paths as a list."""
    texts = {name: field_values.text(found[name]) for name in _TEXTUAL if name in found}
    return found | texts | {name: field_values.labels(found[name]) for name in ("tags", "paths") if name in found}


def _own(value: dict[str, Any]) -> dict[str, Any]:
    """Without what is computed, and without nulls: a null `user` names no user."""
    found = {
        FIELDS.get(field_values.spelling(name), name): one
        for name, one in value.items()
        if one is not None and name not in COMPUTED
    }
    if isinstance(history := found.get("history"), list):
        found["history"] = [_own(one) if isinstance(one, dict) else one for one in history]
    return found
