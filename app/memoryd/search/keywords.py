"""Keyword relevance: BM25 over the corpus's own statistics."""

import math

from memoryd.search import tokens
from memoryd.search.corpus import Corpus, Scores

K1 = 1.2
B = 0.75


def keyword_scores(corpus: Corpus, terms: list[str]) -> Scores:
    found = corpus.holding([*terms, *(tokens.repeated(term, times) for term in terms for times in tokens.REPEATS)])
    length = corpus.column("length")
    average = max(float(length.mean()), 1.0)
    scores, counts = corpus.zeros(), corpus.zeros()
    for term in terms:
        rows = found[term]
        counts[rows] = 1
        for times, count in tokens.REPEATS.items():
            counts[found[tokens.repeated(term, times)]] = count
        idf = math.log(1 + (corpus.size - len(rows) + 0.5) / (len(rows) + 0.5))
        scores[rows] += idf * counts[rows] * (K1 + 1) / (counts[rows] + K1 * (1 - B + B * length[rows] / average))
    return scores / scores.max() if scores.any() else scores
