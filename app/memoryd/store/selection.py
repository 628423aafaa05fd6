"""Sets of records: what a request's scope and filters select."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Select, Table, and_, bindparam, exists, false, literal, not_, select, tuple_

from memoryd.schemas.kinds import other_spellings, plain_kind
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Filters, Lookup, Order
from memoryd.schemas.records import SUPERSEDES
from memoryd.schemas.where import Condition, Joined, Test, parse
from memoryd.store import columns, scopes
from memoryd.store.conditions import (
    LIVE_OR_ARCHIVED,
    NOW,
    Ages,
    Shape,
    current,
    in_scope,
    narrowing,
    scope_values,
    stale,
)
from memoryd.store.field_cache import passing_as_stored
from memoryd.store.field_values import passing_bodies
from memoryd.store.scope_sets import FEW, ByScopes
from memoryd.store.tables import RECORDS, RELATIONS, VERSIONS
from memoryd.store.transaction import ByList, Prepared, Reading, named, padded
from memoryd.system.clock import to_micros

StaleAges = Mapping[tuple[str, str | None], int]
"""The age at which a (kind, category) goes stale. A category of None stands for any other."""

_SHAPES_KEPT = 128
_FEW_KINDS = 4
_EQUAL = ("session", "phase", "author", "sha", "pr_number")
_LATER = VERSIONS.alias("later")

_SUPERSEDED = ByScopes(
    lambda within: (
        select(RECORDS.c.seq, RECORDS.c.scope_id)
        .select_from(RELATIONS.join(RECORDS, RECORDS.c.id == RELATIONS.c.target))
        .where(within(RELATIONS.c.scope_id), RELATIONS.c.type == SUPERSEDES, RELATIONS.c.seq != RECORDS.c.seq)
    )
)
_EXPIRED = ByScopes(
    lambda within: select(RECORDS.c.seq).where(
        within(RECORDS.c.scope_id),
        RECORDS.c.expires_at <= bindparam("now"),
        RECORDS.c.archived_at.is_(None),
        RECORDS.c.pinned == false(),
    )
)
_KINDS_HELD = ByList(
    lambda kinds: (
        select(RECORDS.c.kind)
        .where(RECORDS.c.scope_id == bindparam("scope_id"), LIVE_OR_ARCHIVED, RECORDS.c.kind.in_(kinds))
        .distinct()
    )
)


class Place(NamedTuple):
    """A record's place in the order of creation or of updating, where the order of writing breaks ties."""

    at: int
    seq: int


class Listed(NamedTuple):
    place: Place
    body: str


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
    replaced_by_owners: Collection[int] = ()
    """The seqs of shared records that their own user has superseded."""

    @cached_property
    def where(self) -> Condition | None:
        """It is not part of `query`, since no SQL tests it."""
        return parse(self.filters.where, self.filters.zone) if self.filters.where else None

    @cached_property
    def field_tests(self) -> Condition | None:
        """`where`, with the other filters that look at more than a record's kind."""
        filters, parts = self.filters, list[Condition]()
        parts += [Test((name,), "is", value) for name in _EQUAL if (value := getattr(filters, name)) is not None]
        parts += [Test(("tags",), "$in", (tag,)) for tag in filters.tags]
        parts += [Test(("metadata", name), "is", value) for name, value in (filters.metadata or {}).items()]
        parts += [Test(("created_at",), "$gte", to_micros(filters.since))] if filters.since else []
        parts += [Test(("created_at",), "$lte", to_micros(filters.until))] if filters.until else []
        parts += [self.where] if self.where else []
        return Joined("$and", tuple(parts)) if parts else None

    @cached_property
    def query(self) -> tuple[Shape, dict[str, Any]]:
        """Which conditions apply, and the values of their parameters."""
        filters = self.filters
        fields = {name: getattr(filters, name) for name in _EQUAL}
        equal = {name: value for name, value in {**fields, **self.equal}.items() if value is not None}
        times = {name: to_micros(moment) for name in ("since", "until") if (moment := getattr(filters, name))}
        lists: dict[str, list[Any]] = {
            "kind": padded(filters.kinds),
            "label": padded(columns.labels(filters.tags, filters.metadata or {})),
            "plain_label": padded(columns.labels(map(columns.plain_tag, filters.tags), filters.metadata or {})),
        }
        scopes, in_scopes = scope_values("scope", self.scope_ids)
        hiding, in_hiding = scope_values("hiding", () if filters.include_superseded else self.hiding_scope_ids)
        shape = Shape(
            scopes=scopes,
            archived=filters.archived,
            kinds=len(lists["kind"]),
            term=filters.term,
            equal=tuple(equal),
            labels=len(lists["label"]),
            since="since" in times,
            until="until" in times,
            stale=self.only_stale if self.only_stale or not (filters.include_stale or filters.archived) else None,
            ages=tuple(self.stale_ages.items()),
            hiding=hiding,
        )
        values = {"now": self.now, **equal, **times, **in_scopes, **in_hiding}
        for name, items in lists.items():
            values |= named(name, items)
        return shape, values


