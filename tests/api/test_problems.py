import json

import pytest
from fastapi.testclient import TestClient

from memoryd import InvalidInputError, StorageError, UnavailableError
from memoryd.api import problems
from memoryd.api.app import create_app
from memoryd.api.limits import MAX_BODY_BYTES
from tests.api.replies import problem, refused_fields
from tests.api.spec import JSON_OPERATIONS, OPERATIONS, seed

NOT_JSON_OBJECTS = {
    "cut off": b'{"content": "x"',
    "single quotes": b"{'content': 'x'}",
    "not utf-8": b'{"content": "caf\xe9"}',
    "deep": b"[" * 100_000,
    "long number": b'{"iteration": ' + b"9" * 5000 + b"}",
    "list": b"[]",
    "number": b"7",
    "text": b'"content"',
}


@pytest.mark.parametrize("body", NOT_JSON_OBJECTS.values(), ids=NOT_JSON_OBJECTS)
def test_a_body_that_is_no_json_object_is_refused(api, body):
    for operation in JSON_OPERATIONS:
        assert refused_fields(operation.send(api, content=body)) == ["body"]


def test_a_missing_body_is_refused(api):
    assert refused_fields(api.post("/v1/records")) == ["body"]


@pytest.mark.parametrize("media_type", ["text/plain", "application/x-www-form-urlencoded", ""])
def test_json_under_another_content_type_is_told_the_right_one(api, media_type):
    for operation in JSON_OPERATIONS:
        found = problem(operation.send(api, headers={"Content-Type": media_type}), 422, "invalid_input")
        assert "Content-Type: application/json" in found["detail"]


def test_a_charset_and_a_byte_order_mark_are_accepted(api):
    headers = {"Content-Type": "application/json; charset=utf-8"}
    assert api.post("/v1/records", content=b'\xef\xbb\xbf{"content": "x"}', headers=headers).status_code == 201


def test_an_unknown_field_is_refused_by_name_on_every_route(api):
    for operation in JSON_OPERATIONS:
        body = json.dumps(operation.json_example | {"colour": "red"})
        assert refused_fields(operation.send(api, content=body)) == ["colour"]


def test_a_route_without_a_body_refuses_one_and_does_not_act(api):
    seed(api)
    before = api.get("/v1/export").content
    for operation in (one for one in OPERATIONS if not one.bodies):
        assert refused_fields(operation.send(api, content='{"user": "kim"}')) == ["user"]
        assert refused_fields(operation.send(api, content="user=kim")) == ["body"]
    assert api.get("/v1/export").content == before


@pytest.mark.parametrize("body", ["{}", " { }\n", "null"])
def test_a_body_that_says_nothing_counts_as_none(api, memory, body):
    assert api.post(f"/v1/records/{memory.add('x').id}/verify", content=body).status_code == 200


def test_an_unknown_query_parameter_is_refused_by_name_on_every_route(api):
    for operation in OPERATIONS:
        if operation.path != "/health":
            assert refused_fields(operation.send(api, params={"colour": "red"})) == ["colour"]


def test_a_monitor_may_add_any_parameter_to_the_health_check(api):
    assert api.get("/health?cb=1&cb=2&1790000000").json()["status"] == "ok"
    assert [api.head("/health?cb=1").status_code, api.get("/?cb=1").status_code] == [200, 200]


def test_a_misspelt_name_gets_the_nearest_one(api):
    assert "did you mean content?" in api.post("/v1/records", json={"contnet": "x"}).json()["detail"]
    assert "did you mean kinds?" in api.get("/v1/records?kind=note").json()["detail"]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("user=a&user=b", "user"),
        ("user=", "user"),
        ("limit=0", "limit"),
        ("limit=many", "limit"),
        ("cursor=nonsense", "cursor"),
        ("since=yesterday", "since"),
        ("archived=perhaps", "archived"),
    ],
)
def test_a_bad_query_value_is_named(api, query, field):
    assert refused_fields(api.get(f"/v1/records?{query}")) == [field]


def test_every_bad_field_is_named_and_no_value_is_echoed(api):
    response = api.post("/v1/records", json={"content": ["s3cret"], "confidence": 2, "links": [{"type": "s3cret"}]})
    assert refused_fields(response) == ["content", "links[0].url", "confidence"]
    assert "s3cret" not in response.text


def test_a_bad_record_in_a_batch_is_named_by_place_and_none_is_stored(api):
    response = api.post("/v1/records/batch", json={"records": [{"content": "good"}, {"content": "x", "tags": 3}]})
    assert refused_fields(response) == ["records[1].tags"]
    assert refused_fields(api.post("/v1/records/batch", json={"records": [{"content": "x"}] * 1001})) == ["records"]
    assert api.get("/v1/stats").json()["records"] == 0


@pytest.mark.parametrize("path", ["/v2/records", "/v1/records/", "/v1/records/absent", "/static/absent.js"])
def test_an_unknown_path_is_a_404(api, path):
    problem(api.get(path), 404, "not_found")


def test_a_wrong_method_is_a_405_that_lists_all_the_right_ones(api):
    for path, methods in {
        "/v1/records": {"GET", "POST", "PUT", "PATCH"},
        "/v1/records/some-id": {"GET", "PATCH", "DELETE"},
        "/v1/lookup": {"POST"},
        "/docs": {"GET"},
        "/static/docs.js": {"GET", "HEAD"},
    }.items():
        response = api.options(path)
        problem(response, 405, "method_not_allowed")
        assert set(response.headers["allow"].split(", ")) == methods


