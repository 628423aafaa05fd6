import runpy
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

AGENT_LOOP = Path(__file__).parents[1] / "examples" / "agent_loop.py"


def test_the_agent_loop_resumes_after_a_kill_and_hands_its_decisions_to_the_next_ticket(start_server):
    def run(server, *flags):
        command = [sys.executable, AGENT_LOOP, "--url", server.url, *flags]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)

    first_server = start_server()
    killed = run(first_server, "--die-after", "2")
    first_server.process.kill()
    server = start_server()
    resumed = run(server)

    assert killed.returncode != 0
    assert "Finished" not in killed.stdout
    assert resumed.returncode == 0, resumed.stderr
    first_ticket, second_ticket = resumed.stdout.split("=== Starting SHOP-2")
    assert first_ticket.startswith("=== Resuming SHOP-1 in planning")
    assert "Uploads fail on timeouts." in first_ticket
    assert "Retry three times with exponential backoff." in second_ticket
    assert "Never retry a 4xx reply." in second_ticket
    kinds = server.http.get("/v1/stats").json()["kinds"]
    assert [kinds[kind] for kind in ("session", "iteration", "phase", "handoff", "run")] == [2, 8, 8, 2, 2]


def test_the_demo_store_fills_one_project_and_can_be_run_again(api, memory, clock):
    clock.now = datetime.now(UTC)
    fill = runpy.run_path(str(AGENT_LOOP.with_name("demo_store.py")))["fill"]
    fill(api)
    first = memory.stats()
    assert first.stale
    assert first.kinds["task"]
    assert [one.project for one in memory.projects().projects] == ["example-shop"]
    fill(api)
    assert memory.stats().kinds == first.kinds
