"""Sessions: starting one, reporting on it, ending it, and its scratchpad."""

import os
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from memoryd.schemas.base import NotStored, Reply, Request, omitted_when_absent
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Budget, View
from memoryd.schemas.records import DEFAULT_USER
from memoryd.schemas.values import (
    MAX_ITEMS,
    JsonObject,
    JsonValue,
    Labels,
    Name,
    Number,
    OptionalText,
    blank_as_absent,
    fits_in_metadata,
    storable,
)

MAX_PROSE = 100_000
MAX_POINTS = 200
ROOT_NOT_ALLOWED = "The server may not write under"
"""How the warning begins that a client drops once it has written the files itself."""
EMPTY_PHASE = "empty"
"""The status of a phase summary that has nothing to say."""

SessionStatus = Literal["open", "closed", "finalized"]


def _as_list(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value
    return [item for item in items if blank_as_absent(item) is not None] if isinstance(items, list) else items


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else blank_as_absent(value)


Prose = Annotated[
    Annotated[str, Field(max_length=MAX_PROSE), AfterValidator(storable)] | None, BeforeValidator(blank_as_absent)
]
Points = Annotated[Labels, Field(max_length=MAX_POINTS), BeforeValidator(_as_list)]
OptionalName = Annotated[Name | None, BeforeValidator(_as_text)]


class NewSession(Request):
    user: Name = DEFAULT_USER
    project: Name = GLOBAL
    task: Prose = None
    ticket: OptionalName = None
    feature: OptionalName = None
    project_root: Annotated[OptionalText, BeforeValidator(_path_as_text)] = None
    """The absolute path of the folder that gets the session's readable files."""
    phase: OptionalName = None
    """Defaults to the first of the `phases` setting."""
    paths: Labels = Field(default_factory=list)
    """Files or folders that the work concerns."""
    budget_tokens: Budget = 1_000
    """Of the context."""


class Started(Reply):
    session_id: str
    context: str
    prompt: str
    warnings: list[str] = Field(default_factory=list)
    reason: NotStored | None = omitted_when_absent()


class SessionsRequest(View):
    status: SessionStatus | None = None
    ticket: OptionalName = None
    limit: int = Field(default=50, ge=1, le=MAX_ITEMS)
    cursor: OptionalText = None


class Session(Reply):
    session_id: str
    user: str
    project: str
    status: SessionStatus
    """`closed` after a day without a write. The next write opens it again."""
    phase: str | None
    iterations: int
    task: str | None
    ticket: str | None
    feature: str | None
    project_root: str | None
    paths: list[str]
    started_at: datetime
    active_at: datetime
    host: str | None = omitted_when_absent()
    """The coding agent, for a session that hooks captured. Its `iterations` are its exchanges."""
    branch: str | None = omitted_when_absent()


class SessionPage(Reply):
    sessions: list[Session]
    next_cursor: str | None


class ResumeRequest(Request):
    user: Name | None = None
    """If given, another user's session is not found."""
    budget_tokens: Budget = 1_000


class Resumed(Session):
    context: str
    """As of now."""
    prompt: str
    """Exactly as it was when the session started."""


class Iteration(Request):
    summary: Prose = None
    decisions: Points = Field(default_factory=list)
    learnings: Points = Field(default_factory=list)
    completed: Points = Field(default_factory=list)
    blocked: Points = Field(default_factory=list)
    error: Prose = None


class PhaseChange(Request):
    to: Name
    summary: Prose = None
    """Without it, the summary is assembled from the phase's iterations."""
    decisions: Points = Field(default_factory=list)
    artifacts: Points = Field(default_factory=list)


class Finalize(Request):
    change_required: Prose = None
    """What was asked for, in a sentence or two."""
    changes_made: Prose = None
    """What was done, in a sentence or two. Falls back to `feedback`."""
    feedback: Prose = None
    pr_url: OptionalText = None
    files_modified: Annotated[Labels, BeforeValidator(_as_list)] = Field(default_factory=list)
    notes: Points = Field(default_factory=list)
    """For whoever comes next."""
    score: Number | None = None
    telemetry: Annotated[JsonObject, AfterValidator(fits_in_metadata)] = Field(default_factory=dict)


class ProjectFile(Reply):
    path: str
    """From the project's root, with forward slashes."""
    content: str


class SessionWrite(Reply):
    session_id: str
    written: list[str] = Field(default_factory=list)
    """The project files that were written."""
    files: list[ProjectFile] = Field(default_factory=list)
    """The project files that were not, for the caller to write."""
    warnings: list[str] = Field(default_factory=list)
    reason: NotStored | None = omitted_when_absent()


class IterationResult(SessionWrite):
    id: str | None = None
    iteration: int | None = None
    phase: str | None = None


class PhaseResult(SessionWrite):
    id: str | None = None
    """The summary of the phase that was closed."""
    closed: str | None = None
    phase: str | None = None


class FinalizeResult(SessionWrite):
    run_id: str | None = None
    handoff_id: str | None = None
    change_required: str | None = None
    changes_made: str | None = None
    pr_url: str | None = None


class ScratchKey(Request):
    key: Name


class ScratchValue(Request):
    value: JsonValue


class Scratch(Reply):
    key: str
    value: Any


class ScratchResult(Reply):
    key: str
    version: int | None
    reason: NotStored | None = omitted_when_absent()


class Scratchpad(Reply):
    values: dict[str, Any]


class ScratchDeleted(Reply):
    deleted: bool
