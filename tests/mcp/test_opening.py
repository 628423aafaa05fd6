"""The recorded start of a conversation."""

import io
import json
import subprocess

import pytest

from memoryd.mcp.opening import CAPABILITIES_KEY, RECORDING, VERSION_KEY, Wire
from memoryd.mcp.record_opening import recording
from tests.processes import COMMAND, environment

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
ENVELOPE = {"_meta": {VERSION_KEY: "2026-07-28", CAPABILITIES_KEY: {}}}


def request(method, params=None, id=1):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}) + "\n"


def test_the_recording_is_what_the_real_server_says():
    assert RECORDING.read_text(encoding="utf-8") == recording(), "Run: python -m memoryd.mcp.record_opening"


@pytest.mark.parametrize(
    ("first", "params", "later"), [("initialize", HELLO, None), ("server/discover", *[ENVELOPE] * 2)]
)
def test_a_host_gets_the_tools_before_anything_heavy_is_imported(first, params, later, state_dir):
    lines = request(first, params, id="a") + request("tools/list", later, id=2)
    variables = environment() | {"PYTHONPROFILEIMPORTTIME": "1"}

    run = subprocess.run([*COMMAND, "mcp", "-p", "shop"], input=lines, env=variables, capture_output=True, text=True)

    greeting, listing = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, greeting["id"], listing["id"]) == (0, "a", 2)
    assert "preference" in greeting["result"]["instructions"]
    assert "memory_lookup" in [tool["name"] for tool in listing["result"]["tools"]]
    imported = {line.rpartition("| ")[2].strip() for line in run.stderr.splitlines()}
    assert "memoryd.mcp.opening" in imported
    assert not imported & {"typer", "pydantic", "mcp", "anyio", "sqlalchemy"}
    assert not state_dir.exists()


@pytest.mark.parametrize(
    "line",
    [
        "not JSON\n",
        "[]\n",
        request("tools/list"),
        request("initialize", HELLO | {"protocolVersion": "2031-01-01"}),
        request("initialize", HELLO | {"clientInfo": None}),
        request("initialize", HELLO, id=None),
        request("tools/list", ENVELOPE | {"cursor": "next"}),
        request("tools/list", {"_meta": {VERSION_KEY: "2025-06-18", CAPABILITIES_KEY: {}}}),
    ],
)
def test_whatever_is_unusual_is_left_to_the_sdk(line):
    wire = Wire(io.BytesIO(line.encode()), sent := io.BytesIO())
    assert wire.answer_opening()
    assert (sent.getvalue(), wire.readline()) == (b"", line)
