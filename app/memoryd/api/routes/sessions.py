"""Sessions and their scratchpads."""

from typing import Annotated

from fastapi import Path, Query

from memoryd.api.examples import ENDED_SESSION_ID, PROJECT, SESSION_ID, body, example
from memoryd.api.fast_path import direct
from memoryd.api.routes.base import IdempotencyKey, OpenMemory, Owner, router
from memoryd.schemas import sessions as shapes

routes = router("sessions")

SessionId = Annotated[str, Path(openapi_examples=example(SESSION_ID))]
ScratchKey = Annotated[str, Path(openapi_examples=example("branch"))]


@routes.post("/v1/sessions", status_code=201)
@direct
def start_session(
    memory: OpenMemory,
    new: Annotated[shapes.NewSession | None, body(project=PROJECT, task="Retry failed uploads.", ticket="UP-7")] = None,
    key: IdempotencyKey = None,
) -> shapes.Started:
    """Begin a session. The reply holds what earlier ones left, and a prompt that includes it."""
    return memory.sessions.start(new or shapes.NewSession(), idempotency_key=key)


@routes.get("/v1/sessions")
def list_sessions(memory: OpenMemory, request: Annotated[shapes.SessionsRequest, Query()]) -> shapes.SessionPage:
    """Sessions, newest first."""
    return memory.sessions.list(request)


@routes.get("/v1/sessions/{id}")
def get_session(memory: OpenMemory, id: SessionId, request: Annotated[shapes.ResumeRequest, Query()]) -> shapes.Resumed:
    """A session's state and fresh context, to resume it."""
    return memory.sessions.get(id, request)


@routes.post("/v1/sessions/{id}/iterations", status_code=201)
def iterate(
    memory: OpenMemory,
    id: SessionId,
    report: Annotated[shapes.Iteration, body(summary="Read the upload code.", decisions=["Back off exponentially."])],
    user: Owner = None,
    key: IdempotencyKey = None,
) -> shapes.IterationResult:
    """Record the next iteration. Its decisions and learnings become permanent records."""
    return memory.sessions.iterate(id, report, user=user, idempotency_key=key)


@routes.post("/v1/sessions/{id}/phase")
def change_phase(
    memory: OpenMemory,
    id: SessionId,
    change: Annotated[shapes.PhaseChange, body(to="planning")],
    user: Owner = None,
    key: IdempotencyKey = None,
) -> shapes.PhaseResult:
    """Close the current phase with a summary, and enter another, earlier or later."""
    return memory.sessions.phase(id, change, user=user, idempotency_key=key)


@routes.post("/v1/sessions/{id}/finalize")
def finalize(
    memory: OpenMemory,
    id: Annotated[str, Path(openapi_examples=example(ENDED_SESSION_ID))],
    sent: Annotated[
        shapes.Finalize | None, body(change_required="Retry failed uploads.", changes_made="Added three retries.")
    ] = None,
    user: Owner = None,
    key: IdempotencyKey = None,
) -> shapes.FinalizeResult:
    """End the session with a run and a handoff. Repeating it merges what is new."""
    return memory.sessions.finalize(id, sent, user=user, idempotency_key=key)


@routes.get("/v1/sessions/{id}/scratch")
def list_scratch(memory: OpenMemory, id: SessionId, user: Owner = None) -> shapes.Scratchpad:
    """The whole scratchpad."""
    return memory.scratch.list(id, user=user)


@routes.put("/v1/sessions/{id}/scratch/{key:path}")
def put_scratch(
    memory: OpenMemory,
    id: SessionId,
    key: ScratchKey,
    sent: Annotated[shapes.ScratchValue, body(value="retry-uploads")],
    user: Owner = None,
    idempotency_key: IdempotencyKey = None,
) -> shapes.ScratchResult:
    """Set a value, which may be any JSON. It lasts until the session ends, or a day untouched."""
    return memory.scratch.put(id, key, sent.value, user=user, idempotency_key=idempotency_key)


@routes.get("/v1/sessions/{id}/scratch/{key:path}")
def get_scratch(memory: OpenMemory, id: SessionId, key: ScratchKey, user: Owner = None) -> shapes.Scratch:
    """One value."""
    return memory.scratch.get(id, key, user=user)


@routes.delete("/v1/sessions/{id}/scratch/{key:path}")
def delete_scratch(
    memory: OpenMemory, id: SessionId, key: ScratchKey, user: Owner = None, idempotency_key: IdempotencyKey = None
) -> shapes.ScratchDeleted:
    """Delete one value. Harmless to repeat."""
    return memory.scratch.delete(id, key, user=user, idempotency_key=idempotency_key)
