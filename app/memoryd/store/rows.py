"""Single records: load, insert, replace, remove. Each change here also reaches the log and the index."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, insert, select, text, update

from memoryd.schemas.records import GLOBAL, SUPERSEDES, Record
from memoryd.store import columns, dedup_keys, scopes
from memoryd.store.tables import RECORDS, RELATIONS, VECTORS, VERSIONS
from memoryd.store.transaction import ByList, Document, Insert, Op, Partition, Pending, Prepared, Reading, Writing
from memoryd.system.clock import to_micros


class Stored(NamedTuple):
    seq: int
    scope_id: int
    imported: bool
    record: Record


class Addition(NamedTuple):
    record: Record
    document: Document
    imported: bool = False
    earlier: Sequence[Record] = ()


class Handle(NamedTuple):
    """Enough of a record to remove it."""

    seq: int
    scope_id: int
    id: str
    archived: bool


STORED = select(RECORDS.c.seq, RECORDS.c.scope_id, RECORDS.c.imported, RECORDS.c.body)
HANDLES = select(*(RECORDS.c[name] for name in Handle._fields))


def _bound(table: Any, *, without: str = "") -> dict[str, Any]:
    return {column.name: bindparam(column.name) for column in table.columns if column.name != without}


_BY_ID = Prepared(STORED.where(RECORDS.c.id == bindparam("id")))
_BY_SEQ = Prepared(STORED.where(RECORDS.c.seq == bindparam("seq")))
# The key is tested with a range and an order, not with `=`, to force the index of keys. With `=`, PostgreSQL may pick
# the index of ages while the table is small, and keep that plan, which reads every record of the kind.
_BY_KEY = Prepared(
    STORED.where(
        *(RECORDS.c[name] == bindparam(name) for name in ("scope_id", "kind")),
        RECORDS.c.key >= bindparam("key"),
        RECORDS.c.key <= bindparam("key"),
        RECORDS.c.archived_at.is_(None),
    ).order_by(RECORDS.c.key)
)
_HISTORY = Prepared(select(VERSIONS.c.body).where(VERSIONS.c.seq == bindparam("seq")).order_by(VERSIONS.c.version))
_BY_SEQS = ByList(lambda seqs: STORED.where(RECORDS.c.seq.in_(seqs)))
_SEQS_OF = ByList(lambda ids: select(RECORDS.c.id, RECORDS.c.seq).where(RECORDS.c.id.in_(ids)))
_TAKE_SEQS = Prepared(
    text(
        "INSERT INTO counters (scope_id, name, value) VALUES (0, 'records', :count) "
        "ON CONFLICT (scope_id, name) DO UPDATE SET value = counters.value + :count RETURNING value"
    )
)
_INSERT = Insert(RECORDS.name, RECORDS.columns.keys())
_values = itemgetter(*RECORDS.columns.keys())
_UPDATE = Prepared(update(RECORDS).where(RECORDS.c.seq == bindparam("at_seq")).values(_bound(RECORDS, without="seq")))
_INSERT_VERSION = Prepared(insert(VERSIONS).values(_bound(VERSIONS)))
_RELATE = Prepared(insert(RELATIONS).values(_bound(RELATIONS)))
_UNRELATE = Prepared(
    delete(RELATIONS).where(*(RELATIONS.c[name] == bindparam(name) for name in ("seq", "type", "target")))
)
_FORGET_VECTORS = Prepared(delete(VECTORS).where(VECTORS.c.seq == bindparam("seq")))
_REMOVALS = [
    Prepared(delete(table).where(table.c.seq == bindparam("seq"))) for table in (VECTORS, RELATIONS, VERSIONS, RECORDS)
]


def stored(row: Sequence[Any]) -> Stored:
    """From a row of `STORED`."""
    return Stored(row[0], row[1], bool(row[2]), Record.model_validate_json(row[3]))


def by_id(tx: Reading, record_id: str) -> Stored | None:
    return next(map(stored, tx.rows(_BY_ID, id=record_id)), None)


def by_key(tx: Reading, *, user: str, project: str, kind: str, key: str) -> Stored | None:
    """The live record that holds a key."""
    scope_id = scopes.find(tx, user, project)
    return next(map(stored, tx.rows(_BY_KEY, scope_id=scope_id, kind=kind, key=key)), None)


def by_seqs(tx: Reading, seqs: Sequence[int]) -> dict[int, Stored]:
    return {row[0]: stored(row) for row in _BY_SEQS.rows(tx, seqs)}


def seqs_of(tx: Reading, ids: Sequence[str]) -> dict[str, int]:
    """The seq of each of `ids` that is stored."""
    return dict(_SEQS_OF.rows(tx, ids))


def record_at(tx: Reading, seq: int) -> Record | None:
    return next((stored(row).record for row in tx.rows(_BY_SEQ, seq=seq)), None)


def earlier_versions(tx: Reading, seq: int) -> list[Record]:
    return [Record.model_validate_json(row[0]) for row in tx.rows(_HISTORY, seq=seq)]


def add(tx: Writing, record: Record, *, earlier: Sequence[Record] = (), imported: bool = False) -> Stored:
    return add_all(tx, [Addition(record, tx.analyze(record), imported, earlier)])[0]


def add_all(tx: Writing, additions: Sequence[Addition]) -> list[Stored]:
    if not additions:
        return []
    first_seq = tx.value(_TAKE_SEQS, count=len(additions)) - len(additions) + 1
    added = [
        Stored(seq, scopes.ensure(tx, one.record.user, one.record.project), one.imported, one.record)
        for seq, one in enumerate(additions, first_seq)
    ]
    tx.insert(_INSERT, [_values(_row(new, one.document)) for new, one in zip(added, additions, strict=True)])
    for new, (record, document, _, earlier) in zip(added, additions, strict=True):
        if earlier or record.relations:
            _follow_versions(tx, new, [None, *earlier, record])
        _note(tx, "add", new, record, document.tokens)
    return added


def replace(
    tx: Writing, old: Stored, record: Record, *, between: Sequence[Record] = (), imported: bool = False
) -> Stored:
    """Store another state of a record. If its version is new, the old one and any `between` join the history."""
    revised = record.version != old.record.version
    new = Stored(old.seq, old.scope_id, imported if revised else old.imported, record)
    document = tx.analyze(record)
    tx.rows(_UPDATE, **_row(new, document), at_seq=old.seq)
    if revised:
        _follow_versions(tx, new, [old.record, *between, record])
    if (record.title, record.content) != (old.record.title, old.record.content):
        tx.rows(_FORGET_VECTORS, seq=old.seq)
    op: Op = "update" if revised else "verify"
    if (record.archived_at is None) != (old.record.archived_at is None):
        op = "restore" if record.archived_at is None else "archive"
        dedup_keys.release(tx, record.id)
    _note(tx, op, new, old.record, document.tokens)
    return new


def handle(one: Stored) -> Handle:
    return Handle(one.seq, one.scope_id, one.record.id, one.record.archived_at is not None)


def remove(tx: Writing, handles: Sequence[Handle]) -> None:
    """Delete records with their history, relations and dedup claims."""
    for statement in _REMOVALS:
        tx.each(statement, ({"seq": one.seq} for one in handles))
    dedup_keys.release(tx, *(one.id for one in handles))
    tx.pending += [Pending("delete", one.scope_id, one.seq, one.id, one.archived, tx.now, 0) for one in handles]


def columns_of(record: Record, scope_id: int) -> dict[str, Any]:
    row = columns.filterable(record, scope_id)
    row["archived"] = record.archived_at is not None
    row["archived_at"] = record.archived_at and to_micros(record.archived_at)
    return row


def _row(one: Stored, document: Document) -> dict[str, Any]:
    row = columns_of(one.record, one.scope_id)
    row["seq"], row["imported"] = one.seq, one.imported
    row["length"], row["traits"] = document.length, document.traits
    return row


def _note(tx: Writing, op: Op, new: Stored, before: Record, tokens: Collection[str]) -> None:
    partition = Partition(new.scope_id, new.record.archived_at is not None)
    was_archived = before.archived_at is not None
    tx.pending.append(
        Pending(
            op,
            new.scope_id,
            new.seq,
            new.record.id,
            was_archived,
            tx.now,
            new.record.version,
            indexed=(partition, tokens),
        )
    )


def _follow_versions(tx: Writing, new: Stored, versions: Sequence[Record | None]) -> None:
    """Put each version but the last into the history, and keep the relations in step along the way."""
    for before, after in pairwise(versions):
        assert after is not None
        if before is not None:
            past = columns.filterable(before, new.scope_id)
            tx.rows(_INSERT_VERSION, **past, seq=new.seq, current_until=columns.current_from(after))
        if after.relations or (before and before.relations):
            _update_relations(tx, new, before, after)


def _update_relations(tx: Writing, new: Stored, before: Record | None, after: Record) -> None:
    had = {(relation.type, relation.to) for relation in before.relations} if before else set()
    has = {(relation.type, relation.to) for relation in after.relations}
    for type_, target in had - has:
        tx.rows(_UNRELATE, seq=new.seq, type=type_, target=target)
    for type_, target in has - had:
        since = columns.current_from(after)
        tx.rows(_RELATE, seq=new.seq, type=type_, target=target, scope_id=new.scope_id, since=since)
        # Free a superseded record's dedup key, so that the old fact can be added again if it becomes true again.
        if type_ == SUPERSEDES and (hidden := by_id(tx, target)) and _is_seen_from(after, hidden.record):
            dedup_keys.release(tx, target)


def _is_seen_from(record: Record, other: Record) -> bool:
    return record.user == other.user and record.project in (other.project, GLOBAL)
