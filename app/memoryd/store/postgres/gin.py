"""The postings on PostgreSQL, as arrays under a GIN index."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import text

from memoryd.store.transaction import Insert, Prepared, Reading, Writing

_INSERT = Insert("postings", ("seq", "tokens"), row="(?, string_to_array(?, ' '))")
_DELETE = Prepared(text("DELETE FROM postings WHERE seq = ANY(:seqs)"))
_DOCUMENTS = Prepared(text("SELECT seq, array_to_string(tokens, ' ') FROM postings WHERE seq = ANY(:seqs)"))
_COUNT = Prepared(text("SELECT sum(cardinality(tokens)) FROM postings WHERE tokens[1] ~ '[:/].'"))
_FETCH = Prepared(
    text(
        "SELECT (SELECT string_agg(int8send(seq), '') FROM postings WHERE tokens @> ARRAY[token]) "
        "FROM string_to_table(:tokens, ' ') WITH ORDINALITY AS wanted (token, place) ORDER BY place"
    )
)


def remove(tx: Writing, seqs: Sequence[int]) -> None:
    if seqs:
        tx.rows(_DELETE, seqs=list(seqs))


def add(tx: Writing, documents: Sequence[tuple[int, str]]) -> None:
    tx.insert(_INSERT, documents)


def fetch(tx: Reading, tokens: Sequence[str]) -> list[NDArray[np.int64]]:
    rows = tx.rows(_FETCH, tokens=" ".join(tokens))
    return [np.sort(np.frombuffer(row[0] or b"", dtype=">i8").astype(np.int64)) for row in rows]


def documents(tx: Reading, seqs: Sequence[int]) -> Sequence[tuple[int, str]]:
    return tx.rows(_DOCUMENTS, seqs=list(seqs))


def count(tx: Reading) -> int:
    return int(tx.value(_COUNT) or 0)


def clear(tx: Writing) -> None:
    # Not TRUNCATE, which would stop every lookup until the commit.
    tx.command("DELETE FROM postings")
