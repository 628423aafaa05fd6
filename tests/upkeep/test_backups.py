import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

from memoryd import UnavailableError
from memoryd.store.sqlite import db_file, open_lock
from memoryd.upkeep.partial_backups import partial_copy
from tests.contents import exported, found, listed, parsed
from tests.processes import eventually

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("for_commands")]


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith((".lock", "-shm")))
    return {path.relative_to(folder): data for path in files if (data := path.read_bytes())}


@pytest.fixture
def saved(stocked, command, tmp_path):
    assert command("backup", "saved.db").returncode == 0
    return tmp_path / "saved.db"


def test_a_backup_restored_elsewhere_is_the_same_store(stocked, command, open_memory, tmp_path, monkeypatch):
    first = stocked.add("sent twice", idempotency_key="once")
    reply = json.loads(command("backup", "a b?#%é.db", "--json").stdout)
    path = tmp_path / "a b?#%é.db"
    assert reply == {"path": str(path), "records": 4, "bytes": path.stat().st_size}
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600

    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "other"))
    assert json.loads(command("restore", path, "--json").stdout) == {"records": 4, "set_aside": []}

    assert command("doctor").returncode == 0
    restored = open_memory()
    assert exported(restored) == exported(stocked)
    assert found(restored, "walrus") == ["the walrus swims"]
    assert restored.add("sent twice", idempotency_key="once") == first
    assert sorted(entry.name for entry in tmp_path.iterdir()) == [path.name, "other", "state"]


def test_a_backup_taken_under_writes_is_one_moment_and_holds_all_that_was_acknowledged(
    open_memory, command, tmp_path, monkeypatch
):
    memory, stop, batches = open_memory(background=True), Event(), []

    def write():
        while not stop.is_set():
            batches.append(memory.add_batch([{"content": f"note {len(batches)} {n}"} for n in range(7)]))

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        before = eventually(lambda: len(batches))
        try:
            reply = json.loads(command("backup", tmp_path, "--json").stdout)
        finally:
            stop.set()
    writer.result()

    assert Path(reply["path"]).match("memory-*-*.db")
    assert reply["records"] >= 7 * before
    assert reply["records"] % 7 == 0
    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "other"))
    assert [command("restore", reply["path"]).returncode, command("doctor").returncode] == [0, 0]


def test_a_backup_overwrites_nothing_and_makes_no_store(command, saved, tmp_path, monkeypatch):
    before = saved.read_bytes()
    assert command("backup", saved).returncode == 4
    assert saved.read_bytes() == before
    assert "nowhere: is not a folder" in command("backup", "nowhere/x.db").stderr

    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "mistyped"))
    assert [command("backup", "x.db").returncode, command("doctor").returncode] == [3, 3]
    assert not (tmp_path / "mistyped").exists()


def test_restore_refuses_while_anything_has_the_store_open(stocked, command, saved, open_memory):
    second = open_memory()
    second.add("after the backup")
    stocked.close()

    refused = command("restore", saved)

    assert (refused.returncode, "is in use" in refused.stderr) == (4, True)
    assert "after the backup" in listed(second)
    second.close()
    assert command("restore", saved).returncode == 0


def test_a_server_is_backed_up_as_it_serves_and_blocks_a_restore_until_it_dies(start_server, command):
    server = start_server()
    server.http.post("/v1/records", json={"content": "only in the log so far"}).raise_for_status()

    assert [command(*words).returncode for words in (("backup", "b.db"), ("restore", "b.db"))] == [0, 4]

    server.http.post("/v1/records", json={"content": "later"}).raise_for_status()
    server.process.kill()
    server.process.wait()
    [aside] = json.loads(command("restore", "b.db", "--json").stdout)["set_aside"]
    assert [line["content"] for line in parsed(command("export").stdout.encode())] == ["only in the log so far"]
    assert json.loads(command("restore", Path(aside, "memory.db"), "--json").stdout)["records"] == 2


