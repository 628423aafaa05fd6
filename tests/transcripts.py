"""Lines as Claude Code and Codex write them, cut down to the fields that matter."""

import json


def time(minute):
    return f"2026-03-18T10:{minute:02}:00.250Z"


def as_file(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


class Claude:
    def __init__(self, folder="/home/kim/shop", session="s1"):
        self.folder, self.session, self.lines = str(folder), session, []

    def line(self, kind, minute, **fields):
        common = {"parentUuid": None, "isSidechain": False, "cwd": self.folder, "gitBranch": "cart"}
        names = {"sessionId": self.session, "uuid": f"{self.session}-{len(self.lines)}", "timestamp": time(minute)}
        self.lines.append({"type": kind, **common, **names, **fields})
        return self

    def user(self, content, minute=0, **fields):
        return self.line("user", minute, message={"role": "user", "content": content}, **fields)

    def assistant(self, block, minute=0, **fields):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        message = {"id": f"msg-{len(self.lines)}", "role": "assistant", "content": [block]}
        return self.line("assistant", minute, message=message, **fields)

    def tool(self, name, output, *, failed=False, **given):
        call = f"call-{len(self.lines)}"
        self.assistant({"type": "tool_use", "id": call, "name": name, "input": given})
        return self.user([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}])

    def turn(self, prompt, reply, minute=0):
        return self.user(prompt, minute).assistant(reply, minute)

    def fork(self, session):
        fork = Claude(self.folder, session)
        fork.lines = [line | {"sessionId": session} for line in self.lines]
        return fork


def rollout(*payloads, folder="/home/kim/shop", **header):
    git = {"commit_hash": "a1" * 20, "branch": "tax", "repository_url": "git@example.org:acme/shop.git"}
    meta = {"id": "r1", "cwd": str(folder), "source": "cli", "git": git, **header}
    return [
        {"timestamp": time(minute), "type": kind, "payload": payload}
        for minute, (kind, payload) in enumerate([("session_meta", meta), *payloads])
    ]


def message(role, text):
    block = {"type": "input_text" if role == "user" else "output_text", "text": text}
    return "response_item", {"type": "message", "role": role, "content": [block]}


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def completed(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})
