"""Move all of a project to another name, in one transaction.

Both names pass to new scopes, as in `detached.py`. Caches go by scope id, so no process can hold a stale one, and the
change log needs no entry for each record.
"""

import json
import re
from collections.abc import Callable, Collection

from sqlalchemy import Table, bindparam, func, insert, intersect, literal, null, select, update

from memoryd.schemas.records import Record
from memoryd.store import dedup_keys, postings, rows, scans, scopes, synced
from memoryd.store.conditions import LIVE_OR_ARCHIVED
from memoryd.store.scopes import Scope
from memoryd.store.tables import CHANGES, CLAIMS, COUNTERS, NOTICES, RECORDS, RELATIONS, VECTORS, VERSIONS
from memoryd.store.transaction import Partition, Pending, Prepared, Reading, Writing, chunks

_INDEXED_AT_A_TIME = 5_000
# The first is the record's own: only its id, version and user come before it.
_PROJECT_FIELD = re.compile(r'"project":\s*"(?:[^"\\]|\\.)*"')


def record_count(tx: Reading, scope_id: int | None) -> int:
    count: int = tx.value(select(func.count()).where(RECORDS.c.scope_id == scope_id, LIVE_OR_ARCHIVED))
    return count


def key_clashes(tx: Reading, one: int, other: int | None) -> list[tuple[int, int]]:
    """The seqs of each pair of live records, one from each scope, that have the same kind and key."""
    theirs = _live_keys(tx, other)
    return sorted((seq, theirs[name]) for name, seq in _live_keys(tx, one).items() if name in theirs) if theirs else []


def sessions_in_both(tx: Reading, one: int, other: int | None) -> list[str]:
    """The names of the sessions and threads that have records in both scopes."""
    named = select(RECORDS.c.session).where(RECORDS.c.session.is_not(None))
    found = tx.rows(intersect(*(named.where(RECORDS.c.scope_id == scope_id) for scope_id in (one, other))))
    return sorted(name for (name,) in found)


def move(
    tx: Writing, source: Scope, name: str, *, yielding: Collection[int], dedup_key: Callable[[Record], bytes | None]
) -> None:
    """No change may be pending. The records whose seqs are in `yielding` must be written again, without their keys."""
    for some in chunks(list(yielding)):
        tx.rows(update(RECORDS).where(RECORDS.c.seq.in_(some)).values(key=null()))
    for table in (RECORDS, VERSIONS):
        _rename_in_bodies(tx, table, source.id, name)
    _renew_claims(tx, source.id, dedup_key)
    present = scopes.named(tx, source.user, name)
    target = scopes.detach(tx, present) if present else scopes.ensure(tx, source.user, name)
    signpost = scopes.detach(tx, source)
    scopes.point(tx, source.user, source.project, to=name)
    formers = [*([present.id] if present else []), source.id]
    _keep_highest_counters(tx, formers, target)
    for former in formers:
        _index_under(tx, former, target)
        synced.hand_over(tx, former, target)
        for table in (RECORDS, VERSIONS, RELATIONS, VECTORS, NOTICES, CHANGES):
            tx.rows(update(table).where(table.c.scope_id == former).values(scope_id=target))
        scopes.drop(tx, former)
    tx.pending += [Pending("move", scope_id, 0, "", False, tx.now, 0) for scope_id in (target, signpost)]


def _live_keys(tx: Reading, scope_id: int | None) -> dict[tuple[str, str], int]:
    keyed = RECORDS.c.scope_id == scope_id, RECORDS.c.key.is_not(None), RECORDS.c.archived_at.is_(None)
    found = tx.rows(select(RECORDS.c.kind, RECORDS.c.key, RECORDS.c.seq).where(*keyed))
    return {(kind, key): seq for kind, key, seq in found}


def _rename_in_bodies(tx: Writing, table: Table, scope_id: int, name: str) -> None:
    field = f'"project":{json.dumps(name, ensure_ascii=False)}'
    is_given = table.c.seq == bindparam("at_seq"), table.c.version == bindparam("at_version")
    read = Prepared(select(table.c.body).where(*is_given))
    write = Prepared(update(table).where(*is_given).values(body=bindparam("renamed")))
    for seq, version in tx.rows(select(table.c.seq, table.c.version).where(table.c.scope_id == scope_id)):
        body = tx.value(read, at_seq=seq, at_version=version)
        tx.rows(write, at_seq=seq, at_version=version, renamed=_PROJECT_FIELD.sub(lambda _: field, body, count=1))


def _renew_claims(tx: Writing, scope_id: int, dedup_key: Callable[[Record], bytes | None]) -> None:
    """A dedup key is made from the project's name, among other things."""
    claimed = select(RECORDS.c.seq, CLAIMS.c.expires_at).join(CLAIMS, CLAIMS.c.record_id == RECORDS.c.id)
    for seq, until in tx.rows(claimed.where(RECORDS.c.scope_id == scope_id, CLAIMS.c.expires_at > tx.now)):
        if (record := rows.record_at(tx, seq)) and (digest := dedup_key(record)):
            dedup_keys.release(tx, record.id)
            dedup_keys.take(tx, {digest: record.id}, until=until)


def _keep_highest_counters(tx: Writing, formers: list[int], target: int) -> None:
    highest = select(literal(target), COUNTERS.c.name, func.max(COUNTERS.c.value))
    highest = highest.where(COUNTERS.c.scope_id.in_(formers)).group_by(COUNTERS.c.name)
    tx.rows(insert(COUNTERS).from_select(["scope_id", "name", "value"], highest))


def _index_under(tx: Writing, former: int, target: int) -> None:
    for archived in (False, True):
        after = 0
        while seqs := scans.seqs_after(tx, Partition(former, archived), after, limit=_INDEXED_AT_A_TIME):
            for seq, tokens in postings.tokens_by_record(tx, seqs):
                indexed = Partition(target, archived), tokens
                tx.pending.append(Pending("index", target, seq, "", archived, tx.now, 0, indexed=indexed))
            postings.apply(tx)
            tx.pending.clear()
            after = seqs[-1]
