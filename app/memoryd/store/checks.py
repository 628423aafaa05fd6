"""Compare what is derived from the records with the records themselves, on any database."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError
from sqlalchemy import delete, exists, func, insert, select
from sqlalchemy.exc import OperationalError

from memoryd.schemas.records import Record
from memoryd.store import columns, postings, rows, scopes
from memoryd.store.tables import CLAIMS, RECORDS, RELATIONS, VECTORS, VERSIONS
from memoryd.store.transaction import Analyzer, Document, Partition, Reading, Writing, chunks

_PAGE = 500
_PAGE_CHARACTERS = 2**20
_HAS_NO_RECORD = {
    **{table: ~exists().where(RECORDS.c.seq == table.c.seq) for table in (VERSIONS, RELATIONS, VECTORS)},
    CLAIMS: ~exists().where(RECORDS.c.id == CLAIMS.c.record_id),
}
_DERIVED = (RELATIONS, VECTORS, CLAIMS)


@dataclass
class Inspection:
    records: int = 0
    damage: list[str] = field(default_factory=list)
    """Faults in the records themselves, which cannot be repaired from the database."""
    misfiled: list[int] = field(default_factory=list)
    """The seqs of records whose columns or relations disagree with their JSON."""
    leftovers: int = 0
    """Derived rows that belong to no record."""


def inspect_records(tx: Reading, analyze: Analyzer) -> Inspection:
    found, known = Inspection(), {scope.id: scope for scope in scopes.matching(tx)}
    try:
        for page in _pages(tx):
            related = _relations_of(tx, [row.seq for row in page])
            for row in page:
                found.records += 1
                record = _parsed(row.body)
                if record is None:
                    found.damage.append(f"the record {row.id} cannot be read")
                elif (row.id, known.get(row.scope_id)) != (record.id, (row.scope_id, record.user, record.project)):
                    found.damage.append(f"the record {row.id} is filed under another id or scope than it names")
                elif _is_misfiled(row, record, analyze(record)) or related[row.seq] != _relations_in(
                    record, row.scope_id
                ):
                    found.misfiled.append(row.seq)
        for row in tx.stream(select(VERSIONS.c.id, VERSIONS.c.version, VERSIONS.c.body)):
            if _parsed(row.body) is None:
                found.damage.append(f"version {row.version} of the record {row.id} cannot be read")
    except (OperationalError, sqlite3.OperationalError) as error:
        if "decode" not in str(error):
            raise
        found.damage.append("a record's text is not UTF-8")
    lost = tx.rows(select(VERSIONS.c.id).where(_HAS_NO_RECORD[VERSIONS]).distinct())
    found.damage += [f"the record {row.id} is gone, but its history is not" for row in lost]
    found.leftovers = sum(
        tx.value(select(func.count()).select_from(table).where(_HAS_NO_RECORD[table])) for table in _DERIVED
    )
    return found


def refile(tx: Writing, seqs: list[int]) -> None:
    """Write the columns and relations of records again. The change log tells other processes to reload them."""
    for one in rows.by_seqs(tx, seqs).values():
        rows.replace(tx, one, one.record)
        tx.rows(delete(RELATIONS).where(RELATIONS.c.seq == one.seq))
        for scope_id, type_, target in _relations_in(one.record, one.scope_id):
            values = {"seq": one.seq, "scope_id": scope_id, "type": type_, "target": target}
            tx.rows(insert(RELATIONS).values(**values, since=columns.current_from(one.record)))


def drop_leftovers(tx: Writing) -> None:
    for table in _DERIVED:
        tx.rows(delete(table).where(_HAS_NO_RECORD[table]))


def index_agrees(tx: Reading, analyze: Analyzer) -> bool:
    """Whether each token lists exactly the records that hold it. Compares checksums, to save memory."""
    pairs = 0
    for scope in scopes.matching(tx):
        for partition in (Partition(scope.id, archived=False), Partition(scope.id, archived=True)):
            sums: Counter[str] = Counter()
            for page in _pages(tx, RECORDS.c.scope_id == scope.id, RECORDS.c.archived == partition.archived):
                for row in page:
                    tokens = analyze(Record.model_validate_json(row.body)).tokens
                    sums.update(dict.fromkeys(tokens, _scrambled(row.seq)))
                    pairs += len(tokens)
            for some in chunks(list(sums)):
                listed = [sum(map(_scrambled, seqs.tolist())) for seqs in postings.fetch(tx, partition, some)]
                if listed != [sums[token] for token in some]:
                    return False
    return postings.count(tx) == pairs or bool(scopes.detached(tx))  # whose tokens are still there


def _scrambled(seq: int) -> int:
    """Hash a seq before it is summed, so that {1, 4} and {2, 3} get different checksums."""
    return hash((seq, seq * seq))


def _pages(tx: Reading, *conditions: Any) -> Iterator[Any]:
    """A page ends early if its records are large."""
    page, size = [], 0
    for row in tx.stream(select(RECORDS).where(rows.NOT_CLEARED, *conditions).order_by(RECORDS.c.seq)):
        page.append(row)
        if (size := size + len(row.body)) > _PAGE_CHARACTERS or len(page) == _PAGE:
            yield page
            page, size = [], 0
    if page:
        yield page


def _parsed(body: str) -> Record | None:
    try:
        return Record.model_validate_json(body)
    except ValidationError:
        return None


def _is_misfiled(row: Any, record: Record, document: Document) -> bool:
    expected = rows.columns_of(record, row.scope_id) | {"length": document.length, "traits": document.traits}
    return any(getattr(row, name) != value for name, value in expected.items())


def _relations_in(record: Record, scope_id: int) -> set[tuple[int, str, str]]:
    return {(scope_id, relation.type, relation.to) for relation in record.relations}


def _relations_of(tx: Reading, seqs: list[int]) -> dict[int, set[tuple[int, str, str]]]:
    related = defaultdict(set)
    for row in tx.rows(select(RELATIONS).where(RELATIONS.c.seq.in_(seqs))):
        related[row.seq].add((row.scope_id, row.type, row.target))
    return related
