"""`memory.sessions`: start a piece of work, report on it, and hand it over."""

from functools import partial
from typing import Unpack

from memoryd.errors import InvalidInputError
from memoryd.recall.context.builder import ContextBuilder
from memoryd.recall.context.carry_over import Position
from memoryd.records import details, read
from memoryd.records.core import Core
from memoryd.records.idempotency import attempt, once
from memoryd.schemas import keywords as kw
from memoryd.schemas.base import Reply, suggestion
from memoryd.schemas.queries import MAX_QUERY, ContextRequest, Listing, View
from memoryd.schemas.records import SESSION_KIND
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
from memoryd.store import queries, rows
from memoryd.store.transaction import Reading, Writing, chunks
from memoryd.work import session_steps, session_text
from memoryd.work.project_files import ProjectFiles
from memoryd.work.session_state import IDLE, State
from memoryd.work.session_steps import Steps


class _Begun(Reply):
    """A receipt holds no text, so it says where in the stored prompt the context is."""

    session_id: str
    context_at: tuple[int, int]


class Sessions:
    def __init__(self, core: Core, builder: ContextBuilder, project_files: ProjectFiles) -> None:
        self._core = core
        self._context_builder = builder
        self._project_files = project_files

    def start(
        self, task: str | NewSession | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Start]
    ) -> Started:
        """Begin a session. The reply holds what earlier ones left, and a prompt that includes it."""
        core = self._core
        new = core.redacted(core.scoped(NewSession, task, fields, first="task"))
        phase, session_id = self._known_phase("phase", new.phase or core.settings.phases[0]), core.new_id()
        retry = attempt(idempotency_key, "session", new, user=new.user)
        if not core.settings.enabled:
            prompt = session_text.prompt(new, session_id=session_id, phase=phase, context="")
            return Started(session_id=session_id, context="", prompt=prompt, reason="disabled")
        with core.store.read() as tx:
            context = self._context(
                tx, new, Position(phase=phase, ticket=new.ticket, feature=new.feature, paths=new.paths)
            )
        prompt = session_text.prompt(new, session_id=session_id, phase=phase, context=context)

        def write(tx: Writing) -> _Begun:
            session_steps.start(tx, new, session_id=session_id, phase=phase, prompt=prompt)
            return _Begun(session_id=session_id, context_at=(at := prompt.rindex(context), at + len(context)))

        begun = core.store.write(once(retry, _Begun, write))
        if begun.session_id != session_id:
            with core.store.read() as tx:
                prompt = details.text(State.load(tx, begun.session_id, user=new.user).record, "prompt") or ""
        warnings = self._project_files.warnings_for(new.project_root, new.user)
        return Started(
            session_id=begun.session_id, context=prompt[slice(*begun.context_at)], prompt=prompt, warnings=warnings
        )

    def get(self, session_id: str, request: ResumeRequest | None = None, /, **fields: Unpack[kw.Resume]) -> Resumed:
        """A session's state and fresh context, to resume it."""
        request = request or ResumeRequest.parse(fields)
        with self._core.store.read() as tx:
            state = State.load(tx, session_id, user=request.user)
            session = state.report()
            asked = NewSession.model_construct(
                user=session.user,
                project=session.project,
                task=session.task,
                paths=session.paths,
                budget_tokens=request.budget_tokens,
            )
            context = self._context(tx, asked, Position.of(state.stored)) if self._core.settings.enabled else ""
        return Resumed(**vars(session), context=context, prompt=details.text(state.record, "prompt") or "")

    def list(self, request: SessionsRequest | None = None, /, **fields: Unpack[kw.Sessions]) -> SessionPage:
        """Newest first."""
        request = self._core.scoped(SessionsRequest, request, fields)
        view = request.model_dump(include={*View.model_fields, "cursor"})
        listing = Listing(**view, kinds=[SESSION_KIND], metadata={"ticket": request.ticket} if request.ticket else None)
        page = SessionPage(sessions=[], next_cursor=None)
        with self._core.store.read() as tx:
            while len(page.sessions) < request.limit:
                listing.limit = request.limit - len(page.sessions)
                found = read.page(tx, self._core.policy, listing)
                states = (State.load(tx, record.id, user=None) for record in found.records)
                page.sessions += [state.report() for state in states if request.status in (None, state.status)]
                page.next_cursor = listing.cursor = found.next_cursor
                if found.next_cursor is None:
                    break
        return page

    def iterate(
        self,
        session_id: str,
        summary: str | Iteration | None = None,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Iteration],
    ) -> IterationResult:
        """Record the next iteration. Its decisions and learnings become permanent records."""
        report = self._core.redacted(
            summary if isinstance(summary, Iteration) else Iteration.of(fields, summary=summary)
        )
        if not self._core.settings.enabled:
            return IterationResult(session_id=session_id, reason="disabled")

        def write(tx: Writing) -> IterationResult:
            record = Steps(tx, self._core.writes, session_id, user=user).iterate(report)
            return IterationResult(session_id=session_id, id=record.id, iteration=record.iteration, phase=record.phase)

        result = self._core.store.write(
            once(attempt(idempotency_key, "iterate", session_id, report, user=user), IterationResult, write)
        )
        return self._project_files.deliver(result, [result.id])

    def phase(
        self,
        session_id: str,
        to: str | PhaseChange,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.PhaseChange],
    ) -> PhaseResult:
        """Close the current phase with a summary, and enter another, earlier or later."""
        change = self._core.redacted(to if isinstance(to, PhaseChange) else PhaseChange.of(fields, to=to))
        if not self._core.settings.enabled:
            return PhaseResult(session_id=session_id, phase=change.to, reason="disabled")

        def write(tx: Writing) -> PhaseResult:
            session = Steps(tx, self._core.writes, session_id, user=user)
            self._known_phase("to", change.to)
            record = session.change_phase(change)
            return PhaseResult(session_id=session_id, id=record.id, closed=record.phase, phase=change.to)

        result = self._core.store.write(
            once(attempt(idempotency_key, "phase", session_id, change, user=user), PhaseResult, write)
        )
        return self._project_files.deliver(result, [result.id])

    def finalize(
        self,
        session_id: str,
        request: Finalize | None = None,
        /,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Finalize],
    ) -> FinalizeResult:
        """End the session with a run and a handoff. Repeating it merges what is new."""
        sent = self._core.redacted(request or Finalize.parse(fields))
        if not self._core.settings.enabled:
            return FinalizeResult(session_id=session_id, reason="disabled")

        def write(tx: Writing) -> FinalizeResult:
            run, handoff = Steps(tx, self._core.writes, session_id, user=user).finalize(sent)
            return FinalizeResult(session_id=session_id, run_id=run.id, handoff_id=handoff.id)

        result = self._core.store.write(
            once(attempt(idempotency_key, "finalize", session_id, sent, user=user), FinalizeResult, write)
        )
        with self._core.store.read() as tx:
            run = rows.by_id(tx, result.run_id or "")
            phases = State.load(tx, session_id, user=user).records("phase", last=1) if run else []
        for name in ("change_required", "changes_made", "pr_url"):
            setattr(result, name, details.text(run and run.record, name))
        ended_with_it = [one.id for one in phases if details.text(one, "to") is None]
        return self._project_files.deliver(result, [*ended_with_it, result.run_id])

    def _context(self, tx: Reading, new: NewSession, position: Position) -> str:
        request = ContextRequest(
            user=new.user,
            project=new.project,
            query=(new.task or "")[:MAX_QUERY],
            paths=new.paths,
            budget_tokens=new.budget_tokens,
        )
        return self._context_builder.context(tx, request, position).text

    def _known_phase(self, field: str, phase: str) -> str:
        phases = self._core.settings.phases
        if phase not in phases:
            raise InvalidInputError.at(
                field, f"must be one of the phases {', '.join(phases)}{suggestion(phase, phases)}"
            )
        return phase


def close_idle_sessions(core: Core) -> None:
    with core.store.read() as tx:
        untouched = queries.open_sessions_untouched_since(tx, tx.now - IDLE)
    for some in chunks(untouched, 100):
        core.store.write(partial(session_steps.close_idle, seqs=some, writes=core.writes))
