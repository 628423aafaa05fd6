"""Codex. Its hooks have Claude Code's shape, and it asks for no approval of a tool that is marked read-only."""

from pathlib import Path

from memoryd.agents.hosts import entries
from memoryd.agents.hosts.base import Host, Json, PluginFile, SettingsFile, folder_in, patch_events
from memoryd.config.places import CONFIG_VARIABLE, ENV_PREFIX
from memoryd.config.quick import QuickSettings

_EVENTS: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PostToolUse": {"matcher": "apply_patch"},
    "SubagentStart": {},
    "Stop": {},
    "SessionEnd": {"timeout": 3},  # the most that Codex allows
}


def _files(flags: list[str]) -> list[SettingsFile | PluginFile]:
    folder = folder_in("CODEX_HOME") or Path.home() / ".codex"
    # Hooks get every variable and a server only those named, so the two could otherwise use different stores.
    variables = [CONFIG_VARIABLE, *(ENV_PREFIX + name.upper() for name in QuickSettings._fields)]
    server = entries.server("mcp_servers", defaults={"env_vars": ["XDG_CONFIG_HOME", "XDG_DATA_HOME", *variables]})
    return [
        SettingsFile(folder / "hooks.json", [entries.hooks(_EVENTS, flags)]),
        SettingsFile(folder / "config.toml", [server]),
    ]


def _events(payload: Json) -> list[Json]:
    name = payload.get("hook_event_name")
    if name == "PostToolUse":
        return patch_events(payload, payload["tool_input"]["command"])
    if name == "UserPromptSubmit" and payload.get("agent_id"):
        return []  # a subagent's task, which the model wrote and not the user
    return [payload]


HOST = Host(_files, _events, next_step="Codex skips new or changed hooks until you approve them: type /hooks in it.")
