"""Text that JSON can carry but a database or a file cannot."""

import json
import math

import pytest

from tests.api.replies import problem, refused_fields
from tests.api.spec import JSON_OPERATIONS, OPERATIONS, seed

UNSTORABLE = ["abc\ud83d", "a\x00b", math.nan, math.inf]
AWKWARD = "line\u2028break \x1b[31m \U0001f600 e\u0301 \\u0000 \ufeff\r\n  "


@pytest.mark.sqlite  # refused before any database sees them
@pytest.mark.parametrize("operation", [one for one in JSON_OPERATIONS if one.json_fields], ids=str)
def test_unstorable_values_are_refused_by_name_in_every_field(api, operation):
    seed(api)
    before = api.get("/v1/export").content
    for field in operation.json_fields:
        for bad in UNSTORABLE:
            for value in (bad, [bad], {"note": bad}, [{"url": bad, "type": bad, "to": bad, "content": bad}]):
                response = operation.send(api, content=json.dumps(operation.json_example | {field: value}))
                assert refused_fields(response)[0].startswith(field), (field, value)
    assert api.get("/v1/export").content == before
    assert api.get("/v1/records", params={"all_projects": True}).json()["records"]


@pytest.mark.parametrize("name", ["abc\ud83d", "a\x00b"], ids=ascii)
def test_an_unstorable_field_name_or_metadata_key_is_refused(api, name):
    seed(api)
    for operation in JSON_OPERATIONS:
        assert refused_fields(operation.send(api, content=json.dumps(operation.json_example | {name: 1})))
        if "metadata" in operation.json_fields:
            body = operation.json_example | {"metadata": {"deep": [{name: 1}]}}
            assert refused_fields(operation.send(api, content=json.dumps(body))) == ["metadata"]


def test_a_nul_is_refused_by_name_in_every_query_parameter(api):
    seed(api)
    for operation in OPERATIONS:
        for name in (parameter["name"] for parameter in operation.parameters("query")):
            assert refused_fields(operation.send(api, params={name: "a\x00b"}))[0].startswith(name)


@pytest.mark.parametrize("metadata", ['{"a": "\\ud83d"}', '{"a": "\\u0000"}', '{"a": NaN}', "[" * 5000, "{"])
def test_a_metadata_filter_in_a_query_string_is_checked_like_one_in_a_body(api, metadata):
    assert refused_fields(api.get("/v1/records", params={"metadata": metadata})) == ["metadata"]


def test_a_query_string_that_is_not_utf8_is_refused(api):
    assert refused_fields(api.get("/v1/records?project=%ED%A0%BD")) == ["query string"]


def test_an_unstorable_id_names_no_record(api):
    for operation in (one for one in OPERATIONS if one.path.startswith("/v1/records/{id}")):
        for record_id in ("a%00b", "%ED%A0%BD", "%FF", "x" * 5000):
            url = operation.path.format(id=record_id)
            problem(api.request(operation.method, url, json={} if operation.takes_json else None), 404, "not_found")


def test_import_reports_unstorable_lines_and_takes_the_rest(api):
    entries = [{"content": "abc\ud83d"}, {"content": "\x00"}, {"content": "x", "metadata": {"a": math.nan}}]
    report = api.post("/v1/import", content="\n".join(map(json.dumps, [*entries, {"content": "good"}]))).json()
    named = [(error["line"], error["reason"].partition(":")[0]) for error in report["errors"]]
    assert named == [(1, "content"), (2, "content"), (3, "metadata")]
    assert api.get("/v1/export").json()["content"] == "good"


def test_awkward_but_valid_text_comes_back_exactly(api):
    sent = {"title": AWKWARD, "content": AWKWARD, "tags": [AWKWARD], "metadata": {AWKWARD: AWKWARD}}
    record_id = api.post("/v1/records", json=sent).json()["id"]
    for record in (
        api.get(f"/v1/records/{record_id}").json(),
        api.get("/v1/records", params={"tags": AWKWARD}).json()["records"][0],
        api.post("/v1/lookup", json={"query": AWKWARD}).json()["results"][0],
        api.get("/v1/export").json(),
    ):
        assert {name: record[name] for name in sent} == sent
