"""The verbs for sessions, scratchpads, tasks and events, and their keywords."""

from types import NoneType
from typing import Any, TypedDict, Unpack

from memoryd.schemas import sessions
from memoryd.schemas.events import EventPage, EventsRequest, NewEvent, Published
from memoryd.schemas.records import Record
from memoryd.schemas.tasks import Board, BoardRequest, Claim, Move, NewTask
from memoryd.verbs import examples
from memoryd.verbs.base import Fallback, Group, Mode, Reach, verb
from memoryd.verbs.examples import PROJECT
from memoryd.verbs.records import DetailsFields, ScopeFields, ViewFields

UNSAVED_SESSION = "unsaved"
"""The id of a session that a fail-soft client started in an outage."""


class StartFields(ScopeFields, total=False):
    ticket: str | None
    feature: str | None
    project_root: str | None
    phase: str | None
    paths: list[str] | None
    budget_tokens: int | None


class SessionsFields(ViewFields, total=False):
    status: str | None
    ticket: str | None
    limit: int | None
    cursor: str | None


class ResumeFields(TypedDict, total=False):
    user: str | None
    budget_tokens: int | None


class IterationFields(TypedDict, total=False):
    decisions: list[str] | None
    learnings: list[str] | None
    completed: list[str] | None
    blocked: list[str] | None
    error: str | None


class PhaseChangeFields(TypedDict, total=False):
    summary: str | None
    decisions: list[str] | None
    artifacts: list[str] | None


class FinalizeFields(TypedDict, total=False):
    change_required: str | None
    changes_made: str | None
    feedback: str | None
    pr_url: str | None
    files_modified: list[str] | None
    notes: list[str] | str | None
    score: float | None
    telemetry: dict[str, Any] | None


class TaskFields(ScopeFields, DetailsFields, total=False):
    content: str | None


class MoveFields(TypedDict, total=False):
    verified_by: str | None


class BoardFields(ViewFields, total=False):
    assignee: str | None
    limit: int | None


class EventFields(ScopeFields, total=False):
    session: str | None
    name: str | None
    data: dict[str, Any] | None


class EventsFields(ScopeFields, total=False):
    include_global: bool
    after: int | None


def _unsaved(reply: type[sessions.SessionWrite]) -> Fallback:
    return lambda call, reason: reply(session_id=call.id, reason=reason)


class SessionVerbs(Group[Mode]):
    _prefix, _tag = "sessions.", "sessions"

    @verb(
        "POST /v1/sessions",
        sessions.NewSession,
        Reach.SCOPE,
        receipt="session",
        operation="start_session",
        status=201,
        busy=True,
        body_is_optional=True,
        fallback=lambda call, reason: sessions.Started(
            session_id=UNSAVED_SESSION, context="", prompt=call.request.task or "", reason=reason
        ),
        example={"project": PROJECT, "task": "Retry failed uploads.", "ticket": "UP-7"},
    )
    def start(
        self,
        task: str | sessions.NewSession | None = None,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[StartFields],
    ) -> sessions.Started:
        """Begin a session. The reply holds what earlier ones left, and a prompt that includes it."""

    @verb(
        "GET /v1/sessions",
        sessions.SessionsRequest,
        Reach.VIEW,
        operation="list_sessions",
        fallback=lambda *_: sessions.SessionPage(sessions=[], next_cursor=None),
        falls_back_when=("unavailable",),
    )
    def list(
        self, request: sessions.SessionsRequest | None = None, /, **fields: Unpack[SessionsFields]
    ) -> sessions.SessionPage:
        """Sessions, newest first."""

    @verb("GET /v1/sessions/{id}", sessions.ResumeRequest, Reach.ID, operation="get_session")
    def get(
        self, session_id: str, request: sessions.ResumeRequest | None = None, **fields: Unpack[ResumeFields]
    ) -> sessions.Resumed:
        """A session's state and fresh context, to resume it."""

    @verb(
        "POST /v1/sessions/{id}/iterations",
        sessions.Iteration,
        Reach.ID,
        receipt="iterate",
        status=201,
        fallback=_unsaved(sessions.IterationResult),
        example={"summary": "Read the upload code.", "decisions": ["Back off exponentially."]},
    )
    def iterate(
        self,
        session_id: str,
        summary: str | sessions.Iteration | None = None,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[IterationFields],
    ) -> sessions.IterationResult:
        """Record the next iteration. Its decisions and learnings become permanent records."""

    @verb(
        "POST /v1/sessions/{id}/phase",
        sessions.PhaseChange,
        Reach.ID,
        receipt="phase",
        operation="change_phase",
        fallback=lambda call, reason: sessions.PhaseResult(session_id=call.id, phase=call.request.to, reason=reason),
        example={"to": "planning"},
    )
    def phase(
        self,
        session_id: str,
        to: str | sessions.PhaseChange,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[PhaseChangeFields],
    ) -> sessions.PhaseResult:
        """Close the current phase with a summary, and enter another, earlier or later."""

    @verb(
        "POST /v1/sessions/{id}/finalize",
        sessions.Finalize,
        Reach.ID,
        receipt="finalize",
        body_is_optional=True,
        fallback=_unsaved(sessions.FinalizeResult),
        example={"change_required": "Retry failed uploads.", "changes_made": "Added three retries."},
        example_id=examples.ENDED_SESSION_ID,
    )
    def finalize(
        self,
        session_id: str,
        request: sessions.Finalize | None = None,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[FinalizeFields],
    ) -> sessions.FinalizeResult:
        """End the session with a run and a handoff. Repeating it merges what is new."""


