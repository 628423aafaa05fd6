"""What Claude Code sends to a hook."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from memoryd.errors import InvalidInputError

# The events that memoryd answers, each with the field that carries its text.
TEXT_FIELDS = {
    "SessionStart": "source",
    "UserPromptSubmit": "prompt",
    "PostCompact": "compact_summary",
    "Stop": "last_assistant_message",
}

# JavaScript cuts strings between the halves of an emoji, and a record can hold neither a half nor a NUL.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Event(NamedTuple):
    name: str
    session: str
    folder: Path
    text: str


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
        return _UNSTORABLE.sub("\ufffd", value)

    name = text("hook_event_name", required=True)
    if name not in TEXT_FIELDS:
        return None
    # `cwd` follows the agent's every `cd`, which would scatter one session over several projects.
    folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or text("cwd"))
    return Event(name, text("session_id", required=True), folder, text(TEXT_FIELDS[name]))
