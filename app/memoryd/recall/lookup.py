"""Answer a lookup: rank the whole scope, then keep the best that pass the filters."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from memoryd.recall import search_box
from memoryd.recall.catalog import Catalogs
from memoryd.recall.corpus import Corpus, Rows
from memoryd.recall.ranking import Meaning, Ranking, rank
from memoryd.recall.signals.paths import path_overlap
from memoryd.records.core import Core, Service, reads
from memoryd.schemas.queries import Lookup, LookupRequest, LookupResult, Match
from memoryd.schemas.records import SHORT_TERM_KINDS, Record
from memoryd.store import selection
from memoryd.store.selection import Selection
from memoryd.store.transaction import Reading
from memoryd.verbs import Call, Verbs

ARCHIVE_HINT = "Nothing live matches, but the archive does. Look up again with archived: true."

# Fetched beyond the limit, in case a few of the best turn out to be stale or superseded.
_SPARE = 10

_Found = list[tuple[Record, dict[str, float]]]


class Matches:
    """Every record that a lookup matches and its filters let through."""

    def __init__(self, corpus: Corpus, ranking: Ranking | None, rows: Rows) -> None:
        self._corpus = corpus
        self._ranking = ranking
        self._rows = rows
        self._seqs = corpus.column("seq")[rows] if ranking else np.empty(0, np.int64)

    def count_with(self, others: Collection[int]) -> int:
        """How many records are either here or among `others`."""
        return len(self._seqs) + len(others) - int(np.isin(self._seqs, list(others)).sum())

    def best(self, count: int) -> list[int]:
        if self._ranking is None:
            return []
        rows, seqs = self._ranking.best(self._rows, count), self._corpus.column("seq")
        order = np.lexsort([seqs[rows], *(-key[rows] for key in reversed(self._ranking.order))])
        return list(map(int, seqs[rows[order[:count]]]))

    def on_paths(self, paths: Sequence[str], *, kind: str) -> list[int]:
        """The records of a kind that concern these paths, whatever the filters. The closest and newest first."""
        if self._ranking is None or not paths:
            return []
        overlap, seqs = path_overlap(self._corpus, paths), self._corpus.column("seq")
        rows = np.flatnonzero(overlap)
        rows = rows[_has_kind(self._corpus, rows, [kind])]
        return list(map(int, seqs[rows[np.lexsort([-seqs[rows], -overlap[rows]])]]))


class Search(Service):
    def __init__(self, core: Core, *, meaning: Meaning | None = None) -> None:
        super().__init__(core)
        self._policy = core.policy
        self._meaning = meaning
        self._catalogs = Catalogs()

    @reads(Verbs.lookup)
    def lookup(self, tx: Reading, call: Call[LookupRequest]) -> LookupResult:
        lookup = search_box.completed(tx, call.request) if call.request.prefix else call.request
        found = self._find(tx, lookup, lookup.limit or self._core.settings.max_matches)
        if not found and not lookup.archived and self._find(tx, lookup.model_copy(update={"archived": True}), 1):
            return LookupResult(results=[], hint=ARCHIVE_HINT)
        results = [
            Match(**vars(self._policy.marked(record, tx.now)), score=round(sum(why.values()), 4), why=why)
            for record, why in found
        ]
        if lookup.highlight:
            search_box.highlight(results, lookup.text)
        return LookupResult(results=results)

    def matches(
        self, tx: Reading, lookup: Lookup, chosen: Selection, *, unseen: Collection[int], without_kinds: Collection[str]
    ) -> Matches:
        """`unseen` holds at least what `hidden_seqs` gives for the selection."""
        corpus = Corpus(tx, self._catalogs, chosen.partitions)
        if not corpus.size:
            return Matches(corpus, None, np.empty(0, np.intp))
        ranking = rank(corpus, lookup, now=tx.moment, meaning=self._meaning)
        rows = _allowed(corpus, replace(chosen, filters=_with_default_term(lookup)), ranking.candidates, unseen)
        return Matches(corpus, ranking, rows[~_has_kind(corpus, rows, without_kinds)])

    def _find(self, tx: Reading, lookup: Lookup, limit: int) -> _Found:
        chosen = selection.choose(tx, _with_default_term(lookup), self._policy.stale_ages)
        if not lookup.asks:
            return [(one.record, {"recent": 1.0}) for one in selection.newest(tx, chosen, limit=limit)]
        corpus = Corpus(tx, self._catalogs, chosen.partitions)
        if not corpus.size:
            return []
        ranking = rank(corpus, lookup, now=tx.moment, meaning=self._meaning)
        tried = ranking.best(ranking.candidates, limit + _SPARE)
        found = _load(corpus, chosen, ranking, tried, limit)
        if len(found) < limit and len(tried) < len(ranking.candidates):
            allowed = _allowed(corpus, chosen, ranking.candidates, selection.hidden_seqs(tx, chosen))
            found = _load(corpus, chosen, ranking, ranking.best(allowed, limit), limit)
        return found


def _with_default_term(lookup: Lookup) -> Lookup:
    named = lookup.asks or lookup.term or lookup.kinds or lookup.session
    return lookup if named else lookup.model_copy(update={"term": "long"})


def _load(corpus: Corpus, chosen: Selection, ranking: Ranking, rows: Rows, limit: int) -> _Found:
    """The best of `rows` that pass the filters, in order."""
    row_of = dict(zip(corpus.column("seq")[rows].tolist(), rows.tolist(), strict=True))
    bodies = selection.among(corpus.tx, chosen, list(row_of))
    found = [(row_of[seq], Record.model_validate_json(body)) for seq, body in bodies.items()]
    found.sort(key=lambda item: ([-key[item[0]] for key in ranking.order], item[1].id))
    return [(record, ranking.why(row)) for row, record in found[:limit]]


def _allowed(corpus: Corpus, chosen: Selection, rows: Rows, unseen: Collection[int]) -> Rows:
    """Those of `rows` that pass the filters, without reading the whole scope unless a filter needs it."""
    filters = chosen.filters
    rows = rows.compress(np.isin(corpus.column("seq")[rows], list(unseen), invert=True))
    if filters.tests_fields:
        return rows.compress(np.isin(corpus.column("seq")[rows], selection.all_seqs(corpus.tx, chosen)))
    if filters.kinds:
        rows = rows[_has_kind(corpus, rows, filters.kinds)]
    if filters.term:
        rows = rows[_has_kind(corpus, rows, SHORT_TERM_KINDS) == (filters.term == "short")]
    return rows


def _has_kind(corpus: Corpus, rows: Rows, kinds: Collection[str]) -> np.ndarray:
    return np.isin(corpus.column("kind")[rows], [hash(kind) for kind in kinds])
