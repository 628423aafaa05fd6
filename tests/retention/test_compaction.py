import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.contents import exported, listed, parsed
from tests.processes import eventually

SCAN = r"""
import pathlib, re, sys
for path in pathlib.Path(sys.argv[1]).rglob("*"):
    data = bytes(path.relative_to(sys.argv[1])) + (path.read_bytes() if path.is_file() and path.stat().st_size else b"")
    print(*(int(number) for number in re.findall(rb"zq(\d+)qz", data)))
"""


@pytest.fixture
def secrets_on_disk(state_dir):
    """The numbers of the words like zq7qz in the names and bytes of the state folder's files."""

    def scan():
        # In another process, because closing the database file here would drop SQLite's locks on it.
        return set(map(int, subprocess.check_output([sys.executable, "-c", SCAN, state_dir]).split()))

    return scan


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
    assert sorted(in_files, key=lambda line: line["id"]) == [lines[one] for one in sorted(lines)]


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


def test_cleared_text_is_in_no_file_after_compaction(memory, clock, secrets_on_disk):
    scope = {"user": "zq1qz", "project": "zq2qz"}
    memory.add("zq0qz")
    record = {"title": "zq3qz", "key": "zq4qz", "tags": ["zq5qz"], "metadata": {"zq6qz": 1}, "paths": ["zq7qz/a.py"]}
    memory.patch(memory.add("zq8qz", **scope, **record).id, content="zq9qz " * 5000)
    memory.add("zq10qz", **scope, created_at=clock.ago(days=100))
    memory.compact()
    assert secrets_on_disk() == set(range(11))

    memory.clear(**scope)
    memory.compact()

    assert secrets_on_disk() == {0}


def test_idempotency_receipts_keep_no_text(memory, secrets_on_disk):
    memory.add("zq0qz")
    record_id = memory.add("zq1qz", key="zq2qz", idempotency_key="add").id
    memory.patch(record_id, title="zq3qz", tags=["zq4qz"], idempotency_key="patch")
    memory.delete(record_id, idempotency_key="delete")
    memory.compact()

    assert secrets_on_disk() == {0}


def test_deleted_text_is_erased_from_a_store_whose_rows_have_moved_about(memory, secrets_on_disk):
    chance = random.Random(2)
    sessions = [chance.randrange(20) for _ in range(2000)]
    records = [
        {"content": f"zq{n}qz " + "filler " * chance.randrange(60), "key": f"zq{n}qz", "session": str(session)}
        for n, session in enumerate(sessions)
    ]
    ids = [result.id for part in (records[:1000], records[1000:]) for result in memory.add_batch(part).results]
    for record_id in chance.sample(ids, 100):
        memory.patch(record_id, tags=["x" * chance.randrange(1, 600)])

    for session in range(12):
        memory.clear(user="default", project="global", session=str(session))
    memory.compact()

    assert secrets_on_disk() == {n for n, session in enumerate(sessions) if session >= 12}
