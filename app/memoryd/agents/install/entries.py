"""memoryd's entries in an agent's configuration. Whatever a person has added to them is kept."""

import re
import shlex
import sys
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from memoryd.agents.install.config_files import Table

NAME = "memoryd"

# The interpreter's full path works whatever PATH holds. Without -P, Python would import from the agent's
# working folder, and so run any `memoryd.py` that a cloned repository holds.
_ARGUMENTS = ["-P", "-m", "memoryd"]
_HOOK_SECONDS = 20  # with no server the hook opens the store, and may wait its turn to write

# Each event, with what narrows it.
_EVENTS: dict[str, dict[str, str]] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PostToolUse": {"matcher": "Read|Edit|MultiEdit|Write|NotebookEdit"},
    "SubagentStart": {},
    "Stop": {},
    "PostCompact": {},
    "SessionEnd": {},
}

_RUNS_THE_HOOK = re.compile(r"""(^|[\s/\\'"])memoryd(\.exe)?['"]?\s+hook(\s|$)""")
_AS_INSTALLED = re.compile(r"""(?:'[^']*'|"'"|[^\s'"])++ -P -m memoryd hook""")


def add_server(document: Table, *, under: str, fields: Mapping[str, str], env: Mapping[str, str]) -> None:
    servers = _table(document, under)
    entry = _table(servers, NAME)
    if "url" in entry:
        return  # pointed at a server by hand
    arguments = list(_list(entry, "args"))
    flags = arguments[arguments.index("mcp") + 1 :] if "mcp" in arguments else []
    wanted: dict[str, Any] = {**fields, "command": sys.executable, "args": [*_ARGUMENTS, "mcp", *flags]}
    if env:
        wanted["env"] = {**env, **_table(entry, "env")}
    if NAME in servers:
        entry.update({name: value for name, value in wanted.items() if entry.get(name) != value})
    elif under in document:
        servers[NAME] = wanted
    else:
        document[under] = {NAME: wanted}


def remove_server(document: Table, *, under: str) -> None:
    servers = _table(document, under)
    if list(servers) == [NAME]:
        del document[under]
    elif NAME in servers:
        del servers[NAME]


def add_hooks(document: Table, *, capture: bool) -> None:
    python = shlex.quote(Path(sys.executable).as_posix())  # Claude Code uses a POSIX shell on Windows too
    events = document["hooks"] = _table(document, "hooks")
    command = " ".join([python, *_ARGUMENTS, "hook", *["--capture"] * capture])
    for event, narrowed in _EVENTS.items():
        groups = events[event] = _list(events, event)
        present = [hook for group in groups for hook in _hooks_in(group) if _runs_the_hook(hook)]
        for hook in present:
            if installed := _AS_INSTALLED.match(hook["command"]):
                hook["command"] = command + re.sub(r" --capture(?!\S)", "", hook["command"][installed.end() :])
        if not present:
            groups.append({**narrowed, "hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]})


def remove_hooks(document: Table) -> None:
    """A group, an event or the whole table goes only when it is this removal that empties it."""
    events = _table(document, "hooks")
    had_events = bool(events)
    for event in _EVENTS:
        groups = _list(events, event)
        for group in [group for group in groups if any(map(_is_only_ours, _hooks_in(group)))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_only_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del events[event]
    if had_events and not events:
        del document["hooks"]


def _runs_the_hook(hook: object) -> bool:
    command = hook.get("command") if isinstance(hook, dict) else None
    return isinstance(command, str) and _RUNS_THE_HOOK.search(command) is not None


def _is_only_ours(hook: Any) -> bool:
    """False for a command line that also runs something else."""
    return _runs_the_hook(hook) and not re.search("[;&|\n]", re.sub("'[^']*'", "", hook["command"]))


def _hooks_in(group: object) -> list[Any]:
    if not isinstance(group, dict):
        raise ValueError("each entry of a hook event must be an object")
    return _list(group, "hooks")


def _table(parent: Table, key: str) -> Table:
    value = parent.get(key, {})
    if not isinstance(value, MutableMapping):
        raise ValueError(f"{key} must hold named entries")
    return value


def _list(parent: Table, key: str) -> list[Any]:
    value = parent.get(key, [])
    if not isinstance(value, list):
        raise ValueError(f"{key} must be a list")
    return value
