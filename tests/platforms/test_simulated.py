"""What Windows and macOS are documented to do, switched on here."""

import errno
import json
import os
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from memoryd.store.sqlite.engine import read_only
from memoryd.system import disk
from tests.processes import run_command

pytestmark = [pytest.mark.sqlite, pytest.mark.skipif(sys.platform != "linux", reason="simulates other platforms")]

FULL_SYNC = 51


@pytest.fixture(autouse=True)
def _outside_any_project(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMORY_COMPACT_INTERVAL_SECONDS", "0")


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))


@pytest.fixture
def on_macos(monkeypatch):
    """The inodes that were fully synced."""
    import fcntl

    synced, control = [], fcntl.fcntl

    def full_sync(descriptor, request, *rest):
        return (
            synced.append(os.fstat(descriptor).st_ino) if request == FULL_SYNC else control(descriptor, request, *rest)
        )

    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", FULL_SYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    return synced


@pytest.mark.skipif("defensive" not in os.environ.get("PYTHONPATH", ""), reason="make test-platforms switches it on")
def test_the_store_is_in_defensive_mode(memory):
    with pytest.raises(sqlite3.OperationalError, match="may not be modified"):
        memory._store.write(lambda tx: tx.command("DELETE FROM postings_content"))


@pytest.mark.parametrize("text", ["Never print $TOKEN", "${TOKEN}", "~/notes is private", "*"])
def test_on_windows_text_is_stored_as_typed(memory, command, on_windows, monkeypatch, text):
    monkeypatch.setenv("TOKEN", "hunter2")
    assert command("add", text, "--project", "global").returncode == 0
    assert [record.content for record in memory.list().records] == [text]


def test_on_windows_paths_still_take_wildcards_and_a_tilde(memory, command, on_windows, tmp_path):
    (home := tmp_path / "home").mkdir()
    for name in ("a1.md", "a2.md", "[c].md", "c.md"):
        (home / name).write_text(f"This is {name}.", encoding="utf-8")

    assert command("import", "~/a*.md", "~/[c].md", "--project", "global").returncode == 0
    assert command("backup", "~/copy.db").returncode == command("export", "--out", "~/out").returncode == 0

    assert sorted(record.content[8:-1] for record in memory.list().records) == ["[c].md", "a1.md", "a2.md"]
    assert [(home / "copy.db").is_file(), (home / "out").is_dir()] == [True, True]
    assert "*.json" in command("import", "~/*.json").stderr


@pytest.mark.parametrize("arguments", [["list"], ["context", "cart"]], ids=lambda arguments: arguments[0])
def test_a_cp1252_pipe_loses_no_character(memory, monkeypatch, arguments):
    memory.add("cart → Redis, 购物车, café", kind="fact")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = run_command(*arguments)
    assert (done.returncode, "cart → Redis, 购物车, café" in done.stdout) == (0, True), done.stderr


def test_a_database_on_a_windows_share_is_opened_by_its_whole_name(tmp_path):
    class OnShare(PureWindowsPath):
        def absolute(self):
            return self

    # Here the backslashes are part of one file's name, which SQLite must be given unchanged.
    path = OnShare(r"\\nas\backups\50% #1?\memory.db")
    with closing(sqlite3.connect(tmp_path / str(path))) as connection:
        connection.execute("PRAGMA user_version = 7")
    with closing(read_only(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchall() == [(7,)]


def test_a_backup_to_a_share_that_has_no_full_sync_and_cannot_sync_a_folder(memory, command, on_macos, monkeypatch):
    synced = []

    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        synced.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr("fcntl.fcntl", unsupported)
    monkeypatch.setattr(os, "fsync", fsync)
    memory.add("kept")

    assert json.loads(command("backup", "copy.db", "--json").stdout)["records"] == 1
    assert Path("copy.db").stat().st_ino in synced


def test_on_macos_a_backup_its_folder_and_a_replaced_file_get_the_full_sync(memory, command, on_macos, tmp_path):
    assert command("backup", "copy.db").returncode == 0
    with disk.replacing(tmp_path / "file") as file:
        file.write(b"new")
    assert {path.stat().st_ino for path in (tmp_path / "copy.db", tmp_path, tmp_path / "file")} <= set(on_macos)


def test_every_connection_that_may_make_a_checkpoint_asks_for_the_full_sync(open_memory, monkeypatch, state_dir):
    statements, connect = [], sqlite3.connect

    def traced(path, **options):
        connection = connect(path, **options)
        if path == state_dir / "memory.db":
            statements.append(own := [])
            connection.set_trace_callback(own.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    memory = open_memory()
    memory.delete(memory.add("a secret").id)
    memory.compact()

    assert any("PRAGMA wal_checkpoint(TRUNCATE)" in own for own in statements)
    assert all("PRAGMA fullfsync = ON" in own for own in statements)
