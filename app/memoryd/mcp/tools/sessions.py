"""Tools that start a session, report on it and end it."""

from pathlib import Path

from memoryd.errors import InvalidInputError
from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import LIST_ROOM, Json, brief, whole
from memoryd.mcp.tools.base import Budget, Object, Texts, Tool
from memoryd.project.placing import without_root_warning
from memoryd.schemas.sessions import OptionalName, SessionWrite
from memoryd.schemas.values import Key, OptionalKey, OptionalText
from memoryd.system.json_text import compact_json

_DOOR_ONLY = ("session_id", "project_root")
_FILES_TOO_LARGE = "The project files are too large for a reply, and were left out. The records are saved."


class Prepare(Tool):
    """Call before starting a task. Opens a session and returns its session_id and what earlier
    sessions decided and left undone. End it with finalize_session."""

    name = "prepare_agent_task"
    effect = "writes"

    project: str | None = None
    task: str | None = None
    ticket: OptionalName = None
    feature: OptionalName = None
    project_root: OptionalText = None
    """Absolute folder for the session's summary files"""
    phase: str | None = None
    paths: Texts = None
    budget_tokens: Budget = None
    session_id: OptionalKey = None
    """Resume this session instead"""

    def run(self, caller: Caller) -> Json:
        _check_root(caller, self.project_root)
        reply = self._resume(caller, self.session_id) if self.session_id else self._start(caller)
        if caller.roots:
            caller.roots.remember(reply["session_id"], self.project_root)
        return reply

    def _start(self, caller: Caller) -> Json:
        started = caller.memory.sessions.start(**caller.scoped(self.given()))
        if caller.roots:
            started.warnings = without_root_warning(started.warnings)
        return whole(started)

    def _resume(self, caller: Caller, session_id: str) -> Json:
        fields = self.only("user", "budget_tokens", besides=_DOOR_ONLY, when="with session_id")
        return brief(caller.memory.sessions.get(session_id, **caller.owned(fields)), keep=("context",))


class _SessionWrite(Tool):
    effect = "writes"

    session_id: Key
    project_root: OptionalText = None
    """Only after a server restart"""

    def _reply(self, caller: Caller, result: SessionWrite) -> Json:
        if caller.roots:
            caller.roots.remember(result.session_id, self.project_root)
            result = caller.roots.write(result)
        # All or none: a cut file is a corrupt one, and a run's prompt must not arrive without its .gitignore.
        if len(compact_json(whole(result)["files"])) > LIST_ROOM:
            result.files, result.warnings = [], [*result.warnings, _FILES_TOO_LARGE]
        return whole(result) | brief(result, keep=("files", "written", "warnings"))


class Report(_SessionWrite):
    """Record progress in a session after each real step, so that work survives an interruption. Decisions and
    learnings are kept for good."""

    name = "report_progress"

    summary: str | None = None
    decisions: Texts = None
    learnings: Texts = None
    completed: Texts = None
    blocked: Texts = None
    error: str | None = None
    to: OptionalName = None
    """Close the phase and enter this one, e.g. planning, building, validation. Takes summary, decisions, artifacts."""
    artifacts: Texts = None

    def run(self, caller: Caller) -> Json:
        _check_root(caller, self.project_root)
        sessions, both = caller.memory.sessions, ("user", "summary", "decisions")
        if self.to is not None:
            fields = self.only(*both, "to", "artifacts", besides=_DOOR_ONLY, when="with to; report it first")
            return self._reply(caller, sessions.phase(self.session_id, **caller.owned(fields)))
        fields = self.only(*both, "learnings", "completed", "blocked", "error", besides=_DOOR_ONLY, when="without to")
        return self._reply(caller, sessions.iterate(self.session_id, **caller.owned(fields)))


class Finalize(_SessionWrite):
    """Call when the task is done or you must stop. Leaves a handoff for the next session. Call again to add more."""

    name = "finalize_session"

    change_required: str | None = None
    """What was asked, in a sentence or two"""
    changes_made: str | None = None
    """What you did, in a sentence or two"""
    feedback: str | None = None
    pr_url: str | None = None
    files_modified: Texts = None
    notes: Texts = None
    """For whoever comes next"""
    score: float | None = None
    telemetry: Object = None

    def run(self, caller: Caller) -> Json:
        _check_root(caller, self.project_root)
        fields = caller.owned(self.given(without=_DOOR_ONLY))
        return self._reply(caller, caller.memory.sessions.finalize(self.session_id, **fields))


def _check_root(caller: Caller, root: str | None) -> None:
    """A host starts this process in a folder of its own choosing, so a relative path could mean anywhere."""
    if caller.roots and root and not Path(root).is_absolute():
        raise InvalidInputError.at("project_root", "must be an absolute path")
