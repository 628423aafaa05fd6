"""Metrics, request ids and the log."""

import io
import json
import logging

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from memoryd import UnavailableError
from memoryd.api.app import create_app
from memoryd.api.request_log import JsonLines
from memoryd.system.jobs import Job
from tests.mcp.test_http import ACCEPT, call

SECRET = "zebra-stripes"


def samples(api):
    families = text_string_to_metric_families(api.get("/metrics").raise_for_status().text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


@pytest.fixture
def logged():
    handler = logging.StreamHandler(lines := io.StringIO())
    handler.setFormatter(JsonLines())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in lines.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_requests_are_counted_and_timed_by_route_and_never_by_what_a_caller_chose(api, memory):
    for path in (f"/v1/records/{memory.add('x').id}", f"/v1/records/{SECRET}", f"/v1/records/{SECRET}2", f"/{SECRET}"):
        api.get(path)
    api.request("ZEBRA", "/v1/stats")
    found = samples(api)
    assert {key[1:]: value for key, value in found.items() if key[0] == "memoryd_requests_total"} == {
        ("GET", "/v1/records/{id}", "200"): 1,
        ("GET", "/v1/records/{id}", "404"): 2,
        ("GET", "none", "404"): 1,
        ("other", "/v1/stats", "405"): 1,
    }
    assert found["memoryd_request_duration_seconds_count", "GET", "/v1/records/{id}"] == 3
    assert found["memoryd_request_duration_seconds_sum", "GET", "/v1/records/{id}"] > 0


def test_the_gauges_follow_the_store(api, memory, state_dir):
    lag, depth = ("memoryd_follower_lag_changes", "files"), ("memoryd_write_queue_depth",)
    memory.add_batch([{"content": text} for text in "abc"])
    wal = state_dir / "memory.db-wal"
    assert samples(api).get(("memoryd_wal_bytes",)) == (wal.stat().st_size if wal.exists() else None)
    assert (samples(api)[lag], samples(api)[depth]) == (3, 0)
    with memory._store._writer.paused():
        for _ in range(5):
            memory._store.submit(lambda tx: None)
        assert samples(api)[depth] == 5
    memory.compact()
    assert samples(api)[lag] == 0


def test_metrics_outlast_the_database(api, memory, monkeypatch):
    def fail():
        raise UnavailableError("Down.")

    monkeypatch.setattr(memory._store, "read", fail)
    assert api.get("/v1/stats").status_code == 503
    assert samples(api)["memoryd_requests_total", "GET", "/v1/stats", "503"] == 1


def test_every_reply_has_an_id_which_is_the_callers_only_if_it_is_plain(api):
    replies = [api.get("/health"), api.get("/absent"), api.get("/health", headers={"Host": "other.example"})]
    assert len({reply.headers["x-request-id"] for reply in replies}) == 3
    for sent, kept in (("a1:b2-c3", True), ('x", "level": "error', False), ("a" * 129, False), (b"caf\xe9", False)):
        given = api.get("/health", headers={"X-Request-ID": sent}).headers["x-request-id"]
        assert given == sent if kept else len(given) == 16


def test_a_crash_is_counted_and_logged_under_its_id_without_what_it_said(memory, monkeypatch, logged):
    def fail(*_, **__):
        raise KeyError(SECRET) from ValueError(SECRET)

    monkeypatch.setitem(memory._core._handlers, ("lookup", False), fail)
    api = TestClient(create_app(memory), base_url="http://localhost", raise_server_exceptions=False)
    api.get("/v1/stats")
    reply = api.post("/v1/lookup", json={})
    call(api, "memory_lookup", headers={"X-Request-ID": "tool-1"})
    Job("files", fail, interval=0).run_once()
    logging.getLogger("some.library").warning(f"Cannot parse {SECRET}")
    request, tool, job, _ = logged()
    assert (request["request_id"], request["status"]) == (reply.headers["x-request-id"], 500)
    assert (tool["request_id"], [one["error"] for one in tool["errors"]]) == ("tool-1", ["KeyError", "ValueError"])
    assert job["errors"][0]["stack"][-1].endswith(" fail")
    assert SECRET not in json.dumps(logged())
    assert samples(api)["memoryd_requests_total", "POST", "/v1/lookup", "500"] == 1


def test_a_servers_log_has_every_request_and_no_key_or_text(start_server):
    server = start_server(api_key=f"admin-{SECRET}", log_requests=True)
    made = server.http.post("/v1/keys", json={"user": SECRET}, headers={"Authorization": f"Bearer admin-{SECRET}"})
    http, key = server.http, made.json()
    http.headers["Authorization"] = f"Bearer {key['key']}"
    replies = [
        made,
        http.post("/v1/records", json={"content": SECRET}),
        http.post("/v1/records", json={SECRET: SECRET}),
        http.get(f"/v1/sessions/{SECRET}/scratch/{SECRET}"),
        http.get(f"/v1/records?tags={SECRET}"),
        http.post("/v1/import", content=f'{{"content": "{SECRET}'),
        http.post("/mcp", headers=ACCEPT, json={"jsonrpc": "2.0", "id": 1, "method": SECRET, "params": {"a": SECRET}}),
        http.get("/v1/stats", headers={"Authorization": f"Bearer memd_{SECRET}"}),
    ]
    lines = [json.loads(line) for line in server.log.splitlines()[1:]]
    requests = [line for line in lines if line["message"] == "request"]
    assert [(one["request_id"], one["status"]) for one in requests] == [
        (reply.headers["x-request-id"], reply.status_code) for reply in replies
    ]
    assert [one.get("caller") for one in requests] == ["administrator", *[key["id"]] * 6, None]
    assert SECRET not in server.log
    assert key["key"] not in server.log
