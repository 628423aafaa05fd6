import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import create_engine

from memoryd import ConfigError, StorageError
from memoryd.store import migrate, tables
from tests.contents import listed, parsed

OPEN_ON_SIGNAL = """
import sys
from memoryd import Memory
print("ready", flush=True)
sys.stdin.read()
with Memory() as memory:
    memory.add(sys.argv[1])
"""

pytestmark = pytest.mark.sqlite


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def schema_objects(path, condition):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(connection.execute(f"SELECT name, sql FROM sqlite_master WHERE {condition}"))


def test_the_migrations_build_the_declared_tables(memory, database):
    def is_declarable(name, type_, _):
        return not (type_ == "table" and name.startswith("postings"))

    engine = create_engine(f"sqlite:///{database}")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_declarable})
        assert compare_metadata(context, tables.metadata) == []
    engine.dispose()


def test_the_migrations_build_the_declared_partial_indexes(memory, database, tmp_path):
    """Alembic does not compare the conditions of indexes."""
    engine = create_engine(f"sqlite:///{tmp_path / 'declared.db'}")
    tables.metadata.create_all(engine)
    engine.dispose()
    partial = "type = 'index' AND sql LIKE '% WHERE %'"

    assert schema_objects(database, partial) == schema_objects(tmp_path / "declared.db", partial) != []


def test_a_failed_migration_leaves_nothing_behind(open_memory, database, monkeypatch):
    upgrade = migrate.command.upgrade

    def fail_at_the_end(*arguments):
        upgrade(*arguments)
        raise RuntimeError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr(migrate.command, "upgrade", fail_at_the_end)
        with pytest.raises(RuntimeError, match="interrupted"):
            open_memory()

    assert schema_objects(database, "true") == []
    assert open_memory().add("fine").added


def test_a_database_from_a_newer_release_is_refused_by_name_and_untouched(open_memory, database):
    open_memory().close()
    run_sql(
        database,
        "UPDATE alembic_version SET version_num = '9999'; UPDATE meta SET value = '7.1' WHERE name = 'migrated_by'",
    )
    before = database.read_bytes()

    with pytest.raises(StorageError, match=r"memory\.db has schema 9999.*newer release.*7\.1"):
        open_memory()
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE invoices (total)",
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0001')",
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('ab'); CREATE TABLE meta (x)",
    ],
)
def test_another_programs_database_is_refused_and_untouched(open_memory, database, script):
    run_sql(database, script)
    before = database.read_bytes()

    with pytest.raises(StorageError, match="another program"):
        open_memory()
    assert database.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda _: b"not a database" * 100, lambda data: data[:6000]], ids=["text", "cut"])
def test_a_damaged_database_is_refused_with_advice_and_untouched(open_memory, database, damage):
    open_memory().close()
    database.write_bytes(before := damage(database.read_bytes()))

    with pytest.raises(StorageError, match=r"memory\.db is damaged.*memoryd import"):
        open_memory()
    assert database.read_bytes() == before


def test_a_database_put_back_from_a_backup_does_not_rewrite_newer_files(open_memory, database, state_dir, tmp_path):
    with open_memory() as memory:
        memory.add("backed up")
    shutil.copy(database, tmp_path / "backup.db")
    with open_memory() as memory:
        memory.add("only in the files")
    shutil.copy(tmp_path / "backup.db", database)

    open_memory().compact()

    [aside] = state_dir.glob("files-set-aside-*/default/global/memory.jsonl")
    assert [line["content"] for line in parsed(aside.read_bytes())] == ["backed up", "only in the files"]


def test_processes_that_start_at_once_share_one_new_store(open_memory, state_dir):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", OPEN_ON_SIGNAL, "a"], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", OPEN_ON_SIGNAL, "b"], **pipes) as second,
    ):
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
        assert [process.wait(timeout=60) for process in (first, second)] == [0, 0]

    assert sorted(listed(open_memory())) == ["a", "b"]
    assert not list(state_dir.glob("files-set-aside-*"))


def test_a_relative_database_url_is_taken_from_the_state_folder(open_memory, state_dir):
    open_memory(database_url="sqlite:///data/own.db").close()

    assert (state_dir / "data" / "own.db").is_file()


@pytest.mark.parametrize("url", ["sqlite:///:memory:", "sqlite:///", "memory.db"])
def test_a_database_url_that_names_no_file_is_refused(open_memory, url):
    with pytest.raises(ConfigError, match="database_url"):
        open_memory(database_url=url)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_the_owner_can_read_the_state_folder(memory, state_dir):
    memory.add("private")
    memory.compact()

    files = [path for path in state_dir.rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(state_dir.stat().st_mode) == 0o700
