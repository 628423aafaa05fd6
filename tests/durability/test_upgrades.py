"""Every schema that was ever released has a database under tests/stored, which this release must open."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from benchmarks.durability import upgrades
from benchmarks.durability.stores import assert_consistent
from memoryd.store.tables import metadata
from tests.contents import exported, found, load

pytestmark = pytest.mark.sqlite

REWRITE = "Add a migration or, if this schema is not released yet, run: python -m tests.stored.write"
each_schema = pytest.mark.parametrize("stored", upgrades.stored_schemas(), ids=lambda path: path.name)


def query(state_dir, statement):
    with closing(sqlite3.connect(state_dir / "memory.db")) as connection:
        return sorted(connection.execute(statement))


def test_the_newest_schema_has_a_stored_database_with_rows_in_every_table(state_dir):
    stored = upgrades.STORED / upgrades.head_revision()
    assert stored in upgrades.stored_schemas(), "Run: python -m tests.stored.write"
    shutil.copytree(stored / "state", state_dir)
    assert [name for name in metadata.tables if not query(state_dir, f"SELECT 1 FROM {name}")] == []


@each_schema
def test_a_stored_database_opens_with_all_that_it_held(stored, open_memory, state_dir, tmp_path):
    shutil.copytree(stored / "state", state_dir)
    open_memory(state_dir=tmp_path / "new")
    memory, schema = open_memory(), "SELECT name, sql FROM sqlite_master"

    assert query(state_dir, schema) == query(tmp_path / "new", schema), REWRITE
    assert exported(memory) == (stored / "export.jsonl").read_bytes()
    assert_consistent(memory.settings)
    assert found(memory, "timeout") == ["timeout is 60 seconds"]
    assert found(memory, "otter", archived=True) == ["an ancient otter"]
    assert memory.add("inside the duplicate window").reason == "duplicate"
    assert memory.add("sent once", kind="message", idempotency_key="once").id == memory.lookup("sent").results[0].id
    assert found(memory, "sent") == ["sent once"]
    assert [(key.user, bool(key.revoked_at)) for key in memory.keys.list().keys] == [
        ("kim@example.org", False),
        ("ann", True),
    ]


@each_schema
def test_a_stored_export_and_stored_files_import(stored, open_memory, tmp_path):
    export = (stored / "export.jsonl").read_bytes()
    for name, paths in (("export", [stored / "export.jsonl"]), ("files", stored.glob("state/files/*/*/*.jsonl"))):
        memory = open_memory(state_dir=tmp_path / name)
        for path in paths:
            assert not load(memory, path.read_bytes()).errors
        assert sorted(exported(memory).split(b"\n")) == sorted(export.split(b"\n"))


def test_a_migration_that_is_killed_leaves_no_trace_and_started_twice_runs_once(new_store):
    assert upgrades.run(new_store, count=1, seed=0) == {
        "kills that left the old schema": len(upgrades.stored_schemas())
    }
