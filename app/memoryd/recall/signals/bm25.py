"""Keyword matches: BM25 over the corpus's own statistics, one term at a time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from memoryd.recall.corpus import Corpus, Rows, Scores
from memoryd.recall.text import analyzer

# BM25's k1 and b. In a conversation turn it matters little how often a term occurs, or how long the turn is.
NOTE_SHAPE = (1.2, 0.5)
TURN_SHAPE = (0.4, 0.2)


class TermMatch(NamedTuple):
    weight: float
    """How much the query cares about the term, whatever its rarity."""
    rows: Rows
    counts: Scores
    scores: Scores
    in_heading: Scores
    """The term's rarity where it stands in a title, key or tag, else 0."""


def idf(matching: int, among: int) -> float:
    return math.log(1 + (among - matching + 0.5) / (matching + 0.5))


def saturated(counts: Scores, relative_length: Scores, k1: float | Scores, b: float | Scores) -> Scores:
    """Rises with the count but levels off, and falls with length, so that a long text cannot win by size."""
    return counts * (k1 + 1) / (counts + k1 * (1 - b + b * relative_length))


def match_terms(corpus: Corpus, weights: Mapping[str, float]) -> list[TermMatch]:
    found = _postings(corpus, list(weights))
    is_turn, length = corpus.column("conversation") != 0, corpus.column("length")
    turns = int(np.count_nonzero(is_turn))
    in_turns = int(length[is_turn].sum()) if turns else 0
    turn_length = max(in_turns / max(turns, 1), 1)
    note_length = max((int(length.sum()) - in_turns) / max(corpus.size - turns, 1), 1)
    matches = []
    for term, weight in weights.items():
        if not len(rows := found[term]):
            continue
        counts, heading = np.ones(len(rows)), np.zeros(len(rows))
        for times, count in analyzer.REPEATS.items():
            if len(often := found.get(analyzer.repeated(term, times), ())):
                counts[rows.searchsorted(often)] = count
        rarity = weight * idf(len(rows), corpus.size)
        heading[rows.searchsorted(found[analyzer.in_heading(term)])] = rarity
        scores = saturated(counts, length[rows] / note_length, *NOTE_SHAPE)
        if turns:
            scores = np.where(is_turn[rows], saturated(counts, length[rows] / turn_length, *TURN_SHAPE), scores)
        matches.append(TermMatch(weight, rows, counts, rarity * scores, heading))
    return matches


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
