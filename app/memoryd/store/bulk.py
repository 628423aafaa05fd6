"""Reads over whole shelves: for export, the JSONL files, search statistics and counts."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, false, func, select

from memoryd.schemas.queries import Extent
from memoryd.store.conditions import stale
from memoryd.store.selection import StaleAges
from memoryd.store.tables import RECORDS, SCOPES, VERSIONS
from memoryd.store.transaction import ByList, Prepared, Reading, Shelf


class Text(NamedTuple):
    """A record and its earlier versions as stored JSON, ready to be written out without parsing."""

    seq: int
    archived: bool
    body: str
    history: list[str]


class KindCount(NamedTuple):
    user: str
    project: str
    archived: bool
    kind: str
    records: int


FEATURES = ("seq", "length", "traits", "created_at", "kind", "session", "severity")

_ON_SHELF = (RECORDS.c.scope_id == bindparam("scope_id"), RECORDS.c.archived == bindparam("archived"))
_TEXTS = select(RECORDS.c.seq, RECORDS.c.archived, RECORDS.c.version, RECORDS.c.body).order_by(RECORDS.c.seq)
_HISTORY = Prepared(select(VERSIONS.c.body).where(VERSIONS.c.seq == bindparam("seq")).order_by(VERSIONS.c.version))
_SHELF_TEXTS = Prepared(_TEXTS.where(*_ON_SHELF, RECORDS.c.seq > bindparam("after")).limit(bindparam("limit")))
_TEXTS_OF = ByList(lambda seqs: _TEXTS.where(RECORDS.c.seq.in_(seqs)))
_FEATURES = select(*(RECORDS.c[name] for name in FEATURES))
_FEATURES_OF = ByList(
    lambda seqs: _FEATURES.where(RECORDS.c.seq.in_(seqs), RECORDS.c.archived == bindparam("archived"))
)
_SHELF_FEATURES = Prepared(
    _FEATURES.where(*_ON_SHELF, RECORDS.c.seq > bindparam("after")).order_by(RECORDS.c.seq).limit(20_000)
)


def texts_in(tx: Reading, extent: Extent) -> Generator[Text]:
    """In the order of writing."""
    statement = _TEXTS
    if extent.user is not None or extent.project is not None:
        # Sorting the numbers first spares the database from sorting the text.
        statement = _TEXTS.where(RECORDS.c.seq.in_(within(select(RECORDS.c.seq), extent).correlate(None)))
    return (_text(tx, *row) for row in tx.stream(statement))


def texts_on(tx: Reading, shelf: Shelf, *, after: int, limit: int) -> list[Text]:
    return [_text(tx, *row) for row in tx.rows(_SHELF_TEXTS, **shelf._asdict(), after=after, limit=limit)]


def texts_of(tx: Reading, seqs: Sequence[int]) -> dict[int, Text]:
    return {row[0]: _text(tx, *row) for row in _TEXTS_OF.rows(tx, seqs)}


def features_on(tx: Reading, shelf: Shelf) -> Iterator[Sequence[Any]]:
    """Pages of rows of `FEATURES`, in the order of writing."""
    after = 0
    while page := tx.rows(_SHELF_FEATURES, **shelf._asdict(), after=after):
        yield page
        after = page[-1][0]


def features_of(tx: Reading, seqs: Sequence[int], *, archived: bool) -> list[Any]:
    return _FEATURES_OF.rows(tx, seqs, archived=archived)


def count_by_kind(tx: Reading, extent: Extent) -> list[KindCount]:
    groups = (SCOPES.c.owner, SCOPES.c.project, RECORDS.c.archived, RECORDS.c.kind)
    return sorted(KindCount(*row) for row in tx.rows(within(select(*groups, func.count()), extent).group_by(*groups)))


def count_stale(tx: Reading, extent: Extent, ages: StaleAges) -> int:
    statement = select(func.count()).where(RECORDS.c.archived == false(), stale(RECORDS, tuple(ages.items())))
    total: int = tx.value(within(statement, extent), now=tx.now)
    return total


def within(statement: Select[*tuple[Any, ...]], extent: Extent) -> Select[*tuple[Any, ...]]:
    statement = statement.select_from(SCOPES.join(RECORDS, RECORDS.c.scope_id == SCOPES.c.id))
    if extent.user is not None:
        statement = statement.where(SCOPES.c.owner == extent.user)
    if extent.projects is not None:
        statement = statement.where(SCOPES.c.project.in_(extent.projects))
    return statement


def _text(tx: Reading, seq: int, archived: bool, version: int, body: str) -> Text:
    history = [row[0] for row in tx.rows(_HISTORY, seq=seq)] if version > 1 else []
    return Text(seq, bool(archived), body, history)