def choose(
    tx: Reading, filters: Filters, stale_ages: StaleAges, *, only_stale: bool = False, **equal: Any
) -> Selection:
    """Resolve a request's scope and filters. An `equal` of None is no filter."""
    own = scopes.visible(tx, filters)
    shared, replaced = _shared(tx, filters) if isinstance(filters, Lookup) and filters.shared else ([], set())
    seen = list(dict.fromkeys([*own, *shared]))
    if filters.kinds:
        filters = filters.model_copy(update={"kinds": kinds_as_stored(tx, seen, filters.kinds)})
    # Leaving `global` out of a read must not bring back what a record there has replaced.
    left_out = None if filters.include_global else scopes.find(tx, filters.user, GLOBAL)
    hiding = [*own, left_out] if left_out else own
    return Selection(seen, hiding, filters, stale_ages, tx.now, equal, only_stale, replaced)


def _shared(tx: Reading, lookup: Lookup) -> tuple[list[int], set[int]]:
    """The scopes, and what is superseded in each as its owner sees it. Nothing there hides the reader's own records."""
    found = {scope_id: one.user for one in lookup.shared if (scope_id := scopes.find(tx, one.user, one.project))}
    replaced: set[int] = set()
    for scope_id, user in () if lookup.include_superseded else found.items():
        hiding = {scope_id, scopes.find(tx, user, GLOBAL) or scope_id}
        replaced.update(seq for seq, held_in in _SUPERSEDED.rows(tx, list(hiding)) if held_in == scope_id)
    return list(found), replaced


def kinds_as_stored(tx: Reading, scope_ids: Sequence[int], kinds: Sequence[str]) -> list[str]:
    """With the other spellings that these scopes hold. Unused ones would keep a query from following its index."""
    others = other_spellings(kinds)
    stored = [*others]  # a query of many scopes follows no index's order anyway
    if len(scope_ids) <= FEW:
        stored = [row[0] for scope_id in scope_ids for row in _KINDS_HELD.rows(tx, others, scope_id=scope_id)]
    return list(dict.fromkeys([*map(plain_kind, kinds), *kinds, *stored]))


def page(
    tx: Reading, selection: Selection, order: Order, *, limit: int, after: Place | None, as_of: int | None
) -> list[Listed]:
    """Without `where`. With `as_of`, of the versions that were current at that moment."""
    paging = {"limit": limit, **(after._asdict() if after else {})}
    found: list[Any] = []
    if as_of is None:
        for shape, values in (part.query for part in _kind_by_kind(selection)):
            found += tx.rows(_current_page(shape, order, paged=after is not None), **values, **paging)
    else:
        shape, values = selection.query
        for statement in _pages_as_of(shape, order, paged=after is not None):
            found += tx.rows(statement, **values | {"now": as_of}, **paging)
    return [Listed(Place(at, seq), body) for at, seq, body in sorted(found, reverse=order != "oldest")[:limit]]


def _kind_by_kind(selection: Selection) -> list[Selection]:
    """Asked for several kinds in order of time, the database would walk past the records of all other kinds."""
    filters = selection.filters
    if not 1 < len(kinds := set(filters.kinds)) <= _FEW_KINDS:
        return [selection]
    return [replace(selection, filters=filters.model_copy(update={"kinds": [kind]})) for kind in kinds]


def among(tx: Reading, selection: Selection, seqs: Sequence[int]) -> dict[int, str]:
    """The JSON of those of `seqs` that are selected."""
    # The scope is tested in Python: in SQL, the planner might choose to read the whole scope.
    scope_ids, (shape, values) = set(selection.scope_ids), selection.query
    found = _among(shape).rows(tx, seqs, **values)
    bodies = {
        seq: body
        for seq, scope_id, archived, body in found
        if scope_id in scope_ids and archived == shape.archived and seq not in selection.replaced_by_owners
    }
    if selection.where is None:
        return bodies
    return dict(compress(bodies.items(), passing_bodies(selection.where, list(bodies.values()))))


