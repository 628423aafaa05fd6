"""Pairs of records in one project that say much the same, or that contradict each other.

A person reads each pair, so it is better to miss one than to offer two records that merely share a subject.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from memoryd.capture.subjects import replaces
from memoryd.recall.corpus import Corpus
from memoryd.recall.resemblance import LONGEST_STATEMENT, TRANSCRIPT_KINDS, Bearing, bearing, stated_at, text_of
from memoryd.recall.signals.strength import information
from memoryd.recall.text.change_words import CHANGED
from memoryd.recall.text.terms import fold, query_terms
from memoryd.schemas.records import Record
from memoryd.schemas.tasks import TASK
from memoryd.store import queries
from memoryd.store.queries import Revision
from memoryd.store.transaction import Reading
from memoryd.system.sized_cache import SizedCache

NEVER_PAIRED = (*TRANSCRIPT_KINDS, TASK, "document")
"""Tasks and the sections of documents follow templates, and one that is like another does not make it needless."""

_ALIKE = 0.6
"""The least share of their information that two records have in common. Below it, many only share a subject."""
_ALIKE_IF_SHORT = 0.75
"""One word is the whole point of a short statement: "Ann likes green tea", "Ann likes green olives"."""
_LEAST_HELD = 0.3
"""The share of a record's information that another must hold to be read."""
_MOST_ALIKE = 5
"""A record that resembles more is one of a series, such as a note for each release."""
_CANDIDATES = _MOST_ALIKE + 2
_FEW_WORDS = 5
"""Reading two records as instructions is slow, and finds a new value only where little else differs."""
_RECORDS_REMEMBERED = 50_000
_NAMES_AN_EVENT = ("fingerprint", "sha", "pr_number")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot|\w{1,10}n['’]t)\b")


class Found(NamedTuple):
    """Sorts with the most pressing last."""

    disagree: bool
    likeness: float
    older: Revision
    newer: Revision

    @property
    def sides(self) -> tuple[Revision, Revision]:
        return self.older, self.newer


class Pairs:
    """What a record was found to resemble is remembered until either of the two changes. It holds no text."""

    def __init__(self, corpus_of: Callable[[Reading, int], Corpus]) -> None:
        self._corpus_of = corpus_of
        self._known: SizedCache[tuple[int, Revision], list[Found]] = SizedCache(_RECORDS_REMEMBERED)

    def find(self, tx: Reading, subjects: Sequence[Revision], among: Collection[Revision]) -> list[Found]:
        """The most pressing first. No record is in two pairs, so settling one pair leaves the others as they are."""
        current = {one.seq: one for one in among}
        project = cache(lambda scope_id: _Project(self._corpus_of(tx, scope_id), current))
        found: set[Found] = set()
        self._known.trim(spare=0)
        for one in subjects:
            pairs = self._known.get((tx.epoch, one))
            if pairs is None or any(current.get(side.seq) != side for pair in pairs for side in pair.sides):
                pairs = project(one.scope_id).pairs_of(one)
                self._known.put((tx.epoch, one), pairs, 1 + len(pairs))
            found.update(pairs)
        return list(_without_overlap(sorted(found, reverse=True)))


class _Statement:
    def __init__(self, revision: Revision, record: Record) -> None:
        self.revision, self.record, self.text = revision, record, text_of(record)
        terms = query_terms(self.text)
        # Numbers are compared apart, so that "the timeout is 30 s" finds "the timeout is 60 s".
        self.words = {term for term in terms if not term[0].isdigit()}
        self.numbers = terms.keys() - self.words
        self.is_short = len(terms) <= LONGEST_STATEMENT

    @cached_property
    def is_negated(self) -> bool:
        return bool(_NEGATION.search(self.text))

    @cached_property
    def claim(self) -> set[str]:
        """Its terms, whether it affirms or denies them."""
        return query_terms(_NEGATION.sub(" ", self.text)).keys() - query_terms("always").keys()


class _Project:
    """The records of one project that may be paired, as of one transaction."""

    def __init__(self, corpus: Corpus, current: dict[int, Revision]) -> None:
        self._corpus, self._current = corpus, current
        self._seqs = corpus.column("seq")
        self._may_be_paired = np.isin(self._seqs, np.fromiter(current, np.int64))
        self._statements: dict[int, _Statement] = {}
        self._worth: dict[str, float] = {}

    def pairs_of(self, revision: Revision) -> list[Found]:
        [one] = self._read([revision.seq])
        alike = [(other, pair) for other in self._read(self._candidates(one)) if (pair := self._compare(one, other))]
        if len(alike) > _MOST_ALIKE:
            alike = [(other, pair) for other, pair in alike if other.text == one.text]
        return [pair for other, pair in alike if not _are_told_apart(one.record, other.record)]

    def _read(self, seqs: list[int]) -> list[_Statement]:
        new = [seq for seq in seqs if seq not in self._statements]
        for seq, record in zip(new, queries.records(self._corpus.tx, new), strict=True):
            self._statements[seq] = _Statement(self._current[seq], record)
        return [self._statements[seq] for seq in seqs]

    def _candidates(self, one: _Statement) -> list[int]:
        """The seqs of those that hold the most of its information, for their length."""
        if not (whole := self._information(one.words)):
            return []
        held = self._corpus.zeros()
        for word, holders in self._corpus.holding(one.words).items():
            held[holders] += self._worth[word]
        least = _LEAST_HELD if one.is_short else _ALIKE**2
        rows = np.flatnonzero((held >= least * whole) & self._may_be_paired & (self._seqs != one.revision.seq))
        fit = held[rows] / np.sqrt(np.maximum(self._corpus.column("length")[rows], len(one.words)))
        return [int(seq) for seq in self._seqs[rows[np.argsort(-fit.round(6), kind="stable")[:_CANDIDATES]]]]

    def _information(self, words: set[str]) -> float:
        for word, holders in self._corpus.holding(words.difference(self._worth)).items():
            self._worth[word] = information(len(holders), self._corpus.size)
        return math.fsum(map(self._worth.__getitem__, words))

    def _compare(self, one: _Statement, other: _Statement) -> Found | None:
        older, newer = sorted((one, other), key=lambda side: (stated_at(side.record), side.revision.seq))
        shared = self._information(one.words & other.words)
        likeness = shared / math.sqrt(self._information(one.words) * self._information(other.words) or 1)
        are_short = one.is_short and other.is_short
        is_alike = likeness >= (_ALIKE_IF_SHORT if are_short else _ALIKE)
        if are_short and _disagree(older, newer, is_alike=is_alike):
            return Found(True, likeness, older.revision, newer.revision)
        return Found(False, likeness, older.revision, newer.revision) if is_alike else None


def _disagree(older: _Statement, newer: _Statement, *, is_alike: bool) -> bool:
    has_other_numbers = bool(older.numbers - newer.numbers and newer.numbers - older.numbers)
    is_reversed = older.is_negated != newer.is_negated and older.claim == newer.claim
    if is_alike and (has_other_numbers or is_reversed):
        return True
    if older.words <= newer.words and is_alike:  # it only says more
        return False
    # Without a word such as "now", a statement that only starts like another may well add to it.
    subject = older.words & newer.words if CHANGED.search(fold(newer.text).lower()) else ()
    if bearing(newer.record, older.record, asked=subject) is Bearing.REPLACES:
        return True
    return len(older.words ^ newer.words) <= _FEW_WORDS and replaces(newer.text, older.text)


def _are_told_apart(one: Record, other: Record) -> bool:
    """Whoever related the two has seen both. And two incidents or commits are two, however alike they read."""
    for this, that in ((one, other), (other, one)):
        if any(relation.to == that.id for relation in this.relations):
            return True
    values = ((getattr(one, name), getattr(other, name)) for name in _NAMES_AN_EVENT)
    return any(this and that and this != that for this, that in values)


def _without_overlap(pairs: list[Found]) -> Iterator[Found]:
    taken: set[Revision] = set()
    for pair in pairs:
        if taken.isdisjoint(pair.sides):
            taken.update(pair.sides)
            yield pair
