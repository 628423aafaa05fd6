"""Throwaway stores, and what they hold."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memoryd import Memory
from memoryd.config import Settings
from memoryd.upkeep.doctor import examine

Lines = dict[str, dict[str, Any]]
"""JSONL lines by id."""


class Clock:
    def __init__(self) -> None:
        self.now = datetime(2026, 3, 18, 12, 0, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now


@contextmanager
def throwaway() -> Iterator[Settings]:
    """The default settings, whatever the user's own are, on an empty state folder."""
    with tempfile.TemporaryDirectory(prefix="memoryd-bench-") as folder:
        yield Settings.model_construct(state_dir=Path(folder))


def without_timers(settings: Settings) -> Settings:
    return settings.model_copy(update={"compact_interval_seconds": 0, "compact_threshold": 0})


def exported(memory: Memory) -> Lines:
    with memory.export() as file:
        return {line["id"]: line for line in map(_parsed, file)}


def in_files(settings: Settings) -> Lines:
    """What the JSONL files say, read as the manual describes and with none of memoryd's code."""
    lines: Lines = {}
    for path in settings.state_dir.glob("files/*/*/*.jsonl"):
        with path.open("rb") as file:
            held = _records(map(_parsed, file))
        assert not held.keys() & lines.keys(), f"{path} holds a record that another file holds too"
        assert all(("archived_at" in line) == ("archived" in path.name) for line in held.values()), path
        lines |= held
    return lines


def _parsed(text: bytes) -> dict[str, Any]:
    return {name: value for name, value in json.loads(text).items() if name != "format_version"}


def _records(lines: Iterable[dict[str, Any]]) -> Lines:
    """As in an export: the last line for an id is the record, and those before it are its history."""
    last: Lines = {}
    versions: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for line in lines:
        last[line["id"]] = line
        if line.get("deleted"):
            del last[line["id"]]
            versions.pop(line["id"], None)
        else:
            versions[line["id"]][line["version"]] = line
    histories = {name: [one for one in versions[name].values() if one is not line] for name, line in last.items()}
    return {name: line | {"history": histories[name]} if histories[name] else line for name, line in last.items()}


def assert_consistent(settings: Settings) -> None:
    diagnosis = examine(settings, repair=False)
    assert (diagnosis.status, diagnosis.set_aside) == ("ok", []), diagnosis
