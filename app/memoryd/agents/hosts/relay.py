"""Between a host and the hook: its payload goes in as Claude Code's events, and the replies come back in its shape."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from memoryd.agents.hooks.main import respond
from memoryd.agents.hosts import host_named
from memoryd.agents.hosts.base import Json, context_in
from memoryd.config.quick import quick_settings
from memoryd.errors import MemorydError
from memoryd.system.disk import make_private_folder

_MOST_EVENTS = 50  # one patch may name hundreds of files, and the host is waiting


def relay(data: bytes, overrides: Mapping[str, Any]) -> Json | None:
    """The JSON to print for the host that `overrides` names, if any."""
    host = host_named(overrides["host"])
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        return respond(data, overrides)  # which says what is wrong with it
    try:
        events = host.events(payload)[:_MOST_EVENTS]
    except (LookupError, TypeError, AttributeError) as error:
        print(f"memoryd: standard input is not an event of {overrides['host']}: {error!r}", file=sys.stderr)
        return None
    replies = [reply for event in events if (reply := respond(json.dumps(event).encode(), overrides))]
    if events:
        _note_heard(overrides["host"])
    return host.reply(payload, _joined(replies)) or None


def heard_file(state_dir: Path, host: str) -> Path:
    """Its time of change is when the host's hook last ran."""
    return state_dir / "hooks" / f"{host}.heard"


def _joined(replies: list[Json]) -> Json:
    joined = {name: value for reply in reversed(replies) for name, value in reply.items()}
    if context := "\n\n".join(filter(None, map(context_in, replies))):
        joined["hookSpecificOutput"] = joined["hookSpecificOutput"] | {"additionalContext": context}
    return joined


def _note_heard(host: str) -> None:
    with suppress(OSError, MemorydError):  # the hook has already reported a bad setting or folder
        settings = quick_settings()
        if settings.enabled and settings.state_dir.is_dir():
            path = heard_file(settings.state_dir, host)
            make_private_folder(path.parent)
            path.touch(mode=0o600)
