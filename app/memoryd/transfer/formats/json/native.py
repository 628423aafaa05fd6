"""memoryd's own lines: a version of a record, perhaps with its history, and a deletion."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memoryd.schemas.base import shown, suggestion
from memoryd.schemas.transfer import Entry
from memoryd.system.json_text import without_line_breaks
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Found

FORMAT_VERSION = 2
MEDIA_TYPE = "application/jsonl"

FIELDS = {field_values.spelling(name): name for name in Entry.model_fields if name != "extra"}
COMPUTED = ("stale", "superseded_by", "score", "strength", "why", "dedup")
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
# A record's own fields end with its times. Whatever format 2 added comes after them.
_END_OF_FORMAT_1 = re.compile(r'"(updated|verified|expires|archived)_at":"[^"]+"}\Z')


def version_line(body: str, format_version: int = FORMAT_VERSION) -> bytes:
    """From a version's stored JSON."""
    return _encoded(f'{body[:-1]},"format_version":{format_version}}}\n')


def record_line(body: str, history: Iterable[str]) -> Iterator[bytes]:
    """The pieces of one line that holds a record and its earlier versions, however many they are."""
    line = version_line(body, 1 if _END_OF_FORMAT_1.search(body[-64:]) else FORMAT_VERSION)
    lead = ',"history":['
    for earlier in history:
        yield line.removesuffix(b"}\n") + _encoded(lead + earlier)
        line, lead = b"", ","
    yield line or b"]}\n"


def _encoded(text: str) -> bytes:
    return without_line_breaks(text).encode()


def deletion_line(record_id: str) -> bytes:
    return json.dumps({"id": record_id, "deleted": True}, separators=(",", ":")).encode() + b"\n"


def item(number: int, value: dict[str, Any]) -> Found:
    """From an object that has a `format_version`. A later format only adds fields, so any number will do."""
    return Found(number, coerced(_own(value)))


def upgrade_advice(fields: dict[str, Any]) -> str:
    """To follow the reason why a line is refused."""
    version = fields.get("format_version")
    is_later = isinstance(version, int) and version > FORMAT_VERSION
    return " (the line is from a newer release; upgrade memoryd)" if is_later else ""


def unknown_fields(names: Sequence[str]) -> str:
    near = next(filter(None, (suggestion(name, FIELDS.values(), cutoff=0.75) for name in names[:20])), ".")
    listed = shown(", ".join(names[:20]))
    return f"Fields that this release does not know are kept for export, and are not searched: {listed}{near}"


def coerced(found: dict[str, Any]) -> dict[str, Any]:
    """With a number where text belongs read as text, and a text of tags or paths as a list."""
    texts = {name: field_values.text(found[name]) for name in _TEXTUAL if name in found}
    return found | texts | {name: field_values.labels(found[name]) for name in ("tags", "paths") if name in found}


def _own(value: dict[str, Any]) -> dict[str, Any]:
    """Without what is computed, and without nulls: a null `user` names no user."""
    found: dict[str, Any] = {}
    for name, one in value.items():
        if one is None or name in COMPUTED:
            continue
        if known := FIELDS.get(field_values.spelling(name)):
            found[known] = one
        else:
            found.setdefault("extra", {})[name] = one
    if isinstance(history := found.get("history"), list):
        found["history"] = [_own(one) if isinstance(one, dict) else one for one in history]
    return found
