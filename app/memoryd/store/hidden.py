"""The few records of a scope that are stale or superseded, found by index instead of by testing every record."""

from typing import Any

from sqlalchemy import bindparam, false, select

from memoryd.schemas.records import SUPERSEDES
from memoryd.store.selection import Selection, stale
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
        RECORDS.c.expires_at <= bindparam("now"), RECORDS.c.archived_at.is_(None), RECORDS.c.pinned == false()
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
        found += tx.rows(_EXPIRED, now=selection.now)
        found += tx.rows(
            select(RECORDS.c.seq).where(
                RECORDS.c.scope_id.in_(selection.scope_ids),
                RECORDS.c.archived == false(),
                RECORDS.c.kind.in_({kind for kind, _ in selection.stale_ages}),
                stale(RECORDS, selection.stale_ages, selection.now),
            )
        )
    return [row[0] for row in found]
