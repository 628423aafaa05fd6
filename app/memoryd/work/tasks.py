"""The board. A task is a record of kind `task`, and its stage is its `status`."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from memoryd.errors import ConflictError, NotFoundError
from memoryd.records.add import Adds
from memoryd.records.change import Changes
from memoryd.records.core import Core, Service, handles, reads, writes
from memoryd.records.read import require
from memoryd.records.task_rules import VERIFIED_BY, stage_of
from memoryd.schemas.base import shown
from memoryd.schemas.queries import Filters, View
from memoryd.schemas.records import NewRecord, Record
from memoryd.schemas.tasks import ON_HOLD, ON_HOLD_UNTIL, STAGES, TASK, Board, BoardRequest, Claim, Move, NewTask
from memoryd.store import queries, selection
from memoryd.store.queries import Summary
from memoryd.store.rows import Stored
from memoryd.store.transaction import Reading, Writing
from memoryd.system.clock import to_micros
from memoryd.verbs import Call
from memoryd.verbs.work import TaskVerbs


class Tasks(Service):
    def __init__(self, core: Core, adds: Adds, changes: Changes) -> None:
        super().__init__(core)
        self._adds = adds
        self._changes = changes

    @writes(TaskVerbs.add)
    def add(self, tx: Writing, call: Call[NewTask]) -> Record:
        new = NewRecord.model_construct(call.request.model_fields_set, **vars(call.request))
        [result] = self._adds.add_all(tx, [self._adds.draft(new)])
        return require(tx, result.id or result.existing_id or "", user=None).record

    @handles(TaskVerbs.add, when_disabled=True)
    def unsaved(self, call: Call[NewTask]) -> Record:
        task, now = call.request, self._core.clock()
        made_up = {"id": self._core.new_id(), "version": 0, "created_at": now, "updated_at": now}
        return Record(**vars(task) | made_up | {"status": task.status or STAGES[0]})

    @writes(TaskVerbs.move)
    def move(self, tx: Writing, call: Call[Move]) -> Record:
        task, move = _live_task(tx, call), call.request
        signed = {VERIFIED_BY: move.verified_by} if move.verified_by and move.to == "verified" else {}
        return self._changes.revise(tx, task, {"status": move.to, "metadata": _released(task) | signed}).record

    @writes(TaskVerbs.claim)
    def claim(self, tx: Writing, call: Call[Claim]) -> Record:
        task = _live_task(tx, call)
        if (stage := stage_of(task.record)) != "backlog":
            raise ConflictError(
                f"Only a backlog task can be claimed, and this one is {stage}. Take another.",
                code="already_claimed",
                record=task.record,
            )
        changes = {"status": "in_progress", "assignee": call.request.assignee, "metadata": _released(task)}
        return self._changes.revise(tx, task, changes).record

    @reads(TaskVerbs.board)
    def board(self, tx: Reading, call: Call[BoardRequest]) -> Board:
        request = call.request
        view = Filters(**request.model_dump(include=set(View.model_fields)))
        chosen = selection.choose(tx, view, self._core.policy.stale_ages)
        unseen = set(selection.hidden_seqs(tx, chosen))
        tasks = [task for task in queries.open_tasks(tx, chosen.scope_ids) if task.seq not in unseen]
        blocked = _blocked(tx, chosen, tasks)
        columns: dict[str, list[Summary]] = {stage: [] for stage in STAGES}
        for task in tasks:
            if request.assignee in (None, task.assignee):
                columns.get(task.status or "", columns["backlog"]).append(task)
        done, total_done = queries.done_tasks(
            tx, chosen.scope_ids, assignee=request.assignee, besides=unseen, limit=request.limit
        )

        def load(some: list[Summary]) -> list[Record]:
            return queries.records(tx, [task.seq for task in some[: request.limit]])

        return Board(
            columns={stage: load(some) for stage, some in columns.items()} | {"done": queries.records(tx, done)},
            counts={stage: len(some) for stage, some in columns.items()} | {"done": total_done},
            ready=load([task for task in columns["backlog"] if task.id not in blocked]),
        )


def _live_task(tx: Reading, call: Call[Any]) -> Stored:
    stored = require(tx, call.id, user=call.user)
    if stored.record.kind != TASK:
        raise NotFoundError(f"The record {shown(call.id)} is not a task. The board lists the tasks.")
    if stored.record.archived_at is not None:
        raise ConflictError("This task is archived. Restore it first.", code="archived", record=stored.record)
    return stored


def _released(task: Stored) -> dict[str, Any]:
    return {name: value for name, value in task.record.metadata.items() if name not in (ON_HOLD, ON_HOLD_UNTIL)}


def _is_still_on_hold(tx: Reading, task: Record) -> bool:
    with suppress(ValueError):
        until = datetime.fromisoformat(str(task.metadata.get(ON_HOLD_UNTIL)))
        return to_micros(until.replace(tzinfo=until.tzinfo or UTC)) > tx.now
    return True


def _blocked(tx: Reading, chosen: selection.Selection, tasks: list[Summary]) -> set[str]:
    """Of the tasks that are not done, the ids of those on hold or waiting on another, and of their children.

    Either of two tasks may hold the relation that blocks one.
    """
    unfinished = {task.seq: task.id for task in tasks}
    ids = set(unfinished.values())
    pairs = [(unfinished.get(seq), to) for seq, to in queries.relations_of_type(tx, chosen.scope_ids, "blocks")]
    pairs += [
        (to, unfinished.get(seq, "")) for seq, to in queries.relations_of_type(tx, chosen.scope_ids, "blocked_by")
    ]
    blocked = {waiting for first, waiting in pairs if first in ids and first != waiting}
    held = queries.records(tx, [task.seq for task in tasks if task.has(ON_HOLD, True)])
    blocked |= {task.id for task in held if _is_still_on_hold(tx, task)}
    children: dict[str, list[str]] = {}
    for seq, parent in queries.relations_of_type(tx, chosen.scope_ids, "child_of"):
        if seq in unfinished:
            children.setdefault(parent, []).append(unfinished[seq])
    ahead = list(blocked & ids)
    while ahead:
        below = children.pop(ahead.pop(), [])
        blocked.update(below)
        ahead += below
    return blocked
