"""The few records of a scope that are stale or superseded, found by index instead of by testing every record."""

from functools import lru_cache
from typing import Any

from sqlalchemy import bindparam, false, literal, select

from memoryd.schemas.records import SUPERSEDES
from memoryd.store.conditions import Ages, stale
from memoryd.store.selection import Selection
from memoryd.store.tables import RECORDS, RELATIONS
from memoryd.store.transaction import Prepared, Reading

_SUPERSEDED = Prepared(
    select(RECORDS.c.seq)
    .select_from(RELATIONS.join(RECORDS, RECORDS.c.id == RELATIONS.c.target))
    .where(
        RELATIONS.c.scope_id == bindparam("scope_id"), RELATIONS.c.type == SUPERSEDES, RELATIONS.c.seq != RECORDS.c.seq
    )
)
_EXPIRED = Prepared(
    select(RECORDS.c.seq).where(
        RECORDS.c.scope_id == bindparam("scope_id"),
        RECORDS.c.expires_at <= bindparam("now"),
        RECORDS.c.archived_at.is_(None),
        RECORDS.c.pinned == false(),
    )
)


def hidden_seqs(tx: Reading, selection: Selection) -> list[int]:
    """What the selection leaves out as stale or superseded. May also name records of other scopes."""
    filters = selection.filters
    found: list[Any] = []
    if not filters.include_superseded:
        for scope_id in selection.hiding_scope_ids:
            found += tx.rows(_SUPERSEDED, scope_id=scope_id)
    if not (filters.include_stale or filters.archived):
        aged = _aged(tuple(selection.stale_ages.items()))
        for scope_id in selection.scope_ids:
            found += tx.rows(_EXPIRED, scope_id=scope_id, now=selection.now)
            found += tx.rows(aged, scope_id=scope_id, now=selection.now)
    return [row[0] for row in found]


@lru_cache(8)
def _aged(ages: Ages) -> Prepared:
    kinds = [literal(kind) for kind in sorted({kind for (kind, _), _ in ages})]
    return Prepared(
        select(RECORDS.c.seq).where(
            RECORDS.c.scope_id == bindparam("scope_id"),
            RECORDS.c.archived == false(),
            RECORDS.c.kind.in_(kinds) if kinds else false(),
            stale(RECORDS, ages),
        )
    )
