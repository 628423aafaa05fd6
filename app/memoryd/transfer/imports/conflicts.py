"""Files of one import that say different things under one id or key.

Each is imported alone, so the later would pass for an edit of the earlier, and hide its text.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memoryd.errors import MemorydError
from memoryd.schemas.transfer import Import
from memoryd.transfer.formats.entries import Found
from memoryd.transfer.imports.import_folder import MARKDOWN, Input


def conflicting_files(inputs: Sequence[Input], options: Import) -> dict[Path, Path]:
    """For each such file, an earlier one that it contradicts."""
    # Markdown is told apart by its folder, and a pipe can be read only once.
    files = [one for one in inputs if one.path.is_file() and not one.name.lower().endswith(MARKDOWN)]
    seen: dict[int, tuple[int, Path]] = {}
    conflicts: dict[Path, Path] = {}
    for one in files if len(files) > 1 else ():
        for name, said in _entry_hashes(one, options):
            first_said, first = seen.setdefault(name, (said, one.path))
            if first != one.path and first_said != said:
                conflicts.setdefault(one.path, first)
    return conflicts


def _entry_hashes(one: Input, options: Import) -> Iterator[tuple[int, int]]:
    """For each id or key in the file: a hash of it, and a hash of its entry."""
    scope = [part for part in ("user", "project") if not options.named(part)]
    with suppress(MemorydError), one.previewed(options) as (reader, source):  # the import reports what is wrong
        for item in reader.read(source):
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
