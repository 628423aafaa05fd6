"""Weigh the signals of a lookup, and order the records by them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.corpus import Corpus, Rows, Scores
from memoryd.recall.relevance import Meaning, relevance
from memoryd.recall.signals.paths import ANCESTOR, EQUAL, has_fingerprint, path_overlap
from memoryd.recall.weights import WEIGHTS
from memoryd.schemas.queries import Lookup
from memoryd.store import rows as stored

STRENGTH_DIGITS = 3

_UUID = re.compile(r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_MOST_IDS = 20


@dataclass(frozen=True)
class Ranking:
    signals: dict[str, Scores]
    """Each signal's part of every record's score."""
    candidates: Rows
    order: list[NDArray[Any]]
    """Sort keys, the most significant first; higher is better. For a text, the first is the score."""
    strength: Scores | None = None
    """None when nothing was asked for."""
    words: Collection[str] = ()

    def lifted(self, reason: str, lifts: Mapping[int, tuple[float, float]]) -> "Ranking":
        """With some records raised to at least a score and a strength. What a score gains is put down to `reason`."""
        assert self.strength is not None
        rows, (scores, strengths) = np.fromiter(lifts, np.intp), np.transpose(list(lifts.values()))
        gains, strength = np.zeros_like(self.strength), self.strength.copy()
        gains[rows] = np.maximum(scores - self.order[0][rows], 0)
        strength[rows] = np.maximum(strength[rows], strengths)
        signals = self.signals | {reason: self.signals.get(reason, 0) + gains}
        order = [self.order[0] + gains, *self.order[1:]]
        candidates = np.concatenate([self.candidates, rows[[row not in self.candidates for row in rows]]])
        return Ranking(signals, candidates, order, strength, self.words)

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
    if not lookup.asks:
        newest = [corpus.column("written_at"), corpus.column("seq")]
        return Ranking({"recent": corpus.zeros() + 1}, np.arange(corpus.size), newest)
    ranking = _by_text(corpus, lookup, now, meaning) if lookup.text else _by_names(corpus, lookup)
    if lookup.min_strength and ranking.strength is not None:
        strong = ranking.strength[ranking.candidates].round(STRENGTH_DIGITS) >= lookup.min_strength
        return replace(ranking, candidates=ranking.candidates[strong])
    return ranking


def _by_names(corpus: Corpus, lookup: Lookup) -> Ranking:
    """What is known about these files or this incident: the most severe first, and then the newest."""
    signals = _names(corpus, lookup)
    overlap, total = signals.get("paths", corpus.zeros()), sum(signals.values(), corpus.zeros())
    as_spelt = (total >= ANCESTOR).astype(np.int8)
    order = [as_spelt, corpus.column("severity"), corpus.column("created_at"), overlap]
    return Ranking(signals, np.flatnonzero(total), order, _strength_of(corpus, signals))


def _by_text(corpus: Corpus, lookup: Lookup, now: datetime, meaning: Meaning | None) -> Ranking:
    found = relevance(corpus, lookup.text, now=now.astimezone(lookup.zone), meaning=meaning)
    names = _names(corpus, lookup)
    by_name = _strength_of(corpus, names)
    if lookup.paths:
        names["paths"] /= max(names["paths"].max(), EQUAL)
    signals = {name: scores * WEIGHTS[name] for name, scores in (names | found.signals).items()}
    order = [sum(signals.values(), corpus.zeros()), corpus.column("created_at"), corpus.column("seq")]
    return Ranking(
        signals, np.flatnonzero(found.matched | (by_name > 0)), order, np.maximum(found.strength, by_name), found.words
    )


def _names(corpus: Corpus, lookup: Lookup) -> dict[str, Scores]:
    """The signals for what a lookup names outright."""
    signals = {}
    if lookup.paths:
        signals["paths"] = path_overlap(corpus, lookup.paths)
    if lookup.fingerprint:
        signals["fingerprint"] = has_fingerprint(corpus, lookup.fingerprint)
    ids = [*map(str.lower, _UUID.findall(lookup.text)[:_MOST_IDS]), *[lookup.text] * (len(lookup.text.split()) == 1)]
    if ids and (seqs := stored.seqs_of(corpus.tx, ids)):
        signals["id"] = np.isin(corpus.column("seq"), list(seqs.values())).astype(np.float64)
    return signals


def _strength_of(corpus: Corpus, names: dict[str, Scores]) -> Scores:
    """The same file, fingerprint or id is a full match, and a folder above the file half of one."""
    strength = corpus.zeros()
    for name, scores in names.items():
        strength = np.maximum(
            strength, np.minimum(np.where(scores == ANCESTOR, 0.5, scores) if name == "paths" else scores, 1)
        )
    return strength
