"""Random operations, clock jumps and restarts, compared at every step with a model that is a few dictionaries."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, TypeVar

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from benchmarks.durability.stores import Clock, assert_consistent, exported, in_files, without_timers
from memoryd import ConflictError, Memory, MemorydError, NotFoundError
from memoryd.config import Settings
from memoryd.schemas.records import AddResult

T = TypeVar("T", bound=Callable[..., None])

HOUR, DAY, INSTANT = timedelta(hours=1), timedelta(days=1), timedelta(microseconds=1)
STALE_AT = {"pattern": 7 * DAY}
ARCHIVED_AT = {"note": 90 * DAY, "pattern": 14 * DAY}


class Place(NamedTuple):
    user: str
    project: str
    kind: str


WORDS = st.sampled_from(["walrus", "seal", "otter"])
TEXTS = st.lists(WORDS, min_size=1, max_size=2).map(" ".join)
USERS, PROJECTS = st.sampled_from(["ann", "bob"]), st.sampled_from(["shop", "global"])
PLACES = st.builds(Place, USERS, PROJECTS, st.sampled_from(["note", "fact", "pattern"]))
PICKS = st.integers(0, 99)
# Each boundary of the rules, an instant short of it, and steps back as from a corrected clock.
BOUNDARIES = [90 * DAY, 14 * DAY, 7 * DAY, DAY, HOUR]
JUMPS = st.sampled_from([*BOUNDARIES, *(span - INSTANT for span in BOUNDARIES), INSTANT, -HOUR, -2 * DAY])


@dataclass
class Entry:
    place: Place
    key: str | None
    texts: list[str]
    """Of each version."""
    updated: datetime
    verified: datetime | None = None
    archived: datetime | None = None
    pinned: bool = False

    def has_reached(self, ages: dict[str, timedelta], now: datetime) -> bool:
        age = now - max(self.updated, self.verified or self.updated)
        return not self.pinned and self.place.kind in ages and age >= ages[self.place.kind]

    def is_twin_of(self, other: "Entry") -> bool:
        """A lookup shows one of a note and a fact that say the same."""
        return (
            {self.place.kind, other.place.kind} == {"note", "fact"}
            and (self.place.project, self.texts[-1]) == (other.place.project, other.texts[-1])
            and (self.key == other.key or None in (self.key, other.key))
        )

    def revise(self, text: str, now: datetime) -> None:
        self.texts.append(text)
        self.updated = now


@dataclass
class Model:
    entries: dict[str, Entry] = field(default_factory=dict)
    claims: dict[tuple[Place, str], tuple[str, datetime]] = field(default_factory=dict)
    receipts: dict[tuple[Place, str], tuple[AddResult, datetime]] = field(default_factory=dict)
    compacted: datetime | None = None

    def holder(self, place: Place, key: str | None) -> str | None:
        live = (name for name, one in self.entries.items() if (one.place, one.key, one.archived) == (place, key, None))
        return next(live, None) if key else None

    def release(self, name: str) -> None:
        self.claims = {text: claim for text, claim in self.claims.items() if claim[0] != name}

    def remove(self, name: str) -> None:
        del self.entries[name]
        self.release(name)


def _refusal(call: Callable[[], object]) -> type[MemorydError] | None:
    try:
        call()
    except (ConflictError, NotFoundError) as error:
        return type(error)
    return None


_has_records = precondition(lambda machine: machine.model.entries)


def _at_most_every(steps: int, name: str) -> Callable[[T], T]:
    """Left alone, these would be most of the steps, and the store would stay nearly empty."""
    return precondition(lambda machine: machine.steps - machine.last[name] >= steps)


class Machine(RuleBasedStateMachine):
    def __init__(self, new_store: Callable[[], AbstractContextManager[Settings]], tally: Counter[str]) -> None:
        super().__init__()
        self.stack, self.tally, self.clock, self.model = ExitStack(), tally, Clock(), Model()
        self.steps, self.last, self.started = 0, Counter[str](), self.clock.now
        self.configured = without_timers(self.stack.enter_context(new_store()))
        self.memory = Memory(self.configured, clock=self.clock, background=False)

    def teardown(self) -> None:
        with self.stack:
            self.memory.close()
            assert_consistent(self.configured)

    def pick(self, number: int) -> tuple[str, Entry]:
        return list(self.model.entries.items())[number % len(self.model.entries)]

    @rule(place=PLACES, text=TEXTS, with_key=st.booleans())
    def add(self, place: Place, text: str, with_key: bool) -> None:
        model, now = self.model, self.clock.now
        result = self.memory.add(text, idempotency_key=f"{place} {text}" if with_key else None, **place._asdict())
        if with_key and (receipt := model.receipts.get((place, text))) and now < receipt[1]:
            assert result == receipt[0]
            self.tally["replayed"] += 1
            return
        claim = model.claims.get((place, text))
        if claim and now < claim[1] <= now + DAY + HOUR and not model.entries[claim[0]].has_reached(STALE_AT, now):
            assert (result.added, result.existing_id) == (False, claim[0])
            if (first := model.entries[claim[0]]).has_reached(dict.fromkeys(ARCHIVED_AT, DAY), now):
                first.verified = now
            self.tally["duplicates"] += 1
        else:
            assert result.id is not None
            assert result.id not in model.entries
            model.entries[result.id] = Entry(place, None, [text], now)
            model.claims[place, text] = result.id, now + DAY
        if with_key:
            model.receipts[place, text] = result, now + DAY

    @_has_records
    @rule(number=PICKS, with_key=st.booleans())
    def add_again(self, number: int, with_key: bool) -> None:
        entry = self.pick(number)[1]
        self.add(entry.place, entry.texts[0], with_key)

    @rule(place=PLACES, key=st.sampled_from(["k1", "k2"]), text=TEXTS)
    def upsert(self, place: Place, key: str, text: str) -> None:
        name, now = self.model.holder(place, key), self.clock.now
        result = self.memory.upsert(text, key=key, **place._asdict())
        assert (result.created, result.id) == (name is None, name or result.id)
        if name is None:
            self.model.entries[str(result.id)] = Entry(place, key, [text], now)
        elif (entry := self.model.entries[name]).texts[-1] != text:
            entry.revise(text, now)
        elif entry.has_reached(dict.fromkeys(ARCHIVED_AT, HOUR), now):
            entry.verified = now

    @_has_records
    @rule(number=PICKS, text=TEXTS, pinned=st.booleans(), behind=st.sampled_from([0, 0, 0, 1]))
    def patch(self, number: int, text: str, pinned: bool, behind: int) -> None:
        name, entry = self.pick(number)
        patch = partial(
            self.memory.patch, name, content=text, pinned=pinned, expected_version=len(entry.texts) - behind
        )
        assert _refusal(patch) is (ConflictError if behind else None)
        if not behind and (text, pinned) != (entry.texts[-1], entry.pinned):
            if text != entry.texts[-1]:
                self.model.release(name)
            entry.revise(text, self.clock.now)
            entry.pinned = pinned

    @_has_records
    @rule(number=PICKS, user=USERS)
    def delete(self, number: int, user: str) -> None:
        name, entry = self.pick(number)
        allowed = user == entry.place.user
        assert _refusal(partial(self.memory.delete, name, user=user)) is (None if allowed else NotFoundError)
        if allowed:
            self.model.remove(name)

    @_has_records
    @rule(number=PICKS)
    def restore(self, number: int) -> None:
        name, entry = self.pick(number)
        taken = entry.archived and self.model.holder(entry.place, entry.key)
        assert _refusal(partial(self.memory.restore, name)) is (ConflictError if taken else None)
        if not taken:
            entry.archived, entry.verified = None, self.clock.now

    @_at_most_every(15, "clear")
    @rule(place=PLACES)
    def clear(self, place: Place) -> None:
        self.last["clear"] = self.steps
        names = [name for name, entry in self.model.entries.items() if entry.place == place]
        assert self.memory.clear(user=place.user, project=place.project, kinds=[place.kind]).cleared == len(names)
        for name in names:
            self.model.remove(name)

    @rule(user=USERS, project=PROJECTS, word=WORDS, archived=st.booleans())
    def lookup(self, user: str, project: str, word: str, archived: bool) -> None:
        found = self.memory.lookup(word, user=user, project=project, archived=archived, limit=200).results
        matching = {
            name: entry
            for name, entry in self.model.entries.items()
            if (entry.place.user, bool(entry.archived)) == (user, archived)
            and entry.place.project in (project, "global")
            and word in entry.texts[-1]
            and (archived or not entry.has_reached(STALE_AT, self.clock.now))
        }
        shown = [matching.pop(match.id) for match in found]
        assert not any(one.is_twin_of(other) for one in shown for other in shown)
        assert all(any(map(left_out.is_twin_of, shown)) for left_out in matching.values())

    @_at_most_every(15, "compact")
    @rule()
    def compact(self) -> None:
        self.last["compact"] = self.steps
        model, now = self.model, self.clock.now
        self._bring_back()
        due = [name for name, one in model.entries.items() if not one.archived and one.has_reached(ARCHIVED_AT, now)]
        assert self.memory.compact().archived == len(due)
        for name in due:
            model.entries[name].archived = now
            model.release(name)
        last = model.compacted or self.started
        believed, latest, model.compacted = last if now - last > 7 * DAY else now, now + DAY + HOUR, now
        model.claims = {text: claim for text, claim in model.claims.items() if believed < claim[1] <= latest}
        model.receipts = {
            text: (result, until if until <= latest else now + DAY)
            for text, (result, until) in model.receipts.items()
            if believed < until
        }
        assert in_files(self.configured) == exported(self.memory)
        self.tally.update(compactions=1, archived=len(due))

    def _bring_back(self) -> None:
        """What was archived at a time that has not come yet."""
        model = self.model
        for one in reversed(model.entries.values()):
            is_ahead = one.archived and model.compacted and self.clock.now + HOUR < one.archived <= model.compacted
            if is_ahead and not model.holder(one.place, one.key):
                one.archived = None

    @rule(span=JUMPS)
    def jump(self, span: timedelta) -> None:
        self.clock.now += span
        self.tally["clock jumps"] += 1

    @_at_most_every(40, "restart")
    @rule()
    def restart(self) -> None:
        self.last["restart"] = self.steps
        self.memory.close()
        self.memory = Memory(self.configured, clock=self.clock, background=False)
        assert in_files(self.configured) == exported(self.memory)
        self.tally["restarts"] += 1

    @invariant()
    def agrees(self) -> None:
        assert {name: _entry(line) for name, line in exported(self.memory).items()} == self.model.entries
        self.steps += 1
        self.tally["operations"] += 1


def _entry(line: dict[str, Any]) -> Entry:
    return Entry(
        Place(line["user"], line["project"], line["kind"]),
        line.get("key"),
        [version["content"] for version in (*line.get("history", ()), line)],
        datetime.fromisoformat(line["updated_at"]),
        datetime.fromisoformat(line["verified_at"]) if "verified_at" in line else None,
        datetime.fromisoformat(line["archived_at"]) if "archived_at" in line else None,
        line.get("pinned", False),
    )


def run(new_store: Callable[[], AbstractContextManager[Settings]], *, count: int, seed: int) -> Counter[str]:
    """Run sequences of up to 300 operations, each on a new store, until `count` operations have been checked."""
    tally: Counter[str] = Counter()
    options = hypothesis.settings(
        max_examples=min(count // 300 + 1, 50),
        stateful_step_count=300,
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )

    def machine() -> Machine:
        tally.update(stores=1, operations=-1)  # the invariant is checked on the empty store too
        return Machine(new_store, tally)

    while tally["operations"] < count:
        run_state_machine_as_test(hypothesis.seed(seed + tally["stores"])(machine), settings=options)  # type: ignore[arg-type]
    return tally
