"""A read does not walk records that it has nothing to do with. The cost is in steps of SQLite, not in time."""

import pytest

from memoryd.store.sqlite import engine

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(
    ("others_in", "read"),
    [
        ("shop", lambda memory: memory.sessions.list(project="shop", ticket="none")),
        ("shop", lambda memory: memory.list(project="shop", kinds=["fact", "decision"])),
        ("blog", lambda memory: memory.stats(project="shop")),
    ],
    ids=["sessions", "two kinds", "stats"],
)
def test_other_records_add_no_steps(open_memory, monkeypatch, others_in, read):
    steps = []
    monkeypatch.setattr(engine, "_STEPS_BETWEEN_CHECKS", 1)
    monkeypatch.setattr(engine, "has_passed", lambda: steps.append(1))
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
