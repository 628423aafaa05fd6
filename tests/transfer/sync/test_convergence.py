"""Three stores edit at random, with wrong clocks, and carry their folders badly. Then they sync, and must agree."""

import os
import random
from contextlib import suppress

import pytest

from memoryd import ConflictError, InvalidInputError
from tests.transfer.sync.people import files_in, text_in

SEEDS = int(os.environ.get("SYNC_SEEDS", "4"))
STEPS = 150


class World:
    def __init__(self, seed, people):
        self.chance, self.people = random.Random(seed), people
        self.sent, self.deleted, self.count = [], set(), 0
        self.witnesses = set()
        """Records that nobody touches after making them, so that each must be everywhere in the end."""

    def step(self):
        person = self.chance.choice(self.people)
        person.clock.advance(seconds=self.chance.randrange(-3_000, 3_600))
        actions = (self.add, self.edit, self.delete, self.settle, self.sync, self.deliver, self.witness)
        with suppress(ConflictError, InvalidInputError):  # a key that is taken, or a record left with no text
            self.chance.choices(actions, (3, 7, 1, 1, 6, 6, 1))[0](person)

    def text(self):
        self.count += 1
        return self.chance.choice([f"unique {self.count}", f"common {self.chance.randrange(4)}"])

    def some_record(self, person):
        return self.chance.choice([one for one in person.records() if one.content not in self.witnesses] or [None])

    def add(self, person):
        person.memory.add(self.text(), kind="fact", key=self.chance.choice([None, None, "a", "b", "c"]), dedup=False)

    def witness(self, person):
        self.witnesses.add(text := f"witness {len(self.witnesses)}")
        person.memory.add(text, kind="fact")

    def edit(self, person):
        if record := self.some_record(person):
            chance, other = self.chance, self.some_record(person)
            changes = {
                "content": self.text(),
                "title": chance.choice([None, "one", "two"]),
                "key": chance.choice([None, "a", "b", "c"]),
                "tags": chance.sample("wxyz", chance.randrange(3)),
                "pinned": chance.random() < 0.5,
                "merge_metadata": {chance.choice("mn"): chance.choice([None, 1, {"deep": self.count}])},
                "relations": [{"type": chance.choice(["see", "supersedes"]), "to": other.id}][: chance.randrange(2)],
            }
            person.memory.patch(record.id, **dict(chance.sample(sorted(changes.items()), chance.randint(1, 2))))

    def delete(self, person):
        if record := self.some_record(person):
            self.deleted.add(person.memory.delete(record.id).id)

    def settle(self, person):
        for conflict in person.memory.sync.status().conflicts[:1]:
            person.memory.sync.settle(conflict.id, take=[conflict.field][: self.chance.randrange(2)])

    def sync(self, person):
        person.sync()
        self.sent += files_in(person.folder).items()

    def deliver(self, person):
        """Some file as it once was: perhaps old, perhaps cut short, perhaps not at all."""
        if self.sent:
            name, content = self.chance.choice(self.sent[-self.chance.choice([4, 4, 50]) :])
            (path := person.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content[: self.chance.choice([None, None, self.chance.randrange(len(content) + 1)])])
            if self.chance.random() < 0.1:
                path.unlink()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_stores_converge(seed, person, folder):
    people = [person(name, keep_files=False) for name in ("ann", "bob", "cy")]
    for one, days in zip(people, (-300, 0, 300), strict=True):
        one.folder = folder.with_name(f"folder-of-{one.name}")
        one.clock.advance(days=days)
    world = World(seed, people)
    for _ in range(STEPS):
        world.step()

    for _ in range(3):
        for one in world.chance.sample(people, 3):
            one.sync(folder)
    settled = files_in(folder)
    everyone = [*people, person("newcomer", keep_files=False)]
    everyone[-1].sync(folder)
    reports = [one.sync(folder) for one in everyone]

    assert files_in(folder) == settled
    for one, report in zip(everyone, reports, strict=True):
        assert (report.added, report.updated, report.deleted, report.merged, report.problems) == (0, 0, 0, 0, [])
        assert (one.view(), report.conflicts) == (people[0].view(), reports[0].conflicts)
        for conflict in (found for found in report.conflicts if found.field == "content"):
            assert {side.value for side in conflict.others} <= {*one.history(conflict.id)}
    assert not world.deleted & people[0].view().keys()
    assert world.witnesses <= set(people[0].texts())
    assert all(text in text_in(folder) for text in people[0].texts())
