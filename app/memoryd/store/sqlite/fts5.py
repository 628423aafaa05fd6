"""The postings on SQLite, in an FTS5 table."""

import json
import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import text

from memoryd.store.transaction import Insert, Prepared, Reading, Writing

_MERGE_PAGES = 200
_FEW_PAGES = 16
_NONE = np.empty(0, np.int64)

_INSERT = Insert("postings", ("rowid", "tokens"))
_DELETE = Prepared(text("DELETE FROM postings WHERE rowid = :seq"))
# One statement and one string a token: a Python row for each posting would cost ten times as much.
_FETCH = Prepared(
    text(
        "SELECT (SELECT group_concat(rowid, ' ') FROM postings WHERE postings MATCH wanted.value) "
        "FROM json_each(:tokens) AS wanted ORDER BY wanted.key"
    )
)
_DOCUMENTS = Prepared(text("SELECT rowid, tokens FROM postings WHERE rowid IN (SELECT value FROM json_each(:seqs))"))
_COUNT = Prepared(
    text("SELECT sum(length(tokens) - length(replace(tokens, ' ', '')) + 1) FROM postings WHERE tokens GLOB '*[:/]?*'")
)
_MERGE = Prepared(text("INSERT INTO postings (postings, rank) VALUES ('merge', :pages)"))
_DEFINITION = Prepared(text("SELECT sql FROM sqlite_master WHERE name = 'postings'"))
_CHANGES = Prepared(text("SELECT total_changes()"))


def remove(tx: Writing, seqs: Sequence[int]) -> None:
    tx.each(_DELETE, ({"seq": seq} for seq in seqs))


def add(tx: Writing, documents: Sequence[tuple[int, str]]) -> None:
    tx.insert(_INSERT, documents)


def fetch(tx: Reading, tokens: Sequence[str]) -> list[NDArray[np.int64]]:
    phrases = ['"' + token.replace('"', '""') + '"' for token in tokens]
    rows = tx.rows(_FETCH, tokens=json.dumps(phrases, ensure_ascii=False))
    return [np.fromstring(row[0], dtype=np.int64, sep=" ") if row[0] else _NONE for row in rows]


def documents(tx: Reading, seqs: Sequence[int]) -> Sequence[tuple[int, str]]:
    return tx.rows(_DOCUMENTS, seqs=json.dumps(seqs))


def count(tx: Reading) -> int:
    return int(tx.value(_COUNT) or 0)


def clear(tx: Writing) -> None:
    """DELETE would read the index, which may be damaged, and Apple's SQLite forbids writing to its inner tables."""
    definition = tx.value(_DEFINITION)
    try:
        tx.command("DROP TABLE postings")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT_VTAB:
            raise
        # An older SQLite reads the list of segments, which is row 10, even to drop the table. This is an empty list.
        tx.command("REPLACE INTO postings_data (id, block) VALUES (10, zeroblob(7))")
        tx.command("DROP TABLE postings")
    tx.command(definition)


def merge_step(tx: Writing, *, first: bool) -> bool:
    """One short step of merging the index into one segment, which drops deleted tokens. True if work was done."""
    before: int = tx.value(_CHANGES)
    tx.rows(_MERGE, pages=-_MERGE_PAGES if first else _MERGE_PAGES)
    return bool(tx.value(_CHANGES) - before >= 2)


def due_merges(db: sqlite3.Connection, table: str = "postings") -> Iterator[None]:
    """Merge what is due, yielding after each few pages. Left to itself, FTS5 does hundreds within some one write."""
    while True:
        before = db.total_changes
        db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', {_FEW_PAGES})")
        if db.total_changes - before < 2:
            return
        yield
