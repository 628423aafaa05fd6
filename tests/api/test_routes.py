"""The status and the shape of each reply."""

import json
import uuid

from fastapi.testclient import TestClient

from memoryd import Record
from memoryd.api.app import create_app
from tests.api.replies import outcome, problem, refused_fields

NOW = "2026-03-18T12:00:00Z"


def add(api, content, **fields):
    return api.post("/v1/records", json={"content": content, **fields}).raise_for_status().json()["id"]


def contents(records):
    return [record["content"] for record in records]


def test_add_gives_201_and_a_repeat_200(api):
    status, body = outcome(api.post("/v1/records", json={"content": "x"}))
    assert (status, body) == (201, {"added": True, "id": body["id"]})
    assert uuid.UUID(body["id"]).version == 7
    repeat = api.post("/v1/records", json={"content": "x"})
    assert outcome(repeat) == (200, {"added": False, "reason": "duplicate", "existing_id": body["id"]})


def test_batch_results_are_in_order(api):
    response = api.post("/v1/records/batch", json={"records": [{"content": text} for text in "aba"]})
    second, first = (record["id"] for record in api.get("/v1/records").json()["records"])
    repeat = {"added": False, "reason": "duplicate", "existing_id": first}
    assert outcome(response) == (
        200,
        {"results": [{"added": True, "id": first}, {"added": True, "id": second}, repeat]},
    )


def test_upsert_makes_a_version_only_for_a_change(api):
    replies = [outcome(api.put("/v1/records", json={"key": "k", "content": text})) for text in "aab"]
    record_id = replies[0][1]["id"]
    assert replies == [
        (200, {"id": record_id, "version": version, "created": created})
        for version, created in ((1, True), (1, False), (2, False))
    ]
    history = api.get(f"/v1/records/{record_id}/history").json()
    assert (list(history), contents(history["versions"])) == (["versions"], ["a", "b"])
    assert refused_fields(api.put("/v1/records", json={"content": "no key"})) == ["key"]


def test_get_patch_and_delete_each_give_the_whole_record(api):
    url = f"/v1/records/{add(api, 'a', tags=['t'], pr_number='5', created_at='2026-03-18T13:00:00+02:00')}"
    record = api.get(url).json()
    assert record.keys() == Record.model_fields.keys() - {"superseded_by", "synced_from"}
    assert (record["user"], record["project"], record["kind"], record["pr_number"]) == ("default", "global", "note", 5)
    assert record["created_at"] == record["updated_at"] == "2026-03-18T11:00:00Z"
    changed = record | {"content": "b", "version": 2, "updated_at": NOW}
    assert outcome(api.patch(url, json={"content": "b"})) == (200, changed)
    assert outcome(api.delete(url)) == (200, changed)
    problem(api.get(url), 404, "not_found")


def test_naming_another_user_hides_a_record_on_every_route(api):
    url = f"/v1/records/{add(api, 'a', user='kim')}"
    for method, tail in (("GET", ""), ("DELETE", ""), ("GET", "/history"), ("POST", "/verify"), ("POST", "/restore")):
        problem(api.request(method, f"{url}{tail}?user=lee"), 404, "not_found")
    problem(api.patch(f"{url}?user=lee", json={"content": "b"}), 404, "not_found")
    assert api.get(f"{url}?user=kim").json()["content"] == "a"


def test_verify_drops_a_past_expiry(api):
    url = f"/v1/records/{add(api, 'a', expires_at='2026-03-17T00:00:00Z')}"
    before = api.get(url).json()
    assert before["stale"]
    assert outcome(api.post(f"{url}/verify")) == (
        200,
        before | {"stale": False, "expires_at": None, "verified_at": NOW},
    )


def test_a_compacted_record_is_hinted_at_and_can_be_restored(api):
    url = f"/v1/records/{add(api, 'old news', key='k', created_at='2020-01-01T00:00:00Z')}"
    assert [api.post("/v1/compact", **body).json()["archived"] for body in ({}, {"json": {}})] == [1, 0]
    empty = api.post("/v1/lookup", json={"query": "news"}).json()
    assert empty["results"] == []
    assert "archived: true" in empty["hint"]
    rival = add(api, "rival", key="k")
    assert problem(api.post(f"{url}/restore"), 409, "key_conflict")["record"]["id"] == rival
    api.delete(f"/v1/records/{rival}")
    status, record = outcome(api.post(f"{url}/restore"))
    assert (status, record["archived_at"], record["verified_at"]) == (200, None, NOW)


def test_lookup_gives_records_with_score_and_why(api):
    assert outcome(api.post("/v1/lookup", json={})) == (200, {"results": []})
    for number in range(4):
        add(api, f"deploy step {number}")
    body = api.post("/v1/lookup", json={"query": "deploy"}).json()
    assert list(body) == ["results"]
    assert [one.keys() for one in body["results"]] == [
        {*Record.model_fields, "score", "why", "strength"} - {"superseded_by", "synced_from"}
    ] * 3
    assert refused_fields(api.post("/v1/lookup", json={"limit": 201})) == ["limit"]


