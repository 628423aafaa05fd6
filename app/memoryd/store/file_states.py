"""What each JSONL file looked like when it was last written, to tell when one is lost or damaged."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select, text

from memoryd.store.tables import FILES
from memoryd.store.transaction import Partition, Prepared, Reading, Writing, chunks


class FileState(NamedTuple):
    stamp: str
    """Size and modification time; empty when there is no file."""
    tidy_size: int
    untidy: bool


NO_FILE = FileState("", 0, untidy=False)

_SAVE = Prepared(
    text(
        "INSERT INTO files (scope_id, archived, stamp, tidy_size, untidy) "
        "VALUES (:scope_id, :archived, :stamp, :tidy_size, :untidy) "
        "ON CONFLICT (scope_id, archived) DO UPDATE SET stamp = :stamp, tidy_size = :tidy_size, untidy = :untidy"
    )
)


def load(tx: Reading, scope_ids: Sequence[int]) -> dict[Partition, FileState]:
    return {
        Partition(row.scope_id, row.archived): FileState(row.stamp, row.tidy_size, row.untidy)
        for part in chunks(scope_ids)
        for row in tx.rows(select(FILES).where(FILES.c.scope_id.in_(part)))
    }


def save(tx: Writing, states: Mapping[Partition, FileState]) -> None:
    tx.each(_SAVE, (partition._asdict() | state._asdict() for partition, state in states.items()))
