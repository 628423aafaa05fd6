"""Index every record again when the way of making tokens has changed.

Opening the store only notes which scopes are outdated. Short writes then work through each, newest record first, and a
record's old tokens serve lookups until its turn. No record changes, so nothing reaches the change log or the files.
"""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, func, insert, literal, select, update

from memoryd.store import columns, meta, postings, rows, scopes
from memoryd.store.scope_sets import ByScopes
from memoryd.store.tables import COUNTERS, RECORDS, SCOPES
from memoryd.store.transaction import Partition, Pending, Prepared, Reading, Writing

_VERSION = "analyzer_version"
_CURSOR = "reindex_below"
_STEP_RECORDS = 100
_STEP_CHARACTERS = 200_000

_IS_CURSOR = COUNTERS.c.name == _CURSOR
_OF_SCOPE = (_IS_CURSOR, COUNTERS.c.scope_id == bindparam("scope"))
_BELOW = ByScopes(lambda within: select(COUNTERS.c.value).where(_IS_CURSOR, within(COUNTERS.c.scope_id)))
_NEXT_SCOPE = Prepared(select(func.min(COUNTERS.c.scope_id)).where(_IS_CURSOR))
_NEWEST_BELOW = Prepared(
    select(RECORDS.c.seq)
    .where(RECORDS.c.scope_id == bindparam("scope"), RECORDS.c.archived == bindparam("archived"))
    .where(RECORDS.c.seq < bindparam("below"))
    .order_by(RECORDS.c.seq.desc())
    .limit(_STEP_RECORDS)
)
_DERIVED = Prepared(
    update(RECORDS)
    .where(RECORDS.c.seq == bindparam("at_seq"))
    .values({name: bindparam(name) for name in ("length", "traits", "labels")})
)


def note_if_outdated(tx: Writing, version: int) -> None:
    if meta.number(tx, _VERSION) != version:
        _note_all(tx)
        meta.put(tx, _VERSION, version)


def outdated_below(tx: Reading, scope_ids: Sequence[int]) -> int:
    """The seq under which a scope's records still have their old tokens, or 0 if none has. Summed over the scopes."""
    return sum(row[0] for row in _BELOW.rows(tx, scope_ids))


def next_scope(tx: Reading) -> int | None:
    scope_id: int | None = tx.value(_NEXT_SCOPE)
    return scope_id


def step(tx: Writing, scope_id: int) -> bool:
    """Index the next few records of a scope. True if there may be more."""
    below = outdated_below(tx, [scope_id])
    pages = (tx.rows(_NEWEST_BELOW, scope=scope_id, archived=archived, below=below) for archived in (False, True))
    seqs = sorted((row[0] for page in pages for row in page), reverse=True)[:_STEP_RECORDS]
    if not seqs:
        tx.rows(delete(COUNTERS).where(*_OF_SCOPE), scope=scope_id)
        return False
    characters = 0
    for seq in seqs:
        record = rows.by_seqs(tx, [seq])[seq].record
        document, partition = tx.analyze(record), Partition(scope_id, record.archived_at is not None)
        labels = columns.stored_labels(record)
        tx.rows(_DERIVED, at_seq=seq, length=document.length, traits=document.traits, labels=labels)
        indexed = partition, document.tokens
        tx.pending.append(Pending("index", scope_id, seq, record.id, partition.archived, tx.now, 0, indexed=indexed))
        if (characters := characters + len(record.content)) > _STEP_CHARACTERS:
            break
    tx.rows(update(COUNTERS).where(*_OF_SCOPE).values(value=seq), scope=scope_id)
    return True


def rebuild(tx: Writing) -> None:
    """Make the whole index anew in this one transaction, whatever state it is in. Nothing may be pending."""
    postings.clear(tx)
    _note_all(tx)
    while (scope_id := next_scope(tx)) is not None:
        step(tx, scope_id)
        postings.apply(tx)
        tx.pending.clear()


def _note_all(tx: Writing) -> None:
    tx.rows(delete(COUNTERS).where(_IS_CURSOR))
    if last := tx.value(select(func.max(RECORDS.c.seq))):
        cursors = select(SCOPES.c.id, literal(_CURSOR), literal(last + 1)).where(scopes.IS_ATTACHED)
        tx.rows(insert(COUNTERS).from_select(["scope_id", "name", "value"], cursors))
