"""Export and import: their options, the shape of a JSONL line, and the import report."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from memoryd.errors import InvalidInputError
from memoryd.schemas.base import Reply, Request, omitted_when_absent
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Extent
from memoryd.schemas.records import DEFAULT_USER, ScopedFields
from memoryd.schemas.values import Count, JsonObject, Name, OptionalKey, OptionalText, OptionalTimestamp

AT_SOURCE = "at_source"
"""The key in metadata that says why an entry arrived in the archive."""
DELETED, REPLACED, ARCHIVED = "deleted", "replaced", "archived"

Source = str | os.PathLike[str] | IO[bytes]
"""A file to import: its path, or the file opened in binary mode."""
OnProgress = Callable[[int, int], None]
"""Called after each batch of an import, with the number of entries done and the total."""
ExportFormat = Literal["jsonl", "markdown", "toon"]
OnConflict = Literal["newer", "keep", "replace"]

MAX_LINE = 64 * 2**20
"""The characters in a line of a file, not counting a record's history."""
PROVENANCE = ("origin", "parents")
"""The fields of a line that name the store which made a version, and the versions that it was made from."""


def _text_encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise ValueError("is not a known encoding; try a name such as windows-1250 or shift_jis") from None
    return name


class Export(Extent):
    format: ExportFormat = "jsonl"


class Import(Request):
    user: Name | None = None
    """Put every record under this user, whatever the file says."""
    project: Name | None = None
    """Put every record in this project, whatever the file says."""
    default_user: Name = DEFAULT_USER
    """The user of entries that name none."""
    default_project: Name = GLOBAL
    """The project of entries that name none."""
    format: OptionalText = None
    """Detected when omitted."""
    encoding: Annotated[OptionalText, AfterValidator(_text_encoding)] = None
    """Such as `windows-1250`. When omitted: UTF-8 or UTF-16, and Windows-1252 for a line that is not UTF-8."""
    name: OptionalText = None
    """The file's name."""
    folder: OptionalText = None
    """Where the file is kept. It tells Markdown files of one name apart, and only its hash is stored."""
    root: OptionalText = None
    """For a transcript, the top of its working tree, from which edited files are named. Else the folder it began in."""
    author: OptionalText = None
    """Whose word the preferences in a Markdown file are. Hooks give those of `user` as instructions."""
    on_conflict: OnConflict = "newer"
    """What to do when a stored record differs from the file's."""
    dry_run: bool = False
    """Report what would happen, and write nothing."""
    _only: tuple[str, str | None] | None = None
    """The user, and perhaps the project, to which the caller's key confines the import."""

    @property
    def is_confined(self) -> bool:
        return self._only is not None

    @property
    def is_for_one_project(self) -> bool:
        return self._only is not None and self._only[1] is not None

    def check_target(self, user: str, project: str) -> None:
        for name, target, allowed in zip(("user", "project"), (user, project), self._only or (), strict=False):
            if allowed not in (None, target):
                raise InvalidInputError.at(
                    name, f"is not one that this key may write; to move the entry, name a {name} on the import"
                )


def named_after(source: object) -> dict[str, str]:
    """The `name` and `folder` of an import from a path."""
    if not isinstance(source, str | os.PathLike):
        return {}
    path: Any = source if hasattr(source, "resolve") else Path(source)  # an upload's paths resolve themselves
    folder, name = (one.encode(errors="replace").decode() for one in (path.parent.resolve().as_posix(), path.name))
    # The folders of a TOON bank give a file's kind and project, and those of a run its ticket.
    is_placed = name.removesuffix(".gz").endswith((".toon", "summary.json", "agent_run.json"))
    return {"name": f"{folder}/{name}" if is_placed else name, "folder": folder}


class EntryVersion(ScopedFields):
    id: OptionalKey = None
    version: Annotated[Count, Field(ge=1)] = 1
    archived_at: OptionalTimestamp = None
    synced_from: Name | None = None
    extra: JsonObject = Field(default_factory=dict)
    """The fields of one of our lines that are none of a record's: its provenance, and any from a later release."""


class Entry(EntryVersion):
    """One record in a file. With a `format_version` it is one of ours, and its id is a record's id."""

    format_version: Count | None = None
    history: list[EntryVersion] = Field(default_factory=list)


class LineFault(Reply):
    line: int
    reason: str


class LineConflict(LineFault):
    id: str
    """The stored record, which was left as it is."""


class Destination(Reply):
    user: str
    project: str
    entries: int
    """Imported, updated or already there."""


class ImportReport(Reply):
    format: str
    imported: int = 0
    updated: int = 0
    skipped: int = 0
    """Entries that the store already holds."""
    past_retention: int = 0
    """Records just written that are old enough for the next compaction to archive."""
    destinations: list[Destination] = Field(default_factory=list)
    """Where the entries went, for the first 1,000 projects."""
    conflicts: list[LineConflict] = Field(default_factory=list)
    errors: list[LineFault] = Field(default_factory=list)
    remarks: list[LineFault] = Field(default_factory=list)
    """Notes that are not errors: why something became no record, or that a legacy encoding was assumed."""
    unlisted: int = 0
    """Conflicts, errors and remarks beyond the first 1,000 of each."""
    reason: Literal["disabled"] | None = omitted_when_absent()
