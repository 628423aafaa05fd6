import gc
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from memoryd import StorageError
from memoryd.store import postings, rows
from memoryd.store.transaction import Partition, Pending
from tests.contents import exported, found, listed

pytestmark = pytest.mark.usefixtures("for_commands")

LIVE = "files/default/global/memory.jsonl"


@pytest.fixture
def doctor(command):
    def run(*flags):
        ended = command("doctor", "--json", *flags)
        report = json.loads(ended.stdout)
        return ended.returncode, report["status"], [finding["part"] for finding in report["findings"]]

    return run


def assert_repairs(doctor, part):
    assert doctor("--dry-run") == (8, "repairable", [part])
    assert doctor() == (8, "repaired", [part])
    assert doctor() == (0, "ok", [])


def sql(statement):
    return lambda tx: tx.command(statement)


def indexing(change):
    """Give the first record other tokens in the index alone."""

    def work(tx):
        [one] = rows.by_seqs(tx, [1]).values()
        indexed = Partition(one.scope_id, False), change(set(tx.analyze(one.record).tokens))
        tx.pending.append(Pending("update", one.scope_id, 1, one.record.id, False, 0, 0, indexed=indexed))
        postings.apply(tx)
        tx.pending.clear()

    return work


def test_a_sound_store_passes_even_while_its_files_lag(stocked, command, doctor):
    stocked.add("?!", project="new")
    stocked.add("""我们 "quoted" it's (a) [b] {c} C:\\repo\\run.py `x` 😀 é""", paths=["a b/c"], author="Kim O'Neil")
    stocked.delete(stocked.list(project="shop", include_global=False).records[0].id)

    assert doctor() == (0, "ok", [])
    assert command("doctor").stdout == "Checked 4 records. The database, the index and the files agree.\n"


@pytest.mark.parametrize(
    "fault",
    [
        postings.clear,
        indexing(lambda tokens: tokens | {"stray"}),
        indexing(lambda tokens: tokens - {"walrus"} | {"stray"}),
        sql("UPDATE records SET labels = '', kind = 'other'"),
        sql("DELETE FROM relations"),
        sql("INSERT INTO relations (seq, type, target, scope_id, since) VALUES (99, 'a', 'b', 1, 0)"),
        sql("UPDATE claims SET record_id = 'gone'"),
    ],
    ids=["no index", "stray term", "swapped term", "columns", "lost relation", "stray relation", "stray claim"],
)
def test_what_is_derived_is_made_again_under_a_running_store(stocked, store, doctor, fault):
    before = exported(stocked)
    store.write(fault)
    stocked.lookup("walrus")

    assert_repairs(doctor, "index")

    assert found(stocked, "walrus", tags=["zoo"], kinds=["fact"]) == ["the walrus swims"]
    assert found(stocked, "stray") == []
    assert exported(stocked) == before


def damage(database, statement):
    """Not through `sqlite3.connect`, which `make test-platforms` puts in a mode that forbids this."""
    with closing(sqlite3.Connection(database, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM postings_data WHERE id > 10",
        "DELETE FROM postings_data",
        "UPDATE postings_data SET block = x'ffffffffffffffff' WHERE id = 10",
        "DELETE FROM postings_content",
    ],
    ids=["segments", "all pages", "structure", "content"],
)
def test_an_index_that_has_lost_a_part_is_made_again(stocked, database, doctor, open_memory, statement):
    stocked.close()
    damage(database, statement)

    assert_repairs(doctor, "index")

    assert len(found(open_memory(), "walrus")) == 1


@pytest.mark.sqlite
def test_an_index_that_cannot_be_read_names_doctor_and_needs_no_restart(stocked, database, doctor):
    damage(database, "UPDATE postings_data SET block = x'ffffffffffffffff' WHERE id > 10")
    with pytest.raises(StorageError, match="memoryd doctor"):
        stocked.lookup("walrus")

    assert_repairs(doctor, "index")

    assert stocked.add("another walrus").added
    assert len(found(stocked, "walrus")) == 2


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda data: b"", False),
        (lambda data: data.replace(b"swims", b"swums"), True),
        (lambda data: data + b'{"id": "by hand", "content": "x"}\n', True),
        (lambda data: data + b"\xff\x00torn", True),
    ],
    ids=["emptied", "one letter", "one more record", "junk"],
)
def test_a_file_is_written_again_and_what_only_it_held_is_kept(stocked, doctor, state_dir, change, kept):
    path = state_dir / LIVE
    good, status = path.read_bytes(), path.stat()
    path.write_bytes(change(good))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert_repairs(doctor, "files")

    assert path.read_bytes() == good
    assert [copy.read_bytes() for copy in state_dir.glob("files-set-aside-*/*/*/*")] == [change(good)] * kept


