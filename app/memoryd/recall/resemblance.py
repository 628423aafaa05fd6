"""Which records are about the same thing as another, judged by the telling words that they share."""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.corpus import Corpus, Rows
from memoryd.recall.english import cues
from memoryd.recall.signals.strength import information
from memoryd.recall.text.terms import query_terms
from memoryd.recall.text.traits import Trait
from memoryd.schemas.records import EXCHANGE, Record, RecordFields

_WORK_LOG_KINDS = ("scratch", "session", "iteration", "phase", "handoff", "run", EXCHANGE)
TRANSCRIPT_KINDS = ("message", *_WORK_LOG_KINDS)
"""They record what went on. Any other kind is curated: someone wrote it down to be kept."""
LONGEST_STATEMENT = 20
"""In terms. A longer record has more than one subject, and a later one does not simply replace it."""
# The share of a statement's information that a newer record must hold; less if it says that something has changed.
RESTATED, CHANGED = 0.55, 0.25
_LONGEST_READ = 4_000


def text_of(record: Record | RecordFields) -> str:
    return f"{record.title or ''} {record.content[:_LONGEST_READ]}"


def resemblance(one: Collection[str], other: Collection[str]) -> float:
    """Of two sets of terms, from 0 to 1. Unlike strength, it is the same both ways round."""
    return len(set(one).intersection(other)) / math.sqrt(len(one) * len(other) or 1)


def newer_on_the_same_subject(corpus: Corpus, row: int, record: Record, *, asked: Collection[str]) -> dict[int, bool]:
    """The rows of later records that say again what this one says, and for each whether it seems to take its place.

    It does if it tells of a change ("Bob moved from Berlin" after "Bob lives in Berlin"), or holds all that was `asked`
    and found in the older one ("The timeout is 60 seconds" after "The timeout is 30 seconds").
    """
    length, written_at = corpus.column("length"), corpus.column("written_at")
    if length[row] > LONGEST_STATEMENT or record.kind in _WORK_LOG_KINDS or corpus.column("by_assistant")[row]:
        return {}
    terms = cues.without_change_words(query_terms(text_of(record)))
    if len(terms) < 2:
        return {}
    holders = corpus.holding(terms)
    worth = {term: information(len(rows), corpus.size) for term, rows in holders.items()}
    held, whole = corpus.zeros(), sum(worth.values())
    for term, rows in holders.items():
        held[rows] += worth[term] / whole
    rows = np.flatnonzero(held >= CHANGED)
    rows = rows[(written_at[rows] > written_at[row]) & (length[rows] <= 3 * LONGEST_STATEMENT)]
    rows = rows[~corpus.has_kind(rows, _WORK_LOG_KINDS) & ~corpus.column("by_assistant")[rows]]
    if not len(rows):
        return {}
    # Most statements start with their subject and end with their value. So "Ana lives in Berlin" is no news of Bob, and
    # "Bob changed his password" may be worth showing, but does not replace where he lives.
    same_subject, same_value = (_among(rows, holders[term]) for term in (terms[0], terms[-1]))
    changed = corpus.has_trait(rows, Trait.TELLS_OF_CHANGE)
    changed &= same_subject | (same_value & cues.names_nobody(text_of(record)))
    # People repeat themselves in conversation without meaning to correct anything.
    restated = same_subject & (held[rows] >= RESTATED) & ~corpus.has_kind(rows, ["message"])
    answers = np.logical_and.reduce([_among(rows, holders[term]) for term in terms if term in asked] or [rows < 0])
    found, replaces = changed | restated, (changed & same_value) | answers
    return dict(zip(rows[found].tolist(), replaces[found].tolist(), strict=True))


def _among(rows: Rows, ascending: Rows) -> NDArray[np.bool_]:
    return np.asarray(ascending.searchsorted(rows, "right") > ascending.searchsorted(rows))