def test_nothing_opens_the_store_during_a_restore(open_memory, database, monkeypatch):
    monkeypatch.setattr(open_lock, "_WAIT_SECONDS", 0)
    with db_file.unused(database), pytest.raises(UnavailableError, match="being restored"):
        open_memory()


def test_restore_sets_aside_all_that_was_there_and_it_can_be_brought_back(
    stocked, command, saved, open_memory, state_dir
):
    at_backup = exported(stocked)
    stocked.sessions.iterate(stocked.sessions.start("later work").session_id, "a step")
    at_end = exported(stocked)
    stocked.close()
    before = contents_of(state_dir)

    [aside] = map(Path, json.loads(command("restore", saved, "--json").stdout)["set_aside"])

    assert contents_of(aside) == before
    assert not (state_dir / "projects").exists()
    assert command("doctor").returncode == 0
    with open_memory() as memory:
        assert exported(memory) == at_backup
    assert command("import", aside / "files").returncode == 0
    assert sorted(exported(open_memory()).split(b"\n")) == sorted(at_end.split(b"\n"))


def test_a_restored_store_never_takes_the_originals_files_for_its_own(stocked, command, saved, open_memory, state_dir):
    stocked.add("only in the original")
    stocked.close()
    command("restore", saved)
    with open_memory() as memory:
        memory.add_batch([{"content": f"note {n}"} for n in range(10)])
    shutil.rmtree(state_dir / "files")
    next(state_dir.glob("set-aside-*/files")).rename(state_dir / "files")

    open_memory().compact()

    assert any(b"only in the original" in path.read_bytes() for path in state_dir.rglob("*.jsonl"))


def changed_by(script):
    def change(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)

    return change


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (Path.unlink, "does not exist"),
        (lambda path: path.write_bytes(b""), "holds no memoryd store"),
        (lambda path: path.write_bytes(b'{"content": "an export"}\n' * 20), "memoryd import"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + bytes(4096)), "is damaged"),
        (changed_by("DROP TABLE meta"), "holds no memoryd store"),
        (changed_by("UPDATE alembic_version SET version_num = '9999'"), "newer release"),
    ],
    ids=["missing", "empty", "export", "cut", "zeroed", "foreign", "newer"],
)
def test_a_bad_backup_is_named_and_changes_nothing(stocked, command, saved, state_dir, spoil, reason):
    stocked.close()
    spoil(saved)
    before = contents_of(state_dir)

    refused = command("restore", saved)

    assert refused.returncode in (1, 2)
    assert str(saved) in refused.stderr
    assert reason in refused.stderr
    assert contents_of(state_dir) == before


def test_a_restore_that_fails_at_its_last_step_puts_everything_back(stocked, command, saved, state_dir, monkeypatch):
    stocked.close()
    before, rename = contents_of(state_dir), Path.rename

    def failing(path, target):
        if path.parent.suffix == ".restoring":
            raise OSError(5, "Input/output error")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)

    assert command("restore", saved).returncode == 1
    assert contents_of(state_dir) == before
    assert not list(state_dir.glob("set-aside-*"))


def test_a_missing_folder_does_not_become_a_file_of_its_name(command, tmp_path):
    command("add", "first")
    refused = command("backup", f"{tmp_path}/missing/")
    assert (refused.returncode, "is not a folder" in refused.stderr) == (2, True)
    assert not (tmp_path / "missing").exists()


def test_a_database_outside_the_state_folder_is_set_aside_where_it_is(command, tmp_path, state_dir, monkeypatch):
    monkeypatch.setenv("MEMORY_DATABASE_URL", f"sqlite:///{tmp_path}/disk/own.db")
    command("add", "first")
    command("backup", "saved.db")

    asides = json.loads(command("restore", "saved.db", "--json").stdout)["set_aside"]

    assert [Path(aside).parent for aside in asides] == [state_dir, tmp_path / "disk"]
    assert Path(asides[1], "own.db").is_file()
    assert "first" in command("list").stdout


