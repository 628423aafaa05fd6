"""An export as a folder: `<kind>/<project>/<user>` files, and an index that links them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from memoryd.errors import ConflictError
from memoryd.schemas.transfer import Export
from memoryd.system.disk import make_private_folder, replacing
from memoryd.system.file_names import safe_name
from memoryd.transfer.formats.exports import EXPORTS, converted

INDEX = "index.md"

_MARK = "<!-- memoryd index -->"
_NAME = r"[a-z0-9_][a-z0-9_.~-]*"
_LISTED = re.compile(rf"^\|.*\]\(({_NAME}/{_NAME}/{_NAME})\) \|$", re.MULTILINE)


def is_index(path: Path) -> bool:
    if path.name != INDEX or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(len(_MARK) + 3)


def write_folder(export: IO[bytes], folder: Path, request: Export) -> int:
    """Split a JSONL export into files, and count the records. Only an earlier export of these scopes is replaced."""
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    while line := export.readline():
        fields = json.loads(line)
        groups[fields["kind"], fields["project"], fields["user"]].append(export.tell() - len(line))
    paths = {group: "/".join(map(safe_name, group)) + EXPORTS[request.format].suffix for group in sorted(groups)}
    has_index = is_index(folder / INDEX)
    index = (folder / INDEX).read_text("utf-8-sig", "replace") if has_index else ""
    rows = {found[1]: found[0] for found in _LISTED.finditer(index)}
    ours = {INDEX, *rows} if has_index else set()
    if taken := next(
        (path for path in (INDEX, *paths.values()) if path not in ours and (folder / path).exists()), None
    ):
        raise ConflictError(f"{folder / taken} is not from an earlier export. Move it, or export to another folder.")

    def lines_of(group: tuple[str, str, str]) -> Iterator[bytes]:
        for offset in groups[group]:
            export.seek(offset)
            yield export.readline()

    for outdated in [path for path in rows.keys() - paths.values() if _is_within(path, request)]:
        del rows[outdated]
        (folder / outdated).unlink(missing_ok=True)
        with suppress(OSError):  # a folder stays if anything else is in it
            (folder / outdated).parent.rmdir()
            (folder / outdated).parent.parent.rmdir()
    # The index first: it is what lets an interrupted export be run again.
    make_private_folder(folder)
    for group, path in paths.items():
        rows[path] = f"| {' | '.join(map(_cell, group))} | {len(groups[group])} | [{path}]({path}) |"
    with replacing(folder / INDEX) as file:
        heading = [_MARK, "# Memory", "", "| Kind | Project | User | Records | File |", "|---|---|---|--:|---|"]
        file.write("\n".join([*heading, *map(rows.__getitem__, sorted(rows)), ""]).encode())
    for group, path in paths.items():
        make_private_folder((folder / path).parent)
        with replacing(folder / path) as file:
            file.writelines(converted(lines_of(group), request.format))
    return sum(map(len, groups.values()))


def _is_within(path: str, request: Export) -> bool:
    _, project, file = path.split("/")
    named = ((request.project, project), (request.user, file.rpartition(".")[0]))
    return all(wanted is None or safe_name(wanted) == name for wanted, name in named)


def _cell(name: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", name)
