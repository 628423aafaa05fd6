"""memoryd's own format: one record a line, with its history."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from memoryd.formats.lines import BadLine, Line

FORMAT_VERSION = 1
MEDIA_TYPE = "application/jsonl"

_ONE_A_LINE = "a JSONL file has one object on each line, as `jq -c` writes them"
_COMPUTED = ("stale", "score", "why", "dedup")
# Valid in JSON as they are, but many line readers break at them.
_LINE_BREAKERS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


class Found(NamedTuple):
    """An entry's fields, not yet validated."""

    number: int
    fields: dict[str, Any]


class Deletion(NamedTuple):
    """Withdraws the file's earlier lines for an id. It never deletes a stored record."""

    number: int
    id: str


def record_line(body: str, history: Sequence[str]) -> bytes:
    """From the stored JSON of a record and of its earlier versions."""
    past = f',"history":[{",".join(history)}]' if history else ""
    line = f'{body[:-1]},"format_version":{FORMAT_VERSION}{past}}}\n'
    return (line if line.isascii() else line.translate(_LINE_BREAKERS)).encode()


def deletion_line(record_id: str) -> bytes:
    return json.dumps({"id": record_id, "deleted": True}, separators=(",", ":")).encode() + b"\n"


def read(lines: Iterable[Line | BadLine]) -> Iterator[Found | Deletion | BadLine]:
    for line in lines:
        if isinstance(line, BadLine):
            yield line
        elif line.text.strip():
            yield _entry(line)


def _entry(line: Line) -> Found | Deletion | BadLine:
    if line.text.strip() in ("[", "{", "[{"):
        return BadLine(line.number, f"starts JSON that is spread over several lines; {_ONE_A_LINE}")
    try:
        fields = json.loads(line.text)
    except json.JSONDecodeError as error:
        return BadLine(
            line.number,
            f"is not valid JSON, or is cut off: {error.msg.removesuffix(' at')} at column {error.colno}",
        )
    except (RecursionError, ValueError):
        return BadLine(line.number, "is nested too deeply, or holds a number too long to read")
    if not isinstance(fields, dict):
        return BadLine(line.number, f"is not a JSON object; {_ONE_A_LINE}")
    if fields.get("deleted") is True and isinstance(fields.get("id"), str):
        return Deletion(line.number, fields["id"])
    version = fields.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        return BadLine(line.number, f"has format_version {version}, from a newer release; upgrade memoryd")
    if isinstance(history := fields.get("history"), list):
        fields["history"] = [_stated(one) if isinstance(one, dict) else one for one in history]
    return Found(line.number, _stated(fields))


def _stated(fields: dict[str, Any]) -> dict[str, Any]:
    """Without what is computed, and without nulls: a null `user` names no user."""
    return {name: value for name, value in fields.items() if name not in _COMPUTED and value is not None}
