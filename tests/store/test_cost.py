"""A read does not walk records that it has nothing to do with. The cost is in steps of SQLite, not in time."""

from functools import partial
from operator import attrgetter

import pytest

from memoryd.store.sqlite import engine

pytestmark = pytest.mark.sqlite


@pytest.fixture
def steps(monkeypatch):
    steps = []
    monkeypatch.setattr(engine, "_STEPS_BETWEEN_CHECKS", 1)
    monkeypatch.setattr(engine, "has_passed", lambda: steps.append(1))
    return steps


@pytest.mark.parametrize(
    ("others_in", "read"),
    [
        ("shop", lambda memory: memory.sessions.list(project="shop", ticket="none")),
        ("shop", lambda memory: memory.list(project="shop", kinds=["fact", "decision"])),
        ("blog", lambda memory: memory.stats(project="shop")),
    ],
    ids=["sessions", "two kinds", "stats"],
)
def test_other_records_add_no_steps(steps, open_memory, others_in, read):
    memory = open_memory()
    memory.add("Deploy on Mondays.", project="shop", kind="fact")
    costs = []
    for count in (10, 300):
        memory.add_batch([{"content": f"note {count} {number}", "project": others_in} for number in range(count)])
        read(memory)
        steps.clear()
        read(memory)
        costs.append(len(steps))

    assert 0 < costs[1] < 1.2 * costs[0]


@pytest.mark.parametrize("verb", ["users.list", "projects"])
def test_the_users_before_and_after_a_page_add_no_steps(steps, open_memory, verb):
    memory = open_memory()
    memory.add_batch([{"content": "a note", "user": f"m{number}"} for number in range(9)])
    read = partial(attrgetter(verb)(memory), limit=3)
    cursor, costs = read().next_cursor, []
    for count in (5, 300):
        memory.add_batch([{"content": "a note", "user": f"{end}{number}"} for end in "az" for number in range(count)])
        read(cursor=cursor)
        steps.clear()
        read(cursor=cursor)
        costs.append(len(steps))

    assert 0 < costs[1] < 1.2 * costs[0]
