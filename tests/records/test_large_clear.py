"""A clear of many records hides them in one commit, and removes their rows afterwards."""

import json

import pytest

from memoryd.errors import NotFoundError, StorageError
from memoryd.records import clear
from memoryd.store import checks, detached, scopes, vectors
from memoryd.store.database import Store
from memoryd.store.tables import RECORDS, VERSIONS
from memoryd.upkeep.doctor import examine
from tests.contents import load

SHOP = {"user": "default", "project": "shop"}


@pytest.fixture(autouse=True)
def _few_are_many(monkeypatch):
    monkeypatch.setattr(clear, "FEW", 2)
    monkeypatch.setattr(detached, "STEP_RECORDS", 2)


@pytest.fixture
def ids(memory, clock):
    """Five notes to clear, of which one has a history and one is archived."""
    memory.add("a walrus elsewhere", project="other")
    old = memory.add("walrus 0", project="shop", created_at=clock.ago(days=100)).id
    memory.compact()
    ids = [old, *(memory.add(f"walrus {n}", project="shop", key=f"k{n}").id for n in range(1, 5))]
    memory.patch(ids[1], metadata={"edited": True})
    memory._mirror.follow()
    assert len(memory.lookup("walrus", project="shop", limit=9).results) == 4
    return ids


@pytest.fixture
def cut_off(memory, monkeypatch):
    """Clears, but stops after the first commit, as in a crash."""

    def fail(*_):
        raise StorageError("cut off")

    def run(**fields):
        with monkeypatch.context() as patch:
            patch.setattr(Store, "remove_detached", fail)
            result = memory.clear(**SHOP, **fields)
        with memory._store.read() as tx:
            assert scopes.detached(tx)
        return result

    return run


def exported(memory):
    with memory.export(format="jsonl") as file:
        return file.read()


def contents(memory, **view):
    return sorted(one.content for one in memory.list(project="shop", **view).records)


def in_file(memory, state_dir):
    memory._mirror.follow()
    last = {}
    for line in map(json.loads, (state_dir / "files/default/shop/memory.jsonl").read_text().splitlines()):
        last[line["id"]] = line.get("content")
    return sorted(filter(None, last.values()))


def rows_in(memory, table):
    with memory._store.read() as tx:
        return len(tx.rows(table.select()))


def test_every_read_loses_all_of_them_with_the_first_commit(memory, ids, cut_off):
    assert cut_off().cleared == 5

    assert rows_in(memory, RECORDS) == 6
    assert contents(memory) == contents(memory, archived=True) == []
    assert [one.content for one in memory.lookup("walrus", all_projects=True).results] == ["a walrus elsewhere"]
    assert exported(memory).count(b"walrus") == 1
    assert (memory.stats().records, memory.stats().archived) == (1, 0)
    assert memory.clear(**SHOP, dry_run=True).cleared == 0
    for record_id in ids:
        for verb in (memory.get, memory.history, memory.verify, memory.delete):
            with pytest.raises(NotFoundError):
                verb(record_id)
    with memory._store.read() as tx:
        assert len(vectors.lacking_below(tx, 99, limit=99)) == 1
        assert not checks.inspect_records(tx, memory._store.analyze).damage


def test_the_rows_go_and_listeners_and_files_learn_of_each(memory, ids, state_dir):
    position = memory.events.list().position
    memory.delete(ids[4])

    assert memory.clear(**SHOP).cleared == 4

    events = memory.events.list(after=position).events
    assert sorted((one.type, one.project, one.record_id) for one in events) == [
        ("memory_delete", "shop", record_id) for record_id in sorted(ids)
    ]
    assert (rows_in(memory, RECORDS), rows_in(memory, VERSIONS)) == (1, 0)
    assert in_file(memory, state_dir) == []


def test_what_is_written_meanwhile_stays_and_a_retry_clears_nothing_more(memory, ids, cut_off, state_dir):
    cut_off(idempotency_key="once")

    assert memory.add("walrus 2", project="shop").added
    assert memory.upsert("a new holder", project="shop", key="k3").created
    memory.add("a third", project="shop")
    assert memory.clear(**SHOP, idempotency_key="once").cleared == 5
    assert memory.compact().archived == 0

    assert contents(memory) == in_file(memory, state_dir) == ["a new holder", "a third", "walrus 2"]
    assert rows_in(memory, RECORDS) == 4
    assert examine(memory.settings, repair=False).status == "ok"


def test_an_import_brings_back_ids_whose_rows_are_still_there(memory, ids, cut_off, state_dir):
    before = exported(memory)
    cut_off()

    load(memory, before)
    memory._store.remove_detached()

    assert sorted(exported(memory).splitlines()) == sorted(before.splitlines())
    assert in_file(memory, state_dir) == [f"walrus {n}" for n in range(1, 5)]
    assert examine(memory.settings, repair=False).status == "ok"


def test_what_a_filter_spares_stays_whole(memory, ids, cut_off, state_dir, clock):
    position = memory.events.list().position
    old = memory.add("the old walrus rule", project="shop", kind="rule").id
    new = memory.add("draft", project="shop", kind="rule", relations=[{"type": "supersedes", "to": old}]).id
    memory.patch(new, content="the new walrus rule")
    memory.events.publish("skill_invoke", project="shop", name="deploy")
    events = memory.events.list(after=position).events

    assert cut_off(kinds=[memory.get(ids[1]).kind]).cleared == 5

    assert [one.id for one in memory.lookup("walrus", project="shop").results] == [new]
    assert memory.events.list(after=position).events == events
    assert exported(memory).count(b"draft") == 1
    assert examine(memory.settings, repair=False).status == "ok"
    assert in_file(memory, state_dir) == ["the new walrus rule", "the old walrus rule"]
    assert (rows_in(memory, RECORDS), rows_in(memory, VERSIONS)) == (3, 1)


def test_a_project_can_be_cleared_again_before_its_rows_have_gone(memory, ids, cut_off):
    cut_off()
    memory.add_batch([{"content": f"seal {n}", "project": "shop"} for n in range(3)])

    assert cut_off().cleared == 3
    memory.compact()

    assert rows_in(memory, RECORDS) == 1
    with memory._store.read() as tx:
        assert not scopes.detached(tx)
        assert [one.project for one in scopes.matching(tx)] == ["other"]


def test_a_filter_that_matches_the_smaller_part_removes_it_at_once(memory, ids):
    memory.add_batch([{"content": f"seal {n}", "project": "shop", "session": "s"} for n in range(3)])

    assert memory.clear(**SHOP, session="s").cleared == 3
    assert contents(memory) == [f"walrus {n}" for n in range(1, 5)]


def test_many_small_projects_are_cleared_together(memory, ids, monkeypatch):
    monkeypatch.setattr(detached, "STEP_RECORDS", 6)
    memory.add_batch([{"content": f"seal {n}", "project": f"p{n % 5}"} for n in range(9)])
    memory.add("kept", user="other")

    assert memory.clear(user="default", all_projects=True).cleared == 15

    assert rows_in(memory, RECORDS) == 1
    with memory._store.read() as tx:
        assert not scopes.detached(tx)
