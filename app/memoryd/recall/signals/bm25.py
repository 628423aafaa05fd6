"""Keyword matches: BM25 over the corpus's own statistics, one term of the query at a time, with its other forms."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.corpus import Corpus, Rows, Scores
from memoryd.recall.text import analyzer
from memoryd.recall.text.traits import Trait
from memoryd.recall.vocabulary import SHORTEST_SHARED, Form, can_have_forms

# BM25's k1 and b. In a short turn it matters little how often a term occurs, or how long the turn is.
NOTE_SHAPE = (1.2, 0.5)
SHORT_TURN_SHAPE = (0.4, 0.2)
LONG_TURN_SHAPE = (1.5, 0.9)
MOST_FORMS = 12
# English words are stemmed, so what is left to find there is "postgres" in "postgresql", and not "cat" in "catalog".
SHORTEST_SHARED_IN_ENGLISH = 5
ENGLISH_SHARE = 0.2
"""Of a word's holders, above which the word is English. It is low because terse notes show no language."""
SURENESS_OF_TYPO = 0.55
SHORTEST_TYPO = 5
# A word that is stored may still be a slip that someone else made too, if it is long and hardly ever there.
SHORTEST_STORED_TYPO, MOST_WITH_A_TYPO = 7, 2


class TermMatch(NamedTuple):
    """The records that hold a term, or another form of it. From `rows` on, the arrays run side by side."""

    weight: float
    """How much the query cares about the term, whatever its rarity."""
    words: list[str]
    """The term, and those of its forms that were found."""
    rarity: float
    """Of the term itself, times the weight."""
    in_heading: Rows
    """The records that have the term itself in their title, key or tags."""
    exact: int
    """How many of `rows` hold the term itself. They come first."""
    rows: Rows
    counts: Scores
    similarity: Scores
    """How sure it is that the record means the term: 1 for the term itself."""
    convincing: NDArray[np.bool_]
    """False where the form is too distant to make a result by itself."""
    scores: Scores


class Lengths:
    """Turns and notes are each measured against their own sort."""

    def __init__(self, corpus: Corpus, shortness: Scores | None) -> None:
        """`shortness` is `Conversations.shortness`, if the corpus has turns."""
        self._length, self._is_turn, self._shortness = (
            corpus.column("length"),
            corpus.column("conversation") != 0,
            shortness,
        )
        turns = 0 if shortness is None else int(np.count_nonzero(self._is_turn))
        in_turns = int(self._length[self._is_turn].sum()) if turns else 0
        self._of_turns = max(in_turns / max(turns, 1), 1)
        self._of_notes = max((int(self._length.sum()) - in_turns) / max(corpus.size - turns, 1), 1)

    def saturated(self, rows: Rows, counts: Scores) -> Scores:
        length = self._length[rows]
        scores = saturated(counts, length / self._of_notes, *NOTE_SHAPE)
        if self._shortness is None:
            return scores
        k1, b = (
            long + (short - long) * self._shortness[rows]
            for short, long in zip(SHORT_TURN_SHAPE, LONG_TURN_SHAPE, strict=True)
        )
        return np.where(self._is_turn[rows], saturated(counts, length / self._of_turns, k1, b), scores)


def idf(matching: int, among: int) -> float:
    return math.log(1 + (among - matching + 0.5) / (matching + 0.5))


def saturated(counts: Scores, relative_length: Scores, k1: float | Scores, b: float | Scores) -> Scores:
    """Rises with the count but levels off, and falls with length, so that a long text cannot win by size."""
    return counts * (k1 + 1) / (counts + k1 * (1 - b + b * relative_length))


def match_terms(
    corpus: Corpus, weights: Mapping[str, float], lengths: Lengths, typed: Mapping[str, str]
) -> list[TermMatch]:
    """One for each term, in order, even if nothing holds it. `typed` has the words that the terms come from."""
    found = _postings(corpus, list(weights))
    forms = {term: _forms(corpus, term, found[term], typed.get(term, term)) for term in weights}
    matches = []
    for term, weight in weights.items():
        rows = found[term]
        counts = np.ones(len(rows))
        for times, count in analyzer.REPEATS.items():
            if len(often := found.get(analyzer.repeated(term, times), ())):
                counts[rows.searchsorted(often)] = count
        rarity = weight * idf(len(rows), corpus.size)
        head = weight, [term], rarity, found[analyzer.in_heading(term)], len(rows)
        scores = rarity * lengths.saturated(rows, counts)
        match = TermMatch(*head, rows, counts, np.ones(len(rows)), np.ones(len(rows), bool), scores)
        matches.append(_with_forms(corpus, match, forms[term], lengths) if forms[term] else match)
    return matches


