"""Each host's payloads, as the events of Claude Code, and the replies back."""

import json
from pathlib import Path

import pytest

from memoryd.agents.hooks.event import parse_event
from memoryd.agents.hosts import NAMES, host_named
from memoryd.agents.hosts.relay import relay
from memoryd.cli.install import Agent

SHOP = Path("/shop").absolute()
PATCH = "*** Begin Patch\n*** Update File: a b.py\n*** Move to: src/c.py\n@@\n+*** Add File: no.py\n*** End Patch"
RULE = "Never push to the zebra branch."


def payload(host, name, **fields):
    common = {"session_id": "s", "cwd": str(SHOP)}
    if host == "cursor":
        common = {"conversation_id": "s", "workspace_roots": [str(SHOP)], "cwd": "", "cursor_version": "3"}
    return {"hook_event_name": name, **common, **fields}


def test_every_host_can_be_installed():
    assert tuple(Agent) == NAMES


@pytest.mark.parametrize(
    ("host", "name", "fields", "expected"),
    [
        (
            "gemini",
            "BeforeAgent",
            {"prompt": "<hook_context>&lt;a</hook_context>\n\nWhy?"},
            [("UserPromptSubmit", "Why?")],
        ),
        ("gemini", "AfterAgent", {"prompt": "Why?", "prompt_response": "Because."}, [("Stop", "Because.")]),
        ("gemini", "AfterAgent", {"prompt_response": "[no response text]"}, [("Stop", "")]),
        ("codex", "UserPromptSubmit", {"prompt": "Never edit", "agent_id": "helper"}, []),
        ("cursor", "beforeSubmitPrompt", {"prompt": "Why?"}, [("UserPromptSubmit", "Why?")]),
        ("cursor", "afterAgentResponse", {"text": "Because."}, [("Stop", "Because.")]),
        ("cursor", "afterAgentThought", {"text": "Hm."}, []),
        ("claude-code", "Stop", {"cursor_version": "3"}, []),
    ],
)
def test_prompts_and_replies_arrive_as_the_user_and_the_agent_wrote_them(host, name, fields, expected, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    events = [parse_event(json.dumps(one).encode()) for one in host_named(host).events(payload(host, name, **fields))]
    assert [(one.name, one.text) for one in events] == expected
    assert all((one.session, one.folder) == ("s", SHOP) for one in events)


@pytest.mark.parametrize(
    ("host", "name", "tool", "arguments", "expected"),
    [
        ("codex", "PostToolUse", "apply_patch", {"command": PATCH}, [("Edit", "a b.py"), ("Edit", "src/c.py")]),
        ("gemini", "AfterTool", "read_file", {"file_path": "a.py"}, [("Read", "a.py")]),
        ("gemini", "AfterTool", "replace", {"file_path": str(SHOP / "a.py")}, [("Edit", "a.py")]),
        ("opencode", "PostToolUse", "write", {"filePath": "a.py"}, [("Write", "a.py")]),
        ("opencode", "PostToolUse", "apply_patch", {"patchText": PATCH}, [("Edit", "a b.py"), ("Edit", "src/c.py")]),
        ("cursor", "postToolUse", "Write", {"file_path": "a.py"}, [("Write", "a.py")]),
        ("cursor", "postToolUse", "Shell", {"command": "ls"}, []),
    ],
)
def test_each_file_that_a_tool_touched_is_one_event(host, name, tool, arguments, expected):
    events = host_named(host).events(payload(host, name, tool_name=tool, tool_input=arguments))
    assert [(one["hook_event_name"], one["tool_name"], one["tool_input"]) for one in events] == [
        ("PostToolUse", kind, {"file_path": str(SHOP / path)}) for kind, path in expected
    ]


def test_context_goes_back_in_the_hosts_own_shape(memory):
    memory.add(RULE, kind="rule", project="shop")

    def reply(host, name, **fields):
        return relay(json.dumps(payload(host, name, **fields)).encode(), {"host": host, "project": "shop"})

    ((field, context),) = reply("cursor", "sessionStart").items()
    assert (field, RULE in context) == ("additional_context", True)
    assert reply("cursor", "beforeSubmitPrompt", prompt="yes") == {"continue": True}
    told = reply("gemini", "BeforeAgent", prompt="Can I push to the zebra branch?", session_id="other")
    assert told["hookSpecificOutput"]["hookEventName"] == "BeforeAgent"
    assert RULE in told["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("host", NAMES)
@pytest.mark.parametrize("name", ["PostToolUse", "AfterTool", "postToolUse", "BeforeAgent", None, []])
def test_a_payload_of_the_wrong_shape_never_fails_the_agent(host, name):
    odd = {"hook_event_name": name, "tool_name": "apply_patch", "tool_input": 5, "prompt": 5, "workspace_roots": 5}
    assert relay(json.dumps(odd).encode(), {"host": host}) is None
