"""The task board."""

from typing import Annotated

from fastapi import Path, Query

from memoryd.api.examples import BACKLOG_TASK_ID, PROJECT, TASK_ID, body, example
from memoryd.api.routes.base import IdempotencyKey, OpenMemory, Owner, router
from memoryd.schemas.records import Record
from memoryd.schemas.tasks import Board, BoardRequest, Claim, Move, NewTask

routes = router("tasks")


@routes.post("/v1/tasks", status_code=201)
def add_task(
    memory: OpenMemory,
    task: Annotated[NewTask, body(project=PROJECT, title="Log each retry", priority=1)],
    key: IdempotencyKey = None,
) -> Record:
    """Put a task in the backlog. A relation of type `blocks` makes another task wait for it."""
    return memory.tasks.add(task, idempotency_key=key)


@routes.post("/v1/tasks/{id}/move")
def move_task(
    memory: OpenMemory,
    id: Annotated[str, Path(openapi_examples=example(TASK_ID))],
    move: Annotated[Move, body(to="testing")],
    user: Owner = None,
    key: IdempotencyKey = None,
) -> Record:
    """Forward one stage, or back to any."""
    return memory.tasks.move(id, move, user=user, idempotency_key=key)


@routes.post("/v1/tasks/{id}/claim")
def claim_task(
    memory: OpenMemory,
    id: Annotated[str, Path(openapi_examples=example(BACKLOG_TASK_ID))],
    claim: Annotated[Claim, body(assignee="builder")],
    user: Owner = None,
    key: IdempotencyKey = None,
) -> Record:
    """Take a backlog task and start it. Of several claimants, one wins and the rest get 409."""
    return memory.tasks.claim(id, claim, user=user, idempotency_key=key)


@routes.get("/v1/board")
def board(memory: OpenMemory, request: Annotated[BoardRequest, Query()]) -> Board:
    """The tasks by stage, and those that are ready to be claimed."""
    return memory.tasks.board(request)
