"""Add memoryd to a host's settings, take it out again, and say which hosts have it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memoryd.agents.hosts import NAMES, config_files, entries, host_named
from memoryd.agents.hosts.base import PluginFile, SettingsFile, Table
from memoryd.agents.hosts.config_files import Change, content_of, understanding
from memoryd.agents.hosts.relay import heard_file
from memoryd.config.quick import quick_settings
from memoryd.errors import ConfigError, MemorydError
from memoryd.schemas.agents import Connected
from memoryd.system.disk import make_private_folder, replacing

Place = list[str]
"""The keys that lead to a value in a document. With no keys, it is the document itself."""

_PLUGIN_COMMAND = "const COMMAND = "


def changes_for(agent: str, *, remove: bool, capture: bool = True) -> list[Change]:
    """Every file is read before any is written, so one that cannot be understood leaves all as they were."""
    planned = (
        _plan_plugin(file, remove=remove) if isinstance(file, PluginFile) else _plan_settings(file, remove=remove)
        for file in _files(agent, capture=capture)
    )
    return [change for change in planned if change]


def apply(agent: str, changes: list[Change]) -> None:
    """Removing tidies away the tables and files that it empties, so those that were found empty are noted first."""
    settings = {file.path: file for file in _files(agent) if isinstance(file, SettingsFile)}
    noted = _found_empty()
    for change in changes:
        if (file := settings.get(change.path)) and change.after is not None:
            before, after = (config_files.document_in(file, one) for one in (change.before, change.after))
            filled = [place for place in _empty_places(before) if _at(after, place)]
            was_blank = before in ({}, file.blank) and file.path.exists()
            earlier = noted.get(str(file.path), []) if _has_ours(file, change.before) else []
            noted[str(file.path)] = [*earlier, *filled, *[[]] * was_blank]
    noted = {path: places for path, places in noted.items() if places}
    if noted != _found_empty():
        make_private_folder(_notes().parent.parent)
        make_private_folder(_notes().parent)
        with replacing(_notes()) as notes:
            notes.write(json.dumps(noted).encode())
    for change in changes:
        change.apply()


def connected(state_dir: Path) -> list[Connected]:
    """The hosts whose settings name memoryd, or whose hook has run all the same."""
    found = []
    for name in NAMES:
        heard, commands, tools, problem = None, [], False, None
        with suppress(OSError):
            heard = f"{datetime.fromtimestamp(heard_file(state_dir, name).stat().st_mtime, UTC):%Y-%m-%dT%H:%M:%SZ}"
        try:
            commands, tools = hook_commands(name), any(map(_has_server, _files(name)))
        except (MemorydError, OSError) as error:
            problem = str(error)
        if commands or tools or heard:
            found.append(Connected(name, bool(commands), tools, any(map(captures, commands)), heard, problem))
    return found


def hook_commands(agent: str) -> list[str]:
    commands = []
    for file in _files(agent):
        with understanding(file.path):
            content = content_of(file.path)
            if isinstance(file, SettingsFile):
                commands += entries.hook_commands(config_files.document_in(file, content))
            elif command := content.decode().partition(_PLUGIN_COMMAND)[2].partition(";\n")[0]:
                commands.append(" ".join(json.loads(command)))
    return commands


def captures(command: str) -> bool:
    return entries.CAPTURE in command.split()


def _files(agent: str, *, capture: bool = True) -> list[SettingsFile | PluginFile]:
    return host_named(agent).files([*["--host", agent] * (agent != NAMES[0]), *[entries.CAPTURE] * capture])


def _plan_settings(file: SettingsFile, *, remove: bool) -> Change | None:
    found_empty = _found_empty().get(str(file.path), []) if remove else []

    def put_in(document: Table) -> None:
        for name, value in file.blank.items():
            document.setdefault(name, value)
        for entry in file.entries:
            entry.add(document)

    def take_out(document: Table) -> None:
        filled = [(place, value) for place in found_empty if place and (value := _at(document, place))]
        for entry in file.entries:
            entry.remove(document)
        for place, value in filled:
            table = document
            for key in place[:-1]:
                table = table.setdefault(key, {})
            table.setdefault(place[-1], [] if isinstance(value, list) else {})

    return config_files.plan(file, take_out if remove else put_in, may_delete=remove and [] not in found_empty)


def _plan_plugin(file: PluginFile, *, remove: bool) -> Change | None:
    source, before = file.source.read_text(encoding="utf-8"), content_of(file.path)
    if before and not before.startswith(source.partition(",")[0].encode()):
        if remove:
            return None
        raise ConfigError(f"memoryd did not write {file.path}, so nothing was changed. Move it away, and try again.")
    after = "" if remove else source.replace(f"{_PLUGIN_COMMAND}[]", _PLUGIN_COMMAND + json.dumps(file.command))
    if after.encode() == before:
        return None
    return config_files.changed(file.path, before, after.encode() or None, (before.decode(errors="replace"), after))


def _has_ours(file: SettingsFile, content: bytes) -> bool:
    document = config_files.document_in(file, content)
    without = deepcopy(document)
    for entry in file.entries:
        entry.remove(without)
    return without != document


def _has_server(file: SettingsFile | PluginFile) -> bool:
    if isinstance(file, PluginFile):
        return False
    tables = config_files.document_in(file, content_of(file.path)).items()
    return any(name.startswith("mcp") and isinstance(table, dict) and entries.NAME in table for name, table in tables)


def _empty_places(document: Table) -> Iterator[Place]:
    """No entry of ours lies deeper than two keys."""
    for key, value in document.items():
        if value in ({}, []):
            yield [key]
        elif isinstance(value, dict):
            yield from ([key, inner] for inner in value if value[inner] == [])


def _at(value: Any, place: Place) -> Any:
    for key in place:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _notes() -> Path:
    return quick_settings().state_dir / "hooks" / "found-empty.json"


def _found_empty() -> dict[str, list[Place]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_notes().read_bytes()))
    return {}
