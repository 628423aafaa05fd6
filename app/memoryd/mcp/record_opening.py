"""Write `opening.json` from the real server's replies. Run it after changing a tool or the version."""

import json
import os
from typing import IO, Any, NoReturn

import anyio
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from memoryd.mcp.opening import CAPABILITIES_KEY, RECORDING, VERSION_KEY, Wire
from memoryd.mcp.server import serve_stdio

# Some hosts ask for these lists even though the server offers only tools.
_ASKED_EARLY = ("ping", "tools/list", "prompts/list", "resources/list", "resources/templates/list")


def recording() -> str:
    replies = {}
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "memoryd", "version": "0"}}
        replies[version] = anyio.run(_replies_to, {"initialize": hello, **{method: {} for method in _ASKED_EARLY}})
    for version in MODERN_PROTOCOL_VERSIONS:
        envelope = {"_meta": {VERSION_KEY: version, CAPABILITIES_KEY: {}}}
        replies[version] = anyio.run(_replies_to, dict.fromkeys(("server/discover", *_ASKED_EARLY), envelope))
    tools, *others = [one["tools/list"]["result"].pop("tools") for one in replies.values()]
    if any(other != tools for other in others):
        raise NotImplementedError("The tools differ by protocol version, and the recording keeps one list for all.")
    return json.dumps({"tools": tools, "replies": replies}, indent=1) + "\n"


async def _replies_to(requests: dict[str, Any]) -> dict[str, Any]:
    (its_input, to_it), (from_it, its_output) = _pipe(), _pipe()
    replies = {}
    with its_input, from_it, its_output:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(serve_stdio, _no_caller, Wire(its_input, its_output))
            with to_it:
                for method, params in requests.items():
                    to_it.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())
                    to_it.write(b"\n")
                    to_it.flush()
                    reply = json.loads(await anyio.to_thread.run_sync(from_it.readline))
                    replies[method] = {name: reply[name] for name in ("result", "error") if name in reply}
    return replies


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _no_caller() -> NoReturn:
    raise AssertionError("no tool is called")


if __name__ == "__main__":
    RECORDING.write_text(recording(), encoding="utf-8", newline="\n")
