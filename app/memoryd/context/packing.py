"""Fit sections of records into a budget."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memoryd.context import rendering
from memoryd.context.rendering import LAYOUTS, Entry
from memoryd.context.tokens import MOST_CHARACTERS_PER_TOKEN, estimate_tokens
from memoryd.records.dedup import normalised_text
from memoryd.schemas.context import Context, ContextRequest
from memoryd.schemas.records import Record
from memoryd.search.passages import passage

# A long record first gets this part of the budget, and more only if there is room to spare.
SHARE_OF_ONE_RECORD = 0.3

_SHORTEST_CUT = 100
_NEVER_CUT = 200
_SMALLEST_ENTRY = 25
_MOST_MISSES = 5


@dataclass(frozen=True)
class Section:
    title: str
    records: Sequence[Record]
    share: float = 1.0
    """The most of the budget that it takes before every later section has had a turn."""
    titles_only: bool = False


class Size(NamedTuple):
    tokens: float
    chars: float

    @classmethod
    def of(cls, text: str) -> "Size":
        return cls(estimate_tokens(text), len(text))

    def minus(self, other: "Size") -> "Size":
        return Size(self.tokens - other.tokens, self.chars - other.chars)

    def plus(self, other: "Size") -> "Size":
        return Size(self.tokens + other.tokens, self.chars + other.chars)

    def times(self, share: float) -> "Size":
        return Size(self.tokens * share, self.chars * share)

    def at_most(self, other: "Size") -> "Size":
        return Size(min(self.tokens, other.tokens), min(self.chars, other.chars))

    def holds(self, text: str) -> bool:
        longest = min(self.chars, self.tokens * MOST_CHARACTERS_PER_TOKEN)
        return len(text) <= longest and estimate_tokens(text) <= self.tokens


def most_entries(request: ContextRequest) -> int:
    """More records than this cannot fit, so no more are worth loading."""
    return min(request.budget_tokens // _SMALLEST_ENTRY + _MOST_MISSES, 5_000)


def pack(sections: Sequence[Section], request: ContextRequest, *, terms: Collection[str], total: int) -> Context:
    """Sections are filled in the order given, and shown in it too, except that lists of titles come last."""
    packer = _Packer(request, terms, total)
    for section in sections:
        packer.fill(section, section.share)
    for section in sections:
        if section.share < 1:
            packer.fill(section, 1)
    packer.widen()
    shown = [
        packer.entries[record.id]
        for section in sorted(sections, key=lambda section: section.titles_only)
        for record in section.records
        if record.id in packer.entries and packer.entries[record.id].section == section.title
    ]
    while True:
        text = rendering.block(LAYOUTS[request.format], shown, omitted=total - len(shown))
        size = Size.of(text)
        if size.tokens <= packer.budget.tokens and size.chars <= packer.budget.chars:
            ids = [entry.record.id for entry in shown]
            return Context(text=text, tokens=int(size.tokens), record_ids=ids, omitted=total - len(shown))
        shown.pop()


class _Packer:
    def __init__(self, request: ContextRequest, terms: Collection[str], total: int) -> None:
        self._layout = LAYOUTS[request.format]
        self._terms = terms
        self.budget = Size(request.budget_tokens, math.inf if request.max_chars is None else request.max_chars)
        frame = rendering.OPEN + rendering.footer(total) + self._layout.frame
        self._room = self._whole = self.budget.minus(Size.of(frame))
        self._said: set[tuple[str, str]] = set()
        self._cut: list[str] = []
        self._headed: set[str] = set()
        self.entries: dict[str, Entry] = {}

    def fill(self, section: Section, share: float) -> None:
        allowed = self._whole.times(share).at_most(self._room)
        misses = 0
        for record in section.records:
            if misses == _MOST_MISSES or allowed.tokens < _SMALLEST_ENTRY / 2:
                return
            if record.id in self.entries or (said := normalised_text(record)) in self._said:
                continue
            heading = Size.of("" if section.title in self._headed else self._layout.heading(section.title))
            entry = self._entry(section, record, allowed.minus(heading))
            if entry is None:
                misses += 1
                continue
            size = Size.of(self._layout.line(entry)).plus(heading)
            allowed, self._room = allowed.minus(size), self._room.minus(size)
            self.entries[record.id] = entry
            self._said.add(said)
            self._headed.add(section.title)

    def widen(self) -> None:
        """Give the room that is left to the records that were cut, the more important first."""
        for record_id in self._cut:
            entry = self.entries[record_id]
            room = self._room.plus(Size.of(self._layout.line(entry)))
            whole = entry._replace(text=_whole_text(entry.record))
            if room.holds(self._layout.line(whole)):
                self.entries[record_id] = whole
                self._room = room.minus(Size.of(self._layout.line(whole)))

    def _entry(self, section: Section, record: Record, room: Size) -> Entry | None:
        whole = Entry(section.title, record, rendering.headline(record) if section.titles_only else _whole_text(record))
        usual = self._whole.times(SHARE_OF_ONE_RECORD)
        usual = Size(max(usual.tokens, _NEVER_CUT), max(usual.chars, 4 * _NEVER_CUT))
        line = self._layout.line(whole)
        if usual.holds(line) and (room.holds(line) or self.entries):
            return whole if room.holds(line) else None  # a short record is shown whole or not at all
        if section.titles_only or (self.entries and min(room.tokens, room.chars / 4) < _SHORTEST_CUT):
            return None
        prefix, room = rendering.title_prefix(record), room.at_most(usual)

        def fits(text: str) -> bool:
            return room.holds(self._layout.line(whole._replace(text=prefix + text)))

        cut = passage(record.content.strip() or (record.title or "").strip(), self._terms, fits=fits)
        if cut is None:
            return None
        self._cut.append(record.id)
        return whole._replace(text=prefix + cut)


def _whole_text(record: Record) -> str:
    return rendering.title_prefix(record) + (record.content.strip() or (record.title or "").strip())
