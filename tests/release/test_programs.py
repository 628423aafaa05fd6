"""What people run from a release still works: its client, and the commands that it put in their agents' settings."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from tests.contents import listed
from tests.mcp.hosts import connected
from tests.release.recordings import PYTHON, each_release, read_json, read_surface

pytestmark = each_release


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The folder of the project `shop`."""
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    (tmp_path / "shop/.claude").mkdir(parents=True)
    (tmp_path / "shop/.claude/project.json").write_text('{"name": "shop"}')
    return tmp_path / "shop"


@pytest.fixture
def memory(migrated, open_memory):
    """On the real clock, like the commands that share its store."""
    return open_memory(clock=lambda: datetime.now(UTC))


@pytest.fixture
def hook(release, shop):
    """Runs the command that was installed for an event, and returns the text that it injects."""
    installed = read_json(release / "installed/claude-settings.json")["hooks"]

    def fire(event, *flags, session="monday", **fields):
        command = installed[event][0]["hooks"][0]["command"].replace(PYTHON, shlex.quote(sys.executable))
        sent = {"hook_event_name": event, "session_id": session, "cwd": str(shop), **fields}
        output = run(*shlex.split(command), *flags, input=json.dumps(sent), cwd=shop)
        return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""

    return fire


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.usefixtures("migrated")
def test_the_releases_client_uses_every_verb_of_todays_server(release, start_server):
    server = start_server(api_key="secret", compact_interval_seconds=0)
    report = json.loads(run(sys.executable, release / "client.zip", server.url, "secret"))

    assert Path(report["package"]).is_relative_to(release / "client.zip")
    assert {*report["verbs"], "close"} == {
        name.removeprefix("python Client.")
        for name, entry in read_surface(release).items()
        if name.startswith("python Client.") and "takes" in entry
    }


def test_the_installed_hooks_keep_a_handoff_and_bring_memory_back(hook, memory, start_server):
    memory.add("The payment gateway times out after sixty seconds", kind="fact", project="shop")

    assert "sixty seconds" in hook("UserPromptSubmit", prompt="When does the payment gateway time out?")
    start_server()  # that hook opened the store itself; the rest find the server, which is quicker
    hook("PostCompact", compact_summary="We rewrote the basket totals and the discount rules.")
    hook("Stop", last_assistant_message="The checkout page now validates postal codes.")
    told = hook("SessionStart", session="tuesday", source="startup")

    assert "rewrote the basket totals" in told
    assert "validates postal codes" in told


def test_the_hook_takes_its_flags(hook, memory, start_server):
    """The hook reads them without typer, so the recorded surface does not list them."""
    start_server()
    for user, flags in {"kim": "--user kim --project attic --json", "bob": "-u bob -p attic"}.items():
        hook("Stop", *flags.split(), last_assistant_message="The checkout page now validates postal codes.")

        [handoff] = listed(memory, user=user, project="attic", include_global=False)
        assert "validates postal codes" in handoff


@pytest.mark.parametrize("file", ["claude.json", "cursor-mcp.json", "codex-config.toml"])
def test_the_installed_mcp_server_stores_in_the_agents_project(release, file, memory, shop, tmp_path):
    text = (release / "installed" / file).read_text(encoding="utf-8")
    servers = tomllib.loads(text)["mcp_servers"] if file.endswith(".toml") else json.loads(text)["mcpServers"]
    entry = servers["memoryd"]
    variables = {name: value.replace("${workspaceFolder}", str(shop)) for name, value in entry.get("env", {}).items()}
    command = StdioServerParameters(
        command=entry["command"].replace(PYTHON, sys.executable),
        args=entry["args"],
        env=os.environ | variables,
        cwd=tmp_path if file.startswith("cursor") else shop,  # Cursor starts it outside the workspace
    )

    with connected(command) as host:
        host.call("memory_upsert", content="Deliveries leave on Fridays")
        assert host.contents(query="deliveries") == ["Deliveries leave on Fridays"]
    assert listed(memory, project="shop", include_global=False) == ["Deliveries leave on Fridays"]