def holders_of_any_form(corpus: Corpus, terms: Collection[str]) -> Iterator[Rows]:
    for term, rows in corpus.holding(terms).items():
        forms = [form.word for form in _forms(corpus, term, rows) if _is_convincing(term, form)]
        yield np.unique(np.concatenate([rows, *corpus.holding(forms).values()])) if forms else rows


def _postings(corpus: Corpus, terms: list[str]) -> dict[str, Rows]:
    """Each token is a search of the index, so a higher count is asked for only where the one below it was found."""
    found: dict[str, Rows] = {}
    wanted = [*terms, *map(analyzer.in_heading, terms)]
    for times in analyzer.REPEATS:
        found |= corpus.holding([*wanted, *(analyzer.repeated(term, times) for term in terms)])
        wanted = []
        if not (terms := [term for term in terms if len(found[analyzer.repeated(term, times)])]):
            break
    return found


def _forms(corpus: Corpus, term: str, rows: Rows, typed: str = "") -> list[Form]:
    """The closest first. If the term is English, stemming has already found its forms."""
    holders = len(rows)
    if not can_have_forms(term):
        return []
    found: list[Form] = []
    if np.count_nonzero(corpus.has_trait(rows, Trait.IN_ENGLISH)) <= ENGLISH_SHARE * holders:
        found += [form for vocabulary in corpus.vocabularies for form in vocabulary.forms_of(term)]
    if holders <= MOST_WITH_A_TYPO and len(typed) >= (SHORTEST_STORED_TYPO if holders else SHORTEST_TYPO):
        found += [
            form for vocabulary in corpus.vocabularies for form in vocabulary.typos_of(typed) if form.word != term
        ]
    closest = sorted({(form.word, not form.shared): form for form in sorted(found)}.values(), reverse=True)
    # A vocabulary may hold words that have since gone, and those must not take the places of others.
    stored: list[Form] = []
    while closest and len(stored) < MOST_FORMS:
        some, closest = closest[: MOST_FORMS - len(stored)], closest[MOST_FORMS - len(stored) :]
        holding = corpus.holding(form.word for form in some)
        stored += [form for form in some if len(holding[form.word])]
    return stored


def _with_forms(corpus: Corpus, exact: TermMatch, forms: list[Form], lengths: Lengths) -> TermMatch:
    """A record counts by its closest form, which is as rare as that form and all closer ones are together."""
    holding, term = corpus.holding(form.word for form in forms), exact.words[0]
    taken = np.zeros(corpus.size, bool)
    taken[exact.rows] = True
    holders, words = len(exact.rows), [term]
    parts = [(exact.rows, exact.counts, exact.similarity, exact.convincing, exact.scores)]
    for form in forms:
        rows = holding[form.word]
        rows, is_typo = rows[~taken[rows]], not form.shared
        convincing = is_typo or _is_convincing(term, form)
        if not (is_typo or (convincing and form.shared >= SHORTEST_SHARED_IN_ENGLISH)):
            rows = rows[~corpus.has_trait(rows, Trait.IN_ENGLISH)]
        if not len(rows):
            continue
        taken[rows], holders, ones = True, holders + len(rows), np.ones(len(rows))
        scores = exact.weight * form.similarity * idf(holders, corpus.size) * lengths.saturated(rows, ones)
        if is_typo and len(exact.rows):
            scores = np.minimum(scores, form.similarity * exact.scores.min())
        words += [form.word] * convincing
        # Stricter than for the score, where a wrong form costs little. "internal" is half a match for "internet".
        sureness = form.similarity * (SURENESS_OF_TYPO if is_typo else (form.shared / len(term)) ** 2)
        parts.append((rows, ones, ones * sureness, np.full(len(rows), convincing), scores))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return TermMatch(exact.weight, words, exact.rarity, exact.in_heading, exact.exact, *columns)


def _is_convincing(term: str, form: Form) -> bool:
    """Whether one of the two words is, but for an ending, all in the other."""
    if form.shared == SHORTEST_SHARED and term.isascii():  # in so small an alphabet, three letters are often chance
        return len(term) + len(form.word) <= 2 * SHORTEST_SHARED + 2
    return form.shared >= 0.6 * len(term) or form.shared >= max(len(form.word) - 1, SHORTEST_SHARED + 1)
