"""Tools for the task board."""

from typing import Annotated, Literal

from pydantic import WithJsonSchema

from memoryd.errors import InvalidInputError
from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import LIST_ROOM, Json, brief, leading
from memoryd.mcp.tools.base import Relations, Tags, Tool
from memoryd.schemas.records import Priority, Record
from memoryd.schemas.tasks import STAGES, Stage
from memoryd.schemas.values import Count, OptionalKey

_CARD_FIELD_ROOM = 200
_COLUMN_ROOM = LIST_ROOM // (len(STAGES) + 1)


class Board(Tool):
    """Show tasks by stage. Use it to choose work: ready lists the backlog tasks that nothing blocks."""

    name = "task_board"
    effect = "reads"

    project: str | None = None
    assignee: str | None = None
    limit: Count = 10
    all_projects: bool | None = None

    def run(self, caller: Caller) -> Json:
        board = caller.memory.tasks.board(**caller.scoped(self.given()))
        columns = {stage: _cards(tasks) for stage, tasks in board.columns.items()}
        more = any(len(columns[stage]) < count for stage, count in board.counts.items())
        return {"columns": columns, "counts": board.counts, "ready": _cards(board.ready), "more": more}


class Update(Tool):
    """Change the board: add (title) a task, claim (id, assignee) one before working on it, or move (id, to) it one
    stage forward or back to any."""

    name = "task_update"
    effect = "writes"

    project: str | None = None
    action: Literal["add", "claim", "move"]
    id: OptionalKey = None
    title: str | None = None
    content: str | None = None
    priority: Annotated[Priority, WithJsonSchema({"type": "string"})] = None
    """critical, high, medium or low"""
    tags: Tags = None
    relations: Relations = None
    """type blocked_by waits for the task whose id is in to"""
    assignee: str | None = None
    to: Stage | None = None
    verified_by: str | None = None
    """Needed to enter verified"""

    def run(self, caller: Caller) -> Json:
        tasks = caller.memory.tasks
        match self.action:
            case "add":
                fields = self._fields(("title",), "project", "content", "priority", "tags", "relations", "assignee")
                return brief(tasks.add(**caller.scoped(fields)))
            case "claim":
                return brief(tasks.claim(**caller.owned(self._fields(("id", "assignee")))))
            case "move":
                return brief(tasks.move(**caller.owned(self._fields(("id", "to"), "verified_by"))))

    def _fields(self, required: tuple[str, ...], *optional: str) -> Json:
        for name in required:
            if getattr(self, name) is None:
                raise InvalidInputError.at(name, f"is required to {self.action} a task")
        return self.only("user", *required, *optional, besides=("action",), when=f"to {self.action}")


def _cards(tasks: list[Record]) -> list[Json]:
    return leading((brief(task, room=_CARD_FIELD_ROOM) for task in tasks), room=_COLUMN_ROOM)
