"""Each step of a session, as one piece of work inside the write transaction."""

import hashlib
from collections.abc import Sequence
from typing import Any

from memoryd.errors import ConflictError
from memoryd.records import details
from memoryd.records.change import Changes, key_holder
from memoryd.records.lifetimes import Policy
from memoryd.schemas.records import CLOSED, FINALIZED, OPEN, SESSION_KIND, Record
from memoryd.schemas.sessions import EMPTY_PHASE, Finalize, Iteration, NewSession, PhaseChange
from memoryd.schemas.values import MAX_INTEGER, MAX_ITEMS
from memoryd.store import queries, rows
from memoryd.store.transaction import Writing
from memoryd.system.clock import DRIFT
from memoryd.work import session_text
from memoryd.work.session_members import MemberCache
from memoryd.work.session_state import IDLE, State, files_modified


def start(tx: Writing, new: NewSession, *, session_id: str, phase: str, prompt: str) -> None:
    given = {"ticket": new.ticket, "feature": new.feature, "project_root": new.project_root, "prompt": prompt}
    record = Record(
        id=session_id,
        version=1,
        user=new.user,
        project=new.project,
        kind=SESSION_KIND,
        key=session_id,
        session=session_id,
        title=f"Session for {session_text.subject(new.ticket, None)}" if new.ticket else "Session",
        content=new.task or "",
        status=OPEN,
        phase=phase,
        paths=new.paths,
        metadata={name: value for name, value in given.items() if value is not None},
        created_at=tx.moment,
        updated_at=tx.moment,
    )
    rows.add(tx, record)
    tx.name_last_change("session_start")


def close_idle(tx: Writing, seqs: Sequence[int], changes: Changes) -> None:
    for stored in rows.by_seqs(tx, seqs).values():
        if stored.record.status == OPEN and tx.now - State(tx, stored).active_at >= IDLE:
            changes.revise(tx, stored, {"status": CLOSED})
            tx.name_last_change("session_close")


def reopen_closed_ahead(tx: Writing, changes: Changes) -> None:
    """A clock that was ahead finds every session idle."""
    for stored in rows.by_seqs(tx, queries.sessions_closed_after(tx, tx.now + DRIFT)).values():
        changes.revise(tx, stored, {"status": OPEN})


