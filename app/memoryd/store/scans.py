"""Reads over whole partitions: for export, the JSONL files, search statistics, counts and completion."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Exists, Select, bindparam, exists, false, func, select, true, tuple_

from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Extent
from memoryd.schemas.records import SESSION_KIND, SUPERSEDES
from memoryd.store.conditions import IN_PARTITION, IS_ARCHIVED, stale
from memoryd.store.rows import NOT_CLEARED
from memoryd.store.scope_sets import FEW, ByScopes
from memoryd.store.scopes import IS_ATTACHED
from memoryd.store.selection import StaleAges
from memoryd.store.tables import RECORDS, RELATIONS, SCOPES, VERSIONS
from memoryd.store.transaction import BODIES_AT_A_TIME, ByList, Partition, Prepared, Reading, chunks
from memoryd.system.clock import DAY

EVERY_VERSION = range(2**62)

_EPOCH = date(1970, 1, 1).toordinal()


class Text(NamedTuple):
    """A record and its earlier versions as stored JSON, ready to be written out without parsing."""

    body: str
    history: Iterator[str]


class KindCount(NamedTuple):
    user: str
    project: str
    archived: bool
    kind: str
    records: int


FEATURES = (
    "seq",
    "scope_id",
    "length",
    "traits",
    "created_at",
    "current_from",
    "kind",
    "session",
    "author",
    "severity",
)

_FORMER = SCOPES.alias("former")
_FORMER_NAMES = select(_FORMER.c.owner, _FORMER.c.moved_to).where(_FORMER.c.moved_to.is_not(None))
_TEXTS = select(RECORDS.c.seq, RECORDS.c.version, RECORDS.c.body).order_by(RECORDS.c.seq)
_TEXTS_OF = ByList(lambda seqs: _TEXTS.where(RECORDS.c.seq.in_(seqs)))
_HISTORY = Prepared(
    select(VERSIONS.c.version, VERSIONS.c.body)
    .where(VERSIONS.c.seq == bindparam("seq"), VERSIONS.c.version.between(bindparam("first"), bindparam("last")))
    .order_by(VERSIONS.c.version)
    .limit(bindparam("limit"))
)
_ARCHIVED_OF = ByList(lambda seqs: select(RECORDS.c.seq, RECORDS.c.archived).where(RECORDS.c.seq.in_(seqs)))
_PAGE_OF_SEQS = Prepared(
    select(RECORDS.c.seq)
    .where(*IN_PARTITION, RECORDS.c.seq > bindparam("after"))
    .order_by(RECORDS.c.seq)
    .limit(bindparam("limit"))
)
_KEYS = Prepared(select(RECORDS.c.seq, RECORDS.c.key).where(*IN_PARTITION, RECORDS.c.kind == bindparam("kind")))
_SEQS = ByScopes(lambda within: select(RECORDS.c.seq).where(within(RECORDS.c.scope_id), IS_ARCHIVED))
_PAST_A_COUNT = select(RECORDS.c.seq).where(RECORDS.c.scope_id == SCOPES.c.id, IS_ARCHIVED)
_LARGER = ByScopes(
    lambda within: select(SCOPES.c.id).where(
        within(SCOPES.c.id), _PAST_A_COUNT.offset(bindparam("count")).limit(1).scalar_subquery().is_not(None)
    )
)
_NEWEST = select(RECORDS.c.seq).where(IS_ARCHIVED).order_by(RECORDS.c.seq.desc()).limit(bindparam("among"))
_HOLDING = ByScopes(
    lambda within: (
        select(RECORDS.c.body)
        .where(RECORDS.c.seq.in_(_NEWEST.where(within(RECORDS.c.scope_id)).correlate(None)))
        .where(RECORDS.c.body.ilike(bindparam("pattern"), escape="/"))
        .order_by(RECORDS.c.seq.desc())
        .limit(bindparam("limit"))
    )
)
_FEATURES = select(*(RECORDS.c[name] for name in FEATURES))
_FEATURES_OF = ByList(
    lambda seqs: _FEATURES.where(RECORDS.c.seq.in_(seqs), RECORDS.c.archived == bindparam("archived"))
)
_PARTITION_FEATURES = Prepared(
    _FEATURES.where(*IN_PARTITION, RECORDS.c.seq > bindparam("after")).order_by(RECORDS.c.seq).limit(20_000)
)


def texts_in(tx: Reading, extent: Extent) -> Generator[Text]:
    """In the order of writing."""
    statement = _TEXTS.where(NOT_CLEARED)
    if extent.user is not None or extent.project is not None:
        # Sort the seqs first, so that the database need not sort the text.
        statement = _TEXTS.where(RECORDS.c.seq.in_(within(select(RECORDS.c.seq), extent).correlate(None)))
    return (Text(body, _history(tx, seq, range(1, version))) for seq, version, body in tx.stream(statement))


def bodies(tx: Reading, wanted: Mapping[int, range]) -> Iterator[str]:
    """The JSON of some versions of each record, by its seq. They come in the order of writing, and oldest first."""
    for some in chunks(sorted(wanted), BODIES_AT_A_TIME):
        for seq, current, body in _TEXTS_OF.rows(tx, some):
            yield from _history(tx, seq, range(max(wanted[seq].start, 1), min(wanted[seq].stop, current)))
            if current in wanted[seq]:
                yield body


def _history(tx: Reading, seq: int, versions: range) -> Iterator[str]:
    while versions and (
        some := tx.rows(_HISTORY, seq=seq, first=versions[0], last=versions[-1], limit=BODIES_AT_A_TIME)
    ):
        yield from (body for _, body in some)
        versions = range(some[-1][0] + 1, versions.stop)


def is_archived(tx: Reading, seqs: Sequence[int]) -> dict[int, bool]:
    """For each of these records that still exists."""
    return {seq: bool(archived) for seq, archived in _ARCHIVED_OF.rows(tx, seqs)}


def seqs_after(tx: Reading, partition: Partition, after: int, *, limit: int) -> list[int]:
    return [row[0] for row in tx.rows(_PAGE_OF_SEQS, **partition._asdict(), after=after, limit=limit)]


def seqs_in(tx: Reading, scope_ids: Sequence[int], *, archived: bool) -> list[int]:
    return [row[0] for row in _SEQS.rows(tx, scope_ids, archived=archived)]


def larger_than(tx: Reading, scope_ids: Sequence[int], count: int, *, archived: bool) -> set[int]:
    """The scopes that have more than so many live records, or archived ones."""
    return {row[0] for row in _LARGER.rows(tx, scope_ids, count=count, archived=archived)}


def features_on(tx: Reading, partition: Partition) -> Iterator[Sequence[Any]]:
    """Pages of rows of `FEATURES`, in the order of writing."""
    after = 0
    while page := tx.rows(_PARTITION_FEATURES, **partition._asdict(), after=after):
        yield page
        after = page[-1][0]


def features_of(tx: Reading, seqs: Sequence[int], *, archived: bool) -> list[Any]:
    return _FEATURES_OF.rows(tx, seqs, archived=archived)


def keys_of_kind(tx: Reading, scope_id: int | None, kind: str) -> list[tuple[int, str | None]]:
    """The seq and key of each such record in a scope, live or archived."""
    parts = (tx.rows(_KEYS, scope_id=scope_id, kind=kind, archived=archived) for archived in (False, True))
    return [(seq, key) for part in parts for seq, key in part]


def count_by_kind(tx: Reading, extent: Extent, *, only: Sequence[int] | None = None) -> list[KindCount]:
    """`only` narrows the extent to the scopes with these ids."""
    groups = (SCOPES.c.owner, SCOPES.c.project, RECORDS.c.archived, RECORDS.c.kind)
    statement = within(select(*groups, func.count()), extent).group_by(*groups)
    parts = [statement] if only is None else [statement.where(SCOPES.c.id.in_(some)) for some in chunks(only)]
    return sorted(KindCount(*row) for part in parts for row in tx.rows(part))


def count_stale(tx: Reading, extent: Extent, ages: StaleAges) -> int:
    """Those that a list of stale records shows. One that is superseded needs no re-check."""
    statement = select(func.count()).where(RECORDS.c.archived == false(), stale(RECORDS, tuple(ages.items())))
    # Given a join, SQLite would read every scope's records.
    in_extent = RECORDS.c.scope_id.in_(of_extent(select(SCOPES.c.id), extent))
    total: int = tx.value(statement.where(in_extent, ~_superseded_within(extent)), now=tx.now)
    return total


def _superseded_within(extent: Extent) -> Exists:
    own, hiding = SCOPES.alias("own"), SCOPES.alias("hiding")
    return exists().where(
        RELATIONS.c.target == RECORDS.c.id,
        RELATIONS.c.type == SUPERSEDES,
        RELATIONS.c.seq != RECORDS.c.seq,
        own.c.id == RECORDS.c.scope_id,
        hiding.c.id == RELATIONS.c.scope_id + 0,  # so that the search starts from the target
        hiding.c.owner == own.c.owner,
        true() if extent.projects is None else hiding.c.project.in_([*extent.projects, GLOBAL]),
    )


def within(statement: Select[*tuple[Any, ...]], extent: Extent) -> Select[*tuple[Any, ...]]:
    return of_extent(statement.select_from(SCOPES.join(RECORDS, RECORDS.c.scope_id == SCOPES.c.id)), extent)


def of_extent(statement: Select[*tuple[Any, ...]], extent: Extent) -> Select[*tuple[Any, ...]]:
    statement = statement.where(IS_ATTACHED)
    if extent.user is not None:
        statement = statement.where(SCOPES.c.owner == extent.user)
    if extent.projects is not None:
        former = _FORMER_NAMES.where(_FORMER.c.project == extent.project)
        if extent.user is not None:
            present = former.where(_FORMER.c.owner == extent.user).with_only_columns(_FORMER.c.moved_to)
            name = func.coalesce(present.scalar_subquery(), extent.project)
            return statement.where(SCOPES.c.project.in_([name, *extent.projects[1:]]))
        is_renamed = tuple_(SCOPES.c.owner, SCOPES.c.project).in_(former)
        statement = statement.where(SCOPES.c.project.in_(extent.projects) | is_renamed)
    return statement


def count_by_day(tx: Reading, extent: Extent) -> dict[date, int]:
    """Records by the UTC day of their creation, the earliest first."""
    # Shifted before dividing, because SQL rounds a negative quotient up.
    days = within(select(((RECORDS.c.created_at + _EPOCH * DAY) // DAY).label("day")), extent).subquery()
    statement = select(days.c.day, func.count()).group_by(days.c.day).order_by(days.c.day)
    return {date.fromordinal(int(day)): count for day, count in tx.rows(statement)}


def count_sessions(tx: Reading, extent: Extent) -> int:
    """Those that were started, and those that are known only by their exchanges."""
    live = within(select(RECORDS.c.scope_id), extent).where(RECORDS.c.archived == false())
    started = live.where(RECORDS.c.kind == SESSION_KIND)
    captured = live.add_columns(RECORDS.c.session).where(RECORDS.c.kind == EXCHANGE, RECORDS.c.session.is_not(None))
    return sum(
        tx.rows(select(func.count()).select_from(one.subquery()))[0][0] for one in (started, captured.distinct())
    )


def bodies_with(
    tx: Reading, scope_ids: Sequence[int], text: str, *, archived: bool, among: int, limit: int
) -> list[str]:
    """The JSON of about `limit` records that hold `text`, looking through only about the newest `among`."""
    shares = len(scope_ids) if len(scope_ids) <= FEW else 1
    pattern = "%" + re.sub("[%_/]", r"/\g<0>", text) + "%"
    found = _HOLDING.rows(
        tx, scope_ids, archived=archived, pattern=pattern, among=among // shares + 1, limit=limit // shares + 1
    )
    return [row[0] for row in found]
