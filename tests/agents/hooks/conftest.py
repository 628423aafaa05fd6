import json

import pytest

from memoryd.agents.hooks.event import TEXT_FIELDS
from memoryd.agents.hooks.main import respond


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The folder of the project `shop`."""
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    (tmp_path / "shop/.claude").mkdir(parents=True)
    (tmp_path / "shop/.claude/project.json").write_text('{"name": "shop"}')
    return tmp_path / "shop"


@pytest.fixture
def event(shop):
    """An event's JSON, as Claude Code sends it."""

    def build(name, text="startup", *, session="monday", cwd=shop):
        common = {"session_id": session, "transcript_path": "t.jsonl", "cwd": str(cwd), "hook_event_name": name}
        return json.dumps({**common, TEXT_FIELDS[name]: text})

    return build


@pytest.fixture
def hook(event):
    """Answers an event in this process, and returns the injected text."""

    def run(name, *text, **fields):
        reply = respond(event(name, *text, **fields).encode(), {})
        if reply is None:
            return ""
        text = reply.get("hookSpecificOutput", {}).get("additionalContext")
        assert reply == {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        assert text
        return text

    return run
