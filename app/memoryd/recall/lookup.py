"""Answer a lookup: rank the whole scope, keep the best that pass the filters, and say where else to look."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

from memoryd.errors import MemorydError
from memoryd.recall import search_box
from memoryd.recall.corpus import Caches, Corpus
from memoryd.recall.matches import LEADING, Hit, Matches
from memoryd.recall.ranking import STRENGTH_DIGITS, rank
from memoryd.recall.relevance import Meaning
from memoryd.recall.resemblance import TRANSCRIPT_KINDS, resemblance, text_of
from memoryd.recall.text.terms import query_terms
from memoryd.records.core import Core, Service, handles
from memoryd.records.dedup import is_said_twice
from memoryd.records.read import as_read
from memoryd.schemas.base import shown
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Lookup, LookupRequest, LookupResult, Match, Term, View
from memoryd.schemas.records import SHORT_TERM_KINDS, NewRecord, Similar
from memoryd.schemas.where import operator_hint
from memoryd.store import reindex, rows, scopes, selection
from memoryd.store.transaction import Reading
from memoryd.verbs import Call, Verbs

WEAK = 0.6
"""If no live result is this strong, the archive is searched for stronger ones."""
MOST_SIMILAR = 3
LEAST_SIMILAR = 0.3

_SIMILAR_CONSIDERED = 10
_CLEARLY_STRONGER = 0.15
_CATCH_UP_SECONDS = 0.3


class Search(Service):
    def __init__(self, core: Core, *, meaning: Meaning | None = None) -> None:
        super().__init__(core)
        self._meaning = meaning
        self._caches = Caches()
        self.fields = core.store.fields

    @handles(Verbs.lookup)
    def lookup(self, call: Call[LookupRequest]) -> LookupResult:
        with self.reading(call.request) as tx:
            lookup = search_box.completed(tx, self._caches, call.request) if call.request.prefix else call.request
            results = self._results(tx, lookup)
            hint = filter_hint(tx, lookup)
            hint = hint or (None if call.for_one_project else _other_project(tx, lookup, found=bool(results)))
            hint = hint or self._in_archive(tx, lookup, results) or self._still_indexing(tx, lookup)
            return LookupResult(results=results, hint=hint)

    def reading(self, view: View) -> AbstractContextManager[Reading]:
        """A snapshot to search. After an upgrade, the scopes in view go to the front of the queue for indexing."""
        with suppress(MemorydError):  # a store that cannot be written is searched as it is
            self._core.store.catch_up_index(seconds=_CATCH_UP_SECONDS, view=view)
        return self._core.store.read()

    def corpus(self, tx: Reading, scope_ids: Sequence[int], *, archived: bool) -> Corpus:
        return Corpus(tx, self._caches, scope_ids, archived=archived)

    def matches(self, tx: Reading, lookup: Lookup, **without: Collection[Any]) -> Matches | None:
        """None if the scopes are empty. `without` goes to `Matches`."""
        if not (lookup.asks or lookup.term or lookup.kinds or lookup.session):
            lookup = lookup.model_copy(update={"term": "long"})
        chosen = selection.choose(tx, lookup, self._core.policy.stale_ages)
        corpus = self.corpus(tx, chosen.scope_ids, archived=lookup.archived)
        if not corpus.size:
            return None
        ranking = rank(corpus, lookup, now=tx.moment, meaning=self._meaning)
        matches = Matches(corpus, chosen, ranking, self.fields, **without)
        if lookup.text:
            matches.promote(lookup.limit or LEADING)
        return matches

    def corpus_of(self, tx: Reading, scope_id: int) -> Corpus:
        """One project's live records."""
        return Corpus(tx, self._caches, [scope_id], archived=False)

    def similar(self, new: NewRecord, besides: str | None) -> list[Similar]:
        """The live records that a new one most resembles, apart from the one with the id `besides`."""
        text = text_of(new)
        term: Term = "short" if new.kind in SHORT_TERM_KINDS else "long"
        lookup = Lookup(user=new.user, project=new.project, query=text, term=term, include_stale=True)
        with self._core.store.read() as tx:
            own = rows.seqs_of(tx, [besides] if besides else []).values()
            unwanted = [kind for kind in TRANSCRIPT_KINDS if kind != new.kind]
            matches = self.matches(tx, lookup, without_seqs=own, without_kinds=unwanted)
            if matches is None:
                return []
            terms, found = query_terms(text), []
            for hit in matches.first(_SIMILAR_CONSIDERED):
                strength = max(matches.strength(hit) or 0, resemblance(terms, query_terms(text_of(hit.record))))
                if strength >= LEAST_SIMILAR:
                    record = self._core.policy.marked(hit.record, tx.now)
                    found.append(Similar(**vars(record), strength=round(strength, STRENGTH_DIGITS)))
        return sorted(found, key=lambda one: -one.strength)[:MOST_SIMILAR]

    def _results(self, tx: Reading, lookup: LookupRequest) -> list[Match]:
        if (matches := self.matches(tx, lookup)) is None:
            return []
        results = []
        for hit in _each_once(matches, lookup.limit or self._core.settings.max_matches):
            why = matches.ranking.why(hit.row)
            record = as_read(tx, self._core.policy, hit.record, lookup)
            results.append(
                Match(**vars(record), score=round(sum(why.values()), 4), why=why, strength=matches.strength(hit))
            )
        if lookup.highlight:
            search_box.highlight(results, matches.ranking.words)
        return results

    def _still_indexing(self, tx: Reading, view: View) -> str | None:
        if self._core.store.may_be_outdated and reindex.outdated_below(tx, scopes.visible(tx, view)):
            return "Older records are still being indexed after an upgrade, and are found only as they were before it."
        return None

    def _in_archive(self, tx: Reading, lookup: Lookup, live: list[Match]) -> str | None:
        best = max((WEAK if match.strength is None else match.strength for match in live), default=0)
        if (
            lookup.archived
            or best >= WEAK
            or not (archive := self.matches(tx, lookup.model_copy(update={"archived": True})))
        ):
            return None
        if not live:
            found = "Nothing live matches, but the archive does" if archive.first(1) else None
        else:
            stronger = archive.count_stronger(best + _CLEARLY_STRONGER)
            found = f"The live matches are weak, and the archive has {stronger} stronger" if stronger else None
        return found and f"{found}. Look up again with archived: true."


