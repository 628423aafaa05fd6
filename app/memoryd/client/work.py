"""The verbs for sessions, scratchpads, tasks and events."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, Unpack

from memoryd.client.calls import Call, Group, Mode, Verb, by_id, segment
from memoryd.project.placing import without_root_warning, write_returned
from memoryd.schemas import keywords as kw
from memoryd.schemas import sessions as shapes
from memoryd.schemas.base import Request
from memoryd.schemas.events import EventPage, EventsRequest, NewEvent, Published
from memoryd.schemas.records import Record
from memoryd.schemas.tasks import Board, BoardRequest, Claim, Move, NewTask

W = TypeVar("W", bound=shapes.SessionWrite)

UNSAVED_SESSION = "unsaved"


class SessionVerbs(Group[Mode]):
    """Project files that the server hands back are written here, but only under a root that this caller named."""

    def __init__(self, run: Callable[[Call[Any]], Any], scope: dict[str, str], project_root: Path | None) -> None:
        super().__init__(run, scope)
        self._default_root = project_root
        self._roots: dict[str, Path] = {}

    @Verb
    def start(
        self, task: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Start]
    ) -> Call[shapes.Started]:
        """Begin a session. The reply holds what earlier ones left, and a prompt that includes it."""
        named = fields.get("project_root") or self._default_root
        root = Path(named).absolute() if isinstance(named, str | os.PathLike) else None
        new = shapes.NewSession.of(fields, self._scope, task=task, project_root=root and str(root))

        def remember(started: shapes.Started) -> shapes.Started:
            if root is not None:
                self._roots[started.session_id] = root
                started.warnings = without_root_warning(started.warnings)
            return started

        unsaved = shapes.Started(session_id=UNSAVED_SESSION, context="", prompt=new.task or "", reason="unavailable")
        return Call(
            shapes.Started,
            "POST",
            "/v1/sessions",
            new,
            writes=True,
            idempotency_key=idempotency_key,
            fallback=unsaved,
            then=remember,
        )

    @Verb
    def get(self, session_id: str, **fields: Unpack[kw.Resume]) -> Call[shapes.Resumed]:
        """A session's state and fresh context, to resume it."""
        return Call(shapes.Resumed, "GET", by_id("sessions", session_id), query=shapes.ResumeRequest.parse(fields))

    @Verb
    def list(self, **fields: Unpack[kw.Sessions]) -> Call[shapes.SessionPage]:
        """Newest first."""
        request, none = (
            shapes.SessionsRequest.of(fields, self._scope),
            shapes.SessionPage(sessions=[], next_cursor=None),
        )
        return Call(shapes.SessionPage, "GET", "/v1/sessions", query=request, fallback=none)

    @Verb
    def iterate(
        self,
        session_id: str,
        summary: str | None = None,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Iteration],
    ) -> Call[shapes.IterationResult]:
        """Record the next iteration. Its decisions and learnings become permanent records."""
        report = shapes.Iteration.of(fields, summary=summary)
        return self._report(shapes.IterationResult, session_id, "/iterations", report, user, idempotency_key)

    @Verb
    def phase(
        self,
        session_id: str,
        to: str,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.PhaseChange],
    ) -> Call[shapes.PhaseResult]:
        """Close the current phase with a summary, and enter another, earlier or later."""
        return self._report(
            shapes.PhaseResult, session_id, "/phase", shapes.PhaseChange.of(fields, to=to), user, idempotency_key
        )

    @Verb
    def finalize(
        self,
        session_id: str,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Finalize],
    ) -> Call[shapes.FinalizeResult]:
        """End the session with a run and a handoff. Repeating it merges what is new."""
        return self._report(
            shapes.FinalizeResult, session_id, "/finalize", shapes.Finalize.parse(fields), user, idempotency_key
        )

    def _report(
        self, reply: type[W], session_id: str, rest: str, body: Request, user: str | None, key: str | None
    ) -> Call[W]:
        root = self._roots.get(session_id, self._default_root)
        return Call(
            reply,
            "POST",
            by_id("sessions", session_id, rest),
            body,
            user=user,
            writes=True,
            idempotency_key=key,
            fallback=reply(session_id=session_id, reason="unavailable"),
            pointless=session_id == UNSAVED_SESSION,
            then=partial(write_returned, root=root) if root else None,
        )


