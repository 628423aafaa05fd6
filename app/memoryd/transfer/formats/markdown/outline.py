"""A Markdown text as sections, each with its lines exactly as they were written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from memoryd.errors import TooLargeError
from memoryd.transfer.formats.source import Source

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_CHARACTERS = 8 * 2**20
MAX_LINES = 200_000

_LONGEST_HEADING = 500
_LIST_ITEM = 3  # the level of its text, within a list, an item and a paragraph
_QUOTED_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_FILLER = re.compile(r"[\s*_-]*")


@dataclass
class Section:
    number: int
    path: tuple[str, ...] = ()
    """Its heading, after those that it stands under. Empty for the text before the first."""
    lines: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    """The lines of its paragraphs and outermost list items: no code, HTML or nested lists."""
    has_children: bool = False

    @property
    def heading(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def text(self) -> str:
        return trimmed(self.lines)


def trimmed(lines: list[str]) -> str:
    """Without the blank lines, rules and empty bullets at either end."""
    kept = [index for index, line in enumerate(lines) if not _FILLER.fullmatch(line)]
    return "\n".join(lines[kept[0] : kept[-1] + 1]).rstrip() if kept else ""


def lines_of(source: Source) -> list[str]:
    if len(source.text) > MAX_CHARACTERS or source.text.count("\n") >= MAX_LINES:
        raise TooLargeError(
            f"Markdown that is not an export may hold {MAX_CHARACTERS // 2**20} MB and {MAX_LINES:,} lines. Split it."
        )
    return source.text.split("\n")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only the blocks matter. A quote's lines hold no heading of the page's, and that rule can take quadratic time.
    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference", "blockquote"])


def without_code_blocks(text: str) -> list[str]:
    """Its paragraphs and headings."""
    return [_QUOTED_CODE.sub("", token.content) for token in _parser().parse(text) if token.type == "inline"]


def sections(lines: list[str]) -> Iterator[Section]:
    current, start = Section(1), 0
    above: list[tuple[str, str]] = []
    tokens = _parser().parse("\n".join(lines))
    for index, token in enumerate(tokens):
        if token.type == "inline" and token.level <= _LIST_ITEM and (token.map or [0])[0] >= start:
            current.prose += _QUOTED_CODE.sub("", token.content).split("\n")
        if token.type != "heading_open" or token.level or token.map is None:
            continue
        heading = tokens[index + 1].content
        if not _is_meant(heading, underline=token.markup):
            continue
        current.lines = lines[start : token.map[0]]
        current.has_children = bool(above) and above[-1][0] < token.tag
        yield current
        above = [*(one for one in above if one[0] < token.tag), (token.tag, heading)]
        current, start = Section(token.map[0] + 1, tuple(text for _, text in above)), token.map[1]
    current.lines = lines[start:]
    yield current


def _is_meant(heading: str, *, underline: str) -> bool:
    """People put `---` straight under a paragraph and mean a rule, which CommonMark reads as making it a heading."""
    is_prose = "\n" in heading or heading.startswith((">", "|", "[", "*")) or heading.endswith(".") or len(heading) > 80
    return 0 < len(heading.strip()) <= _LONGEST_HEADING and not (underline == "-" and is_prose)
