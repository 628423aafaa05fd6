"""Sessions: start a piece of work, report on it, and hand it over."""

from functools import cache, partial
from typing import Any

from memoryd.errors import InvalidInputError
from memoryd.recall.context.builder import ContextBuilder
from memoryd.recall.context.carry_over import Position
from memoryd.records import details, near_misses
from memoryd.records.change import Changes
from memoryd.records.core import Core, Service, handles, reads
from memoryd.records.listing import page
from memoryd.schemas.base import Reply, suggestion
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.queries import MAX_QUERY, ContextRequest, Listing, View
from memoryd.schemas.records import FINALIZED, SESSION_KIND, Record
from memoryd.schemas.sessions import (
    Finalize,
    FinalizeResult,
    Iteration,
    IterationResult,
    NewSession,
    PhaseChange,
    PhaseResult,
    Resumed,
    ResumeRequest,
    SessionPage,
    SessionsRequest,
    Started,
)
from memoryd.store import queries, rows, selection
from memoryd.store.transaction import Reading, Writing, chunks
from memoryd.verbs import Call
from memoryd.verbs.work import SessionVerbs
from memoryd.work import session_steps, session_text
from memoryd.work.project_files import ProjectFiles
from memoryd.work.session_members import MemberCache
from memoryd.work.session_state import IDLE, State
from memoryd.work.session_steps import Steps

_READ_AHEAD = 100


class _Begun(Reply):
    """A receipt holds no text, so it says where in the stored prompt the context is."""

    session_id: str
    context_at: tuple[int, int]


