"""What the hooks gave an agent, as an exchange keeps it: `metadata.given`, with one entry for each record.

    {"id": "0198c2…", "version": 2, "on": "prompt", "gone": ["5e0c19aa"]}

An entry holds none of the record's text, so deleting the record leaves no copy. `on` is the occasion: `start`,
`compaction`, `prompt`, `file` or `subagent`. `gone` has a hash of each of the record's paths that the hook did not find
in the working tree. That is how a server, which may be on another machine, learns of missing files.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

GIVEN = "given"
MOST_GIVEN = 300


def given_entry(record_id: str, *, version: int | None, on: str, gone: Sequence[str]) -> dict[str, Any]:
    entry = {"id": record_id, "version": version, "on": on, "gone": [*map(path_hash, gone)]}
    return {name: value for name, value in entry.items() if value}


def given_in(metadata: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Each record's id and its `gone`, in order. A caller can put any JSON there, so the rest is passed over."""
    entries = metadata.get(GIVEN)
    for entry in entries if isinstance(entries, list) else ():
        if _is_an_entry(entry):
            yield entry["id"], entry["gone"] if isinstance(entry.get("gone"), list) else []


def with_given_ids(metadata: dict[str, Any], new_id: Callable[[str], str]) -> dict[str, Any]:
    """For records that have moved, and so have other ids."""
    if not isinstance(entries := metadata.get(GIVEN), list):
        return metadata
    return metadata | {GIVEN: [one | {"id": new_id(one["id"])} if _is_an_entry(one) else one for one in entries]}


def _is_an_entry(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("id"), str)


def path_hash(path: str) -> str:
    return f"{zlib.crc32(path.encode(errors='replace')):08x}"
