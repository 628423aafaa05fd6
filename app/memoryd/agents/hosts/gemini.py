"""Gemini CLI."""

import re
from pathlib import Path

from memoryd.agents.hosts import entries
from memoryd.agents.hosts.base import Host, Json, PluginFile, SettingsFile, context_in, file_event, folder_in

_TOOLS = {"read_file": "Read", "replace": "Edit", "write_file": "Write"}
_EVENTS: dict[str, Json] = {
    "SessionStart": {},
    "BeforeAgent": {},
    "AfterTool": {"matcher": f"^({'|'.join(_TOOLS)})$"},
    "AfterAgent": {},
    "SessionEnd": {},
}
# With -p, what hooks injected at the start comes back in front of the prompt. Inside it, every < is escaped.
_INJECTED = r"\A(\s*<hook_context>[^<]*</hook_context>)+\s*"
_NO_REPLY = "[no response text]"


def _files(flags: list[str]) -> list[SettingsFile | PluginFile]:
    ours = [
        entries.hooks(_EVENTS, flags, timeout=entries.HOOK_SECONDS * 1_000),
        entries.server("mcpServers"),
        entries.listed(("tools", "allowed"), entries.read_only_tools("mcp_memoryd_")),
    ]
    home = folder_in("GEMINI_CLI_HOME") or Path.home()
    return [SettingsFile(home / ".gemini" / "settings.json", ours, allows_comments=True)]


def _events(payload: Json) -> list[Json]:
    name = payload.get("hook_event_name")
    if name == "BeforeAgent":
        return [payload | {"hook_event_name": "UserPromptSubmit", "prompt": re.sub(_INJECTED, "", payload["prompt"])}]
    if name == "AfterAgent":
        reply = (payload.get("prompt_response") or "").removeprefix(_NO_REPLY)
        return [payload | {"hook_event_name": "Stop", "prompt": None, "last_assistant_message": reply}]
    if name == "AfterTool":
        if payload["tool_name"] not in _TOOLS or (payload.get("tool_response") or {}).get("error"):
            return []
        return [file_event(payload, _TOOLS[payload["tool_name"]], payload["tool_input"].get("file_path"))]
    return [payload]


def _reply(payload: Json, reply: Json) -> Json:
    if not (context := context_in(reply)):
        return reply
    return reply | {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], "additionalContext": context}}


HOST = Host(_files, _events, _reply, next_step="Gemini CLI starts the tools only in a folder that you have trusted.")
