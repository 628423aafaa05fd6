"""Cursor. Its hooks can show the user nothing, and can tell a subagent nothing."""

from pathlib import Path

from memoryd.agents.hosts import entries
from memoryd.agents.hosts.base import Host, Json, PluginFile, SettingsFile, context_in, file_event
from memoryd.project.detection import WORKSPACE_VARIABLE

_TOOLS = ("Read", "Write")
_NAMES = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "postToolUse": "PostToolUse",
    "afterAgentResponse": "Stop",
    "sessionEnd": "SessionEnd",
}


def _files(flags: list[str]) -> list[SettingsFile | PluginFile]:
    folder = Path.home() / ".cursor"
    events: dict[str, Json] = {name: {} for name in _NAMES} | {"postToolUse": {"matcher": "|".join(_TOOLS)}}
    # Cursor starts a user's servers in the home folder, where every workspace would be one project.
    server = entries.server("mcpServers", defaults={"type": "stdio", "env": {WORKSPACE_VARIABLE: "${workspaceFolder}"}})
    return [
        SettingsFile(folder / "hooks.json", [entries.hooks(events, flags, grouped=False)], blank={"version": 1}),
        SettingsFile(folder / "mcp.json", [server]),
    ]


def _events(payload: Json) -> list[Json]:
    name, roots = _NAMES.get(payload["hook_event_name"]), payload.get("workspace_roots")
    if not name:
        return []
    event = payload | {
        "hook_event_name": name,
        "session_id": payload.get("conversation_id") or payload.get("session_id"),
        "cwd": roots[0] if roots else str(Path.home()),
        "source": "startup",
        "last_assistant_message": payload.get("text"),
    }
    if name != "PostToolUse":
        return [event]
    tool = payload["tool_name"]
    return [file_event(event, tool, payload["tool_input"].get("file_path"))] if tool in _TOOLS else []


def _reply(payload: Json, reply: Json) -> Json:
    go_on = {"continue": True} if payload["hook_event_name"] == "beforeSubmitPrompt" else {}
    return go_on | ({"additional_context": context} if (context := context_in(reply)) else {})


# Its file of approved tools would replace the list in its settings window, so that is left to the user.
HOST = Host(_files, _events, _reply, next_step="Cursor asks before it runs a tool, until you allow that tool.")
