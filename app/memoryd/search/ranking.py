"""Combine the signals into an order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryd.schemas.queries import Lookup
from memoryd.search.corpus import Corpus, Rows, Scores
from memoryd.search.keywords import keyword_scores
from memoryd.search.paths import has_fingerprint, path_overlap
from memoryd.search.terms import query_terms

PATH_WEIGHT = 0.5
FINGERPRINT_WEIGHT = 1.0


@dataclass(frozen=True)
class Ranking:
    signals: dict[str, Scores]
    """Each signal's part of every record's score."""
    candidates: Rows
    order: list[NDArray[Any]]
    """Sort keys, the most significant first; higher is better."""

    def best(self, rows: Rows, count: int) -> Rows:
        """The first `count` of `rows` and any that tie with the last, in no particular order."""
        ahead = []
        for key in self.order:
            if len(rows) <= count:
                break
            values = key[rows]
            last = np.partition(values, -count)[-count]
            ahead.append(rows[values > last])
            count -= len(ahead[-1])
            rows = rows[values == last]
        return np.concatenate([*ahead, rows])

    def why(self, row: int) -> dict[str, float]:
        parts = {name: round(float(scores[row]), 4) for name, scores in self.signals.items() if scores[row]}
        return dict(sorted(parts.items(), key=lambda part: -part[1]))


def rank(corpus: Corpus, lookup: Lookup) -> Ranking:
    signals: dict[str, Scores] = {}
    if lookup.paths:
        signals["paths"] = path_overlap(corpus, lookup.paths)
    if lookup.fingerprint:
        signals["fingerprint"] = has_fingerprint(corpus, lookup.fingerprint)
    if not lookup.text:
        order = [corpus.column("severity"), corpus.column("created_at"), signals.get("paths", corpus.zeros())]
        return Ranking(signals, np.flatnonzero(sum(signals.values())), order)
    if lookup.paths:
        signals["paths"] *= PATH_WEIGHT / max(signals["paths"].max(), 2)
    if lookup.fingerprint:
        signals["fingerprint"] *= FINGERPRINT_WEIGHT
    signals["text"] = keyword_scores(corpus, query_terms(lookup.text))
    total = sum(signals.values(), corpus.zeros())
    return Ranking(signals, np.flatnonzero(total), [total, corpus.column("created_at"), corpus.column("seq")])
