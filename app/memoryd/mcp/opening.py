"""The start of a conversation over stdio, answered from a recording of the real server.

The SDK and the tools take seconds to import, and Codex waits one. So the requests that every host opens with are
answered from `opening.json`, which `python -m memoryd.mcp.record_opening` writes. The first other request brings in
the SDK, which gets the handshake again and serves the rest.
"""

import json
import os
import sys
from pathlib import Path
from typing import IO, Any, Self

RECORDING = Path(__file__).with_name("opening.json")

# Since 2026 there is no handshake, and each request carries these in its `_meta`.
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


class Wire:
    """The lines to and from the host. To the SDK it is a file, which starts with the lines that it has missed."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._missed: list[str] = []
        self._agreed: str | None = None
        self._owes_a_repeat = False

    @classmethod
    def on_standard_streams(cls) -> Self:
        """From now on, any stray output goes to standard error."""
        outgoing = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        return cls(sys.stdin.buffer, outgoing)

    def answer_opening(self) -> bool:
        """Returns True at the first message that is not in the recording, and False if the host leaves before."""
        recording = json.loads(RECORDING.read_bytes())
        while line := self._next_line():
            try:
                self._answer(line, recording)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                self._missed.append(line)  # the SDK also words every refusal
                self._owes_a_repeat = self._agreed is not None
                return True
        return False

    def _answer(self, line: str, recording: dict[str, Any]) -> None:
        message = json.loads(line)
        method, params = message["method"], message.get("params") or {}
        if method == "notifications/initialized" and self._agreed:
            self._missed.append(line)
            return
        meta = params.get("_meta") or {}
        if self._agreed:
            version, is_usual = self._agreed, method != "initialize" and VERSION_KEY not in meta
        elif method == "initialize":
            version = params["protocolVersion"]
            is_usual = isinstance(params["capabilities"], dict) and {"name", "version"} <= params["clientInfo"].keys()
        else:
            version = meta[VERSION_KEY]
            is_usual = isinstance(meta[CAPABILITIES_KEY], dict) and "initialize" not in recording["replies"][version]
        if not is_usual or params.get("cursor") or message["jsonrpc"] != "2.0" or type(message["id"]) not in (int, str):
            raise LookupError(method)
        reply = recording["replies"][version][method]
        if method == "tools/list":
            reply = {"result": reply["result"] | {"tools": recording["tools"]}}
        if method == "initialize":
            self._agreed = version
            self._missed.append(line)
        self.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}, separators=(",", ":")) + "\n")
        self.flush()

    def readline(self) -> str:
        return self._missed.pop(0) if self._missed else self._next_line()

    def write(self, line: str) -> None:
        if self._owes_a_repeat:  # the SDK's own reply to the handshake, which the host has had
            self._owes_a_repeat = False
        else:
            self._outgoing.write(line.encode())

    def flush(self) -> None:
        self._outgoing.flush()

    def _next_line(self) -> str:
        return self._incoming.readline().decode(errors="replace")
