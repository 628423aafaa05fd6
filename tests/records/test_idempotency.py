from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd import ConflictError, InvalidInputError
from tests.contents import exported, listed, load

KEY = {"Idempotency-Key": "k1"}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/records", {"content": "yes", "kind": "message"}),
        ("POST", "/v1/records/batch", {"records": [{"content": "yes", "kind": "message"}]}),
        ("PUT", "/v1/records", {"content": "new", "key": "k", "expected_version": 0}),
        ("PATCH", "/v1/records/{id}", {"content": "new", "expected_version": 1}),
        ("PATCH", "/v1/records/{id}", {"expires_at": "2026-03-17T00:00:00Z"}),
        ("POST", "/v1/records/{id}/verify", None),
        ("POST", "/v1/records/{id}/archive", None),
        ("POST", "/v1/records/{id}/restore", None),
        ("POST", "/v1/clear", {"user": "default", "project": "global"}),
        ("POST", "/v1/import", {"content": "imported"}),
        ("POST", "/v1/compact", None),
    ],
)
def test_a_retry_gets_the_first_outcome_and_has_no_second_effect(api, memory, clock, method, path, body):
    path = path.format(id=memory.add("stored", created_at=clock.ago(days=100)).id)
    first = api.request(method, path, json=body, headers=KEY)
    clock.advance(hours=1)
    memory.add("meanwhile", created_at=clock.ago(days=100))
    before = exported(memory)

    retry = api.request(method, path, json=body, headers=KEY)

    assert first.is_success
    assert (retry.status_code, retry.json()) == (first.status_code, first.json())
    assert exported(memory) == before


def test_a_retried_patch_shows_the_record_as_it_left_it(memory, clock):
    record_id = memory.add("one").id
    first = memory.patch(record_id, content="two", idempotency_key="k1")
    clock.advance(hours=1)
    memory.verify(record_id)
    memory.patch(record_id, content="three")

    assert memory.patch(record_id, content="two", idempotency_key="k1") == first
    assert listed(memory) == ["three"]


def test_a_retried_delete_succeeds_without_the_deleted_text(memory):
    record_id = memory.add("secret", title="secret", key="secret", tags=["secret"]).id
    memory.delete(record_id, idempotency_key="k1")
    retry = memory.delete(record_id, idempotency_key="k1")

    assert retry.id == record_id
    assert "secret" not in retry.model_dump_json()


def test_a_retry_does_not_bring_back_what_was_deleted_since(memory):
    first = memory.add("text", idempotency_key="k1")
    memory.delete(first.id)

    assert memory.add("text", idempotency_key="k1") == first
    assert listed(memory) == []


def test_another_request_under_a_used_key_is_refused(api, memory):
    api.post("/v1/records", json={"content": "one", "key": "k"}, headers=KEY)

    for reply in (
        api.post("/v1/records", json={"content": "two"}, headers=KEY),
        api.put("/v1/records", json={"content": "one", "key": "k"}, headers=KEY),
    ):
        assert (reply.status_code, reply.json()["code"]) == (422, "idempotency_key_reused")
    assert listed(memory) == ["one"]


def test_another_file_under_a_used_key_is_refused(memory):
    load(memory, [{"content": "one"}], idempotency_key="k1")

    with pytest.raises(InvalidInputError, match="another request"):
        load(memory, [{"content": "two"}], idempotency_key="k1")


def test_a_key_survives_a_restart_and_lasts_a_day(open_memory, clock):
    def send():
        with open_memory() as memory:
            return memory.add("yes", kind="message", idempotency_key="k1").id

    first = send()
    clock.advance(hours=24, seconds=-1)
    assert send() == first
    clock.advance(seconds=1)
    assert send() != first


def test_users_do_not_share_keys(memory):
    assert all(memory.add(user, user=user, idempotency_key="k1").added for user in ("kim", "lee"))


def test_a_write_that_failed_does_not_use_up_its_key(memory):
    holder = memory.add("one", key="k").id
    with pytest.raises(ConflictError):
        memory.add("two", key="k", idempotency_key="k1")
    memory.delete(holder)

    assert memory.add("two", key="k", idempotency_key="k1").added


def test_retries_that_race_have_one_effect(open_memory):
    memories = [open_memory(), open_memory()]

    with ThreadPoolExecutor(10) as pool:
        ids = set(pool.map(lambda n: memories[n % 2].add("yes", kind="message", idempotency_key="k1").id, range(10)))

    assert len(ids) == memories[0].stats().records == 1


@pytest.mark.parametrize("key", [" ", "k" * 256])
def test_a_blank_or_overlong_key_is_refused(memory, key):
    with pytest.raises(InvalidInputError, match="Idempotency-Key"):
        memory.add("text", idempotency_key=key)
