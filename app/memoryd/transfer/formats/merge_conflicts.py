"""JSONL in which git has left a merge conflict. Both sides are read."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from memoryd.system.json_text import parse_if_json
from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.lines import BadLine, Line

MARKER = re.compile(r"^(?:(?P<sign>[<|>])(?P=sign){6,}(?: .*)?|={7,}[ \t]*)$", re.MULTILINE)
_OPENS_AN_ENTRY = re.compile(r'\s*\{\s*"')
_NEVER = datetime.min.replace(tzinfo=UTC)
_MOST_NAMED = 10


class _Row(NamedTuple):
    line: Line
    id: str | None
    updated: datetime


def resolved(lines: Iterable[Line | BadLine], remarks: dict[int, str]) -> Iterator[Line | BadLine]:
    """The lines without the markers. Each conflict is described in `remarks`, under its first line."""
    conflict: list[Line] = []
    for line in lines:
        if isinstance(line, BadLine) or not (conflict or line.text.startswith("<<<<<<<")):
            yield line
            continue
        conflict.append(line)
        if line.text.startswith(">>>>>>>"):
            yield from _both_sides(conflict, remarks)
            conflict = []
    if conflict:
        yield from _both_sides(conflict, remarks)


def _both_sides(conflict: list[Line], remarks: dict[int, str]) -> list[Line]:
    parts: dict[str, list[Line]] = {sign: [] for sign in "<|=>"}
    markers, part = [], parts["<"]
    for line in conflict:
        if MARKER.match(line.text):
            markers.append(line.number)
            part = parts[line.text[0]]
        elif line.text.strip():
            part.append(line)
    named = f"Git's conflict markers are at lines {_listed(markers)}."
    if not all(_OPENS_AN_ENTRY.match(line.text) for line in (*parts["<"], *parts["="])):
        remarks[conflict[0].number] = f"{named} They cut through a JSON value: resolve the conflict, and import again."
        return conflict
    ours, ancestor, theirs = ([*map(_row, parts[sign])] for sign in "<|=")
    in_ours, in_ancestor = ({row.line.text for row in side} for side in (ours, ancestor))
    theirs = [row for row in theirs if row.line.text not in in_ours]
    our_ranks, their_ranks = _ranks(ours, in_ancestor), _ranks(theirs, in_ancestor)
    shared = our_ranks.keys() & their_ranks.keys()
    won = {one for one in shared if our_ranks[one] > their_ranks[one]}
    lost = [*(row for row in ours if row.id in shared - won), *(row for row in theirs if row.id in won)]
    said = [named, "Both sides were read, but not their common ancestor." if ancestor else "Both sides were read."]
    if lost:
        numbers = _listed([row.line.number for row in lost])
        said.append(f"The other side has a later update of the entry at line {numbers}.")
    remarks[conflict[0].number] = " ".join(said)
    # Of two lines with one id, the import takes the last.
    return [row.line for row in (*(r for r in ours if r.id not in won), *theirs, *(r for r in ours if r.id in won))]


def _row(line: Line) -> _Row:
    value = parse_if_json(line.text.rstrip(", \t"))
    fields = field_values.Fields(value if isinstance(value, dict) else {})
    own = fields.take("id", "uuid", "key")
    moments = (times.parsed(fields.peek(name)) for name in (*times.CREATED, *times.UPDATED, "deleted_at"))
    return _Row(line, None if own is None else str(own), max(filter(None, moments), default=_NEVER))


def _ranks(side: list[_Row], in_ancestor: set[str]) -> dict[str, tuple[bool, datetime]]:
    """For each id: whether this side changed it, and when."""
    ranks: dict[str, tuple[bool, datetime]] = {}
    for line, own, updated in side:
        if own is not None:
            ranks[own] = max(ranks.get(own, (False, _NEVER)), (line.text not in in_ancestor, updated))
    return ranks


def _listed(numbers: list[int]) -> str:
    more = len(numbers) - _MOST_NAMED
    return ", ".join(map(str, numbers[:_MOST_NAMED])) + (f" and {more} more" if more > 0 else "")