@pytest.mark.parametrize("verb", ["backup", "restore"])
@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [("DATABASE_URL", "postgresql://u:hunter2@127.0.0.1/db", "pg_dump"), ("URL", "http://127.0.0.1", "MEMORY_URL")],
)
def test_a_store_that_is_not_a_file_here_is_refused_with_the_way(command, monkeypatch, verb, name, value, advice):
    monkeypatch.setenv(f"MEMORY_{name}", value)
    refused = command(verb, "x.db")
    assert (refused.returncode, advice in refused.stderr, "hunter2" in refused.stderr) == (2, True, False)


def lose_the_database(state_dir):
    for part in db_file.parts_of(state_dir / "memory.db"):
        part.unlink(missing_ok=True)


@pytest.mark.parametrize(
    "mishap",
    [lambda _: None, lose_the_database, lambda state_dir: (state_dir / "keys_required").write_bytes(b"")],
    ids=["none", "database lost", "revoked by an earlier release"],
)
def test_a_revoked_key_stays_revoked_after_a_restore(memory, command, open_memory, state_dir, mishap):
    kept, revoked = (memory.keys.create(user="kim") for _ in range(2))
    command("backup", "b.db")
    revoked_at = memory.keys.revoke(revoked.id).revoked_at
    memory.close()
    mishap(state_dir)

    assert command("restore", "b.db").returncode == 0

    assert db_file.revoked_keys_in(state_dir / "memory.db").keys() == {revoked.id}
    assert {key.id: key.revoked_at for key in open_memory().keys.list().keys} == {kept.id: None, revoked.id: revoked_at}


def test_a_revoked_key_stays_revoked_in_a_database_that_is_put_back_by_hand(memory, command, open_memory, state_dir):
    key = memory.keys.create(user="kim")
    command("backup", "b.db")
    memory.keys.revoke(key.id)
    memory.close()
    lose_the_database(state_dir)
    shutil.copy("b.db", state_dir / "memory.db")

    assert open_memory().keys.list().keys[0].revoked_at


@pytest.mark.parametrize("mishap", [lambda _: None, lose_the_database], ids=["none", "database lost"])
def test_a_listener_that_resumes_after_a_restore_is_reset(stocked, command, saved, open_memory, state_dir, mishap):
    memory, seen = stocked, [stocked.events.list().position]
    for _ in range(2):
        memory.add("undone by the restore")
        seen.append(memory.events.list().position)
        memory.close()
        mishap(state_dir)
        command("restore", saved)
        memory = open_memory()
        start = memory.events.list().position
        memory.add_batch([{"content": f"note {n}"} for n in range(5)])

        assert {event.type for one in seen for event in memory.events.list(after=one).events} == {"reset"}
        for after in (0, start):
            assert [event.type for event in memory.events.list(after=after).events] == ["memory_write"] * 5


KILLED_BEFORE_THE_RENAME = """
import os, pathlib
from memoryd.config import load_settings
from memoryd.upkeep.backups import back_up
pathlib.Path.rename = lambda *_: os._exit(9)
back_up(load_settings(), pathlib.Path("backups"))
"""


@pytest.mark.slow
@pytest.mark.parametrize("then", [("backup", "elsewhere.db"), ("compact",)], ids=lambda words: words[0])
def test_the_copy_of_a_killed_backup_is_in_plain_sight_and_is_soon_removed(stocked, command, tmp_path, then):
    (folder := tmp_path / "backups").mkdir()
    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_RENAME], check=False).returncode == 9
    [left] = folder.iterdir()
    assert left.match("unfinished-backup-*.partial")

    command(*then)

    assert not any(folder.iterdir())


def test_compaction_spares_the_copy_of_a_backup_that_is_running(stocked, state_dir, tmp_path):
    with partial_copy(state_dir / "memory.db", tmp_path) as partial:
        partial.touch()
        stocked.compact()
        assert partial.exists()


def test_a_backup_removes_the_hidden_copies_of_earlier_releases_and_nothing_else(stocked, command, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    for name in (".0123456789ab.partial", ".0123456789ab.partial-journal", ".download.partial"):
        (folder / name).touch()

    command("backup", folder / "b.db")

    assert sorted(path.name for path in folder.iterdir()) == [".download.partial", "b.db"]
