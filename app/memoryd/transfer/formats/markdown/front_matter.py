"""The YAML block that may open a Markdown file, as fields of a record."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import yaml
from pydantic import TypeAdapter

from memoryd.schemas.values import Timestamp, fits_in_metadata
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Remark
from memoryd.transfer.formats.statuses import RETIRED, status_in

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
_BOOKKEEPING = ("nodetype", "permalink", "slug", "id", "uuid", "layout", "parent", "cssclass", "cssclasses")
_SAYS_NOTHING = ("", "true", "false", "null", "none", "note")
_LETTER = re.compile(r"[^\W\d_]{2}")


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
    fields["status"] = _retired(values) or fields["status"]
    for name, spellings in _TIMES.items():
        if given := next((one for one in spellings if values.peek(one)), None):
            if fields.setdefault(name, time_in(values.peek(given))):
                values.take(given)
                continue
            number = next((at for at, line in enumerate(front.lines, 1) if str(values.peek(given)) in line), 1)
            remarks.append(unclear_time(number, given))
    return field_values.record(rest={name: one for name, one in values.rest().items() if one != ""}, **fields), remarks


def _retired(values: field_values.Fields) -> str | None:
    """By `superseded_by: adr-9`, or a flag such as `deprecated: true`."""
    flagged = (one for one in RETIRED if str(values.peek(one)).lower() == "true")
    return status_in(f"superseded by {_flat(values.peek('superseded_by') or '')}") or next(flagged, None)


def names(front: FrontMatter) -> list[str]:
    """What links may call the file."""
    values = field_values.Fields(front.values)
    said = [values.peek(one) for one in ("name", "title")]
    aliases = field_values.labels(values.peek("aliases") or values.peek("alias"))
    said += [str(values.peek("permalink") or "").rpartition("/")[2], *(aliases if isinstance(aliases, list) else ())]
    return [one for one in said if isinstance(one, str)]


def with_its_text(content: str, fields: dict[str, Any]) -> str:
    """The content, then each value that went to metadata and says something new: lookup does not search metadata."""
    if not (metadata := fields.get("metadata")):
        return content
    known = set(_WORD.findall(f"{content} {fields.get('title')} {fields.get('tags')}".casefold()))
    lines = [
        f"{name}: {text}"
        for name, value in metadata.items()
        if field_values.spelling(name) not in _BOOKKEEPING
        and _LETTER.search(text := _flat(value).strip())
        and text.lower() not in _SAYS_NOTHING
        and ("[[" in text or not known.issuperset(_WORD.findall(text.casefold())))
    ]
    return "\n\n".join(filter(None, (content, "\n".join(lines))))


def _flat(value: Any) -> str:
    match value:
        case dict():
            return ", ".join(f"{name}: {_flat(one)}" for name, one in value.items())
        case [[str(name)]]:  # to YAML, an unquoted [[link]] is a list in a list
            return f"[[{name}]]"
        case list():
            return ", ".join(map(_flat, value))
    return str(value)


def time_in(value: Any) -> str | None:
    try:
        return _TIME.validate_python(value.removesuffix(" UTC") if isinstance(value, str) else value).isoformat()
    except ValueError:
        return None


def unclear_time(number: int, name: str) -> Remark:
    return Remark(number, f"{name} is ambiguous or not a time, so it is kept as metadata; write it like 2026-03-04.")
