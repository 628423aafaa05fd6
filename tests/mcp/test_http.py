"""`/mcp`, behind the same guard as every route."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from fastapi.testclient import TestClient

from memoryd.api.app import create_app
from tests.mcp.hosts import connected

ACCEPT = {"Accept": "application/json, text/event-stream"}


def post(api, tool, *, url="/mcp", headers=None, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return api.post(url, json=message, headers=ACCEPT | (headers or {}), follow_redirects=False)


def call(api, tool, **options):
    return post(api, tool, **options).raise_for_status().json()["result"]["structuredContent"]


def test_the_sdks_client_works_with_and_without_the_handshake(start_server):
    server = start_server()
    url = f"{server.url}/mcp?user=ann&project=acme%2Fshop"
    with connected(url, mode="legacy") as old, connected(url) as new:
        assert old.tools()["tools"] == new.tools()["tools"]
        added = old.call("memory_upsert", content="Refunds are queued")
        assert new.contents(query="refund") == ["Refunds are queued"]
    record = server.http.get(f"/v1/records/{added['id']}").json()
    assert (record["user"], record["project"]) == ("ann", "acme/shop")
    assert "Traceback" not in server.log


def test_each_request_has_its_own_scope(api):
    call(api, "memory_upsert", url="/mcp?user=ann", content="Ann's")
    assert call(api, "memory_lookup")["results"] == []
    assert len(call(api, "memory_lookup", url="/mcp?user=ann")["results"]) == 1


def test_a_mistyped_scope_is_refused_and_stores_nothing(api, memory):
    for query, named in [("usr=ann", "usr"), ("user=", "user"), ("project=a&project=b", "project")]:
        reply = post(api, "memory_upsert", url=f"/mcp?{query}", content="x")
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, named)
    assert memory.stats().records == 0


def test_the_guard_covers_it(memory):
    api = TestClient(create_app(memory, api_key="secret", own_name="memory.test"), base_url="http://memory.test")
    key = {"Authorization": "Bearer secret"}
    attempts = [{}, key | {"Host": "other.test"}, key | {"Origin": "http://other.test"}, key]
    assert [post(api, "memory_lookup", headers=one).status_code for one in attempts] == [401, 403, 403, 200]


def test_a_client_that_asks_for_a_stream_is_told_there_is_none(api):
    reply = api.get("/mcp", headers=ACCEPT)
    assert (reply.status_code, reply.headers["Allow"]) == (405, "POST")


def test_project_files_are_returned_and_never_written_for_a_remote_caller(api, tmp_path):
    (root := tmp_path / "project").mkdir()
    session = call(api, "prepare_agent_task", project_root=str(root))["session_id"]
    assert call(api, "finalize_session", session_id=session, project_root=str(root))["files"]
    assert list(root.iterdir()) == []


def test_one_add_sent_at_once_by_mcp_and_rest_makes_one_record(api):
    def add(number):
        fields = {"content": "Once", "kind": "fact"}
        return call(api, "memory_upsert", **fields) if number % 2 else api.post("/v1/records", json=fields).json()

    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(add, range(20)))
    assert sum(result["added"] for result in results) == 1
    assert len({result.get("id") or result["existing_id"] for result in results}) == 1


def test_a_slow_tool_holds_up_no_other_request(api, memory, monkeypatch):
    both_inside, context = threading.Barrier(2, timeout=30), memory.context

    def waiting(**fields):
        both_inside.wait()
        return context(**fields)

    monkeypatch.setattr(memory, "context", waiting)
    with ThreadPoolExecutor(2) as pool:
        assert [reply.get("text") for reply in pool.map(lambda _: call(api, "memory_context"), range(2))] == ["", ""]


def test_neither_the_server_nor_the_command_line_loads_the_sdk_to_start():
    code = "import sys, memoryd.api.server, memoryd.cli.app; print(*sys.modules)"
    assert "mcp" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
