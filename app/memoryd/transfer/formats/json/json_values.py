"""JSON values from a file of any layout: one a line, pretty-printed one after another, or in an array.

Lines that are whole objects stream. Anything else is gathered into a block and taken apart, so that one bad value
costs only itself.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, repeat
from typing import Any, NamedTuple

from memoryd.errors import TooLargeError
from memoryd.transfer.formats.limits import USUAL, ValueLimits
from memoryd.transfer.formats.lines import BadLine, Line

MAX_DOCUMENT = 64 * 2**20
TOO_LARGE = f"A file that is not JSONL may hold {MAX_DOCUMENT // 2**20} MB at most. Split it, or write it as JSONL."
NO_OBJECT = "holds an item that is not a JSON object"

_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_SEPARATOR = re.compile(r"[\s,:]*")
_TOO_DEEP = "is nested too deeply, or holds a number too long to read"
_OPENINGS = re.compile(r"\[{64}")
_LIST_OF_OBJECTS = re.compile(
    r'^\{?(?P<margin>[ \t]{0,8})"(?P<name>\w{1,80})": ?\[ *\n(?P<inner>[ \t]{1,16})(?=\{)', re.MULTILINE
)
_KEYS_OF_AN_ENTRY = "id|name|title|content|text|memory|fact|summary"
_MOST_LISTS = 100
_MOST_RESCANNED = 2**31
_decode = json.JSONDecoder().raw_decode


class JsonValue(NamedTuple):
    number: int
    value: Any


class Items(list[Any]):
    """A list that lies directly in an object of several lines, and knows on which line each item starts."""

    def __init__(self, items: Iterable[Any] = (), numbers: Iterable[int] = ()) -> None:
        super().__init__(items)
        self.numbers = list(numbers)


def numbered(number: int, items: list[Any]) -> Iterator[tuple[int, Any]]:
    """The items of a list in the object that starts at line `number`, each with its own line."""
    return zip(items.numbers if isinstance(items, Items) else repeat(number), items, strict=False)


def read(lines: Iterable[Line | BadLine], values: ValueLimits = USUAL) -> Iterator[JsonValue | BadLine]:
    block: list[Line] = []
    size = 0
    for line in lines:
        if isinstance(line, Line) and not (block or line.text.strip()):
            continue
        item = line if isinstance(line, BadLine) else _on_its_own(line, block)
        if item is not None:
            yield from _take_apart(block, values) if block else ()
            yield item
            block, size = [], 0
        elif isinstance(line, Line):
            block.append(line)
            size += len(line.text) + 1
            if size > MAX_DOCUMENT:
                raise TooLargeError(TOO_LARGE)
            values.check_count(len(block))
    yield from _take_apart(block, values)


def _on_its_own(line: Line, block: list[Line]) -> JsonValue | None:
    if not line.text.startswith("{") or (block and _goes_on(block[-1].text.rstrip())):
        return None
    try:
        return JsonValue(line.number, json.loads(line.text))
    except (ValueError, RecursionError):
        return None


def _goes_on(text: str) -> bool:
    """Whether an object on the next line belongs to this one. A line of JSONL may have been torn at any comma."""
    return text.endswith(("[", "},", ":")) or (text.endswith(",") and not text.startswith("{"))


def _take_apart(block: list[Line], values: ValueLimits) -> Iterator[JsonValue | BadLine]:
    values.check_json(text := "\n".join(line.text for line in block))
    position = counted = index = faults = 0
    while gap := _BETWEEN_VALUES.match(text, position):
        too_deep = _OPENINGS.search(text, position, gap.end())
        start = too_deep.start() if too_deep else gap.end()
        if start == len(text):
            return
        index, counted = index + text.count("\n", counted, start), start
        number = block[index].number
        if too_deep or text[start] != "{":
            yield BadLine(number, _TOO_DEEP if too_deep else "is not valid JSON, or is not a JSON object")
            position = _end_of_line(text, start)
            continue
        try:
            value, position = _decode(text, start)
            if text.find("\n", start, position) >= 0 and any(isinstance(one, list) for one in value.values()):
                _number_items(value, text, start, number)
        except (RecursionError, ValueError) as error:
            position = _next_value(text, start)
            fault = _fault(error, text, start, position, number)
            wrapper, inner_faults = _salvaged(text[start:position], number)
            yield from inner_faults or [fault]
            if wrapper:
                yield JsonValue(number, wrapper)
            # The decoder counts lines from the top at each fault, so a flood of them would take quadratic time.
            if (faults := faults + 1) * len(text) > _MOST_RESCANNED:
                yield BadLine(number, f"follows too many faults; lines up to {block[-1].number} were not read")
                return
        else:
            yield JsonValue(number, value)


def _number_items(value: dict[str, Any], text: str, start: int, number: int) -> None:
    """The decoder gives no positions, so the text of an object that it accepted is walked once more."""

    def skip(position: int) -> int:
        gap = _SEPARATOR.match(text, position)
        return gap.end() if gap else position

    position, counted = skip(start + 1), start
    while text[position] != "}":
        name, position = _decode(text, position)
        if text[position := skip(position)] != "[":
            value[name], position = _decode(text, position)
        else:
            value[name] = items = Items()
            position += 1
            while text[position := skip(position)] != "]":
                number, counted = number + text.count("\n", counted, position), position
                item, position = _decode(text, position)
                items.append(item)
                items.numbers.append(number)
            position += 1
        position = skip(position)


def _salvaged(text: str, number: int) -> tuple[dict[str, Any], list[BadLine]]:
    """Recover the intact items of a broken wrapper such as `{"results": [...]}`, if each has lines of its own."""
    heads = list(islice(_LIST_OF_OBJECTS.finditer(text), _MOST_LISTS))
    lists = [one for one in heads if len(one["margin"]) == len(heads[0]["margin"])]
    outermost = rf'^\{{?[ \t]{{0,{len(heads[0]["margin"]) if heads else 0}}}"(?:{_KEYS_OF_AN_ENTRY})"'
    if not lists or re.search(outermost, text, re.MULTILINE | re.IGNORECASE):
        return {}, []
    wrapper: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):  # it may name the user of all the items
        wrapper = json.loads(text[: lists[0].start("name") - 1].rstrip().removesuffix(",") + "}")
    faults = []
    for head in lists:
        items = wrapper[head["name"]] = Items()
        margin = re.escape(head["inner"])
        end = re.compile(rf"\n[ \t]{{0,{max(len(head['inner']) - 1, 0)}}}\]|\Z").search(text, head.end())
        line = number + text.count("\n", 0, head.end())
        for piece in re.split(rf"\n{margin}(?=\{{)", text[head.end() : end.start() if end else None]):
            try:
                value, stop = _decode(piece)
                if piece[stop:].strip(" \t\n,"):
                    return {}, []
                items.append(value)
                items.numbers.append(line)
            except (ValueError, RecursionError) as error:
                faults.append(_fault(error, piece, 0, len(piece), line))
            line += piece.count("\n") + 1
    return (wrapper, faults) if any(wrapper[one["name"]] for one in lists) else ({}, [])


def _fault(error: Exception, text: str, start: int, end: int, number: int) -> BadLine:
    if not isinstance(error, json.JSONDecodeError):
        return BadLine(number, _TOO_DEEP)
    if error.pos > end:
        return BadLine(number, "is not valid JSON, or is cut off: the object never closes")
    where = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return BadLine(number + text.count("\n", start, error.pos), f"is not valid JSON, or is cut off: {where}")


def _next_value(text: str, start: int) -> int:
    """Where a broken value ends: before the next line that is indented no deeper and does not continue it."""
    line = text[text.rfind("\n", 0, start) + 1 : start]
    margin = min(len(line) - len(line.lstrip()), 200)
    found = re.compile(rf"""\n[ \t]{{0,{margin}}}[^\s}}\]",]""").search(text, start)
    return found.start() if found else len(text)


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end
