"""Reads that serve a person who is browsing, and that no index is kept for."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import func, select

from memoryd.clock import DAY
from memoryd.schemas.queries import Extent
from memoryd.store.bulk import within
from memoryd.store.tables import RECORDS
from memoryd.store.transaction import Reading, Shelf

_EPOCH = date(1970, 1, 1).toordinal()


def count_by_day(tx: Reading, extent: Extent) -> dict[date, int]:
    """Records by the UTC day of their creation, the earliest first."""
    # Shifted before dividing, because SQL rounds a negative quotient up.
    days = within(select(((RECORDS.c.created_at + _EPOCH * DAY) // DAY).label("day")), extent).subquery()
    statement = select(days.c.day, func.count()).group_by(days.c.day).order_by(days.c.day)
    return {date.fromordinal(int(day)): count for day, count in tx.rows(statement)}


def bodies_with(tx: Reading, shelves: Sequence[Shelf], text: str, *, among: int, limit: int) -> list[str]:
    """The JSON of up to `limit` records a shelf that hold `text`, looking through only its newest `among`."""
    found: list[str] = []
    for shelf in shelves:
        on_shelf = (RECORDS.c.scope_id == shelf.scope_id, RECORDS.c.archived == shelf.archived)
        newest = RECORDS.c.seq.desc()
        floor = tx.rows(select(RECORDS.c.seq).where(*on_shelf).order_by(newest).offset(among).limit(1))
        holding = select(RECORDS.c.body).where(
            *on_shelf, RECORDS.c.seq > (floor[0][0] if floor else 0), RECORDS.c.body.icontains(text, autoescape=True)
        )
        found += [row[0] for row in tx.rows(holding.order_by(newest).limit(limit))]
    return found
