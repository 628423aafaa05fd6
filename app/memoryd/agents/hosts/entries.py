"""memoryd's entries in a host's settings. Whatever a person has added to them is kept."""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any

from memoryd.agents.hosts.base import Entry, Json, Table
from memoryd.mcp.opening import RECORDING

NAME = "memoryd"
CAPTURE = "--capture"
HOOK_SECONDS = 20  # with no server the hook opens the store, and may wait its turn to write

# The interpreter's full path works whatever PATH holds. Without -P, Python would import from the agent's
# working folder, and so run any `memoryd.py` that a cloned repository holds.
_ARGUMENTS = ["-P", "-m", "memoryd"]

# Not compiled here, since every hook imports this module.
_RUNS_THE_HOOK = r"""(^|[\s/\\'"])memoryd(\.exe)?['"]?\s+hook(\s|$)"""
_AS_INSTALLED = r"""(?:& )?(?:'[^']*'|"'"|[^\s'"])++ -P -m memoryd hook(?!\S)"""
_OUR_FLAGS = r" (--capture|--host [\w-]+)(?!\S)"


def command(*arguments: str) -> list[str]:
    return [sys.executable, *_ARGUMENTS, *arguments]


def read_only_tools(prefix: str) -> list[str]:
    tools = json.loads(RECORDING.read_bytes())["tools"]
    return [prefix + tool["name"] for tool in tools if tool["annotations"]["readOnlyHint"]]


def server(under: str, *, defaults: Mapping[str, Any] = {}, with_args: bool = True) -> Entry:
    """The MCP server. Without `with_args`, `command` is a list that holds the arguments too."""

    def add(document: Table) -> None:
        servers = _table(document, under)
        entry = _table(servers, NAME)
        if "url" in entry or "httpUrl" in entry:
            return  # pointed at a server by hand
        present = list(_list(entry, "args" if with_args else "command"))
        words = command("mcp", *(present[present.index("mcp") + 1 :] if "mcp" in present else []))
        wanted = {name: _with_default(entry, name, value) for name, value in defaults.items()}
        wanted = {**({"command": words[0], "args": words[1:]} if with_args else {"command": words}), **wanted}
        if NAME in servers:
            entry.update({name: value for name, value in wanted.items() if entry.get(name) != value})
        elif under in document:
            servers[NAME] = wanted
        else:
            document[under] = {NAME: wanted}

    def remove(document: Table) -> None:
        if NAME in _table(document, under):
            _delete(document, (under, NAME))

    return Entry(add, remove)


def listed(place: tuple[str, str], values: Sequence[str]) -> Entry:
    """Items of a list, such as that of the approved tools."""
    under, name = place

    def add(document: Table) -> None:
        table = document[under] = _table(document, under)
        present = _list(table, name)
        table[name] = [*present, *(value for value in values if value not in present)]

    def remove(document: Table) -> None:
        _keep_only(document, place, [value for value in _list(_table(document, under), name) if value not in values])

    return Entry(add, remove)


def hooks(
    events: Mapping[str, Json],
    flags: list[str],
    *,
    timeout: int = HOOK_SECONDS,
    grouped: bool = True,
    with_args: bool = False,
) -> Entry:
    """The hook, for each of `events`, which may give it a `matcher` or a `timeout` of its own.

    With `grouped`, an event lists groups that each have a matcher and hooks. Otherwise it lists the hooks.
    """

    def add(document: Table) -> None:
        table = document["hooks"] = _table(document, "hooks")
        for event, own in events.items():
            items = table[event] = _list(table, event)
            present = [hook for item in items for hook in _hooks_in(item) if _runs_the_hook(hook)]
            for hook in present:
                _bring_up_to_date(hook, flags)
            if not present:
                words = command("hook", *flags)
                run = {"command": words[0], "args": words[1:]} if with_args else {"command": _line(flags)}
                hook = {**run, "timeout": own.get("timeout", timeout)}
                narrowed = {name: value for name, value in own.items() if name == "matcher"}
                items.append(narrowed | ({"hooks": [{"type": "command", **hook}]} if grouped else hook))

    def remove(document: Table) -> None:
        for event in events:
            items = _list(_table(document, "hooks"), event)
            _keep_only(document, ("hooks", event), [left for item in items for left in _without_ours(item)])

    return Entry(add, remove)


def hook_commands(document: Table) -> list[str]:
    """The command line of every hook that runs memoryd, including those written by hand."""
    items = (item for event in _table(document, "hooks").values() if isinstance(event, list) for item in event)
    hooks = (hook for item in items if isinstance(item, dict) for hook in _hooks_in(item))
    return [_command_of(hook) for hook in hooks if _runs_the_hook(hook)]


def _line(flags: list[str]) -> str:
    python = Path(sys.executable).as_posix()
    quoted = shlex.quote(python)
    if sys.platform == "win32" and quoted != python:  # a plain path suits every shell; these hosts use PowerShell
        quoted = "& '{}'".format(python.replace("'", "''"))
    return " ".join([quoted, *_ARGUMENTS, "hook", *flags])


def _bring_up_to_date(hook: Table, flags: list[str]) -> None:
    """Only a hook that `install` wrote. Its user's own flags stay."""
    start = [*_ARGUMENTS, "hook"]
    if _list(hook, "args")[: len(start)] == start:
        theirs = [one for one in hook["args"][len(start) :] if one != CAPTURE]
        hook.update(command=sys.executable, args=[*start, *flags, *theirs])
    elif installed := re.match(_AS_INSTALLED, hook["command"]):
        hook["command"] = _line(flags) + re.sub(_OUR_FLAGS, "", hook["command"][installed.end() :])


def _without_ours(item: Any) -> Iterator[Any]:
    """A group goes only when it is this removal that empties it."""
    present = _hooks_in(item)
    left = [hook for hook in present if not _is_only_ours(hook)]
    if left == present:
        yield item
    elif left:
        yield item | {"hooks": left}


def _command_of(hook: Table) -> str:
    return " ".join([hook["command"], *(shlex.quote(str(one)) for one in _list(hook, "args"))])


def _runs_the_hook(hook: object) -> bool:
    if not (isinstance(hook, dict) and isinstance(hook.get("command"), str)):
        return False
    return re.search(_RUNS_THE_HOOK, _command_of(hook)) is not None


def _is_only_ours(hook: Any) -> bool:
    """False for a command line that also runs something else."""
    if not _runs_the_hook(hook):
        return False
    return "args" in hook or not re.search("[;&|\n]", re.sub("'[^']*'", "", hook["command"].removeprefix("& ")))


def _hooks_in(item: object) -> list[Any]:
    if not isinstance(item, dict):
        raise ValueError("each entry of a hook event must be an object")
    return [item] if "command" in item else _list(item, "hooks")


def _with_default(entry: Table, name: str, default: Any) -> Any:
    if isinstance(default, dict):
        return {**default, **_table(entry, name)}
    if isinstance(default, list):
        return [*_list(entry, name), *(one for one in default if one not in _list(entry, name))]
    return entry.get(name, default)


def _keep_only(document: Table, place: tuple[str, str], left: list[Any]) -> None:
    under, name = place
    if left:
        document[under][name] = left
    elif _list(_table(document, under), name):
        _delete(document, place)


def _delete(document: Table, place: tuple[str, str]) -> None:
    """With its table, if it was the last there."""
    under, name = place
    if list(document[under]) == [name]:
        del document[under]
    else:
        del document[under][name]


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
