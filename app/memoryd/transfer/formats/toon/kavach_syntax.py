"""The syntax of block TOON. It has no specification and is mostly written by hand, so no line is ever refused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from memoryd.transfer.formats.lines import Line

_SECTION = re.compile(r"\[ *+([^\W\d_][^\[\]]{0,200}+|\d++[\w .-]{1,200}+)\]")
_ENTRY = re.compile(r"([A-Za-z][\w-]{0,80}+):(?!//)([ \t]*+)(.*)")
_NAME = re.compile(r"[A-Z][A-Z0-9_-]{1,80}+")
_LIST = re.compile(r"([^\s:\[\]]{1,200}+)\[\d*+\](?:\{([^{}]*+)\})?(?::(.*))?")
_CARDS = re.compile(r"PHASE_\w{1,20}_CARDS(?:\[\d*\])?:?", re.IGNORECASE)
_FIELD = re.compile(r"([^\s:][^:]{0,200}+):(?!//)(.*)")
_BULLET = re.compile(r"^\d+[.)] +|^- +")


@dataclass
class Block:
    number: int
    shape: Literal["entry", "section", "table", "cards", "text"]
    word: str = ""
    """`DECISION` in `DECISION:queue-engine`, or the name of a section or a table."""
    name: str = ""
    columns: Sequence[str] = ()
    lines: list[Line] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return ":".join(filter(None, (self.word, self.name)))


class Field(NamedTuple):
    name: str
    """Empty for a line that is no field."""
    value: Any
    text: str
    """As it was written, with the lines below it."""


def read(lines: Sequence[str]) -> list[Block]:
    said = [Line(number, text.rstrip()) for number, text in enumerate(lines, 1) if text.strip()]
    content = [line for line in said if not line.text.startswith("#")]
    following = {line.number: after.text for line, after in pairwise(content)}
    blocks: list[Block] = []
    comments: list[str] = []
    for line in said:
        if line.text.startswith("#"):
            comments.append(line.text)
            continue
        opened = _opened(line, following.get(line.number, ""), blocks[-1] if blocks else None)
        if opened:
            blocks.append(opened)
        if not opened or opened.shape == "text":
            blocks[-1].lines.append(line)
        blocks[-1].comments += comments
        comments = []
    if blocks:
        blocks[-1].comments += comments
    return blocks


def _opened(line: Line, following: str, current: Block | None) -> Block | None:
    """The block that starts at this line, if one does."""
    number, text = line
    if not _margin(text):
        if _CARDS.fullmatch(text):
            return Block(number, "cards", text.partition("[")[0].removesuffix(":"))
        if section := _SECTION.fullmatch(text):
            word, _, name = section[1].partition(":")
            return Block(number, "section", word.strip(), name.strip())
        # In a block whose own fields are at the margin, only a name in capitals can start something else.
        is_flat = current is not None and not (current.lines and _margin(current.lines[0].text))
        has_body = _margin(following) > 0
        listed = _LIST.fullmatch(text)
        if listed and listed[2] and not listed[3] and (listed[1].isupper() or not is_flat):
            return Block(number, "table", listed[1], columns=_cells(listed[2]))
        if entry := _ENTRY.fullmatch(text):
            word, gap, name = entry.groups()
            is_tight = bool(name) and not gap
            if (word.isupper() and (is_tight or has_body)) or (is_tight and has_body):
                return Block(number, "entry", word, name)
        if has_body and _NAME.fullmatch(text):
            return Block(number, "entry", text)
        if not is_flat or (current and current.columns and "," not in text and _FIELD.fullmatch(text)):
            is_stray = current is not None and not (listed or _FIELD.fullmatch(text))
            return None if is_stray else Block(number, "text")
    return None if current else Block(number, "text")


def fields(block: Block) -> Iterator[Field]:
    groups: list[list[str]] = []
    for _, text in block.lines:
        if groups and _margin(text) > _margin(groups[-1][0]):
            groups[-1].append(text)
        else:
            groups.append([text])
    for first, *below in groups:
        head, items = first.strip(), [text.strip() for text in below]
        text = "\n".join(one[_margin(first) :] for one in (first, *below))
        if listed := _LIST.fullmatch(head):
            columns = _cells(listed[2] or "")
            values = (
                [row(columns, item) for item in items]
                if len(columns) > 1
                else [_BULLET.sub("", item) for item in items]
            )
            yield Field(listed[1], [*filter(None, _cells(listed[3] or "")), *values], text)
        elif pair := _FIELD.fullmatch(head):
            value = pair[2].strip()
            if items and not value:
                yield Field(pair[1].strip(), [_BULLET.sub("", item) for item in items], text)
            else:
                parts = items if items and value in ("|", ">") else [value, *items]
                yield Field(pair[1].strip(), "\n".join(parts), text)
        else:
            yield Field("", head, text)


def row(columns: Sequence[str], text: str) -> dict[str, str]:
    """Nothing is quoted, so commas beyond the columns belong to the last one."""
    values: dict[str, str] = {}
    for name, cell in zip(columns, text.split(",", len(columns) - 1), strict=False):
        values[name] = f"{values[name]}, {cell.strip()}" if name in values else cell.strip()
    return values


def is_unlike_public_toon(text: str, following: str) -> bool:
    """Whether a line at the margin is a header that only block TOON has."""
    if listed := _LIST.fullmatch(text):
        return listed[3] is None
    block = _opened(Line(0, text), following, None)
    return block is not None and block.shape != "text" and not (block.shape == "entry" and text.endswith(":"))


def is_field(text: str) -> bool:
    return bool(_LIST.fullmatch(text.strip()) or _FIELD.fullmatch(text.strip()))


def _cells(text: str) -> list[str]:
    return [cell.strip() for cell in text.split(",")]


def _margin(text: str) -> int:
    return len(text) - len(text.lstrip())
