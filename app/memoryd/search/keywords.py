"""Keyword matches: BM25 over the corpus's own statistics, one term at a time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from memoryd.search import tokens
from memoryd.search.corpus import Corpus, Rows, Scores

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
    found = corpus.holding(
        token
        for term in weights
        for token in (term, tokens.in_heading(term), *(tokens.repeated(term, times) for times in tokens.REPEATS))
    )
    is_turn, length = corpus.column("conversation") != 0, corpus.column("length")
    turn_length, note_length = (max(length.mean(where=among), 1) if among.any() else 1 for among in (is_turn, ~is_turn))
    counts, heading = corpus.zeros(), corpus.zeros()
    matches = []
    for term, weight in weights.items():
        if not len(rows := found[term]):
            continue
        counts[rows], heading[rows] = 1, 0
        for times, count in tokens.REPEATS.items():
            counts[found[tokens.repeated(term, times)]] = count
        heading[found[tokens.in_heading(term)]] = 1
        turn = is_turn[rows]
        k1, b = (np.where(turn, *choice) for choice in zip(TURN_SHAPE, NOTE_SHAPE, strict=True))
        rarity = weight * idf(len(rows), corpus.size)
        scores = rarity * saturated(counts[rows], length[rows] / np.where(turn, turn_length, note_length), k1, b)
        matches.append(TermMatch(weight, rows, counts[rows], scores, rarity * heading[rows]))
    return matches