def test_list_pages_with_a_cursor(api):
    for text in "abc":
        add(api, text)
    first = api.get("/v1/records?limit=2").json()
    last = api.get("/v1/records", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert list(first) == ["records", "next_cursor"]
    assert (contents(first["records"] + last["records"]), last["next_cursor"]) == (["c", "b", "a"], None)


def test_list_reads_lists_objects_and_times_from_the_query_string(api, clock):
    both = add(api, "both", tags=["a", "b"], metadata={"ticket": 7})
    add(api, "one", tags=["a"], metadata={"ticket": "7"})
    clock.advance(hours=2)
    api.patch(f"/v1/records/{both}", json={"content": "both, edited"})
    for query, expected in {
        "tags=a&tags=b": ["both, edited"],
        'metadata={"ticket":"7"}': ["one"],
        "as_of=2026-03-18T13:00:00Z": ["one", "both"],
        "as_of=2026-03-18T15:00:00%2B02:00": ["one", "both"],
    }.items():
        assert contents(api.get(f"/v1/records?{query}").json()["records"]) == expected


def test_clear_must_name_its_reach(api):
    add(api, "a", project="p")
    add(api, "b")
    assert refused_fields(api.post("/v1/clear", json={"project": "p"})) == ["user"]
    assert "all_projects" in problem(api.post("/v1/clear", json={"user": "default"}), 422, "invalid_input")["detail"]
    reach = {"user": "default", "project": "p"}
    replies = [outcome(api.post("/v1/clear", json=body)) for body in (reach | {"dry_run": True}, reach, reach)]
    assert replies == [(200, {"cleared": count}) for count in (1, 1, 0)]
    assert contents(api.get("/v1/records").json()["records"]) == ["b"]


def test_counts_and_export_cover_everything_unless_narrowed(api):
    add(api, "a", user="kim", project="p", kind="fact")
    add(api, "b", user="kim")
    add(api, "c")
    for query, count in {"": 3, "user=kim": 2, "user=kim&project=p": 1, "user=nobody": 0}.items():
        stats = api.get(f"/v1/stats?{query}").json()
        assert (stats["records"], stats["archived"], stats["pending_embeddings"]) == (count, 0, 0)
        assert api.get(f"/v1/export?{query}").content.count(b"\n") == count
    assert api.get("/v1/projects?project=p").json() == {
        "projects": [{"user": "kim", "project": "p", "records": 1, "archived": 0, "kinds": {"fact": 1}}]
    }


def test_policy_and_health_report_what_is_in_force(api):
    policy = api.get("/v1/policy").json()
    assert (policy["retention_days"], policy["lifetimes"]["pattern"]["stale_days"]) == (90, 7)
    status, health = outcome(api.get("/health"))
    assert (status, health["status"], health["enabled"], health["problems"]) == (200, "ok", True, [])


def test_export_declares_its_length_so_that_a_cut_shows(api):
    texts = [f"{number} {'é' * 300_000}" for number in range(3)]
    for text in texts:
        add(api, text)
    response = api.get("/v1/export")
    assert response.headers["content-type"] == "application/jsonl"
    assert response.headers["content-disposition"] == 'attachment; filename="memory.jsonl"'
    assert int(response.headers["content-length"]) == len(response.content)
    assert contents(map(json.loads, response.content.removesuffix(b"\n").split(b"\n"))) == texts
    assert api.get("/v1/export?user=nobody").headers["content-length"] == "0"


def test_import_takes_any_content_type_and_reports_by_line(api):
    for number, media_type in enumerate(["application/json", "application/x-www-form-urlencoded", "text/plain", ""]):
        response = api.post(
            f"/v1/import?project=p{number}&name=notes.jsonl",
            content='{"content": "a"}\n{"content": "torn',
            headers={"Content-Type": media_type},
        )
        report = response.raise_for_status().json()
        counts = {name: report[name] for name in ("format", "imported", "updated", "skipped", "conflicts")}
        assert counts == {"format": "jsonl", "imported": 1, "updated": 0, "skipped": 0, "conflicts": []}
        assert [(list(error), error["line"]) for error in report["errors"]] == [(["line", "reason"], 2)]


def test_when_disabled_writes_succeed_and_store_nothing(open_memory):
    open_memory().add("stored earlier")
    api = TestClient(create_app(open_memory(enabled=False)), base_url="http://localhost")
    record, refusal = {"key": "k", "content": "x"}, {"added": False, "reason": "disabled"}
    assert outcome(api.post("/v1/records", json=record)) == (200, refusal)
    assert outcome(api.post("/v1/records/batch", json={"records": [record]})) == (200, {"results": [refusal]})
    upserted = {"id": None, "version": None, "created": False, "reason": "disabled"}
    assert outcome(api.put("/v1/records", json=record)) == (200, upserted)
    assert api.post("/v1/import", json=record).json()["reason"] == "disabled"
    assert outcome(api.post("/v1/lookup", json={"query": "stored"})) == (200, {"results": []})
    nothing = {"text": "", "tokens": 0, "record_ids": [], "omitted": 0}
    assert outcome(api.post("/v1/context", json={"query": "stored"})) == (200, nothing)
    assert api.get("/v1/stats").json()["records"] == 1
