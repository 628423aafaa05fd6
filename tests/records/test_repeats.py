"""A write that was acknowledged can be found, and what it carried is kept."""

from datetime import timedelta

import pytest

from memoryd import ConflictError
from tests.contents import found, listed

keyed_or_not = pytest.mark.parametrize("key", [None, "k"])


@keyed_or_not
@pytest.mark.parametrize("hours_between", [0.5, 2])
@pytest.mark.parametrize("later", [timedelta(hours=5), None])
def test_a_repeat_that_lasts_longer_is_found_after_the_first_has_expired(memory, clock, key, hours_between, later):
    memory.add("walrus", key=key, expires_at=clock.now + timedelta(hours=1))
    clock.advance(hours=hours_between)
    again = memory.add("walrus", key=key, expires_at=later and clock.now + later)
    clock.advance(hours=4)

    assert [match.id for match in memory.lookup("walrus").results] == [again.id or again.existing_id]
    assert not memory.add("walrus", key=key).added


@keyed_or_not
@pytest.mark.parametrize("hours", [-1, 1])
def test_a_repeat_never_shortens_a_life(memory, clock, key, hours):
    first = memory.add("walrus", key=key).id

    assert memory.add("walrus", key=key, expires_at=clock.now + timedelta(hours=hours)).existing_id == first
    assert (memory.get(first).expires_at, memory.get(first).version) == (None, 1)


def test_a_text_that_has_expired_already_is_still_stored_once(memory, clock):
    assert [memory.add("walrus", expires_at=clock.ago(hours=1)).added for _ in range(2)] == [True, False]


@keyed_or_not
@pytest.mark.parametrize(
    ("fields", "days_old"),
    [({"kind": "pattern"}, 8), ({"kind": "research", "category": "security"}, 0.9), ({}, 89.5), ({}, 100)],
)
def test_a_repeat_renews_a_record_at_the_end_of_its_life(memory, clock, key, fields, days_old):
    memory.add("walrus", key=key, created_at=clock.ago(days=days_old), **fields)
    memory.add("walrus", key=key, **fields)
    clock.advance(hours=20)
    memory.compact()

    assert found(memory, "walrus") == ["walrus"]


@keyed_or_not
def test_a_repeat_that_brings_nothing_writes_nothing(memory, clock, key):
    record = {"content": "walrus", "key": key, "tags": ["zoo"], "metadata": {"run": 1}, "severity": "low"}
    memory.add(**record)
    position = memory.events.list().position
    clock.advance(hours=23)
    memory.add(**record | {"session": "later", "metadata": {"run": 2}, "severity": "high"})

    assert memory.events.list().position == position


@keyed_or_not
@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_record_gains_what_its_repeat_carries(memory, key, in_one_batch):
    outdated = memory.add("the walrus sleeps").id
    first = {"content": "the walrus swims", "key": key, "tags": ["a"], "metadata": {"by": "first"}}
    repeats = [
        first | {"tags": ["b", "a"], "paths": ["pool.py"], "metadata": {"by": "second", "ref": 7}, "pinned": True},
        first | {"severity": "high", "relations": [{"type": "supersedes", "to": outdated}]},
    ]
    for batch in [[first, *repeats]] if in_one_batch else [[one] for one in (first, *repeats)]:
        memory.add_batch(batch)

    [record] = memory.list().records
    assert (record.tags, record.paths, record.metadata) == (["a", "b"], ["pool.py"], {"by": "first", "ref": 7})
    assert (record.pinned, record.severity, record.version) == (True, "high", 3)
    assert [match.id for match in memory.lookup(paths=["pool.py"]).results] == [record.id]


def test_a_full_list_gains_nothing_so_that_the_record_can_still_be_imported(memory):
    first = memory.add("walrus", tags=[str(n) for n in range(999)]).id
    memory.add("walrus", tags=["a", "b"])

    assert memory.get(first).tags[-2:] == ["998", "a"]


def test_an_expired_record_does_not_keep_out_a_fresh_one_of_its_own_batch(memory, clock):
    expired, fresh = {"content": "walrus", "expires_at": clock.ago(hours=1)}, {"content": "walrus"}
    results = memory.add_batch([expired, fresh, fresh]).results

    assert [result.existing_id for result in results] == [None, None, results[1].id]
    assert found(memory, "walrus") == ["walrus"]


@pytest.mark.parametrize(
    ("change", "is_found"),
    [({"content": "the walrus swims"}, True), ({"title": "Pool"}, True), ({"content": "walrus", "tags": ["a"]}, False)],
)
def test_new_text_takes_a_past_expiry_away(memory, clock, change, is_found):
    memory.patch(memory.add("walrus", expires_at=clock.ago(hours=1)).id, **change)

    assert bool(found(memory, "walrus")) == is_found


def test_new_text_keeps_an_expiry_that_is_still_to_come_or_is_sent_with_it(memory, clock):
    soon, past = clock.now + timedelta(hours=1), clock.ago(hours=1)

    assert memory.patch(memory.add("one", expires_at=soon).id, content="two").expires_at == soon
    assert memory.patch(memory.add("three", expires_at=past).id, content="four", expires_at=past).stale


@pytest.mark.parametrize(
    ("verb", "text", "is_found"), [("add", "30 s", 1), ("upsert", "90 s", 1), ("upsert", "30 s", 0)]
)
def test_a_superseded_key_is_current_again_once_it_is_added_or_gets_new_text(memory, verb, text, is_found):
    old = memory.add("30 s", key="timeout").id
    memory.add("60 s", relations=[{"type": "supersedes", "to": old}])
    getattr(memory, verb)(text, key="timeout")

    assert listed(memory).count(text) == is_found


def test_an_add_to_a_project_changes_no_global_record_and_says_what_hides_it(memory):
    old = memory.add("30 s", key="timeout", project="shop").id
    newer = memory.add("60 s", relations=[{"type": "supersedes", "to": old}]).id

    with pytest.raises(ConflictError, match="A global record supersedes it"):
        memory.add("30 s", key="timeout", project="shop")
    assert memory.get(newer).version == 1
