"""Choose what goes into a context, and in which order."""

from collections.abc import Sequence
from dataclasses import replace

from memoryd.context.packing import Section, most_entries, pack
from memoryd.retention.policy import Policy
from memoryd.schemas.context import Context, ContextRequest
from memoryd.search.lookup import Search
from memoryd.search.terms import query_terms
from memoryd.store import rows, selection
from memoryd.store.selection import Selection
from memoryd.store.transaction import Reading

EMPTY = Context(text="", tokens=0, record_ids=[], omitted=0)

_SHARE_OF_RECHECK = 0.12


class Gatherer:
    def __init__(self, policy: Policy, search: Search) -> None:
        self._policy = policy
        self._search = search

    def context(self, tx: Reading, request: ContextRequest) -> Context:
        most = most_entries(request)
        chosen = selection.choose(tx, request, self._policy.stale_ages)
        pinned = _newest_first(tx, replace(chosen, equal={"pinned": True}), replace(chosen, equal={"kind": "rule"}))
        shows_stale = request.include_stale or request.archived
        stale = [] if shows_stale else _newest_first(tx, replace(chosen, equal={"kind": "research"}, only_stale=True))
        found = self._search.survey(tx, request, limit=(request.limit or most) + min(len(pinned), most))
        standing = _section(tx, "Pinned and rules", pinned[:most])
        taken = {record.id for record in standing.records}
        matches = [record for record in found.best if record.id not in taken][: request.limit]
        sections = [
            standing,
            replace(
                _section(tx, "Stale research to re-check", stale[:most]), share=_SHARE_OF_RECHECK, titles_only=True
            ),
            Section("Relevant" if request.asks else "Recent", matches),
        ]
        total = len(found.seqs.union(pinned, stale))
        return pack(sections, request, terms=query_terms(request.text), total=total)


def _newest_first(tx: Reading, *selections: Selection) -> list[int]:
    places = {place for one in selections for place in selection.places(tx, one)}
    return [place.seq for place in sorted(places, reverse=True)]


def _section(tx: Reading, title: str, seqs: Sequence[int]) -> Section:
    stored = rows.by_seqs(tx, seqs)
    return Section(title, [stored[seq].record for seq in seqs])
