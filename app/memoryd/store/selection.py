"""Sets of records. Every filter of lookup, list and clear is written here, once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    Table,
    and_,
    case,
    exists,
    false,
    not_,
    or_,
    select,
    true,
    tuple_,
)

from memoryd.clock import to_micros
from memoryd.schemas.queries import Filters, Term
from memoryd.schemas.records import GLOBAL, SHORT_TERM_KINDS, SUPERSEDES, Record
from memoryd.store import columns, rows, scopes
from memoryd.store.tables import RECORDS, RELATIONS, VERSIONS
from memoryd.store.transaction import Reading, Shelf, chunks

Condition = ColumnElement[bool]
StaleAges = Mapping[tuple[str, str | None], int]
"""The age at which a (kind, category) goes stale. A category of None stands for any other."""

# Always true. It supplies the second column of the indexes, without which they narrow nothing past the scope.
_ON_EITHER_SHELF = RECORDS.c.archived.in_([False, True])
_LATER = VERSIONS.alias("later")


class Place(NamedTuple):
    """A record's place in the order of creation, where the order of writing breaks ties."""

    created_at: int
    seq: int


@dataclass(frozen=True)
class Selection:
    scope_ids: Sequence[int]
    hiding_scope_ids: Sequence[int]
    """The scopes whose `supersedes` relations count."""
    filters: Filters
    stale_ages: StaleAges
    now: int
    equal: Mapping[str, Any] = field(default_factory=dict)
    """Further columns to match."""
    only_stale: bool = False

    @property
    def shelves(self) -> list[Shelf]:
        return [Shelf(scope_id, self.filters.archived) for scope_id in self.scope_ids]


def choose(
    tx: Reading, filters: Filters, stale_ages: StaleAges, *, only_stale: bool = False, **equal: Any
) -> Selection:
    """Resolve a request's scope and filters. An `equal` of None is no filter."""
    seen = scopes.visible(tx, filters)
    # Leaving `global` out of a read must not bring back what a record there has replaced.
    shared = None if filters.include_global else scopes.find(tx, filters.user, GLOBAL)
    return Selection(seen, [*seen, shared] if shared else seen, filters, stale_ages, tx.now, equal, only_stale)


def newest(tx: Reading, selection: Selection, *, limit: int, before: Place | None = None) -> list[tuple[Place, Record]]:
    return _page(tx, select().where(*current(selection)), RECORDS, limit, before)


def newest_as_of(
    tx: Reading, selection: Selection, moment: int, *, limit: int, before: Place | None = None
) -> list[tuple[Place, Record]]:
    """Like `newest`, over the versions that were current at `moment`."""
    archived_by_then = and_(RECORDS.c.archived_at.is_not(None), RECORDS.c.archived_at <= moment)
    on_shelf = archived_by_then if selection.filters.archived else not_(archived_by_then)
    # Callers may backdate a version, so the next one alone does not say when a version stopped being current.
    not_yet_replaced = and_(
        VERSIONS.c.current_until > moment,
        RECORDS.c.current_from > moment,
        ~exists().where(
            _LATER.c.seq == VERSIONS.c.seq, _LATER.c.version > VERSIONS.c.version, _LATER.c.current_from <= moment
        ),
    )
    found = []
    for table, still_current in ((RECORDS, _ON_EITHER_SHELF), (VERSIONS, not_yet_replaced)):
        statement = select().select_from(
            RECORDS if table is RECORDS else VERSIONS.join(RECORDS, RECORDS.c.seq == VERSIONS.c.seq)
        )
        statement = statement.where(
            on_shelf,
            still_current,
            table.c.current_from <= moment,
            *_conditions(table, selection, as_of=moment),
        )
        found += _page(tx, statement, table, limit, before)
    return sorted(found, key=lambda item: item[0], reverse=True)[:limit]


def among(tx: Reading, selection: Selection, seqs: Sequence[int]) -> dict[int, str]:
    """The JSON of those of `seqs` that are selected."""
    # The scope is tested here and not in SQL, where it would tempt the planner into reading the whole scope.
    shelves = set(selection.shelves)
    statement = select(RECORDS.c.seq, RECORDS.c.scope_id, RECORDS.c.archived, RECORDS.c.body).where(
        *_narrowing(RECORDS, selection, as_of=None)
    )
    return {
        seq: body
        for part in chunks(seqs)
        for seq, scope_id, archived, body in tx.rows(statement.where(RECORDS.c.seq.in_(part)))
        if (scope_id, archived) in shelves
    }


