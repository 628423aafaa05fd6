"""opencode. It has plugins and no hook commands, so `opencode.js` runs the hook."""

from pathlib import Path

from memoryd.agents.hosts import entries
from memoryd.agents.hosts.base import (
    Entry,
    Host,
    Json,
    PluginFile,
    SettingsFile,
    Table,
    file_event,
    folder_in,
    patch_events,
)

_TOOLS = {"read": "Read", "edit": "Edit", "write": "Write"}


def _files(flags: list[str]) -> list[SettingsFile | PluginFile]:
    folder = (folder_in("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    server = entries.server("mcp", defaults={"type": "local"}, with_args=False)
    return [
        PluginFile(folder / "plugins/memoryd.js", Path(__file__).with_suffix(".js"), entries.command("hook", *flags)),
        # opencode reads this beside any opencode.jsonc.
        SettingsFile(folder / "opencode.json", [server, Entry(_approve, _withdraw)], allows_comments=True),
    ]


def _approve(document: Table) -> None:
    """With no rules, every tool is allowed already. The last rule wins, so ours must not follow the user's own."""
    rules = document.get("permission")
    if isinstance(rules, dict) and rules and not any(name.startswith(entries.NAME) for name in rules):
        rules.update(dict.fromkeys(entries.read_only_tools("memoryd_"), "allow"))


def _withdraw(document: Table) -> None:
    if isinstance(rules := document.get("permission"), dict):
        for name in entries.read_only_tools("memoryd_"):
            if rules.get(name) == "allow":
                del rules[name]


def _events(payload: Json) -> list[Json]:
    if payload.get("hook_event_name") != "PostToolUse":
        return [payload]
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool == "apply_patch":
        return patch_events(payload, arguments["patchText"])
    return [file_event(payload, _TOOLS[tool], arguments.get("filePath"))] if tool in _TOOLS else []


HOST = Host(_files, _events)
