"""Adds that wait together are written together, and nobody can tell."""

import random
import threading
from concurrent.futures import Future, wait
from itertools import count

import pytest

from memoryd import ConflictError, InvalidInputError, MemorydError
from memoryd.schemas.records import NewRecord
from memoryd.transfer.imports import importing, merging
from memoryd.verbs import Call, Verbs
from tests.contents import exported, found, listed, load


def together(memory, adds):
    """Each is a record's fields, and perhaps a `retry` key."""
    with memory._store._writer.paused():
        replies = [submit(memory, **add) for add in adds]
    wait(replies)
    return replies


def one_by_one(memory, adds):
    return [reply for add in adds for reply in together(memory, [add])]


def submit(memory, retry=None, **fields):
    memory._submit_add(Call(Verbs.add, NewRecord(**fields), idempotency_key=retry), reply := Future())
    return reply


def test_duplicates_that_wait_together_have_one_winner(memory):
    stored = memory.add("old").id
    adds = [{"content": "new"}, {"content": "old"}, {"content": "new", "dedup": False}, {"content": "new"}]
    results = [reply.result() for reply in together(memory, adds)]

    assert [result.existing_id for result in results] == [None, stored, None, results[0].id]
    assert found(memory, "new") == ["new", "new"]


def test_a_refusal_is_its_callers_own(memory):
    memory.add("holder", key="k", idempotency_key="used")
    refused = [
        ({"content": "clash", "key": "k"}, ConflictError),
        ({"content": "other", "retry": "used"}, InvalidInputError),
        ({"content": "task", "kind": "task", "status": "no such stage"}, InvalidInputError),
    ]
    for number, (add, error) in enumerate(refused):
        project = f"new {number}"
        before, failed, after = together(
            memory, [{"content": "before", "project": project}, add, {"content": "after", "project": project}]
        )
        assert (before.result().added, type(failed.exception()), after.result().added) == (True, error, True)
        assert listed(memory, project=project) == ["after", "before", "holder"]


def test_a_retry_that_catches_up_with_its_first_try_gets_its_outcome(memory):
    yes = {"content": "yes", "kind": "message"}
    adds = [yes | {"retry": "a"}, yes | {"retry": "b"}, yes | {"retry": "a"}, {"content": "no", "retry": "a"}]
    first, second, retry, misuse = together(memory, adds)

    assert first.result() == retry.result() != second.result()
    assert misuse.exception().code == "idempotency_key_reused"
    assert listed(memory) == ["yes", "yes"]


def test_a_long_record_is_not_indexed_on_the_event_loop(api, memory, monkeypatch):
    threads, draft = [], memory._adds.draft
    monkeypatch.setattr(memory._adds, "draft", lambda new: threads.append(threading.current_thread()) or draft(new))
    for fields in ({"content": "word " * 20_000}, {"content": "short", "tags": ["word " * 200] * 100}):
        assert api.post("/v1/records", json=fields).status_code == 201

    assert len(threads) == 2
    assert api.portal.call(threading.current_thread) not in threads


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_ends_as_it_would_one_by_one(open_memory, tmp_path, clock, seed):
    chance = random.Random(seed)
    # Half of the mixes hold nothing that can fail, since one failure has the rest done one by one.
    risky = [{"key": "k"}, {"retry": "r"}, {"kind": "task", "status": "no such stage"}] * (seed % 2)
    extras = [{}, {}, {"dedup": False}, {"fingerprint": "f"}, {"project": "p"}, {"kind": "message"}, *risky]
    extras += [{"session": "s", "dedup": False}, {"relations": [{"type": "supersedes", "to": "seed"}]}]
    adds = [{"content": chance.choice(["old", "ant", "bee", "cat"])} | chance.choice(extras) for _ in range(40)]
    adds = [{"retry": f"own {place}"} | add if place % 3 else add for place, add in enumerate(adds)]
    stores = [open_memory(state_dir=tmp_path / name) for name in "ab"]
    for memory in stores:
        memory.add("old")
    clock.advance(days=1)  # so that its claim has expired, and is still there
    for memory in stores:
        session = {"content": "idle", "kind": "session", "key": "s", "status": "closed"}
        load(memory, [{"format_version": 1, "id": "seed", "content": "seed"}, session])

    assert story(stores[0], together(stores[0], adds)) == story(stores[1], one_by_one(stores[1], adds))


def test_an_import_ends_as_it_would_entry_by_entry(open_memory, tmp_path, monkeypatch):
    chance = random.Random(0)
    extras = [{}, {}, {"key": "k"}, {"project": "p"}, {"format_version": 1}, {"format_version": 1, "project": "p"}]
    extras += [{"relations": [{"type": "supersedes", "to": "3"}]}, {"archived_at": "2026-01-01T00:00:00Z"}]
    files = [
        [{"id": str(chance.randrange(30)), "content": chance.choice("ab")} | chance.choice(extras) for _ in range(60)]
        for _ in range(2)
    ]

    def ending(name):
        memory = open_memory(state_dir=tmp_path / name, new_id=map(str, count()).__next__)
        return [load(memory, entries) for entries in files], exported(memory), memory.events.list(after=0)

    def entry_by_entry(tx, batch, *rules):
        return [merging._merge(tx, one, *rules) for one in batch]

    in_bulk = ending("a")
    monkeypatch.setattr(importing, "merge_all", entry_by_entry)
    assert in_bulk == ending("b")
    assert all((report.imported > 0, report.errors) == (True, []) for report in in_bulk[0])


def story(memory, replies):
    """With each id replaced by its record's place in the order of writing."""
    records = memory.list(all_projects=True, include_superseded=True, limit=100).records[::-1]
    places = {record.id: place for place, record in enumerate(records)}
    outcomes = [
        reply.exception().code
        if isinstance(reply.exception(), MemorydError)
        else (reply.result().added, places[reply.result().id or reply.result().existing_id])
        for reply in replies
    ]
    events = [(event.type, places[event.record_id], event.version) for event in memory.events.list(after=0).events]
    ranked = [(places[match.id], match.score) for match in memory.lookup("ant bee", limit=50).results]
    stored = [one.model_dump(exclude={"id"}) | {"superseded_by": places.get(one.superseded_by)} for one in records]
    return outcomes, stored, events, ranked