class Sessions(Service):
    def __init__(self, core: Core, changes: Changes, builder: ContextBuilder, project_files: ProjectFiles) -> None:
        super().__init__(core)
        self._changes = changes
        self._context_builder = builder
        self._project_files = project_files
        self._members = MemberCache()

    @handles(SessionVerbs.start)
    def start(self, call: Call[NewSession]) -> Started:
        core, new = self._core, call.request
        phase, session_id = self._first_phase(new), core.new_id()
        with core.store.read() as tx:
            context = self._context(
                tx, new, Position(phase=phase, ticket=new.ticket, feature=new.feature, paths=new.paths)
            )
        prompt = session_text.prompt(new, session_id=session_id, phase=phase, context=context)

        def write(tx: Writing) -> _Begun:
            session_steps.start(tx, new, session_id=session_id, phase=phase, prompt=prompt)
            return _Begun(session_id=session_id, context_at=(at := prompt.rindex(context), at + len(context)))

        begun = core.write(call, _Begun, write)
        if begun.session_id != session_id:
            with core.store.read() as tx:
                prompt = details.text(State.load(tx, begun.session_id, user=new.user).record, "prompt") or ""
        warnings = self._project_files.warnings_for(new.project_root, new.user)
        warnings += near_misses.in_scope(new.user, new.project)
        return Started(
            session_id=begun.session_id, context=prompt[slice(*begun.context_at)], prompt=prompt, warnings=warnings
        )

    @handles(SessionVerbs.start, when_disabled=True)
    def start_unsaved(self, call: Call[NewSession]) -> Started:
        phase, session_id = self._first_phase(call.request), self._core.new_id()
        prompt = session_text.prompt(call.request, session_id=session_id, phase=phase, context="")
        return Started(session_id=session_id, context="", prompt=prompt, reason="disabled")

    @reads(SessionVerbs.get)
    def get(self, tx: Reading, call: Call[ResumeRequest]) -> Resumed:
        state = State.load(tx, call.id, user=call.user)
        session = state.report()
        asked = NewSession.model_construct(
            user=session.user,
            project=session.project,
            task=session.task,
            paths=session.paths,
            budget_tokens=call.request.budget_tokens,
        )
        context = self._context(tx, asked, Position.of(state.stored)) if self._core.settings.enabled else ""
        return Resumed(**vars(session), context=context, prompt=details.text(state.record, "prompt") or "")

    @reads(SessionVerbs.list)
    def list(self, tx: Reading, call: Call[SessionsRequest]) -> SessionPage:
        request = call.request
        view = request.model_dump(include={*View.model_fields, "cursor"})
        of_ticket = {"ticket": request.ticket} if request.ticket else None
        listing = Listing(**view, kinds=[SESSION_KIND, EXCHANGE], metadata=of_ticket, limit=request.limit)
        first_exchange = cache(partial(self._first_exchange, tx))

        def stands_for_a_session(record: Record) -> bool:
            if record.kind == SESSION_KIND or record.session is None:
                return record.kind == SESSION_KIND
            return record.id == first_exchange(record.user, record.project, record.session)

        sessions = []
        while True:
            found = page(tx, self._core, listing)
            for count, record in enumerate(found.records, 1):
                if _may_have(record, request.status) and stands_for_a_session(record):
                    state = State.load(tx, record.id, user=None)
                    sessions += [state.report()] if request.status in (None, state.status) else []
                if len(sessions) == request.limit:
                    if count < len(found.records):  # the next page starts here, not after what was read ahead
                        found = page(tx, self._core, listing.model_copy(update={"limit": count}))
                    return SessionPage(sessions=sessions, next_cursor=found.next_cursor)
            if found.next_cursor is None:
                return SessionPage(sessions=sessions, next_cursor=None)
            listing.cursor, listing.limit = found.next_cursor, _READ_AHEAD

    @handles(SessionVerbs.iterate)
    def iterate(self, call: Call[Iteration]) -> IterationResult:
        def write(tx: Writing) -> IterationResult:
            record = self._steps(tx, call).iterate(call.request)
            return IterationResult(session_id=call.id, id=record.id, iteration=record.iteration, phase=record.phase)

        result = self._core.write(call, IterationResult, write)
        return self._project_files.deliver(result, [result.id], self._members)

    @handles(SessionVerbs.phase)
    def phase(self, call: Call[PhaseChange]) -> PhaseResult:
        def write(tx: Writing) -> PhaseResult:
            steps, to = self._steps(tx, call), self._known_phase("to", call.request.to)
            record = steps.change_phase(call.request)
            return PhaseResult(session_id=call.id, id=record.id, closed=record.phase, phase=to)

        result = self._core.write(call, PhaseResult, write)
        return self._project_files.deliver(result, [result.id], self._members)

    @handles(SessionVerbs.finalize)
    def finalize(self, call: Call[Finalize]) -> FinalizeResult:
        def write(tx: Writing) -> FinalizeResult:
            run, handoff = self._steps(tx, call).finalize(call.request, self._core.policy)
            return FinalizeResult(session_id=call.id, run_id=run.id, handoff_id=handoff.id)

        result = self._core.write(call, FinalizeResult, write)
        with self._core.store.read() as tx:
            run = rows.by_id(tx, result.run_id or "")
            phases = State.load(tx, call.id, user=call.user, cache=self._members).latest("phase") if run else []
        for name in ("change_required", "changes_made", "pr_url"):
            setattr(result, name, details.text(run and run.record, name))
        ended_with_it = [one.id for one in phases if details.text(one, "to") is None]
        return self._project_files.deliver(result, [*ended_with_it, result.run_id], self._members)

    def close_idle(self) -> None:
        self._core.store.write(partial(session_steps.reopen_closed_ahead, changes=self._changes))
        with self._core.store.read() as tx:
            untouched = queries.open_sessions_untouched_since(tx, tx.now - IDLE)
        for some in chunks(untouched, 100):
            self._core.store.write(partial(session_steps.close_idle, seqs=some, changes=self._changes))

    def _first_exchange(self, tx: Reading, user: str, project: str, session: str) -> str:
        view = Listing(user=user, project=project, include_global=False, kinds=[EXCHANGE], session=session)
        first = min(selection.places(tx, selection.choose(tx, view, self._core.policy.stale_ages)))
        return queries.summaries(tx, [first.seq])[0].id

    def _steps(self, tx: Writing, call: Call[Any]) -> Steps:
        return Steps(tx, self._changes, call.id, user=call.user, cache=self._members)

    def _first_phase(self, new: NewSession) -> str:
        return self._known_phase("phase", new.phase or self._core.settings.phases[0])

    def _context(self, tx: Reading, new: NewSession, position: Position) -> str:
        request = ContextRequest(
            user=new.user,
            project=new.project,
            query=(new.task or "")[:MAX_QUERY],
            paths=new.paths,
            budget_tokens=new.budget_tokens,
        )
        return self._context_builder.build(tx, request, position).text

    def _known_phase(self, field: str, phase: str) -> str:
        phases = self._core.settings.phases
        if phase not in phases:
            raise InvalidInputError.at(
                field, f"must be one of the phases {', '.join(phases)}{suggestion(phase, phases)}"
            )
        return phase


def _may_have(record: Record, status: str | None) -> bool:
    """Only whether a session is finalized shows in its record. Open or closed takes a look at its activity."""
    return status is None or (record.status == FINALIZED) == (status == FINALIZED)
