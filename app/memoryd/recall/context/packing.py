"""Fit sections of records into a budget."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from memoryd.recall.context import rendering
from memoryd.recall.context.rendering import LAYOUTS, Entry
from memoryd.recall.context.token_count import MOST_CHARACTERS_PER_TOKEN, estimate_tokens
from memoryd.recall.text.passages import passage
from memoryd.records import details
from memoryd.records.dedup import normalised_text
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.queries import Context, ContextRequest
from memoryd.schemas.records import Record
from memoryd.schemas.sessions import EMPTY_PHASE
from memoryd.system.framing import OPEN
from memoryd.system.silent_turns import REASONING

# A long record first gets this part of the budget, and more only if there is room to spare.
SHARE_OF_ONE_RECORD = 0.3

# A conversation turn gets far less: the passages of many turns say more than a few whole ones.
SHARE_OF_ONE_TURN = 0.08
# In tokens.
_TURN_NEVER_CUT = 100
_NEVER_CUT = 200
_SHORTEST_CUT = 100
_SMALLEST_ENTRY = 25

_CHARACTERS_PER_TOKEN = 4
_MOST_MISSES = 5


@dataclass(frozen=True)
class Section:
    title: str
    seqs: Sequence[int]
    share: float = 1.0
    """How much of the budget it may fill before every later section has had a turn. Its first entry may take more."""
    titles_only: bool = False
    from_the_start: bool = False
    """Cut a long record to its beginning, and not to the passage that matches."""
    limit: int | None = None
    """The most entries to show."""
    is_thread: bool = False
    """`seqs` are turns, newest first. They are taken with no gap, repeats too, and shown last, in the order said."""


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

    def at_least(self, tokens: int) -> "Size":
        return Size(max(self.tokens, tokens), max(self.chars, tokens * _CHARACTERS_PER_TOKEN))

    def is_under(self, tokens: float) -> bool:
        return min(self.tokens, self.chars / _CHARACTERS_PER_TOKEN) < tokens

    def holds(self, text: str) -> bool:
        longest = min(self.chars, self.tokens * MOST_CHARACTERS_PER_TOKEN)
        return len(text) <= longest and estimate_tokens(text) <= self.tokens


def most_entries(request: ContextRequest) -> int:
    """More records than this cannot fit."""
    return min(request.budget_tokens // _SMALLEST_ENTRY + _MOST_MISSES, 5_000)


def pack(
    sections: Sequence[Section],
    request: ContextRequest,
    *,
    load: Callable[[int], Record | None],
    terms: Collection[str],
    total: int,
) -> Context:
    """Sections are filled in the order given, and shown in it too, but lists of titles and a thread come last."""
    packer = _Packer(request, cache(load), terms, total)
    for section in sections:
        packer.fill(section, section.share)
    for section in sections:
        if section.share < 1:
            packer.fill(section, 1)
    packer.widen()
    kept = [
        packer.entries[seq]
        for section in sorted(sections, key=lambda section: section.titles_only)
        for seq in section.seqs
        if seq in packer.entries and packer.entries[seq].section == section.title
    ]
    of_threads = {section.title for section in sections if section.is_thread}
    while True:
        shown = [one for one in kept if one.section not in of_threads]
        shown += [one for one in reversed(kept) if one.section in of_threads]
        omitted = total - len(shown) - len(packer.repeats)
        text = rendering.block(LAYOUTS[request.format], shown, omitted=omitted)
        size = Size.of(text)
        if size.tokens <= packer.budget.tokens and size.chars <= packer.budget.chars:
            return Context(
                text=text, tokens=int(size.tokens), record_ids=[one.record.id for one in shown], omitted=omitted
            )
        kept.pop()


class _Packer:
    def __init__(
        self, request: ContextRequest, load: Callable[[int], Record | None], terms: Collection[str], total: int
    ) -> None:
        self._layout = LAYOUTS[request.format]
        self._user = request.user
        self._load = load
        self._terms = terms
        self.budget = Size(request.budget_tokens, math.inf if request.max_chars is None else request.max_chars)
        frame = OPEN + rendering.footer(total) + self._layout.frame
        self._room = self._whole = self.budget.minus(Size.of(frame))
        self._usual = self._whole.times(SHARE_OF_ONE_RECORD).at_least(_NEVER_CUT)
        self._usual_for_turns = self._whole.times(SHARE_OF_ONE_TURN).at_least(_TURN_NEVER_CUT)
        self._said: set[tuple[str, str]] = set()
        self._cut: dict[int, Section] = {}
        self._counts = Counter[str]()
        self.entries: dict[int, Entry] = {}
        self.repeats: set[int] = set()
        """Passed over for adding nothing, and so not counted as left out."""

    def fill(self, section: Section, share: float) -> None:
        allowed = self._whole.times(share)
        misses = 0
        for seq in section.seqs:
            if section.is_thread and seq in self.entries:
                self._move(seq, section)
                continue
            count = self._counts[section.title]
            heading = Size.of("" if count else self._layout.heading(section.title))
            room = (allowed.at_most(self._room) if count else self._room).minus(heading)
            if misses == _MOST_MISSES or count == section.limit or room.is_under(_SMALLEST_ENTRY / 2):
                return
            if seq in self.entries or (record := self._load(seq)) is None:
                continue
            if _is_reasoning(record) or (not section.is_thread and self._is_told(record)):
                self.repeats.add(seq)
            elif entry := self._entry(section, seq, record, room):
                size = Size.of(self._layout.line(entry)).plus(heading)
                allowed, self._room = allowed.minus(size), self._room.minus(size)
                self.entries[seq] = entry
                self.repeats.discard(seq)
                self._said.add(normalised_text(record))
                self._counts[section.title] += 1
            elif section.is_thread or room.is_under(2 * _SMALLEST_ENTRY):
                return  # a lesser record should not get in just for being a few tokens shorter
            else:
                misses += 1

    def widen(self) -> None:
        """Give the room that is left to the records that were cut, the more important first."""
        for seq, section in self._cut.items():
            entry = self.entries[seq]
            room = self._room.plus(Size.of(self._layout.line(entry)))
            wider: Entry | None = entry._replace(text=_whole_text(entry.record))
            if wider and not room.holds(self._layout.line(wider)):
                wider = None if self._room.is_under(_SMALLEST_ENTRY) else self._passage(section, wider, room)
            if wider:
                self.entries[seq] = wider
                self._room = room.minus(Size.of(self._layout.line(wider)))

    def _move(self, seq: int, section: Section) -> None:
        """A turn that got in as a match, or for being pinned, must not leave a gap in its thread."""
        before = self.entries[seq]
        self.entries[seq] = after = before._replace(section=section.title)
        self._room = self._room.plus(Size.of(self._layout.line(before))).minus(Size.of(self._layout.line(after)))

    def _is_told(self, record: Record) -> bool:
        if any(text := normalised_text(record)) and text in self._said:
            return True
        return record.session is not None and is_repeat(
            record, [one for one in self.entries.values() if one.record.session == record.session]
        )

    def _entry(self, section: Section, seq: int, record: Record, room: Size) -> Entry | None:
        text = rendering.headline(record) if section.titles_only else _whole_text(record)
        whole = Entry(section.title, record, text, record.synced_from if record.user == self._user else record.user)
        line = self._layout.line(whole)
        is_a_matched_turn = record.kind == MESSAGE and self._terms and not section.is_thread
        usual = self._usual_for_turns if is_a_matched_turn else self._usual
        short = usual.holds(line)
        if short and room.holds(line):
            return whole
        # Only the very first entry, or a thread's last turn, is worth showing as a scrap.
        is_first = not (self._counts[section.title] if section.is_thread else self.entries)
        if section.titles_only or (not is_first and (short or room.is_under(_SHORTEST_CUT))):
            return None
        if cut := self._passage(section, whole, room.at_most(usual)):
            self._cut[seq] = section
        return cut

    def _passage(self, section: Section, whole: Entry, room: Size) -> Entry | None:
        record, prefix = whole.record, rendering.title_prefix(whole.record)
        text = passage(
            rendering.text_of(record),
            () if section.from_the_start else self._terms,
            fits=lambda text: room.holds(self._layout.line(whole._replace(text=prefix + text))),
        )
        return None if text is None else whole._replace(text=prefix + text)


def _is_reasoning(record: Record) -> bool:
    return record.kind == MESSAGE and rendering.text_of(record) == REASONING


def _whole_text(record: Record) -> str:
    return rendering.title_prefix(record) + rendering.text_of(record)


def is_repeat(record: Record, shown: Sequence[Entry]) -> bool:
    """Whether these entries, all of the record's own session, already say what it says."""
    if (record.kind, record.status) == ("phase", EMPTY_PHASE):
        return True
    text = record.content.strip()
    quoting = [one.record for one in shown if text and text in one.text]
    if record.kind == "decision":
        return any(one.kind == "phase" and record.content in details.texts(one, "decisions") for one in quoting)
    if record.kind == "iteration":
        return any(_is_assembled_from(one, record) for one in quoting)
    if record.kind in ("run", "handoff"):
        return any(one.kind in ("run", "handoff") for one in quoting)
    if record.kind == "phase" and not details.texts(record, "artifacts"):
        # Its decisions are records of their own, and get their turn.
        sources = [one for one in shown if _is_assembled_from(record, one.record)]
        return (
            bool(sources)
            and len(sources) == details.number(record, "iterations")
            and all(one.record.content.strip() in one.text for one in sources)
        )
    return False


def _is_assembled_from(summary: Record, step: Record) -> bool:
    if (summary.kind, step.kind) != ("phase", "iteration") or not summary.metadata.get("assembled"):
        return False
    last = summary.iteration or 0
    return last - (details.number(summary, "iterations") or 0) < (step.iteration or 0) <= last
