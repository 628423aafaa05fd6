"""Combine the signals into an order."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryd.schemas.queries import Lookup
from memoryd.search.corpus import Corpus, Rows, Scores
from memoryd.search.paths import EQUAL, has_fingerprint, path_overlap
from memoryd.search.relevance import Meaning, relevance

PATH_WEIGHT = 0.5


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
        parts = {name: round(float(scores[row]), 4) for name, scores in self.signals.items() if scores[row] > 1e-9}
        return dict(sorted(parts.items(), key=lambda part: -part[1]))


def rank(corpus: Corpus, lookup: Lookup, *, now: datetime, meaning: Meaning | None) -> Ranking:
    newest = [corpus.column("created_at"), corpus.column("seq")]
    signals: dict[str, Scores] = {}
    if lookup.paths:
        signals["paths"] = path_overlap(corpus, lookup.paths)
    if lookup.fingerprint:
        signals["fingerprint"] = has_fingerprint(corpus, lookup.fingerprint)
    matched = sum(signals.values(), corpus.zeros()) > 0
    if not lookup.text and not signals:
        return Ranking({"recent": corpus.zeros() + 1}, np.arange(corpus.size), newest)
    if not lookup.text:
        order = [corpus.column("severity"), corpus.column("created_at"), signals.get("paths", corpus.zeros())]
        return Ranking(signals, np.flatnonzero(matched), order)
    if lookup.paths:
        signals["paths"] *= PATH_WEIGHT / max(signals["paths"].max(), EQUAL)
    found = relevance(corpus, lookup.text, now=now, meaning=meaning)
    signals |= found.signals
    total = sum(signals.values(), corpus.zeros())
    return Ranking(signals, np.flatnonzero(matched | found.matched), [total, *newest])