def all_seqs(tx: Reading, selection: Selection) -> list[int]:
    return [row[0] for row in tx.rows(select(RECORDS.c.seq).where(*current(selection)))]


def places(tx: Reading, selection: Selection) -> list[Place]:
    return [Place(*row) for row in tx.rows(select(RECORDS.c.created_at, RECORDS.c.seq).where(*current(selection)))]


def to_clear(
    tx: Reading, scope_ids: Sequence[int], *, session: str | None, kinds: Sequence[str], term: Term | None
) -> list[rows.Handle]:
    """Everything that matches, whether live, stale, superseded or archived."""
    narrowing = [*_of_kinds(RECORDS, kinds, term), *_equal(RECORDS, {"session": session})]
    statement = rows.HANDLES.where(RECORDS.c.scope_id.in_(scope_ids), _ON_EITHER_SHELF, *narrowing)
    return sorted(rows.Handle(*row) for row in tx.rows(statement))


def current(selection: Selection) -> list[Condition]:
    on_shelf = RECORDS.c.archived == (true() if selection.filters.archived else false())
    return [on_shelf, *_conditions(RECORDS, selection, as_of=None)]


def stale(table: Table, ages: StaleAges, now: int) -> Condition:
    """The SQL twin of `Policy.is_stale`. It is never NULL, so it can be negated."""
    specific_first = sorted(ages.items(), key=lambda item: item[0][1] is None)
    by_age = [
        (
            and_(table.c.kind == kind, true() if category is None else table.c.category == category),
            table.c.touched_at <= now - age,
        )
        for (kind, category), age in specific_first
    ]
    return case(
        (table.c.pinned == true(), false()),
        (table.c.expires_at.is_not(None), table.c.expires_at <= now),
        *by_age,
        else_=false(),
    )


def _page(
    tx: Reading, statement: Select[Any], table: Table, limit: int, before: Place | None
) -> list[tuple[Place, Record]]:
    statement = statement.add_columns(table.c.created_at, table.c.seq, table.c.body)
    if before is not None:
        statement = statement.where(tuple_(table.c.created_at, table.c.seq) < tuple(before))
    statement = statement.order_by(table.c.created_at.desc(), table.c.seq.desc()).limit(limit)
    return [(Place(created_at, seq), Record.model_validate_json(body)) for created_at, seq, body in tx.rows(statement)]


def _conditions(table: Table, selection: Selection, *, as_of: int | None) -> list[Condition]:
    return [table.c.scope_id.in_(selection.scope_ids), *_narrowing(table, selection, as_of=as_of)]


def _narrowing(table: Table, selection: Selection, *, as_of: int | None) -> list[Condition]:
    filters = selection.filters
    named = {name: getattr(filters, name) for name in ("session", "phase", "author", "sha", "pr_number")}
    found = [*_of_kinds(table, filters.kinds, filters.term), *_equal(table, {**named, **selection.equal})]
    found += [table.c.labels.contains(label) for label in columns.labels(filters.tags, filters.metadata or {})]
    if filters.since is not None:
        found.append(table.c.created_at >= to_micros(filters.since))
    if filters.until is not None:
        found.append(table.c.created_at <= to_micros(filters.until))
    if selection.only_stale or not (filters.include_stale or filters.archived):
        is_stale = stale(table, selection.stale_ages, selection.now if as_of is None else as_of)
        found.append(is_stale if selection.only_stale else not_(is_stale))
    if not filters.include_superseded:
        found.append(not_(_superseded(table, selection, as_of)))
    return found


def _equal(table: Table, values: Mapping[str, Any]) -> list[Condition]:
    return [table.c[name] == value for name, value in values.items() if value is not None]


def _of_kinds(table: Table, kinds: Sequence[str], term: Term | None) -> list[Condition]:
    found: list[Condition] = [table.c.kind.in_(kinds)] if kinds else []
    if term is not None:
        short = or_(*(table.c.kind == kind for kind in SHORT_TERM_KINDS))
        found.append(short if term == "short" else not_(short))
    return found


def _superseded(table: Table, selection: Selection, as_of: int | None) -> Condition:
    return exists().where(
        RELATIONS.c.target == table.c.id,
        RELATIONS.c.type == SUPERSEDES,
        RELATIONS.c.seq != table.c.seq,
        RELATIONS.c.scope_id.in_(selection.hiding_scope_ids),
        true() if as_of is None else RELATIONS.c.since <= as_of,
    )