def test_a_lost_folder_is_filled_and_a_stray_file_is_set_aside(stocked, doctor, command, state_dir):
    good = (state_dir / LIVE).read_bytes()
    shutil.rmtree(state_dir / "files")
    assert_repairs(doctor, "files")
    assert (state_dir / LIVE).read_bytes() == good

    shutil.copytree(state_dir / "files/default", state_dir / "files/nobody", ignore=shutil.ignore_patterns("global"))
    assert_repairs(doctor, "files")
    [stray] = state_dir.glob("files-set-aside-*/nobody/shop/memory.jsonl")
    assert f"{stray.parents[2]} holds earlier data" in command("doctor").stdout


@pytest.mark.sqlite
def test_what_an_interrupted_restore_left_is_removed(stocked, doctor, state_dir):
    (state_dir / ".memory.db.restoring").mkdir()
    assert_repairs(doctor, "files")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET body = '{' WHERE seq = 1",
        "UPDATE versions SET body = '{'",
        "UPDATE records SET scope_id = 2 WHERE seq = 1",
        "DELETE FROM records WHERE seq = 1",
        pytest.param("UPDATE records SET body = CAST(x'ff' AS TEXT) WHERE seq = 1", marks=pytest.mark.sqlite),
    ],
)
def test_nothing_is_repaired_from_records_that_are_at_fault(stocked, store, doctor, state_dir, statement):
    good = (state_dir / LIVE).read_bytes()
    store.write(sql(statement))

    assert doctor() == (9, "damaged", ["database"])
    assert (state_dir / LIVE).read_bytes() == good


@pytest.mark.sqlite
class TestADamagedFile:
    @pytest.fixture
    def crashed(self, stocked, store, state_dir, tmp_path, monkeypatch):
        """Damages a copy of the folder as a crash would leave it, with a log. Returns a check that it is untouched."""
        store.write(sql("UPDATE meta SET value = 'x' WHERE name = 'migrated_by'"))
        with store.read() as tx:
            roots = dict(tx.connection.exec_driver_sql("SELECT name, rootpage FROM sqlite_master").all())
        store._database.empty_log()
        store.write(sql("UPDATE files SET tidy_size = tidy_size + 1"))
        shutil.copytree(state_dir, folder := tmp_path / "crashed")
        monkeypatch.setenv("MEMORY_STATE_DIR", str(folder))

        def damage(table):
            with (folder / "memory.db").open("rb+") as file:
                file.seek((roots.get(table, 1) - 1) * 4096)
                file.write(b"\xa5" * 4096)
            before = {
                path: path.read_bytes() for path in (*folder.glob("memory.db"), *folder.glob("*-wal"), folder / LIVE)
            }
            assert len([*filter(None, before.values())]) == 3
            return lambda: before == {path: path.exists() and path.read_bytes() for path in before}

        return damage

    @pytest.mark.parametrize("table", ["the header", "meta", "records"])
    def test_it_is_named_and_left_byte_for_byte(self, crashed, command, tmp_path, table):
        untouched = crashed(table)

        for words, code in (
            (["doctor"], 9),
            (["backup", "b.db"], 1),
            (["list"], 1),
            (["add", "x"], 1),
            (["export"], 1),
        ):
            ended = command(*words)
            assert ended.returncode == code
            assert f"{tmp_path / 'crashed' / 'memory.db'} is damaged" in ended.stdout + ended.stderr
        gc.collect()  # a connection that was left open makes its checkpoint now
        assert untouched()
        assert not (tmp_path / "b.db").exists()

    def test_once_it_has_shown_nothing_is_written_and_other_reads_go_on(self, crashed, open_memory, stocked, tmp_path):
        untouched = crashed("versions")
        memory = open_memory()
        with pytest.raises(StorageError, match="damaged"):
            memory.export()

        for write in (lambda: memory.add("more"), memory.compact):
            with pytest.raises(StorageError, match="damaged"):
                write()
        assert listed(memory) == listed(stocked)
        memory.close()
        assert untouched()

    @pytest.mark.parametrize("way", ["import", "restore"])
    def test_the_ways_back(self, stocked, crashed, command, open_memory, doctor, tmp_path, state_dir, monkeypatch, way):
        crashed("records")
        folder = tmp_path / "crashed"
        assert doctor()[0] == 9
        if way == "import":
            for path in [path for suffix in ("", "-wal", "-shm") for path in folder.glob(f"memory.db{suffix}")]:
                path.rename(tmp_path / path.name)
            assert command("import", folder / "files").returncode == 0
        else:
            with monkeypatch.context() as patch:
                patch.setenv("MEMORY_STATE_DIR", str(state_dir))
                command("backup", "saved.db")
            assert command("restore", "saved.db").returncode == 0

        assert doctor() == (0, "ok", [])
        assert sorted(exported(open_memory()).split(b"\n")) == sorted(exported(stocked).split(b"\n"))
