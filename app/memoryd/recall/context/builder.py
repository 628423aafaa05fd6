"""Choose what goes into a context, and in which order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memoryd.recall.context.carry_over import CarryOver, Position
from memoryd.recall.context.packing import Section, most_entries, pack
from memoryd.recall.context.turns import turns_of
from memoryd.recall.lookup import Search, filter_hint
from memoryd.records.core import Core, Service, handles
from memoryd.schemas.queries import Context, ContextRequest
from memoryd.schemas.records import SESSION_KIND
from memoryd.store import queries, rows, scopes, selection
from memoryd.store.selection import Selection
from memoryd.store.transaction import Reading
from memoryd.verbs import Call, Verbs

# For an agent in a session these are chosen by rule. By their words, last month's would come up as well.
_CHOSEN_BY_RULE = ("iteration", "handoff", "phase")
_SHARE_OF_THREAD = 0.4


class ContextBuilder(Service):
    def __init__(self, core: Core, search: Search) -> None:
        super().__init__(core)
        self._search = search

    @handles(Verbs.context)
    def context(self, call: Call[ContextRequest]) -> Context:
        with self._search.reading(call.request) as tx:
            return self.build(tx, call.request).model_copy(update={"hint": filter_hint(tx, call.request)})

    def build(self, tx: Reading, request: ContextRequest, position: Position | None = None) -> Context:
        if request.matches_only and not request.asks:
            return Context.empty()
        chosen = selection.choose(tx, request, self._core.policy.stale_ages)
        unseen = {*selection.hidden_seqs(tx, chosen)}
        shown_before = set(rows.seqs_of(tx, request.exclude_ids).values())
        position = position or _position(tx, request, chosen)
        unwanted = () if request.kinds else (SESSION_KIND, *(_CHOSEN_BY_RULE if position else ()))
        current = position.session if position else None
        turns = [] if request.matches_only else turns_of(tx, self._search, chosen, current)
        turns = [seq for seq in turns if seq not in unseen]
        # An early turn may come up as a match, but not for being recent.
        left_out = shown_before if request.asks else {*shown_before, *turns}
        found = self._search.matches(tx, request, without_seqs=left_out, without_kinds=unwanted)
        most = most_entries(request)
        wanted: set[int] = set()

        def section(title: str, seqs: Sequence[int], **options: Any) -> Section:
            seqs = [seq for seq in seqs if seq not in shown_before]
            wanted.update(seqs)
            return Section(title, seqs[:most], **options)

        best = found.first_seqs(request.limit or most) if found and request.asks else []
        pinned, rules, preferences = ([], [], []) if request.matches_only else _standing(tx, chosen, unseen, best)
        stale = [] if request.matches_only else _stale_research(tx, chosen, unseen)
        # When something was asked for, a long list of these must leave room for the answer.
        for_rules, for_preferences = (0.25, 0.15) if turns else (0.45, 0.2) if best else (1, 1)
        sections = [
            section("Pinned and rules", pinned),
            section("Pinned and rules", rules, share=for_rules),
            section("Preferences", preferences, share=for_preferences),
            section(
                "This conversation",
                turns,
                share=_SHARE_OF_THREAD,
                from_the_start=True,
                is_thread=True,
                limit=request.limit if request.session and not request.asks else None,
            ),
        ]
        if position and not request.matches_only:
            left = CarryOver(tx, scopes.visible(tx, request), position, unseen)
            phases = left.phases(self._core.settings.phases)
            sections += [
                section(title, seqs, share=share, from_the_start=True)
                for title, seqs, share in (
                    ("Previous phase", phases[:1], 0.25),
                    ("Current phase", left.current_phase(), 0.15),
                    ("This session so far, newest first", left.iterations(), 0.3),
                    ("Handoff from an earlier session", left.handoff(), 0.2),
                    ("Earlier phases", phases[1:], 0.15),
                    ("Earlier decisions and learnings", left.decisions(), 0.2),
                    ("Open tasks", left.open_tasks(), 0.12),
                    ("Earlier runs", left.runs(found.on_paths(position.paths, kind="run") if found else []), 0.12),
                )
            ]
        placed = {seq for one in sections if not one.is_thread for seq in one.seqs}
        # Only packing shows which turns fit, and those that do must not use up the limit on matches.
        enough = (request.limit or most) + len(turns[:most])
        ranked = found.first_seqs(enough + len(placed)) if found else []
        matches = [seq for seq in ranked if seq not in placed]
        sections += [
            section("Stale research to re-check", stale, share=0.12, titles_only=True),
            Section("Relevant" if request.asks else "Recent", matches[:enough], limit=request.limit or most),
        ]
        return pack(
            sections,
            request,
            load=lambda seq: rows.record_at(tx, seq),
            terms=found.ranking.words if found else (),
            total=found.count_with(wanted) if found else len(wanted),
        )


def _position(tx: Reading, request: ContextRequest, chosen: Selection) -> Position | None:
    if request.current_session is None and request.current_phase is None:
        return None
    stored = rows.by_id(tx, request.current_session or "")
    known = stored is not None and stored.record.kind == SESSION_KIND and stored.scope_id in chosen.scope_ids
    position = Position.of(stored) if stored and known else Position(session=request.current_session)
    return replace(position, phase=request.current_phase or position.phase, paths=[*request.paths, *position.paths])


def _standing(tx: Reading, chosen: Selection, unseen: set[int], best: Sequence[int]) -> list[list[int]]:
    """The pinned records, the rules and the preferences that pass the filters: those among `best`, then the newest."""
    filters, place = chosen.filters, {seq: index for index, seq in enumerate(best)}
    groups = [queries.pinned(tx, chosen.scope_ids)]
    for kind in ("rule", "preference"):
        spellings = selection.kinds_as_stored(tx, chosen.scope_ids, [kind])
        groups.append([one for spelling in spellings for one in queries.of_kind(tx, chosen.scope_ids, spelling)])
    passing = set() if filters.archived else {one.seq for group in groups for one in group} - unseen
    if passing and (filters.tests_fields or filters.kinds or filters.term):
        passing = set(selection.among(tx, chosen, sorted(passing)))
    found = []
    for group in groups:
        found.append(
            sorted((one.seq for one in group if one.seq in passing), key=lambda seq: place.get(seq, len(place)))
        )
        passing.difference_update(found[-1])
    return found


def _stale_research(tx: Reading, chosen: Selection, unseen: set[int]) -> list[int]:
    if chosen.filters.archived or chosen.filters.include_stale or not unseen:
        return []
    stale = selection.places(tx, replace(chosen, equal={"kind": "research"}, only_stale=True))
    return [place.seq for place in sorted(stale, reverse=True)]
