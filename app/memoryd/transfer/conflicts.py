"""Files of one import that say different things under one id or key.

Each is imported alone, so the later would pass for an edit of the earlier, and hide its text.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memoryd.errors import MemorydError
from memoryd.transfer.formats.detection import format_of
from memoryd.transfer.formats.entries import Found
from memoryd.transfer.formats.source import Source
from memoryd.transfer.import_folder import MARKDOWN, Input


def conflicting_files(
    inputs: Sequence[Input], *, format: str | None, encoding: str | None, moved: Sequence[str]
) -> dict[Path, Path]:
    """For each such file, an earlier one that it contradicts. `moved` names the parts of the scope that are set."""
    # Markdown is told apart by its folder, and a pipe can be read only once.
    files = [one for one in inputs if one.path.is_file() and not one.name.lower().endswith(MARKDOWN)]
    seen: dict[int, tuple[int, Path]] = {}
    conflicts: dict[Path, Path] = {}
    for one in files if len(files) > 1 else ():
        for name, said in _entry_hashes(
            one, format, encoding, [part for part in ("user", "project") if part not in moved]
        ):
            first_said, first = seen.setdefault(name, (said, one.path))
            if first != one.path and first_said != said:
                conflicts.setdefault(one.path, first)
    return conflicts


def _entry_hashes(one: Input, format: str | None, encoding: str | None, scope: list[str]) -> Iterator[tuple[int, int]]:
    """For each id or key in the file: a hash of it, and a hash of its entry."""
    with suppress(MemorydError), one.open(encoding) as file:  # the import reports what is wrong with it
        source = Source(file, one.name, encoding)
        for item in format_of(source, format).read(source):
            if not isinstance(item, Found):
                continue
            fields = item.fields
            if "format_version" in fields:  # our own exports have version numbers, which decide which is later
                return
            said, place = hash(json.dumps(fields, sort_keys=True)), [fields.get(part) for part in scope]
            if "id" in fields:
                yield hash(repr([place, fields["id"]])), said
            if "key" in fields:
                yield hash(repr([place, fields.get("kind"), fields["key"]])), said
