"""Compare the JSONL files with the database line by line, where the mirror looks only at sizes and times."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from memoryd.store import changes, scans, scopes
from memoryd.store.transaction import Partition, Reading
from memoryd.transfer.formats.json import native
from memoryd.upkeep.mirror_folder import Folder

_PAGE = 1_000


class Difference(NamedTuple):
    path: Path
    partition: Partition | None
    """None for a file that belongs to no scope of this store."""
    missing: int
    unknown: int
    """Records that the database lacks or holds differently. If the database is damaged, these are the good copies."""
    unreadable: int


def differences(tx: Reading, folder: Folder, position: int) -> Iterator[Difference]:
    """The files have followed the change log up to `position`. A record changed since may be in any state there."""
    pending = {change.record_id for change in changes.after(tx, position, limit=2**31 - 1) or ()}
    strays = set(folder.root.glob("*/*/*.jsonl"))
    for scope in scopes.matching(tx):
        for partition in (Partition(scope.id, archived=False), Partition(scope.id, archived=True)):
            strays.discard(path := folder.file(scope, archived=partition.archived))
            difference = _compare(path, partition, _stored_lines(tx, partition), pending)
            if difference.missing or difference.unknown or difference.unreadable:
                yield difference
    yield from (_compare(path, None, iter(()), ()) for path in sorted(strays))


def _compare(path: Path, partition: Partition | None, stored: Iterator[bytes], pending: Collection[str]) -> Difference:
    in_file: dict[str, int] = {}
    unreadable = missing = 0
    for line in _lines_of(path):
        if (record_id := _id_in(line)) is None:
            unreadable += 1
        elif line == native.deletion_line(record_id):
            in_file.pop(record_id, None)
        elif record_id not in pending:
            in_file[record_id] = hash(line)
    for line in stored:
        if (record_id := _id_in(line)) is None or record_id in pending:
            continue
        if record_id not in in_file:
            missing += 1
        elif in_file[record_id] == hash(line):
            del in_file[record_id]
    return Difference(path, partition, missing, len(in_file), unreadable)


def _lines_of(path: Path) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            yield from file


def _stored_lines(tx: Reading, partition: Partition) -> Iterator[bytes]:
    after = 0
    while page := scans.texts_on(tx, partition, after=after, limit=_PAGE):
        yield from (native.record_line(text.body, text.history) for text in page)
        after = page[-1].seq


def _id_in(line: bytes) -> str | None:
    try:
        record_id = json.loads(line)["id"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return record_id if isinstance(record_id, str) and record_id.isprintable() else None
