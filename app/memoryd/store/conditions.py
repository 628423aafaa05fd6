"""Every filter of lookup, list and clear as SQL, written once.

Building a statement costs many times what running it does. So conditions are built from a `Shape`, which says
which filters are in use but not their values, and a statement made from them serves every request of that shape.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Table, and_, bindparam, case, exists, false, not_, or_, true

from memoryd.schemas.queries import Term
from memoryd.schemas.records import SHORT_TERM_KINDS, SUPERSEDES
from memoryd.store.scope_sets import FEW, is_listed, listed
from memoryd.store.tables import RECORDS, RELATIONS
from memoryd.store.transaction import named, numbered, padded

Condition = ColumnElement[bool]
Ages = tuple[tuple[tuple[str, str | None], int], ...]

# Always true. It supplies the second column of the indexes, without which they narrow nothing past the scope.
LIVE_OR_ARCHIVED = RECORDS.c.archived.in_([false(), true()])

IS_ARCHIVED = RECORDS.c.archived == bindparam("archived")
IN_PARTITION = (RECORDS.c.scope_id == bindparam("scope_id"), IS_ARCHIVED)
"""One scope's live records, or its archived ones."""

NOW = bindparam("now", type_=BigInteger)


class Shape(NamedTuple):
    """Which filters a request uses. Each number is how many scopes, kinds or labels it passes as parameters."""

    scopes: int
    archived: bool = False
    kinds: int = 0
    term: Term | None = None
    equal: tuple[str, ...] = ()
    labels: int = 0
    since: bool = False
    until: bool = False
    stale: bool | None = None
    """What a record's staleness must be, if it matters."""
    ages: Ages = ()
    hiding: int = 0
    """The scopes whose `supersedes` relations count."""


def current(shape: Shape) -> list[Condition]:
    in_partition = RECORDS.c.archived == (true() if shape.archived else false())
    if "key" in shape.equal and not shape.archived:
        in_partition = RECORDS.c.archived_at.is_(None)  # as the index of keys says it
    return [in_partition, in_scope(RECORDS, shape), *narrowing(RECORDS, shape)]


def in_scope(table: Table, shape: Shape) -> Condition:
    return _among(table.c.scope_id, "scope", shape.scopes) if shape.scopes else false()


def scope_values(name: str, scope_ids: Sequence[int]) -> tuple[int, dict[str, Any]]:
    """The number for a `Shape`, and the values of the parameters. Many scopes all go in one."""
    if len(scope_ids) > FEW:
        return FEW + 1, {name: listed(scope_ids)}
    return len(ids := padded(scope_ids)), named(name, ids)


def _among(column: Any, name: str, count: int) -> Condition:
    return is_listed(column, name) if count > FEW else column.in_(numbered(name, count))


def narrowing(table: Table, shape: Shape, *, as_of: bool = False) -> list[Condition]:
    """With `as_of`, the parameter `now` is a past moment, and later relations do not count."""
    found: list[Condition] = [table.c[name] == bindparam(name) for name in shape.equal]
    # A tag as it was sent also counts: records and versions from before tags had a plain form are labelled so.
    spellings = zip(numbered("label", shape.labels), numbered("plain_label", shape.labels), strict=True)
    found += [or_(table.c.labels.contains(sent), table.c.labels.contains(plain)) for sent, plain in spellings]
    if shape.kinds:
        found.append(table.c.kind.in_(numbered("kind", shape.kinds)))
    if shape.term is not None:
        short = or_(*(table.c.kind == kind for kind in SHORT_TERM_KINDS))
        found.append(short if shape.term == "short" else not_(short))
    if shape.since:
        found.append(table.c.created_at >= bindparam("since"))
    if shape.until:
        found.append(table.c.created_at <= bindparam("until"))
    if shape.stale is not None:
        found.append(stale(table, shape.ages) if shape.stale else not_(stale(table, shape.ages)))
    if shape.hiding:
        found.append(not_(_superseded(table, shape, as_of=as_of)))
    return found


def stale(table: Table, ages: Ages) -> Condition:
    """`Policy.is_stale` in SQL. It is never NULL, so it can be negated."""
    specific_first = sorted(ages, key=lambda item: item[0][1] is None)
    by_age = [
        (
            and_(table.c.kind == kind, true() if category is None else table.c.category == category),
            table.c.touched_at <= NOW - age,
        )
        for (kind, category), age in specific_first
    ]
    return case(
        (table.c.pinned == true(), false()),
        (table.c.expires_at.is_not(None), table.c.expires_at <= NOW),
        *by_age,
        else_=false(),
    )


def _superseded(table: Table, shape: Shape, *, as_of: bool) -> Condition:
    return exists().where(
        RELATIONS.c.target == table.c.id,
        RELATIONS.c.type == SUPERSEDES,
        RELATIONS.c.seq != table.c.seq,
        # `+ 0` keeps the database from trying each of many scopes for every record.
        _among(RELATIONS.c.scope_id + 0 if shape.hiding > FEW else RELATIONS.c.scope_id, "hiding", shape.hiding),
        RELATIONS.c.since <= NOW if as_of else true(),
    )
