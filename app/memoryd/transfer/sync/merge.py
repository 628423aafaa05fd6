"""From a set of lines to the records that they stand for.

The result depends only on the set, never on the order in which its lines came. That is why stores converge.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from memoryd.records.dedup import REPEATABLE_KINDS, normalised
from memoryd.schemas.records import LIST_FIELDS, RECORD_FIELDS
from memoryd.transfer.sync.lines import ABSENT, TIMES, Fields, Line, Value, item_part, parts_of, time_in

# Two stores that each made a record will differ in these, and nobody needs to choose.
_PROVENANCE = ("session", "author", "source", "phase", "iteration")
_TEXTS = ("title", "content")


class Held(NamedTuple):
    """A value that no line replaces, and the latest line that holds it."""

    value: Value
    line: Line

    def of(self, part: str) -> Any:
        name, _, entry = part.partition(".")
        return self.line.fields.get(name, {}).get(entry) if name == "metadata" else self.line.fields.get(part)


class Merged:
    """The lines of one record."""

    def __init__(self, lines: Iterable[Line]) -> None:
        distinct = {line.text: line for line in lines}.values()
        self.lines = [line for line in distinct if not any(_outdates(other, line) for other in distinct)]
        if len(self.lines) > 1:
            self.lines.sort(key=lambda line: (line.time("updated_at"), line.text), reverse=True)
        self.ids = frozenset[str]().union(*(line.ids for line in self.lines))

    @cached_property
    def held(self) -> dict[str, list[Held]]:
        """For each part, the winner first."""
        replaced: defaultdict[str, set[str]] = defaultdict(set)
        for line in self.lines:
            for part, stamps in line.replaces.items():
                replaced[part] |= stamps
        found: defaultdict[str, dict[str, Held]] = defaultdict(dict)
        for line in self.lines:
            for part, value in line.values.items():
                if value.stamp not in replaced[part]:
                    found[part].setdefault(value.stamp, Held(value, line))
        # A value that one side removed and the other set stays.
        return {part: sorted(one.values(), key=lambda held: held.value.json == ABSENT) for part, one in found.items()}

    @cached_property
    def fields(self) -> Fields:
        if len(self.lines) == 1:
            return self.lines[0].fields
        winners = {part: held[0] for part, held in self.held.items() if held[0].value.json != ABSENT}
        fields: Fields = {}
        for part, winner in winners.items():
            name, _, entry = part.partition(".")
            if name == "metadata":
                fields.setdefault(name, {})[entry] = winner.of(part)
            elif name not in LIST_FIELDS:
                fields[part] = winner.of(part)
        for name in LIST_FIELDS:
            # The winning list gives the order, and what only another has follows it.
            lines = [*(held.line for held in self.held.get(name, ())), *self.lines]
            items = {item_part(name, item): item for line in lines for item in line.fields.get(name, ())}
            fields[name] = [item for part, item in items.items() if part in winners]
        fields |= {name: max(self.lines, key=lambda line: line.time(name)).fields.get(name) for name in TIMES}
        if not any(fields.get(name, "").strip() for name in _TEXTS):  # each side removed the other's text
            fields |= {name: self.lines[0].fields.get(name) for name in _TEXTS}
        needed = {name: self.lines[0].fields[name] for name in ("kind", "created_at")}
        return needed | {name: value for name, value in fields.items() if value is not None and value != []}

    @cached_property
    def conflicts(self) -> dict[str, list[Held]]:
        """The parts that have several values, each with one holder of each."""
        found = {}
        for part, held in self.held.items() if len(self.lines) > 1 else ():
            distinct = {_meaning(part, one.value): one for one in reversed(held)}
            if len(distinct) > 1 and _needs_a_choice(part, held):
                found[part] = sorted(distinct.values(), key=held.index)
        return dict(sorted(found.items()))

    @cached_property
    def first(self) -> Line:
        """The line that says who made the record."""
        return min(self.lines, key=lambda line: (line.time("created_at"), line.by, line.origin))

    def edited(self, fields: Fields, *, by: str, settling: bool = False, also: Iterable[str] = ()) -> "Merged":
        """With a line for these fields. A conflict stays open unless its part changes, or `settling` is set."""
        parts, replaces = parts_of(fields), {}
        for part, held in self.held.items():
            if parts.get(part, ABSENT) == held[0].value.json and not (settling and part in self.conflicts):
                replaces[part] = held[0].value.replaces
            else:
                replaces[part] = frozenset[str]().union(*({one.value.stamp, *one.value.replaces} for one in held))
        if time_in(self.fields, "verified_at") > time_in(fields, "verified_at"):
            fields = fields | {"verified_at": self.fields["verified_at"]}
        first, replaces = self.first, {part: stamps for part, stamps in replaces.items() if stamps}
        line = Line(self.ids.union(also), fields, first.by, first.origin, None if by == first.by else by, replaces)
        return Merged([*self.lines, line])


def records_of(lines: Iterable[Line], deleted: Collection[str]) -> list[Merged]:
    """A deletion outlasts every edit. It spares a line only for another id, which the deleting store did not know."""
    alive = [line for line in lines if not all(one in deleted for one in line.ids)]
    records = [Merged(same) for same in _joined([([line], line.ids) for line in alive])]
    # Joining two may give the result the key of a third.
    while True:
        joined = _joined([(one.lines, names) for one, names in zip(records, _identities(records), strict=True)])
        if len(joined) == len(records):
            return records
        untouched = {id(one.lines): one for one in records}
        records = [untouched.get(id(same)) or Merged(same) for same in joined]


def _identities(records: Sequence[Merged]) -> list[list[Hashable]]:
    """Records with one key are one. So are those with one text, but never two that a single store made."""
    found: list[list[Hashable]] = [[] for _ in records]
    made = Counter[Hashable]()
    for index, record in sorted(enumerate(records), key=lambda item: min(item[1].ids)):
        fields = record.fields
        if "key" in fields:
            found[index].append((fields["kind"], fields["key"]))
        elif fields["kind"] not in REPEATABLE_KINDS:
            text = (
                fields["kind"],
                fields.get("sha"),
                fields.get("pr_number"),
                *(normalised(fields.get(name, "")) for name in _TEXTS),
            )
            origins = {line.origin for line in record.lines}
            found[index].append((text, max(made[text, origin] for origin in origins)))
            made.update((text, origin) for origin in origins)
    return found


def _joined(groups: Sequence[tuple[list[Line], Collection[Hashable]]]) -> list[list[Line]]:
    """Join the groups that share a name, directly or through others. One that stands alone is returned as it is."""
    leader = list(range(len(groups)))

    def root(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    holders: dict[Hashable, int] = {}
    for index, (_, names) in enumerate(groups):
        for name in names:
            leader[root(index)] = root(holders.setdefault(name, index))
    found: dict[int, list[Line]] = {}
    for index, (lines, _) in enumerate(groups):
        found[root(index)] = found[root(index)] + lines if root(index) in found else lines
    return list(found.values())


def _outdates(line: Line, other: Line) -> bool:
    """Of two that say the same, such as one edit made on both sides, the one with the greater text stays."""
    return line is not other and _covers(line, other) and (line.text > other.text or not _covers(other, line))


def _covers(line: Line, other: Line) -> bool:
    return (
        line.ids >= other.ids
        and line.time("verified_at") >= other.time("verified_at")
        and all(
            (own := line.values.get(part)) and (own == value or own.replaces >= {value.stamp, *value.replaces})
            for part, value in other.values.items()
        )
    )


def _needs_a_choice(part: str, held: Sequence[Held]) -> bool:
    if part in _PROVENANCE:
        return any(one.value.replaces for one in held)
    return part.startswith("metadata.") or (part in RECORD_FIELDS and part not in (*LIST_FIELDS, "created_at"))


def _meaning(part: str, value: Value) -> str:
    """A first text that differs only in white space is the same text."""
    return normalised(json.loads(value.json)) if part in _TEXTS and not value.replaces else value.json
