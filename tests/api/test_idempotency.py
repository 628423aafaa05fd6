import pytest

from memoryd.verbs import examples
from tests.api.replies import outcome, problem, refused_fields
from tests.api.spec import OPERATIONS, seed

KEY = {"Idempotency-Key": "attempt-1"}
READS_BY_POST = {"/v1/lookup", "/v1/context"}
WRITES = [one for one in OPERATIONS if one.method != "GET" and one.path not in READS_BY_POST]


@pytest.mark.parametrize("operation", WRITES, ids=str)
def test_a_retry_of_any_write_has_no_second_effect(api, clock, operation):
    seed(api)
    first = operation.send(api, headers=KEY).raise_for_status()
    stored = api.get("/v1/export").content
    clock.advance(hours=2)
    retry = operation.send(api, headers=KEY)
    assert api.get("/v1/export").content == stored
    if str(operation) == "DELETE /v1/records/{id}":  # the text is gone, and a receipt may not keep it
        assert (retry.status_code, retry.json()["id"], retry.json()["content"]) == (200, first.json()["id"], "")
    else:
        assert outcome(retry) == outcome(first)


@pytest.mark.parametrize("operation", WRITES, ids=str)
def test_every_write_refuses_a_key_that_another_request_used(api, operation):
    seed(api)
    user = examples.USER if "{user}" in operation.path else "default"  # each user has keys of their own
    api.post("/v1/records", json={"content": "another body", "user": user}, headers=KEY)
    problem(operation.send(api, headers=KEY), 422, "idempotency_key_reused")


def test_a_key_belongs_to_one_user_and_lasts_a_day(api, clock):
    def say_yes(user):
        return api.post("/v1/records", json={"user": user, "kind": "message", "content": "yes"}, headers=KEY).json()

    first = say_yes("kim")
    assert say_yes("kim") == first
    assert say_yes("lee")["id"] != first["id"]
    clock.advance(days=1, seconds=1)
    assert say_yes("kim")["id"] != first["id"]


def test_a_refused_request_does_not_use_up_its_key(api):
    api.post("/v1/records", json={"key": "k", "content": "a"})
    problem(api.post("/v1/records", json={"key": "k", "content": "b"}, headers=KEY), 409, "key_conflict")
    assert api.put("/v1/records", json={"key": "k", "content": "b"}, headers=KEY).json()["version"] == 2


@pytest.mark.parametrize("key", ["", "k" * 256], ids=["empty", "long"])
def test_an_unusable_key_is_refused(api, key):
    response = api.post("/v1/records", json={"content": "x"}, headers={"Idempotency-Key": key})
    assert refused_fields(response) == ["Idempotency-Key"]
