"""Strength: how much of what a query asks for a record holds, from 0 to 1, on the same scale for every query.

A score only says which record is best. Strength says whether the best is any good.
"""

import math
from collections.abc import Sequence

import numpy as np

from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.signals.bm25 import TermMatch

# A scope is taken to have this many more records, or in a small one every stored word would seem common.
_UNSEEN_RECORDS = 100
# In words that no other record has. Less than the first never makes a full match; beyond the second, a longer query
# asks for only a little more, since no record holds all of a paragraph.
_LEAST_ASKED, _FULLY_ASKED = 0.6, 4.0
_LONG_RECORD = 100
"""In terms. A longer record holds more of any query by chance."""
_LENGTH_PENALTY = 0.2


def information(holders: int, among: int) -> float:
    """What sharing a word says: 1 if at most one record holds it, and near 0 if all do."""
    among += _UNSEEN_RECORDS
    return math.log(among / max(holders, 1)) / math.log(among)


def keyword_strength(corpus: Corpus, matches: Sequence[TermMatch]) -> Scores:
    held, asked = corpus.zeros(), 0.0
    for match in matches:
        worth = match.weight * information(int(np.count_nonzero(match.convincing)), corpus.size)
        held[match.rows] += worth if match.exact == len(match.rows) else worth * match.similarity * match.convincing
        asked += worth
    length = corpus.column("length")
    long = np.flatnonzero(length > _LONG_RECORD)
    held[long] *= (_LONG_RECORD / length[long]) ** _LENGTH_PENALTY
    return np.minimum(held / max(min(asked, math.sqrt(asked * _FULLY_ASKED)), _LEAST_ASKED), 1)


def meaning_strength(cosines: Scores, threshold: float) -> Scores:
    """A quarter for a record that is just close enough to be a result."""
    return np.clip(0.25 + 0.75 * (cosines - threshold) / max(1 - threshold, 0.01), 0, 1)
