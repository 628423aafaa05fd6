"""The YAML block that may open a Markdown file, as fields of a record."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import yaml
from pydantic import TypeAdapter

from memoryd.schemas.values import Timestamp, fits_in_metadata
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Remark

_LONGEST = 16_000
_PAIR = re.compile(r"\s*([\w-][\w -]{0,80}):(?:\s(.*)|$)")
_WORD = re.compile(r"\w+")
_NESTING = re.compile(r"[\[{]|[-?] ")
_MOST_NESTING = 200
_TIME = TypeAdapter(Timestamp)
_TIMES = {
    "created_at": ("created_at", "created", "date"),
    "updated_at": ("updated_at", "updated", "modified", "last_updated", "last_modified"),
}
_TEXTS = {"author": ("author",), "status": ("status",), "session": ("origin_session_id",)}


class FrontMatter(NamedTuple):
    values: dict[str, Any]
    lines: list[str]


def read(lines: list[str]) -> FrontMatter:
    start = next((index for index, line in enumerate(lines) if line.strip()), None)
    if start is not None and lines[start].strip() == "---":
        end = next((at for at in range(start + 1, len(lines)) if lines[at].rstrip() in ("---", "...")), start)
        block = [line for line in lines[start + 1 : end] if line.strip()]
        if block and _PAIR.match(block[0]) and sum(map(len, block)) <= _LONGEST:
            values = _as_yaml("\n".join(block)) or _as_pairs(block)
            if isinstance(inner := values.get("metadata"), dict):
                del values["metadata"]
                values = field_values.record(values, inner).get("metadata", {})
            return FrontMatter(values, lines[: end + 1])
    return FrontMatter({}, [])


def _as_yaml(text: str) -> dict[str, Any] | None:
    """Parse as YAML, unless that loses a word: to YAML, the end of `fixed in PR #12` is a comment."""
    if len(_NESTING.findall(text)) <= _MOST_NESTING:
        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            if not any(isinstance(one, yaml.AliasEvent) for one in yaml.parse(text, yaml.BaseLoader)):
                values = yaml.load(text, yaml.BaseLoader)
                if isinstance(values, dict) and set(_WORD.findall(text)) <= set(_WORD.findall(str(values))):
                    fits_in_metadata(values)  # a value that cannot be stored must not cost the text below it
                    return values
    return None


def _as_pairs(block: list[str]) -> dict[str, Any]:
    """Agents write `name: any text`, which often is not YAML. A line that is no pair continues the one above."""
    values: dict[str, list[str]] = {}
    said: list[str] = []
    for line in block:
        if pair := _PAIR.match(line):
            said = values.setdefault(pair[1].strip(), [])
        said.append((pair[2] or "" if pair else line).strip())
    return {
        name: _plain([one for one in said if one not in ("", "|", ">", "|-", ">-")]) for name, said in values.items()
    }


def _plain(said: list[str]) -> str | list[str]:
    if said and all(one.startswith("- ") for one in said):
        return [one[2:] for one in said]
    text = "\n".join(said)
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in ('""', "''", "[]") else text


def as_fields(front: FrontMatter, values: field_values.Fields) -> tuple[dict[str, Any], list[Remark]]:
    """The times, tags and the like that are left in `values`, with the rest as metadata."""
    fields, remarks = {name: values.take(*names) for name, names in _TEXTS.items()}, []
    fields["tags"] = field_values.labels(values.take("tags"))
    for name, names in _TIMES.items():
        if given := next((one for one in names if values.peek(one)), None):
            if fields.setdefault(name, time_in(values.peek(given))):
                values.take(given)
                continue
            number = next((at for at, line in enumerate(front.lines, 1) if str(values.peek(given)) in line), 1)
            remarks.append(unclear_time(number, given))
    return field_values.record(rest={name: one for name, one in values.rest().items() if one != ""}, **fields), remarks


def time_in(value: Any) -> str | None:
    try:
        return _TIME.validate_python(value.removesuffix(" UTC") if isinstance(value, str) else value).isoformat()
    except ValueError:
        return None


def unclear_time(number: int, name: str) -> Remark:
    return Remark(number, f"{name} is ambiguous or not a time, so it is kept as metadata; write it like 2026-03-04.")
