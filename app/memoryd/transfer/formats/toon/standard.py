"""Public TOON: decoded by the official library, then read as the same JSON would be."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

import toon_format

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Found, Item, Remark
from memoryd.transfer.formats.json import jsonl, unwrap
from memoryd.transfer.formats.json.json_values import Items
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source
from memoryd.transfer.formats.toon import toon_export

_KEY = r'(?:[A-Za-z_][\w.-]*+|"[^"\n]*+")'
_HEADER = re.compile(rf"{_KEY}?\[\d++:?[\t|]?\](?:\{{.*\}})?:(?: |$)")
_FIELD = re.compile(rf"{_KEY}:(?: |$)")
_TOP_KEY = re.compile(r'"?([^"\[:]*)')


def reader(json_dialects: Sequence[Format]) -> Format:
    return Format("toon", _recognises, partial(_read, json_dialects), has_local_ids=True)


def _recognises(source: Source) -> bool:
    if source.name.lower().removesuffix(".gz").endswith(".toon"):
        return True
    lines = [line.rstrip() for line in source.head.split("\n") if _is_content(line)]
    if lines and lines[0].startswith(f"{toon_export.MARKER}:"):
        return True
    if not lines or source.name.lower().endswith(".md") or _is_link_definition(lines[0]):
        return False
    # `key: value` alone is as likely YAML or prose; a counted array is TOON's own. The head may end in mid-line.
    outermost = [line for line in lines[:-1] or lines if not line[0].isspace()]
    return all(_HEADER.match(line) or _FIELD.match(line) for line in outermost) and any(
        _HEADER.match(line.lstrip(" -")) and not _is_link_definition(line) for line in lines
    )


def _is_link_definition(line: str) -> bool:
    return bool(re.match(r"\s*\[\d+\]: ", line))


def _is_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _read(json_dialects: Sequence[Format], source: Source) -> Iterator[Item]:
    lines = source.text.split("\n")
    try:
        document = _decoded(lines, strict=True)
    except toon_format.ToonDecodeError as error:
        yield BadLine(error.line or 1, f"is not valid TOON, or is cut off: {error.msg[:200]}")
        if not error.msg.startswith("Declared length"):
            return
        try:  # a row was added or removed by hand, which leaves the others good
            document = _decoded(lines, strict=False)
        except toon_format.ToonDecodeError as worse:
            yield BadLine(worse.line or 1, f"is not valid TOON, so nothing was read: {worse.msg[:200]}")
            return
    is_ours = isinstance(document, dict) and toon_export.MARKER in document
    items = _own(document, lines) if is_ours else _foreign(document, lines, json_dialects, source.name)
    comments = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.lstrip().startswith("#")]
    for item in items:
        if comments and isinstance(item, Found) and "format_version" not in item.fields:
            yield Found(
                item.number, field_values.record(rest={"comments": [text for _, text in comments]}, **item.fields)
            )
            comments = []
        else:
            yield item
    if comments:
        yield Remark(comments[0][0], "Comments belong to no record, and were not stored.")


def _decoded(lines: list[str], *, strict: bool) -> Any:
    indent = next((_margin(line) for line in lines if line.startswith(" ") and _is_content(line)), 2)
    # The decoder refuses a blank line within a table. It skips a comment, and still counts it as a line.
    text = "\n".join(line if line.strip(" \t") else "#" for line in lines)
    return toon_format.decode(text, indent_size=indent, strict=strict)


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _outline(lines: list[str]) -> dict[str, list[int]]:
    """For each outermost key, the numbers of its line and of those under it. The decoder gives no positions."""
    outline: dict[str, list[int]] = {}
    numbers: list[int] = []
    for number, line in enumerate(lines, 1):
        if _is_content(line):
            if not _margin(line) and (key := _TOP_KEY.match(line)):
                numbers = outline.setdefault(key[1], [])
            numbers.append(number)
    return outline


def _item_lines(lines: list[str], numbers: list[int]) -> Iterator[int]:
    """Where each item starts of the array whose header is the first of `numbers`. Inline items share its line."""
    header, *below = numbers or [1]
    margin = _margin(lines[below[0] - 1]) if below else 0
    return chain((number for number in below if _margin(lines[number - 1]) == margin), repeat(header))


def _own(document: dict[str, Any], lines: list[str]) -> Iterator[Item]:
    version = document.pop(toon_export.MARKER)
    outline = _outline(lines)
    for name, part in document.items():
        numbers = outline.get(name, [1])
        try:
            records = toon_export.records_in(part)
        except ValueError as error:
            yield BadLine(numbers[0], str(error))
            continue
        start = next((at for at, number in enumerate(numbers) if lines[number - 1].lstrip().startswith("records[")), 0)
        for number, record in zip(_item_lines(lines, numbers[start:]), records, strict=False):
            yield from jsonl.entries(number, {"content": ""} | record | {"format_version": version})


def _foreign(document: Any, lines: list[str], json_dialects: Sequence[Format], name: str) -> Iterator[Item]:
    outline = _outline(lines)
    if isinstance(document, list):
        values = list(zip(_item_lines(lines, outline.get("", [])), document, strict=False))
    else:
        values = [(1, document)] if document != {} else []
        for key, items in document.items() if isinstance(document, dict) else ():
            if isinstance(items, list):
                document[key] = Items(items, islice(_item_lines(lines, outline.get(key, [])), len(items)))
    as_json = Source(io.BytesIO(_on_their_lines(values)), name, is_trusted=False)
    if not any(map(unwrap.is_ours, as_json.first_objects)):
        for dialect in json_dialects:
            if dialect.recognises(as_json):
                yield from dialect.read(as_json)
                return
    for number, value in values:
        yield from jsonl.entries(number, value if isinstance(value, dict) else {"content": value}, name)


def _on_their_lines(values: list[tuple[int, Any]]) -> bytes:
    """JSON with each value on the line that it has in the TOON file, so that a fault names the right one."""
    pieces, line = [], 1
    for number, value in values:
        pieces.append("\n" * (number - line) + json.dumps(value))
        line = number
    return "".join(pieces).encode()