class ScratchVerbs(Group[Mode]):
    @Verb
    def put(
        self, session_id: str, key: str, value: Any, *, user: str | None = None, idempotency_key: str | None = None
    ) -> Call[shapes.ScratchResult]:
        """Set a value, which may be any JSON."""
        return Call(
            shapes.ScratchResult,
            "PUT",
            _scratch_path(session_id, key),
            shapes.ScratchValue.parse({"value": value}),
            user=user,
            writes=True,
            idempotency_key=idempotency_key,
            fallback=shapes.ScratchResult(key=key, version=None, reason="unavailable"),
            pointless=session_id == UNSAVED_SESSION,
        )

    @Verb
    def get(self, session_id: str, key: str, *, user: str | None = None) -> Call[shapes.Scratch]:
        return Call(shapes.Scratch, "GET", _scratch_path(session_id, key), user=user)

    @Verb
    def list(self, session_id: str, *, user: str | None = None) -> Call[shapes.Scratchpad]:
        path, empty = by_id("sessions", session_id, "/scratch"), shapes.Scratchpad(values={})
        return Call(shapes.Scratchpad, "GET", path, user=user, fallback=empty, pointless=session_id == UNSAVED_SESSION)

    @Verb
    def delete(
        self, session_id: str, key: str, *, user: str | None = None, idempotency_key: str | None = None
    ) -> Call[shapes.ScratchDeleted]:
        """Harmless to repeat."""
        return Call(
            shapes.ScratchDeleted,
            "DELETE",
            _scratch_path(session_id, key),
            user=user,
            writes=True,
            idempotency_key=idempotency_key,
        )


class TaskVerbs(Group[Mode]):
    @Verb
    def add(
        self, title: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Task]
    ) -> Call[Record]:
        """Put a task in the backlog."""
        return Call(
            Record,
            "POST",
            "/v1/tasks",
            NewTask.of(fields, self._scope, title=title),
            writes=True,
            idempotency_key=idempotency_key,
        )

    @Verb
    def move(
        self,
        id: str,
        to: str,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Move],
    ) -> Call[Record]:
        """Forward one stage, or back to any. Entering `verified` needs `verified_by`."""
        return Call(
            Record,
            "POST",
            by_id("tasks", id, "/move"),
            Move.of(fields, to=to),
            user=user,
            writes=True,
            idempotency_key=idempotency_key,
        )

    @Verb
    def claim(
        self, id: str, assignee: str, *, user: str | None = None, idempotency_key: str | None = None
    ) -> Call[Record]:
        """Take a backlog task and start it. Of several claimants, one wins and the rest get a conflict."""
        claim = Claim.parse({"assignee": assignee})
        return Call(
            Record, "POST", by_id("tasks", id, "/claim"), claim, user=user, writes=True, idempotency_key=idempotency_key
        )

    @Verb
    def board(self, **fields: Unpack[kw.Board]) -> Call[Board]:
        return Call(Board, "GET", "/v1/board", query=BoardRequest.of(fields, self._scope))


class EventVerbs(Group[Mode]):
    @Verb
    def publish(self, type: str, *, idempotency_key: str | None = None, **fields: Unpack[kw.Event]) -> Call[Published]:
        """Tell listeners of an `agent_invoke` or a `skill_invoke`."""
        event, unsent = NewEvent.of(fields, self._scope, type=type), Published(published=False, reason="unavailable")
        return Call(
            Published, "POST", "/v1/events", event, writes=True, idempotency_key=idempotency_key, fallback=unsent
        )

    @Verb
    def list(self, **fields: Unpack[kw.Events]) -> Call[EventPage]:
        """The events that follow `after`."""
        return Call(EventPage, "GET", "/v1/events/page", query=EventsRequest.of(fields, self._scope))


def _scratch_path(session_id: str, key: str) -> str:
    return by_id("sessions", session_id, f"/scratch/{segment(shapes.ScratchKey.parse({'key': key}).key)}")