@pytest.mark.parametrize("declared", [True, False], ids=["with a length", "chunked"])
def test_an_oversized_body_is_a_413(api, declared):
    body = b" " * (MAX_BODY_BYTES + 1)
    for path in ("/v1/records", "/v1/records/some-id/verify"):
        response = api.post(path, content=body if declared else iter([body]))
        problem(response, 413, "too_large")


def test_an_import_may_be_larger_than_any_other_body(api):
    body = (b" " * 2**20 + b"\n") * (MAX_BODY_BYTES // 2**20) + b'{"content": "x"}'
    assert api.post("/v1/import", content=body).json()["imported"] == 1


def test_a_form_upload_is_told_how_to_send_the_file(api):
    response = api.post("/v1/import", files={"file": b'{"content": "x"}'})
    assert "--data-binary" in problem(response, 422, "invalid_input")["detail"]


def test_a_conflict_shows_the_stored_record(api):
    record_id = api.post("/v1/records", json={"key": "timeout", "content": "30 s"}).json()["id"]
    stored = api.get(f"/v1/records/{record_id}").json()
    change = {"key": "timeout", "content": "60 s"}
    for code, response in (
        ("key_conflict", api.post("/v1/records", json=change)),
        ("key_conflict", api.post("/v1/records/batch", json={"records": [change]})),
        ("version_conflict", api.put("/v1/records", json=change | {"expected_version": 2})),
        ("version_conflict", api.patch(f"/v1/records/{record_id}", json=change | {"expected_version": 2})),
    ):
        assert problem(response, 409, code)["record"] == stored


@pytest.mark.parametrize(
    ("error", "status", "code", "retry_after"),
    [
        (UnavailableError("Try again.", code="busy"), 503, "busy", "1"),
        (StorageError("Free space.", code="disk_full"), 507, "disk_full", None),
        (RuntimeError("s3cret"), 500, "internal_error", None),
    ],
)
def test_a_failure_inside_is_a_problem_document_too(memory, monkeypatch, error, status, code, retry_after):
    def fail(*_):
        raise error

    monkeypatch.setattr(memory, "_run", fail)
    http = TestClient(create_app(memory), base_url="http://localhost", raise_server_exceptions=False)
    response = http.post("/v1/lookup", json={})
    assert "s3cret" not in problem(response, status, code)["detail"]
    assert response.headers.get("retry-after") == retry_after


@pytest.mark.parametrize(
    ("method", "fields", "detail"),
    [
        ("POST", {"id": "a"}, "id: is set by the server; leave it out"),
        ("POST", {"version": 1}, "version: is set by the server; leave it out"),
        (
            "PATCH",
            {"version": 1},
            "version: is set by the server; to write only over that version, send expected_version",
        ),
        ("PATCH", {"archived_at": None}, "archived_at: is set by the server; leave it out"),
        ("PATCH", {"project": "other"}, "project: cannot be changed; leave it out"),
        ("POST", {"links": [{"url": "https://example.org", "title": "t"}]}, "links[0].title: is not a known field"),
    ],
)
def test_a_refused_field_gets_no_misleading_advice(api, memory, method, fields, detail):
    path = "/v1/records" if method == "POST" else f"/v1/records/{memory.add('stored').id}"
    assert api.request(method, path, json={"content": "x", **fields}).json()["detail"] == detail


@pytest.mark.parametrize(
    ("record", "said"),
    [
        ({"contnet": "x"}, "records[0].contnet: is not a known field; did you mean content?"),
        ({"content": "x", "id": "a"}, "records[0].id: is set by the server; leave it out"),
        (
            {"content": "x", "links": [{"url": "a", "tpye": "b"}]},
            "records[0].links[0].tpye: is not a known field; did you mean type?",
        ),
        (
            {"content": "x", "links": [{"url": "a", "contnet": "b"}]},
            "records[0].links[0].contnet: is not a known field",
        ),
    ],
)
def test_a_typo_inside_a_batch_is_matched_with_the_fields_of_its_own_object(api, memory, record, said):
    assert api.post("/v1/records/batch", json={"records": [record]}).json()["detail"] == said
    with pytest.raises(InvalidInputError) as refusal:
        memory.add_batch([record])
    assert refusal.value.detail == said


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (StorageError("/srv/private/memory.db is damaged.", code="database_damaged"), "is damaged"),
        (UnavailableError("Cannot use db.private:5432.", code="database_unavailable"), "does not answer"),
        (UnavailableError("/srv/private was moved.", code="folder_moved"), "folder moved"),
    ],
)
@pytest.mark.parametrize("has_keys", [False, True])
def test_only_the_owner_and_the_log_are_told_where_the_store_is(memory, monkeypatch, caplog, error, cause, has_keys):
    def fail(*_):
        raise error

    strangers = [{}, {"Authorization": "Bearer wrong"}]
    if has_keys:
        strangers = [{"Authorization": f"Bearer {memory.keys.create(user='default').key}"}]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "memory_lookup"}}
    api = TestClient(create_app(memory, owner_key="own"), base_url="http://localhost")
    for name in ("read", "submit_item"):
        monkeypatch.setattr(memory._store, name, fail)
    problems._log_once.cache_clear()

    def told(headers):
        return [
            api.get("/health", headers=headers).text,
            api.get("/v1/records", headers=headers).text,
            api.post("/v1/records", json={"content": "x"}, headers=headers).text,
            api.post("/mcp", json=call, headers=headers | {"Accept": "application/json, text/event-stream"}).text,
        ]

    assert all(error.detail in text for text in told({"Authorization": "Bearer own"}))
    texts = [text for headers in strangers for text in told(headers)]
    monkeypatch.setattr(memory._keys, "live", fail)
    texts += told({"Authorization": "Bearer memd_unchecked"})
    assert {("private" in text, cause in text, error.code in text) for text in texts} == {(False, True, True)}
    assert error.detail in caplog.text
