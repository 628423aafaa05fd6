"""How well each record answers a lookup, as a sum of named signals, and the order that follows."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.corpus import Corpus, Rows, Scores
from memoryd.recall.signals.authors import named_authors
from memoryd.recall.signals.bm25 import TermMatch, match_terms
from memoryd.recall.signals.conversation import Conversations
from memoryd.recall.signals.dates import named_dates
from memoryd.recall.signals.paths import EQUAL, has_fingerprint, path_overlap
from memoryd.recall.text.terms import STOP_WORDS, document_terms, query_terms
from memoryd.schemas.queries import Lookup

# Against the best keyword match, which is 1. docs/recall.md says how they were chosen.
WEIGHTS = {"title": 0.5, "session": 0.4, "date": 0.8, "author": 0.4, "answer": 0.3, "news": 0.3, "meaning": 1.8}
# A word that names an author or a date has a signal of its own, so it counts for less as a keyword.
SIGNAL_WORD = 0.3
MOST_TERMS = 128

# Words that ask what went on, without saying about what.
_NO_SUBJECT = """
    happen say tell talk discuss decide decision learn work change add store save remember note record memory
    show list summary summarise summarize recap anything everything new news done far earlier
"""
_GENERAL_TERMS = frozenset(document_terms(" ".join([_NO_SUBJECT, *STOP_WORDS])))

PATH_WEIGHT = 0.5


class Similarity(NamedTuple):
    cosines: Scores
    threshold: float
    """A record at least this similar matches even with no word in common."""


Meaning = Callable[[Corpus, str], Callable[[], Similarity | None]]
"""Gives the call that waits for the result, so that the model works while the keywords are matched."""


class Relevance(NamedTuple):
    signals: dict[str, Scores]
    matched: NDArray[np.bool_]
    """The records that may be returned. The other signals only order them."""


def relevance(corpus: Corpus, query: str, *, now: datetime, meaning: Meaning | None) -> Relevance:
    authors = named_authors(corpus, query)
    # Names pull a vector toward every greeting that holds them.
    similarity = meaning(corpus, _without(query, authors.spans)) if meaning else None
    dates = named_dates(corpus, query, now)
    matches = _term_matches(corpus, query, [*authors.spans, *(dates.spans if dates else ())])
    talk = Conversations(corpus) if corpus.column("conversation").any() else None

    signals = _keyword_signals(corpus, matches, talk)
    matched = sum(signals.values(), authors.scores) > 0
    signals["author"] = authors.scores
    if dates:
        signals["date"] = dates.scores
        # "What is the weather today?" does not ask for all that was stored today.
        if not dates.only_now or not _has_subject(_without(query, dates.spans)):
            matched |= dates.scores == 1
    if talk:
        signals |= {"session": talk.sessions(matches), "answer": talk.answers(query), "news": talk.news()}
    if similarity and (similar := similarity()):
        matched |= similar.cosines >= similar.threshold
        signals["meaning"] = np.maximum(talk.blended(similar.cosines) if talk else similar.cosines, 0)
    return Relevance({name: scores * WEIGHTS.get(name, 1) for name, scores in signals.items()}, matched)


def _term_matches(corpus: Corpus, query: str, signal_spans: list[tuple[int, int]]) -> list[TermMatch]:
    terms = query_terms(query)
    topical = set(query_terms(_without(query, signal_spans)) if signal_spans else terms)
    if len(terms) > MOST_TERMS:
        sizes = {term: len(rows) for term, rows in corpus.holding(terms).items() if len(rows)}
        terms = sorted(sizes, key=sizes.__getitem__)[:MOST_TERMS]
    return match_terms(corpus, {term: 1.0 if term in topical else SIGNAL_WORD for term in terms})


def _keyword_signals(corpus: Corpus, matches: list[TermMatch], talk: Conversations | None) -> dict[str, Scores]:
    text, title = corpus.zeros(), corpus.zeros()
    for match in matches:
        text[match.rows] += match.scores
        title[match.rows] += match.in_heading
    signals = {"text": text, "title": title}
    if talk:
        signals["neighbours"] = talk.neighbours(matches)
    best = (text + signals.get("neighbours", 0)).max() or 1
    if talk:
        # A record that stands alone is its own session, and is news: among turns it must not start behind.
        text[corpus.column("conversation") == 0] *= 1 + WEIGHTS["session"] + WEIGHTS["news"]
    return {name: scores / best for name, scores in signals.items()}


def _has_subject(query: str) -> bool:
    return not _GENERAL_TERMS.issuperset(query_terms(query))


def _without(query: str, spans: list[tuple[int, int]]) -> str:
    characters = list(query)
    for start, end in spans:
        end += 2 * (query[end : end + 2] in ("'s", "’s"))
        characters[start:end] = " " * (end - start)
    return " ".join("".join(characters).split())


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
