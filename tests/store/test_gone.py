"""A store whose files are taken away acknowledges no more writes."""

import shutil
import subprocess

import pytest

from memoryd import StorageError
from memoryd.config.discovery import Server, announced, running_server
from memoryd.store import meta
from tests.contents import exported, listed, parsed


def copy_over(source, target):
    """In another process: closing the file here would drop SQLite's locks on it."""
    subprocess.run(["cp", "-a", source, target], check=True)


HARM = {
    "folder removed": lambda ours, theirs: shutil.rmtree(ours),
    "folder moved": lambda ours, theirs: ours.rename(ours.with_name("moved")),
    "folder replaced": lambda ours, theirs: (shutil.rmtree(ours), theirs.rename(ours)),
    "database removed": lambda ours, theirs: (ours / "memory.db").unlink(),
    "database swapped": lambda ours, theirs: (theirs / "memory.db").replace(ours / "memory.db"),
    "database copied over": lambda ours, theirs: copy_over(theirs / "memory.db", ours / "memory.db"),
    "WAL removed": lambda ours, theirs: (ours / "memory.db-wal").unlink(),
}


@pytest.mark.sqlite
@pytest.mark.parametrize("harm", HARM)
def test_writes_are_refused_and_health_says_why(memory, api, open_memory, state_dir, tmp_path, harm):
    other = open_memory(state_dir=tmp_path / "other")
    other.add("theirs")
    other.close()
    memory.add("ours")

    HARM[harm](state_dir, other.settings.state_dir)

    for reply in (api.post("/v1/records", json={"content": "lost"}), api.get("/health")):
        assert (reply.status_code, reply.json()["code"]) == (507, "store_gone")
        assert "while memoryd had it open" in reply.json()["detail"]
        assert state_dir.parent.name not in reply.text


@pytest.mark.sqlite
def test_an_earlier_copy_of_the_same_database_is_noticed(memory, state_dir, tmp_path):
    memory.delete(memory.add("one").id)
    memory.compact()
    copy_over(state_dir / "memory.db", tmp_path / "earlier.db")
    memory.delete(memory.add("two").id)
    memory.compact()

    copy_over(tmp_path / "earlier.db", state_dir / "memory.db")

    with pytest.raises(StorageError, match="copied over"):
        memory.add("lost")


@pytest.mark.sqlite
def test_an_earlier_copy_of_the_whole_folder_is_noticed(memory, state_dir, tmp_path):
    memory.add("one")
    copy_over(state_dir, tmp_path / "earlier")
    memory.add("two")

    copy_over(f"{tmp_path / 'earlier'}/.", state_dir)

    with pytest.raises(StorageError, match="copied over"):
        memory.add("three")


@pytest.mark.sqlite
def test_a_folder_that_goes_during_a_write_fails_that_write(memory, state_dir):
    with pytest.raises(StorageError, match="removed or replaced"):
        memory._store.write(lambda tx: shutil.rmtree(state_dir))


def test_a_database_whose_content_is_now_another_stores_is_not_written(memory):
    memory._store.write(lambda tx: meta.put(tx, "store_id", "another"))

    for call in (lambda: memory.add("lost"), memory.health):
        with pytest.raises(StorageError, match="another store"):
            call()


@pytest.mark.sqlite
def test_the_records_can_still_be_exported_and_the_folder_is_not_brought_back(memory, state_dir):
    memory.add_batch([{"content": f"{number}" + " " * 900_000} for number in range(3)])
    shutil.rmtree(state_dir)

    assert len(parsed(exported(memory))) == 3
    memory.close()
    assert not state_dir.exists()


@pytest.mark.sqlite
def test_a_folder_that_is_put_back_is_written_again(memory, state_dir):
    moved = state_dir.rename(state_dir.with_name("moved"))
    with pytest.raises(StorageError):
        memory.add("refused")
    moved.rename(state_dir)

    memory.add("kept")

    assert listed(memory) == ["kept"]


@pytest.mark.sqlite
def test_a_new_store_in_the_same_place_is_left_alone(open_memory, state_dir):
    old = open_memory()
    old.add("old")
    old.compact()
    shutil.rmtree(state_dir)
    new = open_memory()
    new.add("new")
    new.compact()

    with pytest.raises(StorageError):
        old.compact()
    old.close()
    new.add("newer")

    assert not list(state_dir.glob("*set-aside*"))
    assert listed(open_memory()) == ["newer", "new"]


def test_a_server_that_stops_leaves_the_address_of_the_one_in_the_new_folder(tmp_path):
    (folder := tmp_path / "state").mkdir()
    old = announced(folder, Server("http://127.0.0.1:1", None))
    address = old.__enter__()
    shutil.rmtree(folder)
    folder.mkdir()

    with announced(folder, new := Server("http://127.0.0.1:2", None)):
        address.withdraw()  # as it stops listening
        old.__exit__(None, None, None)
        assert running_server(folder) == new
