"""Deleted text must be in no byte of the state folder after a compaction."""

import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks import full_disk
from benchmarks.durability.children import server
from memoryd.records import clear
from memoryd.store import vectors
from memoryd.store.sqlite import erasure
from memoryd.upkeep.mirror import Mirror
from tests.contents import load

pytestmark = pytest.mark.sqlite

SCAN = r"""
import pathlib, re, sys
for path in pathlib.Path(sys.argv[1]).rglob("*"):
    data = bytes(path.relative_to(sys.argv[1])) + (path.read_bytes() if path.is_file() and path.stat().st_size else b"")
    print(*(len(word) if word.isalpha() else int(word) for word in re.findall(rb"zq(\d+|x+)qz", data)))
"""


@pytest.fixture
def secrets_on_disk(state_dir):
    """The numbers of the words like zq7qz, or zqxxxqz for 3, in the names and bytes of the state folder's files."""

    def scan():
        # In another process, because closing the database file here would drop SQLite's locks on it.
        return set(map(int, subprocess.check_output([sys.executable, "-c", SCAN, state_dir]).split()))

    return scan


@pytest.fixture(params=["at once", "in steps"])
def _either_way(request, monkeypatch):
    """A small store is treated as a large one would be, too."""
    if request.param == "in steps":
        monkeypatch.setattr(erasure, "SMALL_BYTES", 0)
        monkeypatch.setattr(clear, "FEW", 0)


either_way = pytest.mark.usefixtures("_either_way")


@either_way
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


@either_way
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


@either_way
def test_everything_that_sessions_hooks_and_imports_left_goes_with_a_clear(memory, hook, secrets_on_disk, state_dir):
    memory.add("zq0qz", user="other")
    memory.add("zq1qz is quoted in the prompt", project="shop", kind="rule")
    session = memory.sessions.start("zq2qz", project="shop", ticket="zq3qz", idempotency_key="start").session_id
    memory.sessions.iterate(session, "zq4qz", decisions=["zq5qz"], idempotency_key="iterate")
    memory.scratch.put(session, "zq6qz", ["zq7qz"], idempotency_key="scratch")
    memory.sessions.phase(session, "building", summary="zq8qz", idempotency_key="phase")
    memory.sessions.finalize(session, changes_made="zq9qz", idempotency_key="finalize")
    memory.tasks.claim(memory.tasks.add("zq10qz", project="shop").id, "zq11qz", idempotency_key="claim")
    memory.events.publish("skill_invoke", project="shop", name="zq12qz", idempotency_key="publish")
    for text in ("zq13qz", "zq14qz"):  # the second is a conflict, which the receipt lists
        entries = [{"title": "zq15qz", "key": "zq16qz", "content": text}]
        load(memory, entries, project="shop", on_conflict="keep", idempotency_key=text)
    assert "zq1qz" in hook("SessionStart")
    hook("UserPromptSubmit", "what about zq17qz and zq1qz?")
    hook("PostCompact", "A summary of the work on zq18qz, long enough to be worth keeping for the next session.")
    memory.compact()
    assert secrets_on_disk() == set(range(19)) - {14, 17}
    assert list(state_dir.glob("hooks/*.ids"))

    memory.clear(user="default", project="shop")
    memory.compact()

    assert secrets_on_disk() == {0}


@either_way
def test_vectors_go_with_their_record(memory, secrets_on_disk):
    ids = [memory.add(text).id for text in ("kept", "deleted")]

    def embed(tx):
        vectors.save(tx, [(one, b"zq%dqz" % ids.index(one.record.id)) for one in vectors.lacking_below(tx, 9, limit=9)])

    memory._store.write(embed)
    assert secrets_on_disk() == {0, 1}
    memory.delete(ids[1])
    memory.compact()

    assert secrets_on_disk() == {0}


@either_way
def test_search_terms_go_although_they_are_spelt_otherwise_than_the_text(memory, secrets_on_disk):
    """The index cuts a word at its digits, and leaves out the start that a term shares with the one before."""
    ids = [memory.add(f"{first}ZQ{'X' * number}QZ").id for number, first in enumerate("ABCDEF", 1)]
    assert secrets_on_disk() == set(range(1, 7))
    for one in ids[1:]:
        memory.delete(one)
    memory.compact()

    assert secrets_on_disk() == {1}


def test_half_written_files_from_a_crash_go_too(memory, state_dir, secrets_on_disk):
    memory.add("zq0qz")
    session = memory.sessions.start("zq1qz", project="shop").session_id
    memory.sessions.iterate(session, "zq2qz")
    memory.compact()
    for folder in ("files/default/global", "projects/default/shop"):
        (state_dir / folder / ".memory.jsonl.0123.partial").write_text("zq3qz")

    memory.clear(user="default", project="shop")
    memory.compact()

    assert secrets_on_disk() == {0}


@either_way
def test_a_clear_in_the_middle_of_one_compaction_is_erased_by_the_next(open_memory, monkeypatch, secrets_on_disk):
    def clear_first(mirror):
        memory.clear(user="zq1qz", all_projects=True)
        return tidy(mirror)

    tidy = Mirror.tidy
    monkeypatch.setattr(Mirror, "tidy", clear_first)
    memory = open_memory()
    memory.sessions.iterate(memory.sessions.start("zq0qz").session_id, "a step")
    memory.sessions.iterate(memory.sessions.start("zq2qz", user="zq1qz").session_id, "zq3qz")

    memory.compact()
    memory.compact()

    assert secrets_on_disk() == {0}


def test_text_is_erased_while_a_server_and_a_reader_have_the_store_open(memory, open_memory, secrets_on_disk):
    with server(memory.settings), ThreadPoolExecutor(1) as pool:
        memory.add("zq0qz")
        doomed = memory.add("zq1qz").id
        with open_memory()._store.read() as tx:
            assert vectors.lacking_below(tx, 9, limit=9)  # from here on it holds a snapshot that has the text
            memory.delete(doomed)
            compaction = pool.submit(memory.compact)
            with pytest.raises(TimeoutError):
                compaction.result(timeout=1)
        compaction.result()

        assert secrets_on_disk() == {0}


@either_way
def test_text_that_an_earlier_release_left_in_free_pages_goes_too(memory, state_dir, secrets_on_disk):
    memory.add("zq0qz")
    with closing(sqlite3.connect(state_dir / "memory.db", isolation_level=None)) as db:
        db.executescript("PRAGMA secure_delete = FAST; CREATE TABLE gone (text)")
        db.execute("INSERT INTO gone VALUES (?)", ("zq1qz".ljust(1000) * 1200,))
        db.execute("DROP TABLE gone")
    memory.delete(memory.add("zq2qz").id)
    memory._store._database.empty_log()
    assert 1 in secrets_on_disk()

    memory.compact()

    assert secrets_on_disk() == {0}


@pytest.mark.slow
def test_a_nearly_full_disk_is_left_as_it_was_and_the_text_goes_once_there_is_room(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*full_disk.IN_A_NAMESPACE, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")

    outcome = full_disk.on_a_small_disk(tmp_path, 500)

    assert outcome.code == "disk_full"
    assert "not yet erased from the disk. That needs" in outcome.message
    assert outcome.free_after >= outcome.free_before
    assert outcome.erased_later
