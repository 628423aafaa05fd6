"""Renaming a project, and merging one into another."""

from pydantic import Field

from memoryd.schemas.base import Reply, Request
from memoryd.schemas.records import DEFAULT_USER
from memoryd.schemas.values import Name


class _Move(Request):
    user: Name = DEFAULT_USER
    project: Name
    dry_run: bool = False
    """Report what would happen, and change nothing."""


class RenameProject(_Move):
    to: Name
    """A name that holds no records."""


class MergeProject(_Move):
    into: Name
    """If it holds no records, the merge is a rename."""


class KeyClash(Reply):
    """Two live records had one kind and key."""

    kept: str
    """The id of the one that was updated last. It keeps the key."""
    other: str
    archived: bool
    """True if the other said the same and went to the archive. Else its project's name was added to its key."""


class MovedProject(Reply):
    user: str
    project: str
    to: str
    records: int
    """Those that moved, live and archived."""
    clashes: list[KeyClash] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    dry_run: bool
