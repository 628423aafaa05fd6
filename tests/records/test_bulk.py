"""Changing many records at once, single entries of metadata, and only if nothing else has."""

import pytest

from memoryd import ConflictError, InvalidInputError
from memoryd.records import bulk


def contents(memory, **request):
    return [record.content for record in memory.list(**request).records]


def test_a_list_comes_in_each_order(memory, clock):
    first = memory.add("first").id
    memory.add("imported", created_at="2020-01-01T00:00:00Z", updated_at=clock().replace(year=clock().year + 1))
    clock.advance(seconds=1)
    second = memory.add("second").id
    clock.advance(seconds=1)
    memory.patch(first, tags=["a"])
    clock.advance(seconds=1)
    memory.verify(second)
    assert contents(memory) == contents(memory, order="oldest")[::-1] == ["second", "first", "imported"]
    assert contents(memory, order="updated") == ["imported", "first", "second"]
    assert contents(memory, order="oldest", as_of=clock(), limit=1) == ["imported"]
    with pytest.raises(InvalidInputError, match="in this order"):
        memory.list(order="oldest", cursor=memory.list(limit=1).next_cursor)


def test_a_batch_upsert_creates_and_changes_in_order_and_a_retry_has_no_second_effect(memory):
    memory.upsert("old", key="a", tags=["kept"])
    batch = [{"key": "a", "content": "new"}, {"key": "b", "content": "one"}, {"key": "b", "content": "two"}]
    results = memory.upsert_batch(batch, idempotency_key="k").results
    assert [(one.created, one.version) for one in results] == [(False, 2), (True, 1), (False, 2)]
    assert memory.upsert_batch(batch, idempotency_key="k").results == results
    assert [(one.content, one.tags) for one in memory.list().records] == [("two", []), ("new", ["kept"])]


def test_one_conflict_stops_the_whole_batch_and_is_named(memory):
    memory.upsert("old", key="a")
    with pytest.raises(ConflictError, match=r"records\[1\]: expected_version is 0") as caught:
        memory.upsert_batch([{"key": "b", "content": "one"}, {"key": "a", "content": "new", "expected_version": 0}])
    assert (caught.value.record.content, contents(memory)) == ("old", ["old"])


def test_a_merge_changes_single_entries_at_any_depth(memory):
    record_id = memory.upsert(
        "text", key="a", metadata={"keep": None, "drop": 1, "plan": {"name": "free", "seats": 1}}
    ).id
    merged = memory.patch(record_id, merge_metadata={"drop": None, "plan": {"seats": 2}, "new": [1]})
    assert merged.metadata == {"keep": None, "plan": {"name": "free", "seats": 2}, "new": [1]}
    assert memory.upsert(key="a", merge_metadata={"plan": None}).version == 3
    assert (memory.get(record_id).content, memory.get(record_id).metadata) == ("text", {"keep": None, "new": [1]})
    assert memory.upsert(key="a", merge_metadata={"plan": None}).version == 3


def test_a_merge_creates_a_record_only_with_text(memory):
    with pytest.raises(InvalidInputError, match="no live record has this key"):
        memory.upsert(key="a", merge_metadata={"n": 1})
    assert memory.get(memory.upsert("text", key="a", merge_metadata={"n": 1, "m": None}).id).metadata == {"n": 1}


def test_a_delete_can_depend_on_the_version(memory, api):
    record_id = memory.add("text").id
    memory.patch(record_id, tags=["a"])
    assert api.delete(f"/v1/records/{record_id}?expected_version=1").json()["code"] == "version_conflict"
    assert api.delete(f"/v1/records/{record_id}?expected_version=2").status_code == 200


def test_an_expected_id_notices_a_record_that_was_deleted_and_made_again(memory):
    first = memory.upsert("one", key="a").id
    memory.delete(first)
    with pytest.raises(ConflictError, match="no live record"):
        memory.upsert("stale", key="a", expected_id=first)
    second = memory.upsert("two", key="a").id
    with pytest.raises(ConflictError, match="now names another record"):
        memory.upsert("stale", key="a", expected_id=first, expected_version=1)
    assert memory.upsert("three", key="a", expected_id=second, expected_version=1).version == 2


@pytest.mark.parametrize("few", [0, 500])
def test_a_patch_by_where_counts_first_and_stays_in_its_project(memory, few, monkeypatch):
    monkeypatch.setattr(bulk, "FEW", few)
    memory.add_batch(
        [{"content": f"n{n}", "project": "shop", "metadata": {"n": n}, "pinned": n == 3} for n in range(4)]
    )
    memory.add("global", metadata={"n": 9})
    request = {"project": "shop", "where": {"metadata.n": {"$gte": 1}}, "set": {"pinned": True}}
    assert memory.patch_where(**request, dry_run=True).model_dump() == {"matched": 3, "changed": 2}
    assert contents(memory, project="shop", where={"pinned": True}) == ["n3"]
    assert memory.patch_where(**request).model_dump() == {"matched": 3, "changed": 2}
    assert contents(memory, project="shop", where={"pinned": True}) == ["n3", "n2", "n1"]
    with pytest.raises(InvalidInputError, match="either a project or all_projects"):
        memory.patch_where(**request, all_projects=True)
    assert memory.patch_where(**request | {"project": None}, all_projects=True).changed == 1


def test_a_patch_by_where_is_all_or_none_and_bounded(memory, monkeypatch):
    memory.add_batch([{"content": "one", "title": "t"}, {"content": "two"}])
    for dry_run in (True, False):
        with pytest.raises(InvalidInputError, match="must not be blank"):
            memory.patch_where(where={"kind": "note"}, set={"content": ""}, dry_run=dry_run)
    monkeypatch.setattr(bulk, "MOST_PATCHED", 1)
    with pytest.raises(InvalidInputError, match="matches 2 records"):
        memory.patch_where(where={"kind": "note"}, set={"content": "x"})
    assert contents(memory) == ["two", "one"]


def test_a_patch_by_where_can_fill_in_an_entry_that_no_record_has_yet(memory):
    memory.add("one", metadata={"a": 1})
    memory.patch_where(where={"metadata.b": {"$exists": False}}, set={"merge_metadata": {"b": 2}})
    assert memory.list().records[0].metadata == {"a": 1, "b": 2}
