"""The board's rules. They sit on the write path, so that PUT and PATCH cannot get around them."""

from typing import Any

from memoryd.errors import ConflictError, InvalidInputError
from memoryd.schemas.records import Record
from memoryd.schemas.tasks import STAGES, TASK, Stage

VERIFIED_BY = "verified_by"


def stage_of(task: Record) -> Stage:
    """An imported task may carry another tool's status. It counts as backlog."""
    return next((stage for stage in STAGES if stage == task.status), "backlog")


def check_task_rules(before: Record | None, after: Record) -> Record:
    """Check a change to a task, and return the record to store. A new task may start at any stage."""
    if after.kind != TASK:
        return after
    if before is not None and before.kind != TASK:
        before = None
    if before is not None and after.status == before.status:
        return _still_signed(before, after)
    if after.status not in (None, *STAGES):
        raise InvalidInputError.at("status", f"of a task must be one of {', '.join(STAGES)}")
    stage = stage_of(after)
    changes: dict[str, Any] = {"status": stage}
    if before is not None:
        after = _still_signed(before, after)
        changes |= _moved(before, after, stage)
    if stage == "verified" and not _is_signed(after):
        raise InvalidInputError.at(VERIFIED_BY, "is needed to enter verified: send it with the move, or in metadata")
    return after.model_copy(update=changes)


def _still_signed(before: Record, after: Record) -> Record:
    """New metadata replaces the old, but cannot leave verified work without its verifier."""
    signer = before.metadata.get(VERIFIED_BY)
    if signer and stage_of(before) in ("verified", "done") and not _is_signed(after):
        return after.model_copy(update={"metadata": after.metadata | {VERIFIED_BY: signer}})
    return after


def _is_signed(task: Record) -> bool:
    return bool(str(task.metadata.get(VERIFIED_BY) or "").strip())


def _moved(before: Record, after: Record, stage: Stage) -> dict[str, Any]:
    start, end = STAGES.index(stage_of(before)), STAGES.index(stage)
    if end > start + 1:
        allowed = ", ".join([STAGES[start + 1], *reversed(STAGES[:start])])
        raise ConflictError(
            f"A task moves forward one stage at a time. From {STAGES[start]} it can go to: {allowed}.",
            code="move_not_allowed",
            record=before,
        )
    changes: dict[str, Any] = {}
    if end < STAGES.index("verified") <= start:  # work that went back has to be verified anew
        changes["metadata"] = {name: value for name, value in after.metadata.items() if name != VERIFIED_BY}
    if end == 0 < start and after.assignee == before.assignee:
        changes["assignee"] = None
    return changes
