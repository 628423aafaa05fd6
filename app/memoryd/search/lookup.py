"""Answer a lookup: rank the whole scope, then keep the best that pass the filters."""

import numpy as np

from memoryd.retention.policy import Policy
from memoryd.schemas.queries import Lookup, LookupResult, Match
from memoryd.schemas.records import Record
from memoryd.search.catalog import Catalogs
from memoryd.search.corpus import Corpus, Rows
from memoryd.search.ranking import rank
from memoryd.store import selection
from memoryd.store.transaction import Reading

ARCHIVE_HINT = "Nothing live matches, but the archive does. Look up again with archived: true."

# Fetched beyond the limit, in case a few of the best turn out to be stale or superseded.
_SPARE = 10


class Search:
    def __init__(self, policy: Policy, *, default_limit: int) -> None:
        self._policy = policy
        self._default_limit = default_limit
        self._catalogs = Catalogs()

    def lookup(self, tx: Reading, lookup: Lookup) -> LookupResult:
        results = self.matches(tx, lookup, limit=lookup.limit or self._default_limit)
        if results or lookup.archived:
            return LookupResult(results=results)
        archived = self.matches(tx, lookup.model_copy(update={"archived": True}), limit=1)
        return LookupResult(results=[], hint=ARCHIVE_HINT if archived else None)

    def matches(self, tx: Reading, lookup: Lookup, *, limit: int) -> list[Match]:
        find = self._ranked if lookup.text or lookup.paths or lookup.fingerprint else self._newest
        return [
            Match(**dict(self._policy.marked(record, tx.now)), score=round(sum(why.values()), 4), why=why)
            for record, why in find(tx, lookup, limit)
        ]

    def _newest(self, tx: Reading, lookup: Lookup, limit: int) -> list[tuple[Record, dict[str, float]]]:
        if not (lookup.term or lookup.kinds or lookup.session):
            lookup = lookup.model_copy(update={"term": "long"})
        chosen = selection.choose(tx, lookup, self._policy.stale_ages)
        return [(record, {"recent": 1.0}) for _, record in selection.newest(tx, chosen, limit=limit)]

    def _ranked(self, tx: Reading, lookup: Lookup, limit: int) -> list[tuple[Record, dict[str, float]]]:
        chosen = selection.choose(tx, lookup, self._policy.stale_ages)
        corpus = Corpus(tx, self._catalogs, chosen.shelves)
        if not corpus.size:
            return []
        ranking = rank(corpus, lookup)
        seqs = corpus.column("seq")

        def passing(rows: Rows) -> list[tuple[int, Record]]:
            bodies = selection.among(tx, chosen, seqs[rows].tolist())
            return [
                (row, Record.model_validate_json(bodies[seqs[row]])) for row in rows.tolist() if seqs[row] in bodies
            ]

        tried = ranking.best(ranking.candidates, limit + _SPARE)
        found = passing(tried)
        if len(found) < limit and len(tried) < len(ranking.candidates):
            allowed = np.isin(seqs[ranking.candidates], selection.all_seqs(tx, chosen))
            found = passing(ranking.best(ranking.candidates[allowed], limit))
        found.sort(key=lambda item: ([-key[item[0]] for key in ranking.order], item[1].id))
        return [(record, ranking.why(row)) for row, record in found[:limit]]
