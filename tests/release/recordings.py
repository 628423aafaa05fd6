"""Where the recorded releases are, and how their JSON is written and read."""

import json
from pathlib import Path

import pytest

RECORDED = Path(__file__).parent / "recorded"
EXPORTS = {"jsonl": "export.jsonl", "markdown": "export.md", "toon": "export.toon"}
PYTHON = "PYTHON_EXECUTABLE"
"""Stands for the interpreter's path in the settings that `memoryd install` wrote."""

RELEASES = sorted(path.parent for path in RECORDED.glob("*/surface.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def read_json(path):
    return json.loads(path.read_bytes())


def write_json(path, sections):
    """One line for each item of each section."""

    def lines(section):
        if isinstance(section, list):
            return "[\n" + ",\n".join(map(json.dumps, section)) + "\n]"
        return "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(one)}" for name, one in section.items()) + "\n}"

    text = ",\n".join(f"{json.dumps(name)}: {lines(section)}" for name, section in sections.items())
    path.write_bytes(f"{{\n{text}\n}}\n".encode())


def write_surface(release, surface):
    """Most replies hold a record, so each set of fields is written once and then referred to by its number."""
    numbers = {}

    def shared(node):
        if isinstance(node.get("fields"), dict):
            node["fields"] = numbers.setdefault(json.dumps(node["fields"]), len(numbers))
        return node

    entries = json.loads(json.dumps(surface, sort_keys=True), object_hook=shared)
    write_json(release / "surface.json", {"entries": entries, "fields": [*map(json.loads, numbers)]})


def read_surface(release):
    stored = read_json(release / "surface.json")

    def filled(value):
        return json.loads(json.dumps(value), object_hook=fill)

    def fill(node):
        is_reference = isinstance(node.get("fields"), int)
        return node | {"fields": filled(stored["fields"][node["fields"]])} if is_reference else node

    return filled(stored["entries"])
