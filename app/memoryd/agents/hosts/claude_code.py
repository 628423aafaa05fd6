"""Claude Code. Its events are the shape that the others are translated into."""

import sys
from pathlib import Path

from memoryd.agents.hosts import entries
from memoryd.agents.hosts.base import Host, Json, PluginFile, SettingsFile, folder_in

_EVENTS: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PostToolUse": {"matcher": "Read|Edit|MultiEdit|Write|NotebookEdit"},
    "SubagentStart": {},
    "Stop": {},
    "PostCompact": {},
    "SessionEnd": {},
}


def _files(flags: list[str]) -> list[SettingsFile | PluginFile]:
    moved = folder_in("CLAUDE_CONFIG_DIR")
    # On Windows a command line may go to either of two shells, and `args` needs none.
    hooks = entries.hooks(_EVENTS, flags, with_args=sys.platform == "win32")
    approved = entries.listed(("permissions", "allow"), entries.read_only_tools("mcp__memoryd__"))
    # Without `alwaysLoad`, the model sees only the tools' names, and must fetch one before it can call it.
    server = entries.server("mcpServers", defaults={"type": "stdio", "alwaysLoad": True})
    return [
        SettingsFile((moved or Path.home() / ".claude") / "settings.json", [hooks, approved]),
        SettingsFile((moved or Path.home()) / ".claude.json", [server]),
    ]


def _events(payload: Json) -> list[Json]:
    return [] if "cursor_version" in payload else [payload]  # Cursor runs these hooks too, beside its own


HOST = Host(_files, _events)
