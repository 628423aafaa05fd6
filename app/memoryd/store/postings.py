"""The full-text index: for each shelf, which records hold which token.

FTS5 keeps the lists and nothing more. Each token carries its shelf as a prefix, so the cost of a search
follows the scope and not the store. Scoring happens in `search`, with the scope's own statistics.
"""

import json
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import text

from memoryd.store.transaction import Prepared, Reading, Shelf, Writing

Seqs = NDArray[np.int64]

_MERGE_PAGES = 200

_INSERT = Prepared(text("INSERT INTO postings (rowid, tokens) VALUES (:seq, :tokens)"))
_DELETE = Prepared(text("DELETE FROM postings WHERE rowid = :seq"))
# One statement and one string a token: a Python row for each posting would cost ten times as much.
_FETCH = Prepared(
    text(
        "SELECT (SELECT group_concat(rowid, ' ') FROM postings WHERE postings MATCH wanted.value) "
        "FROM json_each(:tokens) AS wanted ORDER BY wanted.key"
    )
)
_COUNT = Prepared(
    text("SELECT sum(length(tokens) - length(replace(tokens, ' ', '')) + 1) FROM postings WHERE tokens GLOB '*[:/]?*'")
)
_MERGE = Prepared(text("INSERT INTO postings (postings, rank) VALUES ('merge', :pages)"))
_CHANGES = Prepared(text("SELECT total_changes()"))


def _prefix(shelf: Shelf) -> str:
    return f"{shelf.scope_id}{'/' if shelf.archived else ':'}"


def apply(tx: Writing) -> None:
    """Bring the index in line with the transaction's pending changes."""
    outdated: set[int] = set()
    latest: dict[int, tuple[Shelf, Collection[str]] | None] = {}
    for change in tx.pending:
        if change.op not in ("verify", "publish", "retract"):
            if change.op != "add" and change.seq not in latest:
                outdated.add(change.seq)
            latest[change.seq] = change.indexed
    # In ascending order, or FTS5 starts a new segment at each step back.
    tx.each(_DELETE, ({"seq": seq} for seq in sorted(outdated)))
    tx.each(
        _INSERT,
        ({"seq": seq, "tokens": _joined(*indexed)} for seq, indexed in sorted(latest.items()) if indexed),
    )


def _joined(shelf: Shelf, tokens: Collection[str]) -> str:
    prefix = _prefix(shelf)
    return prefix + f" {prefix}".join(tokens)


def fetch(tx: Reading, shelf: Shelf, tokens: Sequence[str]) -> list[Seqs]:
    """For each token, the records on the shelf that hold it."""
    prefix = _prefix(shelf)
    phrases = ['"' + prefix + token.replace('"', '""') + '"' for token in tokens]
    rows = tx.rows(_FETCH, tokens=json.dumps(phrases, ensure_ascii=False))
    return [np.fromstring(row[0] or "", dtype=np.int64, sep=" ") for row in rows]


def count(tx: Reading) -> int:
    """The number of pairs of a token and a record, on all shelves."""
    return int(tx.value(_COUNT) or 0)


def clear(tx: Writing) -> None:
    """Empty the index, whatever state it is in."""
    tx.command("DELETE FROM postings_content")
    tx.command("INSERT INTO postings (postings) VALUES ('rebuild')")


def merge_step(tx: Writing, *, first: bool) -> bool:
    """One short step of merging the index into one segment, which drops deleted tokens. True if work was done."""
    before: int = tx.value(_CHANGES)
    tx.rows(_MERGE, pages=-_MERGE_PAGES if first else _MERGE_PAGES)
    return bool(tx.value(_CHANGES) - before >= 2)