class Steps:
    """The writes to one session. Any of them opens a closed session again."""

    def __init__(
        self, tx: Writing, changes: Changes, session_id: str, *, user: str | None, cache: MemberCache | None = None
    ) -> None:
        self._tx = tx
        self._cache = cache
        self._changes = changes
        self.state = State.load(tx, session_id, user=user)
        if self.state.is_captured:
            raise ConflictError(
                "Hooks keep this session, so it takes no reports. Start a session of your own.", code="session_captured"
            )
        stored = self._live(self.state.stored)
        if stored.record.status not in (OPEN, FINALIZED):
            stored = changes.revise(tx, stored, {"status": OPEN})
        self.state = State(tx, stored, cache)

    def iterate(self, report: Iteration) -> Record:
        self._refuse_if_finalized()
        number = min(self.state.highest_iteration() + 1, MAX_INTEGER)
        said = report.model_dump(exclude_defaults=True, exclude={"decisions", "learnings"})
        record = self._add(
            "iteration",
            title=f"Iteration {number} ({self.state.record.phase})",
            content=session_text.iteration(report),
            iteration=number,
            metadata=self._about() | said | {"number": self._next_number("iteration")},
        )
        self._keep("decision", report.decisions, number)
        self._keep("learning", report.learnings, number)
        self._update_handoff("iteration")
        return record

    def change_phase(self, change: PhaseChange) -> Record:
        self._refuse_if_finalized()
        self._keep("decision", change.decisions, self.state.highest_iteration() or None)
        record = self._close_phase(change.to, change.summary, change.decisions, change.artifacts)
        if change.to != self.state.record.phase:
            self._change_session("phase_change", phase=change.to)
        self._update_handoff("phase change")
        return record

    def finalize(self, sent: Finalize, policy: Policy) -> tuple[Record, Record]:
        """Returns the run and the handoff."""
        before = self.state.single("run")
        said = _merged(before and before.record, sent)
        files = session_text.distinct([*files_modified(before and before.record), *sent.files_modified])
        if len(files) > MAX_ITEMS:
            said["more_files"] = files[MAX_ITEMS:]
        content = session_text.outcome(
            request=said["change_required"] or self.state.task,
            changed=said["changes_made"] or self._completed(),
            notes=said["notes"],
            files=files,
            pr_url=said["pr_url"],
        )
        title = f"Run of {self._subject()}"
        run = self._put("run", title=title, content=content, paths=files[:MAX_ITEMS], metadata=self._about() | said)
        if self.state.record.status != FINALIZED:
            self._close_last_phase(said["changes_made"])
            self._change_session("session_end", status=FINALIZED)
        handoff = self._update_handoff(FINALIZED)
        self._end_scratch(policy)
        return run, handoff

    def _close_last_phase(self, changes_made: str | None) -> None:
        """No phase change will close it. With only one phase, the run record covers it."""
        if not (closed := self.state.latest("phase")):
            return
        if self.state.in_this_phase("iteration"):
            self._close_phase(None)
        elif closed[0].phase != self.state.record.phase:  # or it has its summary, and nothing has happened since
            self._close_phase(None, changes_made, borrowed=True)

    def _close_phase(
        self,
        to: str | None,
        sent: str | None = None,
        decided: Sequence[str] = (),
        artifacts: Sequence[str] = (),
        *,
        borrowed: bool = False,
    ) -> Record:
        """A `borrowed` summary is the run's, so that the phase has nothing of its own to carry over."""
        state = self.state
        iterations = state.in_this_phase("iteration")
        decisions = session_text.distinct([*(one.point for one in state.in_this_phase("decision")), *decided])
        summary = sent or session_text.assembled(state.records(iterations[-session_text.MOST_ASSEMBLED :]))
        content = session_text.phase(summary, decisions, artifacts)
        said = {
            "summary": summary if content else session_text.NOTHING_REPORTED,
            "assembled": not sent,
            "decisions": decisions,
            "artifacts": list(artifacts),
            "iterations": len(iterations),
            "to": to,
        }
        return self._add(
            "phase",
            title=f"End of {state.record.phase} for {self._subject()}",
            content=content or session_text.NOTHING_REPORTED,
            status=None if content and not borrowed else EMPTY_PHASE,
            iteration=state.highest_iteration() or None,
            metadata=self._about() | said,
        )

    def _update_handoff(self, reason: str) -> Record:
        state = self.state
        before, run = state.single("handoff"), state.single("run")
        ended = run and run.record
        last = next(iter(state.latest("iteration")), None)
        step = next(iter(state.latest("iteration", "phase")), None)
        if step and step.metadata.get("assembled"):  # it would only repeat the other lines
            step = last
        blocked = [] if ended else details.texts(last, "blocked")
        content = session_text.outcome(
            request=details.text(ended, "change_required") or state.task,
            changed=details.text(ended, "changes_made") or self._completed(),
            progress=None if details.text(ended, "changes_made") else details.text(step, "summary"),
            blocked=blocked,
            error=None if ended else details.text(last, "error"),
            notes=details.texts(ended, "notes"),
            files=files_modified(ended),
            pr_url=details.text(ended, "pr_url"),
        )
        number = details.number(before and before.record, "number") or self._next_number("session")
        return self._put(
            "handoff",
            title=f"Handoff for {self._subject()}" + ("" if ended else f", in {state.record.phase}"),
            content=content,
            status=FINALIZED if ended else OPEN,
            iteration=state.highest_iteration() or None,
            metadata=self._about() | {"reason": reason, "number": number},
        )

    def _completed(self) -> list[str]:
        recent = self.state.latest("iteration", count=session_text.MOST_ASSEMBLED)
        return session_text.distinct(point for one in recent for point in details.texts(one, "completed"))

    def _keep(self, kind: str, points: Sequence[str], iteration: int | None) -> None:
        """Each becomes a permanent record, once in a session."""
        known = set(self.state.points(kind)) if points else set()
        for point in session_text.distinct(points):
            if point not in known:
                self._add(kind, content=point, iteration=iteration, metadata=self._about())

    def _end_scratch(self, policy: Policy) -> None:
        if policy.lifetime("scratch").ends_with_session:
            for one in rows.by_seqs(self._tx, [one.seq for one in self.state.members().of_kind("scratch")]).values():
                if not one.record.pinned and one.record.archived_at is None:
                    rows.replace(self._tx, one, one.record.model_copy(update={"archived_at": self._tx.moment}))

    def _add(self, kind: str, **fields: Any) -> Record:
        session, now = self.state.record, self._tx.moment
        scope = {"user": session.user, "project": session.project, "session": self.state.name, "phase": session.phase}
        record = Record(id=self._tx.new_id(), version=1, kind=kind, created_at=now, updated_at=now, **scope, **fields)
        return rows.add(self._tx, record).record

    def _put(self, kind: str, **fields: Any) -> Record:
        """Create or revise the session's one record of a kind."""
        stored = self.state.single(kind)
        if stored is None:
            return self._add(kind, key=self.state.name, **fields)
        return self._changes.revise(self._tx, self._live(stored), fields | {"phase": self.state.record.phase}).record

    def _live(self, stored: rows.Stored) -> rows.Stored:
        if stored.record.archived_at is None or key_holder(self._tx, stored.record):
            return stored
        back = stored.record.model_copy(update={"archived_at": None, "verified_at": self._tx.moment})
        return rows.replace(self._tx, stored, back)

    def _change_session(self, event: str, **changes: Any) -> None:
        self.state = State(self._tx, self._changes.revise(self._tx, self.state.stored, changes), self._cache)
        self._tx.name_last_change(event)

    def _next_number(self, series: str) -> int:
        root = hashlib.sha256((self.state.project_root or "").encode()).hexdigest()[:16]
        return queries.next_number(self._tx, self.state.stored.scope_id, f"{series}:{root}")

    def _about(self) -> dict[str, Any]:
        return {
            name: value for name, value in (("ticket", self.state.ticket), ("feature", self.state.feature)) if value
        }

    def _subject(self) -> str:
        return session_text.subject(self.state.ticket, self.state.task)

    def _refuse_if_finalized(self) -> None:
        if self.state.record.status == FINALIZED:
            raise ConflictError(
                "This session is finalized. Start a new one; with the same ticket, it is handed this one's work.",
                code="session_finalized",
            )


def _merged(run: Record | None, sent: Finalize) -> dict[str, Any]:
    """What a repeated finalize leaves out stays as it was."""
    had = run.metadata if run else {}
    feedback, made = details.text(run, "feedback"), details.text(run, "changes_made")
    telemetry = had.get("telemetry")
    return {
        "change_required": sent.change_required or details.text(run, "change_required"),
        "changes_made": sent.changes_made or (made if made != feedback else None) or sent.feedback or feedback,
        "feedback": sent.feedback or feedback,
        "pr_url": sent.pr_url or details.text(run, "pr_url"),
        "notes": session_text.distinct([*details.texts(run, "notes"), *sent.notes]),
        "score": had.get("score") if sent.score is None else sent.score,
        "telemetry": (telemetry if isinstance(telemetry, dict) else {}) | sent.telemetry,
    }
