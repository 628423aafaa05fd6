"""`memoryd mcp`, as a real process."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.mcp.hosts import connected, stdio
from tests.processes import eventually


def test_two_servers_on_one_store_lose_nothing_and_double_nothing(open_memory):
    command = stdio("--user", "ann", "--project", "shop")
    with connected(command) as one, connected(command, mode="legacy") as other, ThreadPoolExecutor(20) as pool:

        def add(number, content):
            return (one, other)[number % 2].call("memory_upsert", content=content)

        facts = [f"Fact {number}" for number in range(40)]
        list(pool.map(add, range(40), facts))
        assert set(one.contents(limit=50)) == set(other.contents(limit=50)) == set(facts)
        assert sum(result["added"] for result in pool.map(add, range(20), ["Once"] * 20)) == 1
    assert open_memory().stats(user="ann", project="shop").records == 41


def test_with_a_url_it_stores_on_that_server_and_writes_project_files_here(start_server, tmp_path):
    server = start_server(api_key="secret")
    (root := tmp_path / "shop").joinpath(".claude").mkdir(parents=True)
    (root / ".claude/project.json").write_text('{"name": "the-shop"}')
    with connected(stdio(cwd=root, url=server.url, api_key="secret", state_dir=tmp_path / "unused")) as host:
        session = host.call("prepare_agent_task", task="Add refunds", project_root=str(root))["session_id"]
        host.call("report_progress", session_id=session, decisions=["Use a queue"])
        host.call("report_progress", session_id=session, to="building")
        finalized = host.call("finalize_session", session_id=session, changes_made="Refunds are queued")
        task = host.call("task_update", action="add", title="Ship")["id"]
        host.call("task_update", action="claim", id=task, assignee="ann")
        host.call("task_update", action="move", id=task, to="testing")
        assert host.call("task_board")["counts"]["testing"] == 1
        assert host.call("memory_get", id=task)["project"] == "the-shop"
        assert host.contents(kinds="decision") == ["Use a queue"]
        assert host.call("memory_forget", id=task)["title"] == "Ship"
        server.process.terminate()
        server.process.wait(timeout=30)
        assert host.refusal("memory_upsert", content="Late").startswith("unreachable: ")
    assert (finalized["files"], finalized["warnings"]) == ([], [])
    assert list(root.glob("syntheticMemory/**/summary.json"))
    assert not (tmp_path / "unused").exists()


def test_with_debug_logs_on_a_new_store_only_json_rpc_reaches_stdout(tmp_path, state_dir):
    code = "import logging, memoryd.cli; logging.basicConfig(level=logging.DEBUG); memoryd.cli.main()"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = [("initialize", hello), ("tools/call", {"name": "memory_upsert", "arguments": {"content": "Café ☕"}})]
    mirror = state_dir / "files/default/shop/memory.jsonl"
    command, pipe = [sys.executable, "-c", code, "mcp", "--project", "shop"], subprocess.PIPE
    with (
        (log := tmp_path / "log").open("wb") as stderr,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, encoding="utf-8") as server,
    ):
        for number, (method, params) in enumerate(requests):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline())
            assert (reply["jsonrpc"], reply["id"], "result" in reply) == ("2.0", number, True)
        eventually(lambda: mirror.exists() and "Café ☕".encode() in mirror.read_bytes())  # upkeep runs meanwhile
        assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0
    assert "DEBUG" in log.read_text(encoding="utf-8")
