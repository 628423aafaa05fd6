"""The task board, and the graph of relations."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from memoryd.schemas.base import Reply, Request
from memoryd.schemas.queries import View
from memoryd.schemas.records import Record, ScopedFields
from memoryd.schemas.values import MAX_ITEMS, Label, Name, OptionalText

TASK = "task"
MAX_DEPTH = 5
ON_HOLD, ON_HOLD_UNTIL = "on_hold", "on_hold_until"
"""In metadata. A task on hold is not ready until it is moved, or until that time."""

Stage = Literal["backlog", "in_progress", "testing", "verified", "done"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class NewTask(ScopedFields):
    kind: Literal["task"] = "task"
    title: Label


class Move(Request):
    to: Stage
    verified_by: OptionalText = None
    """Who or what checked the work. Needed to enter `verified`."""


class Claim(Request):
    assignee: Label


class BoardRequest(View):
    assignee: OptionalText = None
    limit: int = Field(default=100, ge=1, le=MAX_ITEMS)
    """The most tasks to return for each stage."""


class Board(Reply):
    columns: dict[str, list[Record]]
    """By stage, the most urgent first and then the oldest. `done` has the newest first."""
    counts: dict[str, int]
    ready: list[Record]
    """Backlog tasks that no unfinished task blocks."""


class RelatedRequest(Request):
    user: Name | None = None
    """If given, another user's record is not found."""
    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 1
    limit: int = Field(default=200, ge=1, le=MAX_ITEMS)


class Neighbour(Record):
    distance: int


class Edge(Reply):
    source: str
    """The record that holds the relation."""
    type: str
    to: str


class Related(Reply):
    records: list[Neighbour]
    """The nearest first, without the record asked about."""
    relations: list[Edge]
    truncated: bool
