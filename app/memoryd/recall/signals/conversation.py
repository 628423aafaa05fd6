"""Signals for conversation turns, whose meaning is spread over their neighbours and their session."""

from collections.abc import Sequence

import numpy as np

from memoryd.recall.catalog import REACH
from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.english import cues
from memoryd.recall.signals.bm25 import TermMatch, idf, saturated
from memoryd.recall.text.traits import Trait

# The share of a turn's match that goes to the turn this many places later.
SHARES = {1: 0.65, 2: 0.6, 3: 0.35, 4: 0.3, -1: 0.5, -2: 0.4, -3: 0.3, -4: 0.3}
SHARE_OF_ANSWER = 0.95
NEAR_IN_MEANING = (-2, -1, 1, 2)
SHARE_OF_MEANING = 0.6
SIGNS_OF_NEWS = {Trait.ABOUT_SPEAKER: 1, Trait.ABOUT_LISTENER: -1, Trait.TELLS_TIME: 1, Trait.NAMES: 1}
OPENING_TURNS = 2
# The mean length of a session's turns, in terms, up to which they are short and from which they are long.
SHORT_TURNS, LONG_TURNS = 50, 150
SESSION_SHAPE = (1.2, 0.75)

assert max(map(abs, SHARES)) <= REACH


class Conversations:
    """The turns of a corpus laid out in a row, with a gap between sessions that nothing can cross."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        rows, slots, sessions, places = [], [], [], []
        self._width = self._sessions = 0
        for _, catalog, start, _ in corpus.parts:
            layout = catalog.layout
            rows.append(layout.rows + start)
            slots.append(layout.slots + self._width)
            sessions.append(layout.sessions + self._sessions)
            places.append(layout.places)
            self._width += layout.width
            self._sessions += layout.session_count
        self.rows, self._slots, self._session, self._places = map(np.concatenate, (rows, slots, sessions, places))
        self._turn_of = np.full(corpus.size, -1)
        self._turn_of[self.rows] = np.arange(len(self.rows))
        self._traits = corpus.column("traits")[self.rows]
        self._lengths = np.bincount(self._session, corpus.column("length")[self.rows])
        mean_length = self._lengths / np.bincount(self._session)
        self._shortness = np.interp(mean_length, (SHORT_TURNS, LONG_TURNS), (1, 0))[self._session]
        self.shortness = self._spread(self._shortness)
        """1 where turns are short, and lean on those around them; 0 where they are long, and stand alone."""
        self._by_assistant = corpus.column("by_assistant")[self.rows]
        self._to_assistant = (np.bincount(self._session, self._by_assistant) > 0)[self._session] & ~self._by_assistant

    def neighbours(self, matches: Sequence[TermMatch]) -> Scores:
        """For each term, what a turn gains by taking the best of its own match and its neighbours' shares."""
        gained = np.zeros(self._width)
        for match in matches if self._shortness.any() else ():
            turns, scores = self._turns(match, match.scores)
            slots = self._slots[turns]
            asks = self._traits[turns] & Trait.ASKS.value != 0
            best = np.zeros(self._width)
            best[slots] = scores
            for offset, share in SHARES.items():
                shares = np.where(asks, SHARE_OF_ANSWER, share) if offset == 1 else share
                best[slots + offset] = np.maximum(best[slots + offset], scores * shares)
            best[slots] -= scores
            gained += best
        return self._spread(gained[self._slots] * self._shortness)

    def replies(self, scores: Scores, *, of_assistant: bool) -> Scores:
        """Among long turns, the score of the other half of an exchange, for the half that is wanted.

        That is usually the request, since the reply says at length what it asked in brief.
        """
        row = np.zeros(self._width)
        row[self._slots] = scores[self.rows]
        other_half = row[self._slots + (-1 if of_assistant else 1)]
        return self._spread(other_half * (1 - self._shortness) * (self._by_assistant == of_assistant))

    def preferences(self, question: str) -> Scores:
        """How someone likes things done bears on a new request to an assistant, though it shares few of its words."""
        applies = self._to_assistant & (not cues.asks_about_the_past(question))
        return self._spread(self._having(Trait.STATES_A_WISH) * applies)

    def speakers(self, *, of_assistant: bool) -> Scores:
        """What an assistant was told is worth more than what it said, unless that is what is wanted."""
        return self._spread((self._by_assistant if of_assistant else self._to_assistant).astype(np.float64))

    def sessions(self, matches: Sequence[TermMatch]) -> Scores:
        """BM25 of each turn's whole session, where the best is 1."""
        relative_length = self._lengths / max(self._lengths.mean(), 1)
        scores = np.zeros(self._sessions)
        for match in matches:
            turns, counts = self._turns(match, match.counts * match.similarity)
            totals = np.bincount(self._session[turns], counts, minlength=self._sessions).astype(np.float64)
            rarity = match.weight * idf(int(np.count_nonzero(totals)), self._sessions)
            scores += rarity * saturated(totals, relative_length, *SESSION_SHAPE)
        return self._spread(scores[self._session] / (scores.max() or 1))

    def answers(self, question: str) -> Scores:
        """1 for a turn that holds the sort of thing that the question asks for."""
        wanted = [self._having(trait) for trait in cues.wanted_by(question)]
        return self._spread(sum(wanted, np.zeros(len(self.rows))) / (len(wanted) or 1))

    def news(self) -> Scores:
        """People tell what is new as a session opens, when they speak of themselves, and with times and names."""
        signs = sum(weight * self._having(trait) for trait, weight in SIGNS_OF_NEWS.items())
        return self._spread((1 + signs + 2 * (self._places < OPENING_TURNS)) / 6 * self._shortness)

    def blended(self, similarity: Scores) -> Scores:
        """Move each turn's similarity toward that of the closest turn near it. Other records keep theirs."""
        own = similarity[self.rows]
        row = np.zeros(self._width)
        row[self._slots] = own
        nearby = np.maximum.reduce([row[self._slots + offset] for offset in NEAR_IN_MEANING])
        return similarity + self._spread(SHARE_OF_MEANING * (np.maximum(nearby, own) - own))

    def _turns(self, match: TermMatch, values: Scores) -> tuple[np.ndarray, Scores]:
        turns = self._turn_of[match.rows]
        return turns[turns >= 0], values[turns >= 0]

    def _having(self, trait: Trait) -> Scores:
        return np.asarray(self._traits & trait.value != 0, dtype=np.float64)

    def _spread(self, by_turn: Scores) -> Scores:
        scores = self._corpus.zeros()
        scores[self.rows] = by_turn
        return scores
