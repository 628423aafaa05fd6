"""A line of a sync folder: one record as some store last edited it, or a deletion.

No clock decides which edit came after which. A record is cut into parts that can be edited apart: each field, each
entry of the metadata, and each item of a list. A part's value has a stamp, which is a hash of the value and of the
stamps that it replaces. A line names those in `replaces`, so two values are in conflict if neither names the other.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from memoryd.errors import InvalidInputError
from memoryd.schemas.base import Request
from memoryd.schemas.records import BLANK_RECORD, LIST_FIELDS, RECORD_FIELDS, Record, RecordFields, is_blank
from memoryd.schemas.values import MAX_ITEMS, JsonObject, Name
from memoryd.store.columns import canonical
from memoryd.system.json_text import compact_json, without_line_breaks

Fields = dict[str, Any]
"""A record's fields as JSON, without the empty ones. Those of a later release are among them."""

TIMES = ("updated_at", "verified_at")
"""They are not parts: the latest counts."""
ABSENT = ""

_ORDER = {name: place for place, name in enumerate(RecordFields.model_fields)}


class Value(NamedTuple):
    json: str
    """`ABSENT` once it was removed."""
    replaces: frozenset[str]
    stamp: str


@dataclass(frozen=True, eq=False)
class Line:
    ids: frozenset[str]
    """Several, once a record was edited that two stores had each made."""
    fields: Fields
    by: str
    """The user who made the record."""
    origin: str
    """The store that made it."""
    edited_by: str | None
    replaces: Mapping[str, frozenset[str]]

    @cached_property
    def text(self) -> str:
        first, *also = sorted(self.ids)
        fields = sorted(self.fields.items(), key=lambda item: (_ORDER.get(item[0], len(_ORDER)), item[0]))
        replaces = {part: sorted(stamps) for part, stamps in sorted(self.replaces.items())}
        notes = {"by": self.by, "edited_by": self.edited_by, "origin": self.origin, "also": also, "replaces": replaces}
        line = {"id": first, **dict(fields), **{name: note for name, note in notes.items() if note}}
        return without_line_breaks(compact_json(line))

    @cached_property
    def values(self) -> dict[str, Value]:
        """By part. A part that was never set has none."""
        parts, found = parts_of(self.fields), {}
        for part in {**parts, **self.replaces}:
            value, replaces = parts.get(part, ABSENT), self.replaces.get(part, frozenset())
            found[part] = Value(value, replaces, digest(value, *sorted(replaces)))
        return found

    def time(self, name: str) -> float:
        return time_in(self.fields, name)

    @classmethod
    def from_text(cls, text: str) -> "Line":
        """The reverse of `text`."""
        line = cls.trusted(json.loads(text))
        vars(line)["text"] = text
        return line

    @classmethod
    def trusted(cls, value: dict[str, Any]) -> "Line":
        """From the JSON of a line that this store wrote or has checked."""
        fields = {name: one for name, one in value.items() if name not in _NOTES}
        replaces = {part: frozenset(stamps) for part, stamps in value.get("replaces", {}).items() if stamps}
        ids = frozenset([value["id"], *value.get("also", ())])
        return cls(ids, fields, value["by"], value["origin"], value.get("edited_by"), replaces)


class Deletion(NamedTuple):
    id: str

    @property
    def text(self) -> str:
        return compact_json({"id": self.id, "deleted": True})


def _usable_in_a_path(record_id: str) -> str:
    if "/" in record_id:
        raise ValueError("must not hold a slash")
    return record_id


_Id = Annotated[Name, AfterValidator(_usable_in_a_path)]


class _Deleted(Request):
    id: _Id


class _Notes(_Deleted):
    by: Name
    origin: Name
    edited_by: Name | None = None
    also: list[_Id] = Field(default_factory=list, max_length=MAX_ITEMS)
    replaces: dict[str, list[Name]] = Field(default_factory=dict)
    line: JsonObject = Field(exclude=True)
    """All of it, so that no part holds what cannot be stored."""


_NOTES = frozenset(_Notes.model_fields) - {"line"}
# Whatever a line says of these, the receiving store decides them.
_NOT_FROM_A_LINE = {*Record.model_fields.keys() - RECORD_FIELDS, *_NOTES, "deleted"}


def checked(value: Any) -> Line | Deletion:
    """From the JSON of someone else's line."""
    if not isinstance(value, dict):
        raise InvalidInputError.at("line", "must be a JSON object")
    if value.get("deleted") is True:
        return Deletion(_Deleted.parse({"id": value.get("id")}).id)
    notes = _Notes.parse({name: value[name] for name in value.keys() & _NOTES} | {"line": value})
    known = RecordFields.parse({name: value[name] for name in value.keys() & RECORD_FIELDS})
    if is_blank(known):
        raise InvalidInputError.at("content", BLANK_RECORD)
    if known.created_at is None or known.updated_at is None:
        raise InvalidInputError.at("line", "must have created_at and updated_at")
    later = {name: one for name, one in value.items() if name not in RECORD_FIELDS and name not in _NOT_FROM_A_LINE}
    return Line.trusted(later | fields_of(known) | notes.model_dump())


def fields_of(record: Record | RecordFields) -> Fields:
    return {"kind": record.kind} | record.model_dump(mode="json", include=set(RECORD_FIELDS), exclude_defaults=True)


def parts_of(fields: Fields) -> dict[str, str]:
    """Each as JSON. A list is also a part as a whole, which gives its order."""
    parts = {name: canonical(value) for name, value in fields.items() if name != "metadata" and name not in TIMES}
    parts |= {f"metadata.{name}": canonical(value) for name, value in fields.get("metadata", {}).items()}
    return parts | {item_part(name, item): "true" for name in LIST_FIELDS for item in fields.get(name, ())}


def item_part(name: str, item: Any) -> str:
    """By its hash, so that a line does not go on naming a tag that was removed."""
    return f"{name}.{digest(canonical(item))}"


def digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=6).hexdigest()


def time_in(fields: Fields, name: str) -> float:
    return datetime.fromisoformat(fields[name]).timestamp() if name in fields else float("-inf")