class ScratchVerbs(Group[Mode]):
    _prefix, _tag = "scratch.", "sessions"

    @verb(
        "GET /v1/sessions/{id}/scratch",
        NoneType,
        Reach.ID,
        operation="list_scratch",
        fallback=lambda *_: sessions.Scratchpad(values={}),
        falls_back_when=("unavailable",),
    )
    def list(self, session_id: str, *, user: str | None = None) -> sessions.Scratchpad:
        """The whole scratchpad."""

    @verb(
        "PUT /v1/sessions/{id}/scratch/{key}",
        sessions.ScratchValue,
        Reach.ID,
        receipt="scratch",
        operation="put_scratch",
        fallback=lambda call, reason: sessions.ScratchResult(key=call.key, version=None, reason=reason),
        example={"value": "retry-uploads"},
    )
    def put(
        self, session_id: str, key: str, value: Any, *, user: str | None = None, idempotency_key: str | None = None
    ) -> sessions.ScratchResult:
        """Set a value, which may be any JSON. It lasts until the session ends, or a day untouched."""

    @verb("GET /v1/sessions/{id}/scratch/{key}", NoneType, Reach.ID, operation="get_scratch")
    def get(self, session_id: str, key: str, *, user: str | None = None) -> sessions.Scratch:
        """One value."""

    @verb(
        "DELETE /v1/sessions/{id}/scratch/{key}",
        NoneType,
        Reach.ID,
        receipt="unscratch",
        operation="delete_scratch",
        fallback=lambda *_: sessions.ScratchDeleted(deleted=False),
        falls_back_when=("disabled",),
    )
    def delete(
        self, session_id: str, key: str, *, user: str | None = None, idempotency_key: str | None = None
    ) -> sessions.ScratchDeleted:
        """Delete one value. Harmless to repeat."""


class TaskVerbs(Group[Mode]):
    _prefix, _tag = "tasks.", "tasks"

    @verb(
        "POST /v1/tasks",
        NewTask,
        Reach.SCOPE,
        receipt="task",
        operation="add_task",
        status=201,
        example={"project": PROJECT, "title": "Log each retry", "priority": 1},
    )
    def add(
        self, title: str | NewTask | None = None, *, idempotency_key: str | None = None, **fields: Unpack[TaskFields]
    ) -> Record:
        """Put a task in the backlog. A relation of type `blocks` makes another task wait for it.

        One that repeats a live task's `key` or `fingerprint` returns that task.
        """

    @verb(
        "POST /v1/tasks/{id}/move",
        Move,
        Reach.ID,
        receipt="Move",
        operation="move_task",
        example={"to": "testing"},
        example_id=examples.TASK_ID,
    )
    def move(
        self,
        id: str,
        to: str | Move,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[MoveFields],
    ) -> Record:
        """Forward one stage, or back to any. Entering `verified` needs `verified_by`."""

    @verb(
        "POST /v1/tasks/{id}/claim",
        Claim,
        Reach.ID,
        receipt="Claim",
        operation="claim_task",
        example={"assignee": "builder"},
        example_id=examples.BACKLOG_TASK_ID,
    )
    def claim(
        self, id: str, assignee: str | Claim, *, user: str | None = None, idempotency_key: str | None = None
    ) -> Record:
        """Take a backlog task and start it. Of several claimants, one wins and the rest get a conflict."""

    @verb("GET /v1/board", BoardRequest, Reach.VIEW)
    def board(self, request: BoardRequest | None = None, /, **fields: Unpack[BoardFields]) -> Board:
        """The tasks by stage, and those that are ready to be claimed."""


class EventVerbs(Group[Mode]):
    _prefix, _tag = "events.", "events"

    @verb("GET /v1/events/page", EventsRequest, Reach.VIEW, operation="list_events")
    def list(self, request: EventsRequest | None = None, /, **fields: Unpack[EventsFields]) -> EventPage:
        """The events that follow `after`, for a caller that polls. A `reset` says that some are no longer kept."""

    @verb(
        "POST /v1/events",
        NewEvent,
        Reach.SCOPE,
        receipt="publish",
        status=201,
        fallback=lambda _, reason: Published(published=False, reason=reason),
        example={"type": "skill_invoke", "project": PROJECT, "name": "review"},
    )
    def publish(
        self, type: str | NewEvent, *, idempotency_key: str | None = None, **fields: Unpack[EventFields]
    ) -> Published:
        """Tell listeners of an `agent_invoke` or a `skill_invoke`. It is not a record, and lasts as long as the log."""
