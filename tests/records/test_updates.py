from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd import ConflictError, InvalidInputError
from tests.contents import found, listed


def test_upsert_creates_then_revises_and_keeps_every_version(api, memory):
    first = api.put("/v1/records", json={"key": "timeout", "content": "thirty"}).json()
    second = api.put("/v1/records", json={"key": "timeout", "content": "sixty"}).json()

    assert first == {"id": first["id"], "version": 1, "created": True}
    assert second == {"id": first["id"], "version": 2, "created": False}
    versions = api.get(f"/v1/records/{first['id']}/history").json()["versions"]
    assert [(one["version"], one["content"]) for one in versions] == [(1, "thirty"), (2, "sixty")]
    assert (found(memory, "thirty"), found(memory, "sixty")) == ([], ["sixty"])


@pytest.mark.parametrize("verb", ["upsert", "patch"])
def test_changing_only_the_content_keeps_the_rest(memory, clock, verb):
    before = memory.get(memory.add("one", key="k", tags=["a"], metadata={"m": 1}, pinned=True).id)
    clock.advance(hours=1)

    memory.upsert("two", key="k") if verb == "upsert" else memory.patch(before.id, content="two")

    assert memory.get(before.id) == before.model_copy(update={"content": "two", "version": 2, "updated_at": clock.now})


def test_the_same_content_makes_no_new_version(memory, clock):
    fields = {"content": "same", "key": "k", "links": [{"url": "u", "type": None}], "metadata": {"a": 1, "b": 2}}
    record_id = memory.upsert(**fields).id
    clock.advance(days=1)

    assert memory.upsert(**fields | {"metadata": {"b": 2, "a": 1}}).version == 1
    assert memory.upsert(**fields, updated_at=clock.now).version == 1
    assert memory.patch(record_id, **fields).version == memory.patch(record_id).version == 1


def test_true_in_place_of_1_is_a_change(memory):
    memory.upsert("same", key="k", metadata={"a": 1})

    assert memory.upsert("same", key="k", metadata={"a": True}).version == 2


@pytest.mark.parametrize(("text", "version"), [("same", 1), ("other", 2)])
@pytest.mark.parametrize("ageing", [{"kind": "pattern"}, {"expires_at": "2026-03-19T00:00:00Z"}])
def test_an_upsert_makes_a_stale_record_fresh(memory, clock, ageing, text, version):
    record_id = memory.upsert("same", key="k", **ageing).id
    clock.advance(days=8)
    assert memory.get(record_id).stale

    assert memory.upsert(text, key="k", kind=ageing.get("kind")).version == version
    assert not memory.get(record_id).stale


def test_an_upsert_that_repeats_a_past_expiry_stays_stale(memory, clock):
    fields = {"content": "same", "key": "k", "expires_at": clock.ago(days=1)}
    memory.upsert(**fields)

    assert memory.get(memory.upsert(**fields).id).stale


def test_a_key_belongs_to_one_scope_and_kind(memory):
    places = [{}, {"kind": "fact"}, {"project": "a"}, {"user": "kim"}]

    assert all(memory.upsert("text", key="k", **place).created for place in places)


def test_a_stale_expected_version_is_a_409_showing_the_stored_record(api, memory):
    record_id = memory.upsert("one", key="k", expected_version=0).id
    memory.upsert("two", key="k", expected_version=1)

    for reply in (
        api.put("/v1/records", json={"key": "k", "content": "three", "expected_version": 1}),
        api.put("/v1/records", json={"key": "k", "content": "three", "expected_version": 0}),
        api.patch(f"/v1/records/{record_id}", json={"content": "three", "expected_version": 1}),
    ):
        problem = reply.json()
        assert (reply.status_code, problem["code"], problem["record"]["content"]) == (409, "version_conflict", "two")
    assert listed(memory) == ["two"]


def test_expecting_a_version_of_a_missing_key_creates_nothing(memory):
    with pytest.raises(ConflictError, match="no live record"):
        memory.upsert("text", key="k", expected_version=1)


def test_of_many_writers_expecting_one_version_exactly_one_wins(open_memory):
    memories = [open_memory(), open_memory()]
    record_id = memories[0].add("start").id

    with ThreadPoolExecutor(10) as pool:
        tries = [pool.submit(memories[n % 2].patch, record_id, content=f"n{n}", expected_version=1) for n in range(10)]

    [winner] = [one.result() for one in tries if not isinstance(one.exception(), ConflictError)]
    assert [one.content for one in memories[1].history(record_id).versions] == ["start", winner.content]


def test_null_in_a_patch_resets_the_field(api, memory):
    record_id = memory.add("text", title="t", tags=["a"], pinned=True, author="kim").id
    record = api.patch(f"/v1/records/{record_id}", json={"title": None, "tags": None, "pinned": None}).json()

    assert (record["title"], record["tags"], record["pinned"], record["author"]) == (None, [], False, "kim")


def test_a_patch_of_only_a_time_takes_effect(memory, clock):
    record_id = memory.add("text").id

    for name in ("verified_at", "updated_at", "created_at", "expires_at"):
        memory.patch(record_id, **{name: clock.ago(days=5)})
        assert getattr(memory.get(record_id), name) == clock.ago(days=5)


def test_a_patch_cannot_blank_a_record_take_a_key_or_move_it(api, memory):
    memory.add("holder", key="taken")
    record_id = memory.add("text").id

    with pytest.raises(InvalidInputError, match="blank"):
        memory.patch(record_id, content=" ")
    with pytest.raises(ConflictError) as conflict:
        memory.patch(record_id, key="taken")
    assert conflict.value.record.content == "holder"
    assert api.patch(f"/v1/records/{record_id}", json={"project": "other"}).status_code == 422
    assert memory.get(record_id).version == 1
