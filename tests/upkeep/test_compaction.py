from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.contents import exported, listed, parsed
from tests.processes import eventually


def add_old(memory, clock, count, **fields):
    records = [{"content": f"old {n}", "created_at": clock.ago(days=100), **fields} for n in range(count)]
    return [result.id for result in memory.add_batch(records).results]


def test_compaction_moves_everything_due_and_reports_it(api, memory, clock):
    add_old(memory, clock, 250)
    add_old(memory, clock, 100, kind="fact", expires_at=clock.ago(days=7))
    memory.add("recent")

    assert [api.post("/v1/compact", json=body).json()["archived"] for body in (None, {})] == [350, 0]
    assert (listed(memory), memory.stats().archived, memory.stats().compacted_at) == (["recent"], 350, clock.now)


def test_records_that_are_not_yet_due_do_not_hide_those_behind_them(memory, clock):
    add_old(memory, clock, 150, kind="research", category="migration", updated_at=clock.ago(days=20))
    memory.add("due", kind="research", category="security", created_at=clock.ago(days=10))

    assert memory.compact().archived == 1


def test_compacting_beside_deletes_and_updates_loses_and_revives_nothing(open_memory, clock, state_dir):
    memory, second = open_memory(), open_memory()
    ids = add_old(memory, clock, 600)
    deleted, updated = ids[::-20], ids[-2::-20]

    with ThreadPoolExecutor(4) as pool:
        compactions = [pool.submit(one.compact) for one in (memory, second)]
        deletions = pool.submit(lambda: [second.delete(one) for one in deleted])
        updates = pool.submit(lambda: [memory.patch(one, content="new") for one in updated])
    moved = sum(compaction.result().archived for compaction in compactions)

    lines = {line["id"]: line for line in parsed(exported(memory))}
    assert lines.keys() == set(ids) - set(deleted)
    assert {one for one, line in lines.items() if line["content"] == "new"} == set(updated)
    assert {one for one, line in lines.items() if "archived_at" not in line} == {
        record.id for record in updates.result() if not record.archived_at
    }
    assert moved == memory.stats().archived + sum(bool(record.archived_at) for record in deletions.result())
    memory.compact()
    in_files = [line for path in state_dir.glob("files/*/*/*.jsonl") for line in parsed(path.read_bytes())]
    versions = [one for _, line in sorted(lines.items()) for one in (*line.pop("history", ()), line)]
    assert sorted(in_files, key=lambda line: line["id"]) == [one | {"format_version": 2} for one in versions]


@pytest.mark.parametrize("trigger", ["timer", "threshold"])
def test_the_background_task_compacts_by_itself(open_memory, clock, trigger):
    memory = open_memory(background=True, compact_interval_seconds=60, compact_threshold=5)
    add_old(memory, clock, 1)

    clock.advance(seconds=60) if trigger == "timer" else add_old(memory, clock, 4, kind="fact")

    eventually(lambda: memory.stats().archived == 1)


@pytest.mark.parametrize(
    ("seconds", "threshold", "archived"), [(61, 4, 0), (0, 0, 0), (60, 4, 3), (61, 3, 3), (0, 3, 3), (60, 0, 3)]
)
def test_with_no_background_task_closing_compacts_only_if_due(open_memory, clock, seconds, threshold, archived):
    with open_memory(compact_interval_seconds=seconds, compact_threshold=threshold) as memory:
        add_old(memory, clock, 3)
        clock.advance(seconds=60)

    assert open_memory().stats().archived == archived


def test_archiving_does_not_count_toward_the_next_threshold(open_memory, clock):
    with open_memory(compact_threshold=3) as memory:
        add_old(memory, clock, 3)
        memory.compact()
        clock.advance(seconds=1)

    assert open_memory().stats().compacted_at == clock.now - timedelta(seconds=1)
