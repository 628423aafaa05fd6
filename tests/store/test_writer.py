import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pytest

from memoryd import StorageError, UnavailableError
from memoryd.records.change import first_version
from memoryd.schemas.records import NewRecord
from memoryd.store import backend, changes, rows, writer
from tests.contents import found, listed


@contextmanager
def one_group(store):
    """Keep the writer busy, so that the writes submitted meanwhile are all waiting when it is free."""
    started, release = threading.Event(), threading.Event()
    store.submit(lambda _: (started.set(), release.wait()))
    started.wait()
    try:
        yield
    finally:
        release.set()


@pytest.fixture(autouse=True)
def _groups_have_no_deadline(monkeypatch):
    monkeypatch.setattr(writer, "_GROUP_SECONDS", 600)


def adding(content, *, then=lambda tx: tx, **fields):
    def work(tx):
        rows.add(tx, first_version(tx, NewRecord(content=content, **fields)))
        return then(tx)

    return work


def failing_with(error):
    def fail(_):
        raise error

    return fail


def test_waiting_writes_share_one_transaction(memory, store):
    with one_group(store):
        replies = [store.submit(adding(str(n))) for n in range(30)]

    assert len({reply.result() for reply in replies}) == 1
    assert memory.stats().records == 30


def test_no_write_is_acknowledged_before_its_group_commits(memory, store):
    with one_group(store):
        first = store.submit(adding("first"))
        during = store.submit(lambda _: (first.done(), listed(memory)))

    assert during.result() == (False, [])
    assert listed(memory) == ["first"]


def test_one_failure_is_undone_and_spares_its_neighbours(memory, store):
    with one_group(store):
        before = store.submit(adding("walrus before"))
        failed = store.submit(adding("walrus failed", project="new", then=failing_with(ValueError("a bug"))))
        after = store.submit(adding("walrus after", project="new"))

    assert before.result() is after.result()
    assert isinstance(failed.exception(), ValueError)
    assert sorted(found(memory, "walrus", project="new")) == ["walrus after", "walrus before"]
    with store.read() as tx:
        assert len(changes.after(tx, 0, limit=10)) == 2


def test_a_record_added_and_deleted_in_one_group_is_not_indexed(memory, store):
    def add_and_delete(tx):
        rows.remove(tx, [rows.handle(rows.add(tx, first_version(tx, NewRecord(content="walrus"))))])

    store.write(add_and_delete)
    memory.add("seal")

    assert found(memory, "walrus") == []


@pytest.mark.sqlite
def test_a_full_disk_fails_the_whole_group_and_the_writer_carries_on(memory, store):
    def limit_pages(count):
        store.write(lambda tx: tx.command(f"PRAGMA max_page_count = {count}"))

    limit_pages(100)
    with one_group(store):
        replies = [store.submit(adding("small")), store.submit(adding("x" * 900_000))]

    assert [reply.exception().code for reply in replies] == ["disk_full"] * 2
    limit_pages(100_000)
    memory.add("later")
    assert listed(memory) == ["later"]


def test_a_full_queue_refuses_further_writes_as_retryable(store, monkeypatch):
    monkeypatch.setattr(writer, "QUEUE_LIMIT", 2)

    with one_group(store):
        accepted = [store.submit(adding(text)) for text in "ab"]
        with pytest.raises(UnavailableError, match="try again"):
            store.submit(adding("c"))

    assert [reply.exception() for reply in accepted] == [None, None]


def test_closing_finishes_accepted_writes_and_refuses_new_ones(memory, store, open_memory):
    for n in range(50):
        store.submit(adding(str(n)))
    memory.close()

    for use in (lambda: memory.add("late"), memory.list):
        with pytest.raises(StorageError, match="closed"):
            use()
    assert open_memory().stats().records == 50


@pytest.mark.sqlite
def test_commits_are_synced_to_a_write_ahead_log(store):
    def pragma(name):
        return store.write(lambda tx: tx.connection.exec_driver_sql(f"PRAGMA {name}").scalar())

    assert (pragma("journal_mode"), pragma("synchronous")) == ("wal", 2)


@pytest.mark.sqlite
def test_an_add_waits_out_a_write_lock_held_for_two_seconds(memory, database):
    with closing(sqlite3.connect(database)) as holder, ThreadPoolExecutor(1) as pool:
        holder.execute("BEGIN IMMEDIATE")
        add = pool.submit(memory.add, "patient")
        assert not wait([add], timeout=2).done
        assert listed(memory) == []
        holder.rollback()

        assert add.result().added


@pytest.mark.sqlite
def test_a_lock_that_is_never_released_gives_a_retryable_error(open_memory, database, monkeypatch):
    monkeypatch.setattr(backend, "LOCK_WAIT_SECONDS", 0.05)
    memory = open_memory()

    with closing(sqlite3.connect(database)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        with pytest.raises(UnavailableError, match="try again"):
            memory.add("impatient")

    assert memory.add("impatient").added


def test_a_write_outwaits_a_long_one_of_another_process(memory, open_memory, monkeypatch):
    monkeypatch.setattr(backend, "LOCK_WAIT_SECONDS", 0.05)
    other = open_memory()

    def hold(_):
        add = pool.submit(other.add, "patient")
        assert not wait([add], timeout=0.3).done
        return add

    with ThreadPoolExecutor(1) as pool:
        assert memory._store.write_at_length(hold).result().added
