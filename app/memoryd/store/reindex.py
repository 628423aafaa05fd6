"""Index every record again when the way of making tokens has changed."""

from sqlalchemy import bindparam, update

from memoryd.store import meta, postings, rows
from memoryd.store.tables import RECORDS
from memoryd.store.transaction import Partition, Pending, Prepared, Writing

_VERSION = "analyzer_version"
_PAGE = Prepared(rows.STORED.where(RECORDS.c.seq > bindparam("after")).order_by(RECORDS.c.seq).limit(1_000))
_MEASURES = Prepared(
    update(RECORDS)
    .where(RECORDS.c.seq == bindparam("at_seq"))
    .values(length=bindparam("length"), traits=bindparam("traits"))
)


def reindex_if_outdated(tx: Writing, version: int) -> None:
    if meta.number(tx, _VERSION) != version:
        reindex(tx)
        meta.put(tx, _VERSION, version)


def reindex(tx: Writing) -> None:
    """No record changes, so nothing reaches the change log, the files or a listener. Nothing may be pending."""
    postings.clear(tx)
    after = 0
    while page := [*map(rows.stored, tx.rows(_PAGE, after=after))]:
        for one in page:
            document, partition = tx.analyze(one.record), Partition(one.scope_id, one.record.archived_at is not None)
            tx.rows(_MEASURES, at_seq=one.seq, length=document.length, traits=document.traits)
            tx.pending.append(
                Pending(
                    "update",
                    one.scope_id,
                    one.seq,
                    one.record.id,
                    partition.archived,
                    tx.now,
                    0,
                    indexed=(partition, document.tokens),
                )
            )
        postings.apply(tx)
        tx.pending.clear()
        after = page[-1].seq
