"""Which records are about the same thing as another, judged by the telling words that they share."""

import math
import re
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache

import numpy as np

from memoryd.recall.corpus import Corpus, Rows
from memoryd.recall.english import cues
from memoryd.recall.signals.bm25 import holders_of_any_form
from memoryd.recall.signals.strength import information
from memoryd.recall.text.change_words import CHANGED, LEFT
from memoryd.recall.text.function_words import is_english
from memoryd.recall.text.terms import document_terms, fold, query_terms
from memoryd.schemas.kinds import EXCHANGE, MESSAGE
from memoryd.schemas.records import Record, RecordFields
from memoryd.system.clock import to_micros
from memoryd.system.memo import Memo

_WORK_LOG_KINDS = ("scratch", "session", "iteration", "phase", "handoff", "run", EXCHANGE)
TRANSCRIPT_KINDS = (MESSAGE, *_WORK_LOG_KINDS)
"""They record what went on. Any other kind is curated: someone wrote it down to be kept."""
LONGEST_STATEMENT = 20
"""In terms. A longer record has more than one subject, and a later one does not simply replace it."""
LEAST_HELD = 0.2
"""The share of a statement's information that a later record must hold to be compared with it."""
RESTATED = 0.6
"""The share of its terms that one must hold to be about the same thing, if it tells of no change."""
_LONGEST_READ = 4_000
# Each word is tried after "no", to find the one phrase of two words as well.
_IS_OF_CHANGE = Memo(lambda word: bool(CHANGED.search(f"no {fold(word).lower()}")), longest=60, most=10_000)


class Bearing(IntEnum):
    """Of a later record on a statement."""

    NONE = 0
    SAME_SUBJECT = 1
    REPLACES = 2


def text_of(record: Record | RecordFields) -> str:
    return f"{record.title or ''} {record.content[:_LONGEST_READ]}"


def resemblance(one: Collection[str], other: Collection[str]) -> float:
    """Of two sets of terms, from 0 to 1. Unlike strength, it is the same both ways round."""
    return len(set(one).intersection(other)) / math.sqrt(len(one) * len(other) or 1)


def stated_at(record: Record) -> int:
    """A record with a key is there to be rewritten. An edit to any other is more often to its tags than its meaning."""
    return to_micros(record.updated_at if record.key else record.created_at)


def possibly_newer(corpus: Corpus, row: int, statement: Record) -> Rows:
    """Later records that share telling words with a statement: those that share the most first, then the newest."""
    length, written_at, by_assistant = map(corpus.column, ("length", "written_at", "by_assistant"))
    is_statement = length[row] <= LONGEST_STATEMENT and statement.kind not in _WORK_LOG_KINDS and not by_assistant[row]
    terms = query_terms(text_of(statement)) if is_statement else {}
    if len(terms) < 2:
        return np.empty(0, np.intp)
    held, whole = corpus.zeros(), 0.0
    for rows in holders_of_any_form(corpus, terms):
        held[rows] += (worth := information(len(rows), corpus.size))
        whole += worth
    rows = np.flatnonzero(held >= LEAST_HELD * whole)
    rows = rows[(written_at[rows] > stated_at(statement)) & (length[rows] <= 2 * LONGEST_STATEMENT) & (rows != row)]
    rows = rows[~corpus.has_kind(rows, _WORK_LOG_KINDS) & ~by_assistant[rows]]
    newest_of_the_best: Rows = rows[np.lexsort([-written_at[rows], -held[rows].round(3)])]
    return newest_of_the_best


def bearing(later: Record, statement: Record, *, asked: Collection[str]) -> Bearing:
    """What a record does to an earlier statement, for a query that found the terms `asked`.

    After "Bob lives in Berlin":
    - "Bob moved from Berlin to Lisbon" replaces it, since it leaves something that the statement names.
    - "Bob lives in Lisbon" replaces it, since it starts the same, as far as what was asked.
    - "Bob changed his flight to Berlin" is on the same subject.
    - "Bob's sister moved from Berlin" has no bearing, since its subject is not the statement's.
    """
    if stated_at(later) <= stated_at(statement):
        return Bearing.NONE
    old_text, old = _as_compared(text_of(statement))
    if not (_may_tell_of_change(text_of(later)) or _may_restate(text_of(later), old)):
        return Bearing.NONE
    new_text = fold(text_of(later)).lower()
    new = list(query_terms(CHANGED.sub(" ", new_text)))
    shared = [term for term in old if _is_among(term, new)]
    changed = CHANGED.search(new_text)
    if not shared or (later.kind == MESSAGE and not changed):  # people repeat themselves without correcting anything
        return Bearing.NONE
    reach = max((place + 1 for place, term in enumerate(old) if term in asked), default=len(old))
    starts_the_same = len(new) >= reach and all(
        _is_among(term, [other]) for term, other in zip(old[:reach], new, strict=False)
    )
    is_restated = _is_among(old[0], new[:1]) and len(shared) >= max(RESTATED * len(old), 2)
    if starts_the_same and (is_restated or changed) and _has_number(old[reach:]) <= _has_number(new[reach:]):
        return Bearing.REPLACES if reach > 1 or is_restated else Bearing.SAME_SUBJECT
    if not changed:
        return Bearing.SAME_SUBJECT if is_restated else Bearing.NONE
    if not _is_about(new_text, changed, old_text, old):
        return Bearing.NONE
    left = [term for found in LEFT.finditer(new_text) for term in query_terms(found[1] or found[2])]
    if any(_is_among(term, left) for term in shared) or cues.replaces_by_its_verb(query_terms(changed[0]), old):
        return Bearing.REPLACES
    return Bearing.SAME_SUBJECT if len(shared) > 1 else Bearing.NONE


@lru_cache(maxsize=16)
def _as_compared(statement: str) -> tuple[str, tuple[str, ...]]:
    """Its text and its terms. A lookup compares it with several later records."""
    text = fold(statement).lower()
    return text, tuple(query_terms(CHANGED.sub(" ", text)))


def _may_tell_of_change(text: str) -> bool:
    """With `_may_restate`, a quick test that spares most later records a full reading."""
    return any(map(_IS_OF_CHANGE.__getitem__, text.split()))


def _may_restate(text: str, old: Collection[str]) -> bool:
    beginnings = {term[:-1] for term in document_terms(text)}
    return sum(term[:-1] in beginnings for term in old) >= RESTATED * len(old)


def _is_about(new_text: str, changed: re.Match[str], old_text: str, old: Collection[str]) -> bool:
    """Whether whoever or whatever has changed is named in the statement, or neither names anyone."""
    start = min([changed.start(), *(found.start() for found in LEFT.finditer(new_text))])
    subject = [term for term, weight in query_terms(new_text[:start], or_little_words=False).items() if weight == 1]
    if subject:
        return all(_is_among(term, old) for term in subject)
    return cues.names_nobody(old_text) or not is_english(set(new_text.split()))


def _is_among(term: str, others: Collection[str]) -> bool:
    """But for its last letter, which is enough for a name in another case: Берлине, Берлина."""
    return term in others or (len(term) > 4 and term.isalpha() and any(term[:-1] == other[:-1] for other in others))


def _has_number(terms: Collection[str]) -> bool:
    return any(map(str.isdigit, terms))