def filter_hint(tx: Reading, lookup: Lookup) -> str | None:
    for one in lookup.shared:
        if scopes.find(tx, one.user, one.project) is None:
            return f"The shared project {_spelled(one.project)} of the user {_spelled(one.user)} holds nothing."
    return operator_hint(lookup.metadata)


def _each_once(matches: Matches, limit: int) -> list[Hit]:
    count = limit
    while True:
        hits, kept = matches.first(count), list[Hit]()
        for hit in hits:
            if not any(is_said_twice(hit.record, better.record) for better in kept):
                kept.append(hit)
        if len(kept) >= limit or len(hits) < count:
            return kept[:limit]
        count *= 2


def _other_project(tx: Reading, view: View, *, found: bool) -> str | None:
    """A project whose name differs only in spaces; if the one asked for holds nothing, also in case or its owner."""
    if view.all_projects:
        return None
    if view.project == GLOBAL or scopes.find(tx, view.user, view.project):
        twin = None if found else scopes.spaced_otherwise(tx, view.user, view.project)
        return twin and f'Nothing matches here, but there is also a project "{shown(twin)}". Mind the spaces.'
    asked = view.project.strip().casefold()
    for scope in scopes.matching(tx, user=view.user):
        name = scope.project.strip().casefold()
        if f"/{name}".endswith(f"/{asked}") or asked.endswith(f"/{name}"):
            return f"The project {_spelled(view.project)} holds nothing. Did you mean {_spelled(scope.project)}?"
    return None


def _spelled(project: str) -> str:
    return shown(project) if project == project.strip() else f'"{shown(project)}"'
