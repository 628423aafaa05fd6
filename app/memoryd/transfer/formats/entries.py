"""What every format's reader yields, and how a reader's fields become a valid entry."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from memoryd.capture.exchanges import Turn
from memoryd.errors import InvalidInputError
from memoryd.schemas.transfer import Entry
from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.lines import BadLine

if TYPE_CHECKING:
    from memoryd.transfer.formats.source import Source

_TIMES = {"created_at", "updated_at", "verified_at", "expires_at", "archived_at"}
# An invalid value in one of these refuses the entry. In any other field, it is moved to metadata.
_ESSENTIAL = {"content", "user", "project", "metadata", *_TIMES}


class Found(NamedTuple):
    """An entry, as the fields of a record. They are validated later, and one that does not fit goes into metadata.

    `id` is the entry's own, which need only be stable and unique in its scope; a relation's `to` names such an id.
    """

    number: int
    fields: dict[str, Any]
    copy_of: str | None = None
    """The record that memoryd wrote this entry from. Where that record is, the entry adds nothing."""
    known_by: dict[str, Any] | None = None
    """The fields that identify an entry with no id or key, if not all of them do."""
    whole: dict[str, Any] | None = None
    """If other entries were taken out of this one, its fields with them."""
    stored_as: str | None = None
    """The record that an earlier release made from this entry, if it knew the entry by something else."""


class Revision(NamedTuple):
    """An entry with an id, which other files may hold as it was at other times. The latest counts."""

    number: int
    fields: dict[str, Any]
    at: Any
    former: tuple[str, str | None] | None = None
    """Its id and project as they are when it is read as JSON of no known tool."""


class Passage(NamedTuple):
    """A part of a document. It has no id: the import tells it from the others by its heading and its text."""

    number: int
    file: str
    fields: dict[str, Any]
    names: Sequence[str] = ()
    """In a file's first passage: what links may call the file, besides its name."""


class Transcript(NamedTuple):
    """A coding session. Which of its turns are new depends on what the store holds."""

    turns: list[tuple[int, Turn]]
    """Each after its line number, and with its files as the host named them."""
    folder: str
    """Where the session began. Empty if the file does not say."""
    remote: str = ""
    started: str | None = None


class Deletion(NamedTuple):
    """Withdraws the file's earlier entries with an id. It never deletes a stored record."""

    number: int
    id: str


class Tombstone(NamedTuple):
    """An entry that was deleted at its source. It matters only to a record that an earlier import made."""

    number: int
    id: str
    fields: dict[str, Any]


class Remark(NamedTuple):
    """Why something that is not an error became no record."""

    number: int
    reason: str


Item = Found | Revision | Passage | Transcript | Deletion | Tombstone | Remark | BadLine


class Format(NamedTuple):
    name: str
    recognises: Callable[["Source"], bool]
    """Whether a file is in this format. It should look only at the start of the file."""
    read: Callable[["Source"], Iterable[Item]]
    has_local_ids: bool = False
    """Whether unrelated files may use the same ids and keys."""


def some_of(names: Sequence[str]) -> str:
    """For a message: the first few, quoted, and how many more there are."""
    shown = json.dumps([name[:60] for name in names[:20]], ensure_ascii=False)[1:-1]
    printable = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in shown)
    return f"{printable} and {len(names) - 20} more" if names[20:] else printable


def header_remark(number: int, names: Sequence[str]) -> list[Remark]:
    return [Remark(number, f"The header ({some_of(names)}) describes the file, and is not stored.")] if names else []


def validated(fields: dict[str, Any]) -> Entry:
    try:
        entry = Entry.parse(fields)
    except InvalidInputError as error:
        misfits = {re.split(r"[.\[]", fault["field"])[0] for fault in error.errors}
        respelled = {name: times.respelled(fields[name]) for name in misfits & _TIMES & fields.keys()}
        if any(one is not fields[name] and one != fields[name] for name, one in respelled.items()):
            return validated(fields | respelled)
        if (
            "format_version" in fields
            or misfits & _ESSENTIAL
            or not misfits <= fields.keys() & Entry.model_fields.keys()
        ):
            raise
        # Another tool's `status` or `source` need not look like ours.
        kept = {name: value for name, value in fields.items() if name not in misfits}
        return validated(field_values.record(rest={name: fields[name] for name in sorted(misfits)}, **kept))
    if any(earlier.version >= later.version for earlier, later in pairwise([*entry.history, entry])):
        raise InvalidInputError.at("history", "must hold versions in rising order, all below the record's own")
    return entry
