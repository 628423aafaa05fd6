"""Single records: load, insert, replace, remove. Each change here also reaches the log and the index."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, false, insert, null, select, text, update

from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import SUPERSEDES, Record
from memoryd.store import columns, dedup_keys, scopes
from memoryd.store.tables import RECORDS, RELATIONS, SYNCED, VECTORS, VERSIONS
from memoryd.store.transaction import ByList, Document, Insert, Op, Partition, Pending, Prepared, Reading, Writing
from memoryd.store.versions import Version, extra_in, made_here, require_importable
from memoryd.system.clock import to_micros


class Stored(NamedTuple):
    seq: int
    scope_id: int
    imported: bool
    record: Record
    body: str

    def as_version(self) -> Version:
        return Version(self.record, extra_in(self.body))


class Addition(NamedTuple):
    new: Record | Version
    """A `Record` is made by this store. A `Version` was made by another, and stays as it is."""
    document: Document
    imported: bool = False
    earlier: Iterable[Version] = ()


class Handle(NamedTuple):
    """Enough of a record to remove it."""

    seq: int
    scope_id: int
    id: str
    archived: bool


NOT_CLEARED = RECORDS.c.scope_id.not_in(scopes.DETACHED)
"""Every read that does not start from a scope's name needs this."""
STORED = select(RECORDS.c.seq, RECORDS.c.scope_id, RECORDS.c.imported, RECORDS.c.body).where(NOT_CLEARED)
ANY_HANDLES = select(*(RECORDS.c[name] for name in Handle._fields))
HANDLES = ANY_HANDLES.where(NOT_CLEARED)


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
_VERSIONS_AT_A_TIME = 16
_VERSIONS_BELOW = Prepared(
    select(VERSIONS.c.version, VERSIONS.c.body)
    .where(VERSIONS.c.seq == bindparam("seq"), VERSIONS.c.version < bindparam("below"))
    .order_by(VERSIONS.c.version.desc())
    .limit(bindparam("limit"))
)
_BY_SEQS = ByList(lambda seqs: STORED.where(RECORDS.c.seq.in_(seqs)))
_SEQS_OF = ByList(lambda ids: select(RECORDS.c.id, RECORDS.c.seq).where(RECORDS.c.id.in_(ids), NOT_CLEARED))
_CLEARED = ByList(lambda ids: ANY_HANDLES.where(RECORDS.c.id.in_(ids), ~NOT_CLEARED))
_TAKE_SEQS = Prepared(
    text(
        "INSERT INTO counters (scope_id, name, value) VALUES (0, 'records', :count) "
        "ON CONFLICT (scope_id, name) DO UPDATE SET value = counters.value + :count "
        "RETURNING value, EXISTS (SELECT 1 FROM scopes WHERE owner = '')"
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
_MARK_DELETED = Prepared(
    update(SYNCED)
    .where(SYNCED.c.seq == bindparam("gone"))
    .values(seq=null(), state=null(), conflicted=false(), unreported=false(), waiting=false())
)


def stored(row: Sequence[Any]) -> Stored:
    """From a row of `STORED`."""
    return Stored(row[0], row[1], bool(row[2]), Record.model_validate_json(row[3]), row[3])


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


def versions_below(tx: Reading, one: Stored, below: int) -> Iterator[tuple[Record, int]]:
    """The versions with a lower number, the latest first, each with the length of its JSON."""
    if one.record.version < below:
        yield one.record, len(one.body)
    while some := tx.rows(_VERSIONS_BELOW, seq=one.seq, below=below, limit=_VERSIONS_AT_A_TIME):
        yield from ((Record.model_validate_json(body), len(body)) for _, body in some)
        below = some[-1][0]


def add(tx: Writing, record: Record) -> Stored:
    return add_all(tx, [Addition(record, tx.analyze(record))])[0]


def add_all(tx: Writing, additions: Sequence[Addition]) -> list[Stored]:
    if not additions:
        return []
    [(last_seq, any_detached)] = tx.rows(_TAKE_SEQS, count=len(additions))
    first_seq = last_seq - len(additions) + 1
    versions = [one.new if isinstance(one.new, Version) else made_here(one.new, tx.origin) for one in additions]
    added = [
        Stored(seq, scopes.ensure(tx, new.record.user, new.record.project), one.imported, new.record, new.to_json())
        for seq, (one, new) in enumerate(zip(additions, versions, strict=True), first_seq)
    ]
    if any_detached:  # an import may bring back an id whose row a clear has yet to remove
        remove_detached(tx, [Handle(*row) for row in _CLEARED.rows(tx, [one.record.id for one in added])])
    tx.insert(_INSERT, [_values(_row(new, one.document)) for new, one in zip(added, additions, strict=True)])
    for new, version, one in zip(added, versions, additions, strict=True):
        require_importable(new.body)
        if new.record.version > 1 or new.record.relations:
            _follow_versions(tx, new, chain([None], one.earlier, [version]))
        _note(tx, "add", new, new.record, one.document.tokens)
    return added


def replace(
    tx: Writing, old: Stored, state: Record | Version, *, between: Iterable[Version] = (), imported: bool = False
) -> Stored:
    """Store another state of a record. If its version is new, the old one and any `between` join the history."""
    before = old.as_version()
    if isinstance(state, Record):
        is_new = state.version != old.record.version
        state = made_here(state, tx.origin, before) if is_new else before._replace(record=state)
    record = state.record
    revised = record.version != old.record.version
    new = Stored(old.seq, old.scope_id, imported if revised else old.imported, record, state.to_json())
    document = tx.analyze(record)
    tx.rows(_UPDATE, **_row(new, document), at_seq=old.seq)
    if revised:
        require_importable(new.body)
        # Logged one by one, so that a reader of the log misses no version.
        was_archived = old.record.archived_at is not None
        for version in _follow_versions(tx, new, chain([before], between, [state]))[1:]:
            tx.pending.append(Pending("update", old.scope_id, old.seq, record.id, was_archived, tx.now, version))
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
    tx.each(_MARK_DELETED, ({"gone": one.seq} for one in handles))
    dedup_keys.release(tx, *(one.id for one in handles))
    tx.pending += [Pending("delete", one.scope_id, one.seq, one.id, one.archived, tx.now, 0) for one in handles]


def remove_detached(tx: Writing, handles: Sequence[Handle]) -> None:
    """The deletions are logged under the heirs of their scopes, where listeners and the files look for them."""
    heirs = {scope_id: scopes.heir_of(tx, scope_id) for scope_id in {one.scope_id for one in handles}}
    remove(tx, [one._replace(scope_id=heirs[one.scope_id]) for one in handles])


def columns_of(record: Record, scope_id: int) -> dict[str, Any]:
    row = columns.filterable(record, scope_id)
    row["archived"] = record.archived_at is not None
    row["archived_at"] = record.archived_at and to_micros(record.archived_at)
    return row


def _row(one: Stored, document: Document) -> dict[str, Any]:
    row = columns_of(one.record, one.scope_id)
    row["seq"], row["imported"], row["body"] = one.seq, one.imported, one.body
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


def _follow_versions(tx: Writing, new: Stored, versions: Iterable[Version | None]) -> list[int]:
    """Put each version but the last into the history, keeping the relations in step. Returns their numbers."""
    numbers = []
    for before, after in pairwise(versions):
        assert after is not None
        if before is not None:
            past = columns.filterable(before.record, new.scope_id) | {"body": before.to_json()}
            tx.rows(_INSERT_VERSION, **past, seq=new.seq, current_until=columns.current_from(after.record))
            numbers.append(before.record.version)
        if after.record.relations or (before and before.record.relations):
            _update_relations(tx, new, before.record if before else None, after.record)
    return numbers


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
