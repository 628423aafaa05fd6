"""Compare the JSONL files with the database line by line, where the mirror looks only at sizes and times."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memoryd.store import changes, scans, scopes
from memoryd.store.transaction import Partition, Reading
from memoryd.upkeep.mirror_folder import Folder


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
            difference = _compare(path, partition, _stored(tx, partition), pending)
            if difference.missing or difference.unknown or difference.unreadable:
                yield difference
    yield from (_compare(path, None, iter(()), ()) for path in sorted(strays))


def _compare(path: Path, partition: Partition | None, stored: Iterator[str], pending: Collection[str]) -> Difference:
    in_file: dict[str, dict[int, int]] = {}
    unreadable = 0
    for line in _lines_of(path):
        try:
            fields = json.loads(line)
            if not fields["id"].isprintable():
                unreadable += 1
            elif fields.get("deleted") is True:
                in_file.pop(fields["id"], None)
            elif fields["id"] not in pending:
                versions = (*fields.pop("history", ()), fields)  # format 1 has the history in the line
                in_file.setdefault(fields["id"], {}).update(map(_summed_up, versions))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            unreadable += 1
    missing = set()
    for fields in map(json.loads, stored):
        version, digest = _summed_up(fields)
        if version not in (written := in_file.get(fields["id"], {})):
            missing.add(fields["id"])
        elif written[version] == digest:
            del written[version]
    unknown = {record_id for record_id, unmatched in in_file.items() if unmatched}
    return Difference(path, partition, len(missing - unknown - {*pending}), len(unknown), unreadable)


def _summed_up(fields: dict[str, Any]) -> tuple[int, int]:
    """A version's number, and a hash of what it says."""
    return fields["version"], hash(json.dumps(fields | {"format_version": None}, sort_keys=True))


def _lines_of(path: Path) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            yield from file


def _stored(tx: Reading, partition: Partition) -> Iterator[str]:
    seqs = scans.seqs_in(tx, [partition.scope_id], archived=partition.archived)
    return scans.bodies(tx, dict.fromkeys(seqs, scans.EVERY_VERSION))
