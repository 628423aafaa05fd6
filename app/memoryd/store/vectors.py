"""Stored embeddings. All come from one model, whose signature is in `meta`."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, func, select, text

from memoryd.schemas.queries import Extent
from memoryd.store import meta, rows, scans
from memoryd.store.scope_sets import ByScopes
from memoryd.store.tables import RECORDS, VECTORS
from memoryd.store.transaction import Prepared, Reading, Writing, chunks

_SIGNATURE = "embedding_signature"
_SETTING = "embedding_setting"

_LACKS_ONE = ~exists().where(VECTORS.c.seq == RECORDS.c.seq)
_ROWS = select(VECTORS.c.serial, VECTORS.c.seq, VECTORS.c.data)
_LATER = ByScopes(
    lambda within: (
        _ROWS.where(within(VECTORS.c.scope_id), VECTORS.c.serial > bindparam("after"))
        .order_by(VECTORS.c.serial)
        .limit(5_000)
    )
)
# Only if the record is still as it was when its text was read.
_SAVE = Prepared(
    text(
        "INSERT INTO vectors (scope_id, seq, data) SELECT scope_id, seq, :data FROM records "
        "WHERE seq = :seq AND version = :version ON CONFLICT (seq) DO NOTHING"
    )
)


def signature(tx: Reading) -> str | None:
    return meta.get(tx, _SIGNATURE)


def start_over(tx: Writing, *, signature: str, setting: str) -> None:
    tx.rows(delete(VECTORS))
    meta.put(tx, _SIGNATURE, signature)
    meta.put(tx, _SETTING, setting)


def save(tx: Writing, embedded: Sequence[tuple[rows.Stored, bytes]]) -> None:
    tx.each(_SAVE, ({"seq": one.seq, "version": one.record.version, "data": data} for one, data in embedded))


def lacking_among(tx: Reading, seqs: Sequence[int]) -> list[rows.Stored]:
    return [*map(rows.stored, tx.rows(rows.STORED.where(RECORDS.c.seq.in_(seqs), _LACKS_ONE)))]


def lacking_below(tx: Reading, seq: int, *, limit: int) -> list[rows.Stored]:
    """Newest first."""
    statement = rows.STORED.where(RECORDS.c.seq < seq, _LACKS_ONE).order_by(RECORDS.c.seq.desc()).limit(limit)
    return [*map(rows.stored, tx.rows(statement))]


def count_lacking(tx: Reading, extent: Extent, *, setting: str) -> int:
    """Vectors made under another setting count as lacking, even before the embedder has dropped them."""
    statement = scans.within(select(func.count()), extent)
    total: int = tx.value(statement.where(_LACKS_ONE) if meta.get(tx, _SETTING) == setting else statement)
    return total


def later(tx: Reading, scope_ids: Sequence[int], *, after: int) -> Sequence[Any]:
    """A page of (serial, seq, data), in the order they were stored. For one scope, or for more than a few."""
    return _LATER.rows(tx, scope_ids, after=after)


def present(tx: Reading, seqs: Sequence[int], *, up_to: int) -> set[int]:
    """Those of `seqs` that still have a vector whose serial is at most `up_to`."""
    statement = select(VECTORS.c.seq).where(VECTORS.c.serial <= up_to)
    return {row[0] for part in chunks(seqs) for row in tx.rows(statement.where(VECTORS.c.seq.in_(part)))}
