"""What Claude Code sends to a hook."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from memoryd.errors import InvalidInputError
from memoryd.system.text import made_storable

# The events that memoryd answers, each with the field that carries its text.
TEXT_FIELDS = {
    "SessionStart": "source",
    "UserPromptSubmit": "prompt",
    "PostCompact": "compact_summary",
    "Stop": "last_assistant_message",
    "PostToolUse": "tool_name",
    "SubagentStart": "agent_type",
    "SessionEnd": "reason",
}


class Event(NamedTuple):
    name: str
    session: str
    folder: Path
    """Where the agent was started."""
    text: str
    cwd: Path
    """Where it is now."""
    file: Path | None
    """What a tool has just read or edited."""
    agent: str
    """The subagent that this happened in, if any."""
    transcript: str

    @property
    def is_edit(self) -> bool:
        return self.file is not None and self.text != "Read"


def parse_event(data: bytes) -> Event | None:
    """None for an event that memoryd has no use for."""
    try:
        fields = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError.at("standard input", f"is not a hook event's JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidInputError.at("standard input", "must be a JSON object")

    def text(field: str, *, required: bool = False) -> str:
        value = "" if fields.get(field) is None else fields[field]
        if not isinstance(value, str) or (required and not value.strip()):
            raise InvalidInputError.at(field, "must be given as text")
        return made_storable(value)

    name = text("hook_event_name", required=True)
    if name not in TEXT_FIELDS:
        return None
    cwd = Path(text("cwd"))
    return Event(
        name=name,
        session=text("session_id", required=True),
        # `cwd` follows the agent's every `cd`, which would scatter one session over several projects.
        folder=Path(os.environ.get("CLAUDE_PROJECT_DIR") or cwd),
        text=text(TEXT_FIELDS[name]),
        cwd=cwd,
        file=_file_in(fields.get("tool_input"), cwd),
        agent=text("agent_id"),
        transcript=text("transcript_path"),
    )


def _file_in(tool_input: object, cwd: Path) -> Path | None:
    named = isinstance(tool_input, dict) and (tool_input.get("file_path") or tool_input.get("notebook_path"))
    return cwd / made_storable(named) if isinstance(named, str) else None