def places(tx: Reading, selection: Selection) -> list[Place]:
    shape, values = selection.query
    found = [Place(*row) for row in tx.rows(_places(shape), **values) if row[1] not in selection.replaced_by_owners]
    if selection.where is None:
        return found
    passed = set(passing_as_stored(tx, selection.where, [place.seq for place in found]))
    return [place for place in found if place.seq in passed]


@lru_cache(_SHAPES_KEPT)
def _current_page(shape: Shape, order: Order, *, paged: bool) -> Prepared:
    return _page(select().where(*current(shape)), RECORDS, order, paged=paged)


@lru_cache(_SHAPES_KEPT)
def _pages_as_of(shape: Shape, order: Order, *, paged: bool) -> list[Prepared]:
    archived_by_then = and_(RECORDS.c.archived_at.is_not(None), RECORDS.c.archived_at <= NOW)
    in_partition = archived_by_then if shape.archived else not_(archived_by_then)
    # Callers may backdate a version, so the next one alone does not say when a version stopped being current.
    not_yet_replaced = and_(
        VERSIONS.c.current_until > NOW,
        RECORDS.c.current_from > NOW,
        ~exists().where(
            _LATER.c.seq == VERSIONS.c.seq, _LATER.c.version > VERSIONS.c.version, _LATER.c.current_from <= NOW
        ),
    )
    statements = []
    for table, source, still_current in (
        (RECORDS, RECORDS, LIVE_OR_ARCHIVED),
        (VERSIONS, VERSIONS.join(RECORDS, RECORDS.c.seq == VERSIONS.c.seq), not_yet_replaced),
    ):
        wanted = [
            still_current,
            table.c.current_from <= NOW,
            in_scope(table, shape),
            *narrowing(table, shape, as_of=True),
        ]
        statements.append(_page(select().select_from(source).where(in_partition, *wanted), table, order, paged=paged))
    return statements


@lru_cache(_SHAPES_KEPT)
def _among(shape: Shape) -> ByList:
    statement = select(RECORDS.c.seq, RECORDS.c.scope_id, RECORDS.c.archived, RECORDS.c.body)
    return ByList(lambda seqs: statement.where(RECORDS.c.seq.in_(seqs), *narrowing(RECORDS, shape)))


@lru_cache(_SHAPES_KEPT)
def _places(shape: Shape) -> Prepared:
    return Prepared(select(RECORDS.c.created_at, RECORDS.c.seq).where(*current(shape)))


def _page(statement: Select[Any], table: Table, order: Order, *, paged: bool) -> Prepared:
    place = table.c.current_from if order == "updated" else table.c.created_at, table.c.seq
    statement = statement.add_columns(*place, table.c.body)
    if paged:
        after = tuple_(*(bindparam(name, type_=BigInteger) for name in Place._fields))
        statement = statement.where(tuple_(*place) > after if order == "oldest" else tuple_(*place) < after)
    ordering = place if order == "oldest" else [column.desc() for column in place]
    return Prepared(statement.order_by(*ordering).limit(bindparam("limit")))


def hidden_seqs(tx: Reading, selection: Selection) -> list[int]:
    """What the selection leaves out as stale or superseded. May also name records of other scopes."""
    filters = selection.filters
    found: list[Any] = []
    if not filters.include_superseded:
        found += _SUPERSEDED.rows(tx, selection.hiding_scope_ids)
    if not (filters.include_stale or filters.archived):
        for statement in (_EXPIRED, _aged(tuple(selection.stale_ages.items()))):
            found += statement.rows(tx, selection.scope_ids, now=selection.now)
    return [*(row[0] for row in found), *selection.replaced_by_owners]


@lru_cache(8)
def _aged(ages: Ages) -> ByScopes:
    kinds = [literal(kind) for kind in sorted({kind for (kind, _), _ in ages})]
    return ByScopes(
        lambda within: select(RECORDS.c.seq).where(
            within(RECORDS.c.scope_id),
            RECORDS.c.archived == false(),
            RECORDS.c.kind.in_(kinds) if kinds else false(),
            stale(RECORDS, ages),
        )
    )
