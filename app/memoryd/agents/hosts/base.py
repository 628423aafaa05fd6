"""What a host's file provides, and the parts that several of them share."""

import os
import re
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
Table = MutableMapping[str, Any]

_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"


class Entry(NamedTuple):
    """Something of ours in a settings file. Both raise ValueError if the document does not have the expected shape."""

    add: Callable[[Table], None]
    remove: Callable[[Table], None]


class SettingsFile(NamedTuple):
    """The host's own JSON or TOML, which holds our entries among its user's."""

    path: Path
    entries: Sequence[Entry]
    allows_comments: bool = False
    blank: Mapping[str, Any] = {}
    """What the file holds when it holds nothing."""


class PluginFile(NamedTuple):
    """A file that is wholly ours, which runs `command` as the hook."""

    path: Path
    source: Path
    command: Sequence[str]


class Host(NamedTuple):
    files: Callable[[list[str]], list[SettingsFile | PluginFile]]
    """Takes the flags for the hook command."""
    events: Callable[[Json], list[Json]] = lambda payload: [payload]
    """What it sent to the hook, as the events that Claude Code would have sent."""
    reply: Callable[[Json, Json], Json] = lambda payload, reply: reply
    """From the reply that Claude Code would get, which may be empty."""
    next_step: str = ""


def folder_in(variable: str) -> Path | None:
    return Path(named).expanduser() if (named := os.environ.get(variable)) else None


def file_event(payload: Json, tool: str, path: object) -> Json:
    """`tool` is Claude Code's Read, Edit or Write. What the tool returned is left behind."""
    kept = {name: value for name, value in payload.items() if not name.startswith("tool_")}
    whole = str(Path(payload.get("cwd") or "", path)) if isinstance(path, str) and path else None
    return kept | {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": {"file_path": whole}}


def patch_events(payload: Json, patch: str) -> list[Json]:
    """An edit for each file that a call of `apply_patch` names."""
    return [file_event(payload, "Edit", path) for path in dict.fromkeys(re.findall(_PATCHED_FILE, patch))]


def context_in(reply: Json) -> str:
    return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))
