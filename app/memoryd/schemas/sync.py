"""Syncing a project with a folder: the options, the report, and what waits for a person."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from memoryd.schemas.base import Reply, Request
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import DEFAULT_USER
from memoryd.schemas.values import MAX_ITEMS, Key, Label, Name

Private = Literal["messages", "scratch", "sessions", "preferences"]
"""What stays out of a folder unless it is asked for."""


class SyncScope(Request):
    user: Name = DEFAULT_USER
    project: Name = GLOBAL


class SyncOptions(SyncScope):
    project: Name
    include: list[Private] | None = None
    """If omitted, as at the last sync with this folder."""
    name: Name | None = None
    """The project's name in the folder, if that is not its name here."""
    dry_run: bool = False


class Acknowledge(SyncScope):
    ids: list[Key] | None = Field(default=None, max_length=MAX_ITEMS)
    """If omitted, all."""


class Settle(Request):
    take: list[Label] = Field(default_factory=list, max_length=MAX_ITEMS)
    """The fields that get their other value. The rest stay as they are."""


class Problem(Reply):
    file: str
    line: int | None = None
    reason: str


class Side(Reply):
    value: Any
    by: str
    at: datetime


class Conflict(Reply):
    id: str
    headline: str
    field: str
    """Such as `content` or `metadata.plan`."""
    kept: Side
    others: list[Side]


class Arrival(Reply):
    """A rule, preference or pinned record that a sync added or changed. Agents are given these unasked."""

    id: str
    kind: str
    pinned: bool
    by: str
    text: str


class SyncStatus(Reply):
    synced: bool
    """Whether the project has been synced with a folder."""
    conflicts: list[Conflict]
    arrivals: list[Arrival]
    """Those that nobody has been told of."""


class SyncReport(Reply):
    folder: str
    project: str
    dry_run: bool = False
    sent: int = 0
    """Lines that this store's file gained."""
    added: int = 0
    updated: int = 0
    deleted: int = 0
    merged: int = 0
    """Records that became one with another store's."""
    conflicts: list[Conflict] = Field(default_factory=list)
    arrivals: list[Arrival] = Field(default_factory=list)
    problems: list[Problem] = Field(default_factory=list)
    other_projects: list[str] = Field(default_factory=list)
    """In the folder, if it holds nothing of this project."""


class Acknowledged(Reply):
    ids: list[str]
