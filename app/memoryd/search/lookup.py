"""Answer a lookup: rank the whole scope, then keep the best that pass the filters."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from memoryd.retention.policy import Policy
from memoryd.schemas.queries import Lookup, LookupResult, Match
from memoryd.schemas.records import SHORT_TERM_KINDS, Record
from memoryd.search.catalog import Catalogs
from memoryd.search.corpus import Corpus, Rows
from memoryd.search.ranking import Ranking, rank
from memoryd.search.relevance import Meaning
from memoryd.store import hidden, selection
from memoryd.store.selection import Selection
from memoryd.store.transaction import Reading

ARCHIVE_HINT = "Nothing live matches, but the archive does. Look up again with archived: true."

# Fetched beyond the limit, in case a few of the best turn out to be stale or superseded.
_SPARE = 10

_Found = list[tuple[Record, dict[str, float]]]


class Survey(NamedTuple):
    best: list[Record]
    seqs: set[int]
    """Every record that matches, not just the best."""


class Search:
    def __init__(self, policy: Policy, *, default_limit: int, meaning: Meaning | None = None) -> None:
        self._policy = policy
        self._default_limit = default_limit
        self._meaning = meaning
        self._catalogs = Catalogs()

    def lookup(self, tx: Reading, lookup: Lookup) -> LookupResult:
        found = self._find(tx, lookup, lookup.limit or self._default_limit)
        if not found and not lookup.archived and self._find(tx, lookup.model_copy(update={"archived": True}), 1):
            return LookupResult(results=[], hint=ARCHIVE_HINT)
        return LookupResult(
            results=[
                Match(**vars(self._policy.marked(record, tx.now)), score=round(sum(why.values()), 4), why=why)
                for record, why in found
            ]
        )

    def survey(self, tx: Reading, lookup: Lookup, *, limit: int, without_kinds: Collection[str] = ()) -> Survey:
        """The best matches, and which records match at all."""
        chosen = self._choose(tx, lookup)
        corpus = Corpus(tx, self._catalogs, chosen.shelves)
        if not corpus.size:
            return Survey([], set())
        ranking = rank(corpus, lookup, now=tx.moment, meaning=self._meaning)
        rows = _allowed(corpus, chosen, ranking.candidates)
        rows = rows[~_has_kind(corpus, rows, without_kinds)]
        best = _load(corpus, chosen, ranking, ranking.best(rows, limit))[:limit]
        return Survey([record for record, _ in best], set(corpus.column("seq")[rows].tolist()))

    def _choose(self, tx: Reading, lookup: Lookup) -> Selection:
        if not (lookup.asks or lookup.term or lookup.kinds or lookup.session):
            lookup = lookup.model_copy(update={"term": "long"})
        return selection.choose(tx, lookup, self._policy.stale_ages)

    def _find(self, tx: Reading, lookup: Lookup, limit: int) -> _Found:
        chosen = self._choose(tx, lookup)
        if not lookup.asks:
            return [(record, {"recent": 1.0}) for _, record in selection.newest(tx, chosen, limit=limit)]
        corpus = Corpus(tx, self._catalogs, chosen.shelves)
        if not corpus.size:
            return []
        ranking = rank(corpus, lookup, now=tx.moment, meaning=self._meaning)
        tried = ranking.best(ranking.candidates, limit + _SPARE)
        found = _load(corpus, chosen, ranking, tried)
        if len(found) < limit and len(tried) < len(ranking.candidates):
            found = _load(corpus, chosen, ranking, ranking.best(_allowed(corpus, chosen, ranking.candidates), limit))
        return found[:limit]


def _load(corpus: Corpus, chosen: Selection, ranking: Ranking, rows: Rows) -> _Found:
    """Those of `rows` that pass the filters, best first."""
    row_of = dict(zip(corpus.column("seq")[rows].tolist(), rows.tolist(), strict=True))
    bodies = selection.among(corpus.tx, chosen, list(row_of))
    found = [(row_of[seq], Record.model_validate_json(body)) for seq, body in bodies.items()]
    found.sort(key=lambda item: ([-key[item[0]] for key in ranking.order], item[1].id))
    return [(record, ranking.why(row)) for row, record in found]


def _allowed(corpus: Corpus, chosen: Selection, rows: Rows) -> Rows:
    """Those of `rows` that pass the filters, without reading the whole scope unless a filter needs it."""
    filters = chosen.filters
    if filters.tests_fields:
        return rows.compress(np.isin(corpus.column("seq")[rows], selection.all_seqs(corpus.tx, chosen)))
    if filters.kinds:
        rows = rows[_has_kind(corpus, rows, filters.kinds)]
    if filters.term:
        rows = rows[_has_kind(corpus, rows, SHORT_TERM_KINDS) == (filters.term == "short")]
    return rows.compress(np.isin(corpus.column("seq")[rows], hidden.hidden_seqs(corpus.tx, chosen), invert=True))


def _has_kind(corpus: Corpus, rows: Rows, kinds: Collection[str]) -> np.ndarray:
    return np.isin(corpus.column("kind")[rows], [hash(kind) for kind in kinds])
