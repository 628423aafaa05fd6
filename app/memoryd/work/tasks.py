"""`memory.tasks`: the board. A task is a record of kind `task`, and its stage is its `status`."""

from collections.abc import Callable
from typing import Any, Unpack

from memoryd.errors import ConflictError, NotFoundError
from memoryd.records.core import Core
from memoryd.records.idempotency import attempt, once
from memoryd.records.read import require
from memoryd.records.task_rules import VERIFIED_BY, stage_of
from memoryd.schemas import keywords as kw
from memoryd.schemas.base import Request, shown
from memoryd.schemas.queries import Filters, View
from memoryd.schemas.records import NewRecord, Record
from memoryd.schemas.tasks import STAGES, TASK, Board, BoardRequest, Claim, Move, NewTask
from memoryd.store import queries, selection
from memoryd.store.queries import Summary
from memoryd.store.transaction import Reading, Writing


class Tasks:
    def __init__(self, core: Core) -> None:
        self._core = core

    def add(
        self, title: str | NewTask | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Task]
    ) -> Record:
        """Put a task in the backlog. One that repeats a live task's `key` or `fingerprint` returns that task."""
        core = self._core
        task = core.redacted(core.scoped(NewTask, title, fields, first="title"))
        new = NewRecord.model_construct(task.model_fields_set, **vars(task))
        if not core.settings.enabled:
            unsaved = {"id": core.new_id(), "version": 0, "created_at": core.clock(), "updated_at": core.clock()}
            return Record(**vars(task) | unsaved | {"status": task.status or STAGES[0]})

        def write(tx: Writing) -> Record:
            [result] = core.adds.add_all(tx, [core.adds.draft(new)])
            return require(tx, result.id or result.existing_id or "", user=None).record

        return core.store.write(once(attempt(idempotency_key, "task", task, user=task.user), Record, write))

    def move(
        self,
        id: str,
        to: str | Move,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Move],
    ) -> Record:
        """Forward one stage, or back to any. Entering `verified` needs `verified_by`."""
        move = to if isinstance(to, Move) else Move.parse({"to": to, **fields})

        def changes(task: Record) -> dict[str, Any]:
            signed = {VERIFIED_BY: move.verified_by} if move.verified_by and move.to == "verified" else {}
            return {"status": move.to, "metadata": task.metadata | signed}

        return self._change(id, move, changes, user, idempotency_key)

    def claim(
        self, id: str, assignee: str | Claim, *, user: str | None = None, idempotency_key: str | None = None
    ) -> Record:
        """Take a backlog task and start it. Of several claimants, one wins and the rest get a conflict."""
        claim = assignee if isinstance(assignee, Claim) else Claim.parse({"assignee": assignee})

        def changes(task: Record) -> dict[str, Any]:
            if stage_of(task) != "backlog":
                raise ConflictError(
                    f"Only a backlog task can be claimed, and this one is {stage_of(task)}. Take another.",
                    code="already_claimed",
                    record=task,
                )
            return {"status": "in_progress", "assignee": claim.assignee}

        return self._change(id, claim, changes, user, idempotency_key)

    def board(self, request: BoardRequest | None = None, /, **fields: Unpack[kw.Board]) -> Board:
        request = self._core.scoped(BoardRequest, request, fields)
        with self._core.store.read() as tx:
            view = Filters(**request.model_dump(include=set(View.model_fields)))
            chosen = selection.choose(tx, view, self._core.policy.stale_ages)
            unseen = set(selection.hidden_seqs(tx, chosen))
            tasks = [task for task in queries.tasks(tx, chosen.scope_ids) if task.seq not in unseen]
            blocked = _blocked(tx, chosen, tasks)
            columns: dict[str, list[Summary]] = {stage: [] for stage in STAGES}
            for task in tasks:
                if request.assignee in (None, task.assignee):
                    columns.get(task.status or "", columns["backlog"]).append(task)
            columns["done"].sort(reverse=True)

            def load(some: list[Summary]) -> list[Record]:
                return queries.records(tx, [task.seq for task in some[: request.limit]])

            return Board(
                columns={stage: load(some) for stage, some in columns.items()},
                counts={stage: len(some) for stage, some in columns.items()},
                ready=load([task for task in columns["backlog"] if task.id not in blocked]),
            )

    def _change(
        self,
        task_id: str,
        request: Request,
        changes: Callable[[Record], dict[str, Any]],
        user: str | None,
        key: str | None,
    ) -> Record:
        def write(tx: Writing) -> Record:
            stored = require(tx, task_id, user=user)
            if stored.record.kind != TASK:
                raise NotFoundError(f"The record {shown(task_id)} is not a task. The board lists the tasks.")
            if stored.record.archived_at is not None:
                raise ConflictError("This task is archived. Restore it first.", code="archived", record=stored.record)
            return self._core.writes.revise(tx, stored, changes(stored.record)).record

        return self._core.store.write(
            once(attempt(key, type(request).__name__, task_id, request, user=user), Record, write)
        )


def _blocked(tx: Reading, chosen: selection.Selection, tasks: list[Summary]) -> set[str]:
    """The ids of the tasks that wait on one that is not done, whichever of the two holds the relation."""
    unfinished = {task.seq: task.id for task in tasks if task.status != "done"}
    ids = set(unfinished.values())
    pairs = [(unfinished.get(seq), to) for seq, to in queries.relations_of_type(tx, chosen.scope_ids, "blocks")]
    pairs += [
        (to, unfinished.get(seq, "")) for seq, to in queries.relations_of_type(tx, chosen.scope_ids, "blocked_by")
    ]
    return {waiting for first, waiting in pairs if first in ids and first != waiting}
