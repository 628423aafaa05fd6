"""The signals that say how well each record answers a text. What each is worth is in `weights`."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.english import cues
from memoryd.recall.signals.authors import named_authors
from memoryd.recall.signals.bm25 import Lengths, TermMatch, match_terms
from memoryd.recall.signals.conversation import Conversations
from memoryd.recall.signals.dates import named_dates
from memoryd.recall.signals.strength import keyword_strength, meaning_strength
from memoryd.recall.text.terms import as_typed, query_terms
from memoryd.recall.text.traits import Trait

# A word that names an author or a date has a signal of its own, so it counts for less as a keyword. So does
# one that only asks, as "mention" does in "what did I mention about rent?".
SIGNAL_WORD = 0.3
MOST_TERMS = 128


class Similarity(NamedTuple):
    cosines: Scores
    threshold: float
    """A record at least this similar matches even with no word in common."""


Meaning = Callable[[Corpus, str], Callable[[], Similarity | None]]
"""Gives the call that waits for the result, so that the model works while the keywords are matched."""


class Relevance(NamedTuple):
    signals: dict[str, Scores]
    """Each from 0 to about 1."""
    matched: NDArray[np.bool_]
    """The records that may be returned. The other signals only order them."""
    strength: Scores
    words: set[str]
    """The terms that were looked for, with the forms of them that were found."""


def relevance(corpus: Corpus, query: str, *, now: datetime, meaning: Meaning | None) -> Relevance:
    authors = named_authors(corpus, query)
    # Names pull a vector toward every greeting that holds them.
    similarity = meaning(corpus, _without(query, authors.spans)) if meaning else None
    dates = named_dates(corpus, query, now)
    talk = Conversations(corpus) if any(len(part.catalog.layout.rows) for part in corpus.parts) else None

    spans = [*authors.spans, *(dates.spans if dates else ())]
    terms = _most_telling(corpus, query_terms(query))
    topical = query_terms(_without(query, spans)) if spans else terms
    weights = {
        term: weight * (SIGNAL_WORD if term not in topical or cues.only_asks(term) else 1)
        for term, weight in terms.items()
    }
    lengths = Lengths(corpus, talk.shortness if talk else None)
    matches = match_terms(corpus, weights, lengths, as_typed(query))
    signals, matched = _keyword_signals(corpus, [match for match in matches if len(match.rows)], query, talk)
    strength = keyword_strength(corpus, [match for match in matches if match.words[0] in topical])

    named = signals["author"] = authors.scores
    if dates:
        signals["date"] = dates.scores
        # "What is the weather today?" does not ask for all that was stored today.
        if not dates.only_now or not cues.has_subject(query_terms(_without(query, dates.spans))):
            named = np.maximum(named, dates.scores == 1)
    if spans and not cues.has_subject(topical):
        strength = np.maximum(strength, named)
    matched |= (named > 0) & (corpus.column("traits") & Trait.SILENT.value == 0)
    if similarity and (similar := similarity()):
        matched |= similar.cosines >= similar.threshold
        signals["meaning"] = np.maximum(talk.blended(similar.cosines) if talk else similar.cosines, 0)
        strength = np.maximum(strength, meaning_strength(*similar))
    return Relevance(signals, matched, strength, {word for match in matches for word in match.words})


def _most_telling(corpus: Corpus, terms: dict[str, float]) -> dict[str, float]:
    if len(terms) <= MOST_TERMS:
        return terms
    sizes = {term: len(rows) for term, rows in corpus.holding(terms).items() if len(rows)}
    return {term: terms[term] for term in sorted(sizes, key=sizes.__getitem__)[:MOST_TERMS]}


def _keyword_signals(
    corpus: Corpus, matches: list[TermMatch], query: str, talk: Conversations | None
) -> tuple[dict[str, Scores], NDArray[np.bool_]]:
    """Scaled so that the best match is 1; and which records they make results of."""
    text, spelling, title, matched = corpus.zeros(), corpus.zeros(), corpus.zeros(), np.zeros(corpus.size, bool)
    for match in matches:
        exact, forms = slice(match.exact), slice(match.exact, None)
        text[match.rows[exact]] += match.scores[exact]
        spelling[match.rows[forms]] += match.scores[forms]
        title[match.in_heading] += match.rarity
        matched[match.rows[match.convincing]] = True
    words, signals = text + spelling, {"text": text, "spelling": spelling, "title": title}
    of_assistant = talk is not None and cues.asks_for_assistants_words(query)
    if talk:
        signals |= {"neighbours": talk.neighbours(matches), "reply": talk.replies(words, of_assistant=of_assistant)}
        signals["curated"] = words * (corpus.column("conversation") == 0)
        matched |= signals["neighbours"] + signals["reply"] > 0
    best = (words + signals.get("neighbours", 0)).max() or 1
    signals = {name: scores / best for name, scores in signals.items()}
    if talk:
        signals |= {"session": talk.sessions(matches), "answer": talk.answers(query), "news": talk.news()}
        signals |= {"speaker": talk.speakers(of_assistant=of_assistant), "preference": talk.preferences(query)}
    return signals, matched


def _without(query: str, spans: list[tuple[int, int]]) -> str:
    characters = list(query)
    for start, end in spans:
        end += 2 * (query[end : end + 2] in ("'s", "’s"))
        characters[start:end] = " " * (end - start)
    return " ".join("".join(characters).split())
