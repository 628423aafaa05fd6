"""Erasure in steps: the store stays whole whatever is written between two of them, and wherever they stop."""

import random
import sqlite3
from contextlib import closing, contextmanager
from itertools import count

import pytest

from memoryd.errors import StorageError
from memoryd.store import checks, scopes
from memoryd.store.database import Store
from memoryd.store.sqlite import erasure, rewrite
from memoryd.store.sqlite.engine import driver_of

pytestmark = pytest.mark.sqlite


@pytest.fixture(autouse=True)
def _in_the_shortest_steps(monkeypatch):
    monkeypatch.setattr(erasure, "SMALL_BYTES", 0)
    monkeypatch.setattr(erasure, "STEP_SECONDS", 0)
    monkeypatch.setattr(rewrite, "_ROWS", 4)


@pytest.fixture
def after_each_step(monkeypatch):
    def install(action):
        @contextmanager
        def step_then_act(store):
            with step(store) as tx:
                yield tx
            action()

        monkeypatch.setattr(Store, "_step", step_then_act)

    step = Store._step
    return install


def schema(memory):
    with memory._store.read() as tx:
        found = driver_of(tx.connection).execute("SELECT name, sql FROM sqlite_master")
        return {name: (sql or "").replace('"', "").replace("'", "") for name, sql in found}


def assert_holds(memory, expected):
    assert {one.id: one.content for one in memory.list(limit=500).records} == expected
    with memory._store.read() as tx:
        assert checks.inspect_records(tx, memory._store.analyze) == checks.Inspection(records=len(expected))
        assert checks.index_agrees(tx, memory._store.analyze)
        assert driver_of(tx.connection).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def filled(memory):
    return {memory.add(text, key=text).id: text for text in map("note {}".format, range(20))}


def test_what_another_process_writes_between_the_steps_is_kept(memory, open_memory, after_each_step):
    other, expected, chance, numbers = open_memory(), filled(memory), random.Random(1), count()

    def write():
        record_id, text = chance.choice(list(expected)), f"word{next(numbers)}"
        match chance.randrange(3):
            case 0:
                del expected[other.delete(record_id).id]
            case 1:
                expected[record_id] = other.patch(record_id, content=text).content
        expected[other.add(f"new {text}", idempotency_key=text).id] = f"new {text}"

    after_each_step(write)
    memory._store.erase_deleted()

    assert next(numbers) > 30
    assert_holds(memory, expected)


@pytest.mark.parametrize("steps", [4, 12, 22, 32, 42])
def test_the_next_erasure_clears_up_after_one_that_was_cut_off(memory, after_each_step, steps):
    expected, before, taken = filled(memory), schema(memory), count(1)

    def crash():
        if next(taken) == steps:
            raise KeyboardInterrupt

    after_each_step(crash)
    with pytest.raises(KeyboardInterrupt):
        memory._store.erase_deleted()
    expected[memory.add("afterwards").id] = "afterwards"
    assert_holds(memory, expected)
    memory._store.erase_deleted()

    assert_holds(memory, expected)
    assert {name.removesuffix("_twin") for name in schema(memory)} == set(before)


def test_a_migration_finds_the_schema_that_it_expects(memory):
    expected, before = filled(memory), schema(memory)
    memory._store.erase_deleted()
    assert schema(memory) != before

    memory._store.write(lambda tx: rewrite.restore_schema(driver_of(tx.connection)))

    assert schema(memory) == before
    assert_holds(memory, expected)


def test_no_id_of_a_scope_is_given_twice(memory):
    memory.add("kept")
    memory.delete(memory.add("deleted", project="second").id)
    memory.compact()

    assert memory._store.write(lambda tx: scopes.ensure(tx, "default", "third")) == 3


def test_a_store_that_is_closing_finishes_in_one_write(memory, after_each_step, monkeypatch):
    expected, before, taken = filled(memory), schema(memory), count(1)
    after_each_step(lambda: next(taken) == 15 and memory._store.hurry())

    memory._store.erase_deleted()

    assert {name.removesuffix("_twin") for name in schema(memory)} == set(before)
    with closing(sqlite3.connect(memory.settings.state_dir / "memory.db")) as db:
        assert db.execute("PRAGMA freelist_count").fetchone() == (0,)
    assert_holds(memory, expected)


def test_running_out_of_room_half_way_leaves_no_copy_and_no_log(memory, state_dir):
    expected = {memory.add(text).id: text for text in (f"{n} " + "long " * 2000 for n in range(20))}
    before = schema(memory)
    memory._store.write(lambda tx: tx.command(f"PRAGMA max_page_count = {pages(tx) + 30}"))

    with pytest.raises(StorageError, match="not yet erased from the disk") as caught:
        memory._store.erase_deleted()

    assert caught.value.code == "disk_full"
    assert (state_dir / "memory.db-wal").stat().st_size == 0
    assert {name.removesuffix("_twin") for name in schema(memory)} == set(before)
    assert_holds(memory, expected)


def pages(tx):
    return driver_of(tx.connection).execute("PRAGMA page_count").fetchone()[0]
