"""Sets of records: what a request's scope and filters select."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Select, Table, and_, bindparam, exists, false, literal, not_, select, tuple_

from memoryd.schemas.kinds import other_spellings, plain_kind
from memoryd.schemas.queries import Filters, Lookup
from memoryd.schemas.records import GLOBAL, SUPERSEDES, Record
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
from memoryd.store.scope_sets import FEW, ByScopes
from memoryd.store.tables import RECORDS, RELATIONS, VERSIONS
from memoryd.store.transaction import ByList, Prepared, Reading, named, padded
from memoryd.system.clock import to_micros

StaleAges = Mapping[tuple[str, str | None], int]
"""The age at which a (kind, category) goes stale. A category of None stands for any other."""

_SHAPES_KEPT = 128
_FEW_KINDS = 4
_LATER = VERSIONS.alias("later")

_SUPERSEDED = ByScopes(
    lambda within: (
        select(RECORDS.c.seq)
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
    """A record's place in the order of creation, where the order of writing breaks ties."""

    created_at: int
    seq: int


class Listed(NamedTuple):
    place: Place
    record: Record
    characters: int
    """As JSON."""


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

    @cached_property
    def query(self) -> tuple[Shape, dict[str, Any]]:
        """Which conditions apply, and the values of their parameters."""
        filters = self.filters
        fields = {name: getattr(filters, name) for name in ("session", "phase", "author", "sha", "pr_number")}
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
    seen = scopes.visible(tx, filters)
    if isinstance(filters, Lookup) and filters.shared:
        others = (scopes.find(tx, one.user, one.project) for one in filters.shared)
        seen = list(dict.fromkeys([*seen, *filter(None, others)]))
    if filters.kinds:
        filters = filters.model_copy(update={"kinds": kinds_as_stored(tx, seen, filters.kinds)})
    # Leaving `global` out of a read must not bring back what a record there has replaced.
    shared = None if filters.include_global else scopes.find(tx, filters.user, GLOBAL)
    return Selection(seen, [*seen, shared] if shared else seen, filters, stale_ages, tx.now, equal, only_stale)


def kinds_as_stored(tx: Reading, scope_ids: Sequence[int], kinds: Sequence[str]) -> list[str]:
    """With the other spellings that these scopes hold. Unused ones would keep a query from following its index."""
    others = other_spellings(kinds)
    stored = [*others]  # a query of many scopes follows no index's order anyway
    if len(scope_ids) <= FEW:
        stored = [row[0] for scope_id in scope_ids for row in _KINDS_HELD.rows(tx, others, scope_id=scope_id)]
    return list(dict.fromkeys([*map(plain_kind, kinds), *kinds, *stored]))


def newest(tx: Reading, selection: Selection, *, limit: int, before: Place | None = None) -> list[Listed]:
    found: list[Any] = []
    for shape, values in (part.query for part in _kind_by_kind(selection)):
        found += tx.rows(_newest(shape, paged=before is not None), **values, **_paging(limit, before))
    return _placed(sorted(found, reverse=True)[:limit])


def _kind_by_kind(selection: Selection) -> list[Selection]:
    """Asked for several kinds in order of time, the database would walk past the records of all other kinds."""
    filters = selection.filters
    if not 1 < len(kinds := set(filters.kinds)) <= _FEW_KINDS:
        return [selection]
    return [replace(selection, filters=filters.model_copy(update={"kinds": [kind]})) for kind in kinds]


def newest_as_of(
    tx: Reading, selection: Selection, moment: int, *, limit: int, before: Place | None = None
) -> list[Listed]:
    """Like `newest`, over the versions that were current at `moment`."""
    shape, values = selection.query
    values = values | {"now": moment} | _paging(limit, before)
    found = _placed(row for one in _newest_as_of(shape, paged=before is not None) for row in tx.rows(one, **values))
    return sorted(found, key=lambda item: item.place, reverse=True)[:limit]


def among(tx: Reading, selection: Selection, seqs: Sequence[int]) -> dict[int, str]:
    """The JSON of those of `seqs` that are selected."""
    # The scope is tested in Python: in SQL, the planner might choose to read the whole scope.
    scope_ids, (shape, values) = set(selection.scope_ids), selection.query
    found = _among(shape).rows(tx, seqs, **values)
    return {
        seq: body for seq, scope_id, archived, body in found if scope_id in scope_ids and archived == shape.archived
    }


def all_seqs(tx: Reading, selection: Selection) -> list[int]:
    return [place.seq for place in places(tx, selection)]


def places(tx: Reading, selection: Selection) -> list[Place]:
    shape, values = selection.query
    return [*map(Place._make, tx.rows(_places(shape), **values))]


@lru_cache(_SHAPES_KEPT)
def _newest(shape: Shape, *, paged: bool) -> Prepared:
    return _page(select().where(*current(shape)), RECORDS, paged=paged)


@lru_cache(_SHAPES_KEPT)
def _newest_as_of(shape: Shape, *, paged: bool) -> list[Prepared]:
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
        statements.append(_page(select().select_from(source).where(in_partition, *wanted), table, paged=paged))
    return statements


@lru_cache(_SHAPES_KEPT)
def _among(shape: Shape) -> ByList:
    statement = select(RECORDS.c.seq, RECORDS.c.scope_id, RECORDS.c.archived, RECORDS.c.body)
    return ByList(lambda seqs: statement.where(RECORDS.c.seq.in_(seqs), *narrowing(RECORDS, shape)))


@lru_cache(_SHAPES_KEPT)
def _places(shape: Shape) -> Prepared:
    return Prepared(select(RECORDS.c.created_at, RECORDS.c.seq).where(*current(shape)))


def _page(statement: Select[Any], table: Table, *, paged: bool) -> Prepared:
    statement = statement.add_columns(table.c.created_at, table.c.seq, table.c.body)
    if paged:
        before = tuple_(*(bindparam(name, type_=BigInteger) for name in Place._fields))
        statement = statement.where(tuple_(table.c.created_at, table.c.seq) < before)
    return Prepared(statement.order_by(table.c.created_at.desc(), table.c.seq.desc()).limit(bindparam("limit")))


def _paging(limit: int, before: Place | None) -> dict[str, int]:
    return {"limit": limit, **(before._asdict() if before else {})}


def _placed(found: Iterable[Sequence[Any]]) -> list[Listed]:
    return [Listed(Place(at, seq), Record.model_validate_json(body), len(body)) for at, seq, body in found]


def hidden_seqs(tx: Reading, selection: Selection) -> list[int]:
    """What the selection leaves out as stale or superseded. May also name records of other scopes."""
    filters = selection.filters
    found: list[Any] = []
    if not filters.include_superseded:
        found += _SUPERSEDED.rows(tx, selection.hiding_scope_ids)
    if not (filters.include_stale or filters.archived):
        for statement in (_EXPIRED, _aged(tuple(selection.stale_ages.items()))):
            found += statement.rows(tx, selection.scope_ids, now=selection.now)
    return [row[0] for row in found]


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
