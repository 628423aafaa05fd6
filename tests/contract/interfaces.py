"""An adapter for each interface: a verb and REST's fields in, REST's reply or the error's code out."""

import json
from operator import attrgetter

from memoryd import MemorydError
from memoryd.cli.output import ExitCode


class RefusedError(Exception):
    """Its text starts with the sort of failure, which every interface must be able to tell."""


_SORTS = {"invalid_input": "bad input", "not_found": "not found"}


class PythonInterface:
    """The embedded library or a client."""

    def __init__(self, target, finish=lambda result: result):
        self._target = target
        self._finish = finish

    def __call__(self, verb, *arguments, **fields):
        try:
            return self._finish(attrgetter(verb)(self._target)(*arguments, **fields)).model_dump(mode="json")
        except MemorydError as error:
            raise RefusedError(f"{_SORTS.get(error.code, 'conflict')}: {error.detail}") from error


class McpInterface:
    def __init__(self, host):
        self._host = host

    def __call__(self, verb, *arguments, **fields):
        tool, names, fixed = _TOOLS[verb]
        result = self._host.attempt(tool, **dict(zip(names, arguments, strict=False)), **fixed, **fields)
        reply = result.structured_content
        if result.is_error:
            raise RefusedError(f"{_SORTS.get(reply['code'], 'conflict')}: {reply['detail']}")
        return reply


_TOOLS = {
    "add": ("memory_upsert", ["content"], {}),
    "upsert": ("memory_upsert", ["content"], {}),
    "lookup": ("memory_lookup", ["query"], {}),
    "context": ("memory_context", ["query"], {}),
    "get": ("memory_get", ["id"], {}),
    "delete": ("memory_forget", ["id"], {}),
    "sessions.start": ("prepare_agent_task", ["task"], {}),
    "sessions.get": ("prepare_agent_task", ["session_id"], {}),
    "sessions.iterate": ("report_progress", ["session_id", "summary"], {}),
    "sessions.phase": ("report_progress", ["session_id", "to"], {}),
    "sessions.finalize": ("finalize_session", ["session_id"], {}),
    "tasks.add": ("task_update", ["title"], {"action": "add"}),
    "tasks.claim": ("task_update", ["id", "assignee"], {"action": "claim"}),
    "tasks.move": ("task_update", ["id", "to"], {"action": "move"}),
    "tasks.board": ("task_board", [], {}),
}


class CommandInterface:
    def __init__(self, command):
        self._command = command

    def __call__(self, verb, *arguments, **fields):
        words = ["board"] if verb == "tasks.board" else verb.replace("s.", " ").split()
        done = self._command(*words, *arguments, *(word for item in fields.items() for word in _flags(*item)), "--json")
        if done.returncode:
            raise RefusedError(f"{ExitCode(done.returncode).name.lower().replace('_', ' ')}: {done.stderr}")
        return json.loads(done.stdout)


def _flags(name, value):
    flag = "--" + name.replace("_", "-")
    if name == "include_global":
        return ["--global" if value else "--no-global"]
    if isinstance(value, list):
        return [f"{flag.removesuffix('s')}={item}" for item in value]
    return [flag] if value is True else [f"{flag}={json.dumps(value) if isinstance(value, dict) else value}"]
