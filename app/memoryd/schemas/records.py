"""The record, as callers send it and as it is stored, and the outcomes of writing one."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator, model_validator

from memoryd.schemas.base import NotStored, Reply, Request, omitted_when_absent
from memoryd.schemas.kinds import EXCHANGE, MESSAGE, plain_kind
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.values import (
    MAX_ITEMS,
    Content,
    Count,
    Fraction,
    JsonObject,
    Key,
    Label,
    Labels,
    Name,
    OptionalKey,
    OptionalText,
    OptionalTimestamp,
    PrNumber,
    Text,
    blank_as_absent,
)

DEFAULT_USER = "default"
SUPERSEDES = "supersedes"
LIST_FIELDS = ("tags", "paths", "links", "relations")
SHORT_TERM_KINDS = (MESSAGE, "scratch", EXCHANGE)
SESSION_KIND = "session"
OPEN, CLOSED, FINALIZED = "open", "closed", "finalized"
_COMPUTED = {"stale", "superseded_by"}
MAX_BATCH = 1_000
BLANK_RECORD = "at least one of content and title must not be blank, except in a message that has metadata"


def _number_or_word(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise ValueError("must be a whole number from 0 (most urgent), or a word such as high") from None


Priority = Annotated[Count | Name | None, WrapValidator(_number_or_word), BeforeValidator(blank_as_absent)]


class Link(Request):
    url: Label
    type: OptionalText = None


class Relation(Request):
    type: Name
    """Free text. `supersedes` hides the other record from lookup, lists and context."""
    to: Key
    """The other record's id."""


class RecordFields(Request):
    """What a caller may set on a record."""

    kind: Name = "note"
    """Free text. It picks the lifetime."""
    key: OptionalKey = None
    """A name, unique among the live records of one scope and kind."""
    title: Annotated[Text | None, AfterValidator(lambda title: title or None)] = None
    content: Content = ""
    session: OptionalKey = None
    author: OptionalText = None
    source: OptionalText = None
    phase: OptionalText = None
    iteration: Count | None = None
    tags: Labels = Field(default_factory=list)
    paths: Labels = Field(default_factory=list)
    """Files or folders that the record concerns."""
    links: list[Link] = Field(default_factory=list, max_length=MAX_ITEMS)
    relations: list[Relation] = Field(default_factory=list, max_length=MAX_ITEMS)
    severity: OptionalText = None
    fingerprint: OptionalText = None
    """The identity of an incident. Two records with one fingerprint are duplicates, whatever they say."""
    sha: OptionalText = None
    pr_number: PrNumber = None
    status: OptionalText = None
    assignee: OptionalText = None
    priority: Priority = None
    category: OptionalText = None
    """For `research`: the class that sets how soon it goes stale."""
    confidence: Fraction | None = None
    pinned: bool = False
    """A pinned record is never stale or archived."""
    metadata: JsonObject = Field(default_factory=dict)
    created_at: OptionalTimestamp = None
    updated_at: OptionalTimestamp = None
    verified_at: OptionalTimestamp = None
    expires_at: OptionalTimestamp = None
    """When the record goes stale, whatever its kind."""

    def sent(self) -> dict[str, Any]:
        """The record fields that the caller gave. A null creation or update time counts as not given."""
        values = {name: getattr(self, name) for name in self.model_fields_set & RECORD_FIELDS}
        for name in ("created_at", "updated_at"):
            if values.get(name) is None:
                values.pop(name, None)
        return values


RECORD_FIELDS = frozenset(RecordFields.model_fields)


class ScopedFields(RecordFields):
    user: Name = DEFAULT_USER
    project: Name = GLOBAL

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if is_blank(self):
            raise ValueError(BLANK_RECORD)
        return self


class NewRecord(ScopedFields):
    dedup: bool = True
    """False stores the record even if it repeats a recent one."""
    similar: bool = False
    """Also return the live records that this one most resembles, so that an outdated one can be superseded."""


class Batch(Request):
    records: list[NewRecord] = Field(max_length=MAX_BATCH)


class RecordChanges(RecordFields):
    merge_metadata: JsonObject | None = None
    """Change only these entries of the metadata, at any depth. Null removes one."""

    def sent_over(self, stored: "Record | None") -> dict[str, Any]:
        """The record fields to change."""
        values = self.sent()
        if self.merge_metadata:
            before = values.get("metadata", stored.metadata if stored else {})
            values["metadata"] = _merged(before, self.merge_metadata)
        return values


def _merged(before: Any, changes: Any) -> Any:
    """JSON Merge Patch (RFC 7396)."""
    if not isinstance(changes, dict):
        return changes
    before = before if isinstance(before, dict) else {}
    after = before | {name: _merged(before.get(name), value) for name, value in changes.items()}
    return {name: value for name, value in after.items() if value is not None or name not in changes}


class Upsert(NewRecord, RecordChanges):
    key: Key
    expected_version: Count | None = None
    """Write only if the stored record has this version; 0 means that there must be none."""
    expected_id: Key | None = None
    """Write only if the key still names this record. One that was deleted and made again has another id."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        """A merge needs no text, since the stored record has it."""
        if is_blank(self) and not self.merge_metadata:
            raise ValueError(BLANK_RECORD)
        return self


class UpsertBatch(Batch):
    records: list[Upsert] = Field(max_length=MAX_BATCH)  # type: ignore[assignment]


class Patch(RecordChanges):
    expected_version: Count | None = None
    """Write only if the stored record has this version."""


class Delete(Request):
    user: Name | None = None
    """If given, another user's record is not found."""
    expected_version: Count | None = None
    """Delete only if the stored record has this version."""


class Record(Reply):
    """A stored record. Its fields carry no input limits, so whatever was once accepted always loads."""

    id: str
    version: int
    user: str
    project: str
    kind: str
    key: str | None = None
    title: str | None = None
    content: str = ""
    session: str | None = None
    author: str | None = None
    source: str | None = None
    phase: str | None = None
    iteration: int | None = None
    tags: list[str] = Field(default_factory=list)
    paths: list[str] = Field(default_factory=list)
    links: list[Link] = Field(default_factory=list)
    relations: list[Relation] = Field(default_factory=list)
    severity: str | None = None
    fingerprint: str | None = None
    sha: str | None = None
    pr_number: int | None = None
    status: str | None = None
    assignee: str | None = None
    priority: int | str | None = None
    category: str | None = None
    confidence: float | None = None
    pinned: bool = False
    metadata: dict[str, Any] = Field(default_factory=dict)
    created_at: datetime
    updated_at: datetime
    verified_at: datetime | None = None
    expires_at: datetime | None = None
    archived_at: datetime | None = None
    synced_from: str | None = omitted_when_absent()
    """The person who made it, if it came from someone else through a sync."""
    stale: bool = False
    """True when the record needs a re-check. Worked out at each read, never stored."""
    superseded_by: str | None = omitted_when_absent()
    """The id of the record that replaces this one. Worked out at each read, never stored."""

    @property
    def touched_at(self) -> datetime:
        """The moment that the record's age runs from."""
        return max(self.updated_at, self.verified_at or self.updated_at)

    def to_json(self) -> str:
        """The stored form: compact, without empty or computed fields."""
        return self.model_dump_json(
            exclude_defaults=True, exclude=_COMPUTED if self.stale or self.superseded_by else None
        )

    def says_the_same_as(self, other: "Record") -> bool:
        """Whether the two differ in nothing that makes a new version."""
        return all(
            same_json(getattr(self, name), getattr(other, name))
            for name in RECORD_FIELDS - {"updated_at", "verified_at"}
        )


def is_blank(record: RecordFields | Record) -> bool:
    """A turn in which the model only calls a tool has no text, and the call is in its metadata."""
    has_text = record.content.strip() or (record.title or "").strip()
    return not has_text and not (record.metadata and plain_kind(record.kind) == MESSAGE)


def same_json(one: Any, other: Any) -> bool:
    """Equality that keeps true apart from 1, as JSON does and Python does not."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_json(one[name], other[name]) for name in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_json, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


class Similar(Record):
    strength: float
    """How much it resembles the record that was sent, from 0 to 1."""


class AddResult(Reply):
    added: bool
    id: str | None = omitted_when_absent()
    reason: Literal["duplicate", NotStored] | None = omitted_when_absent()
    existing_id: str | None = omitted_when_absent()
    similar: list[Similar] | None = omitted_when_absent()
    warnings: list[str] | None = omitted_when_absent()
    """Names that are probably not what was meant, such as a project with a trailing space."""


class BatchResult(Reply):
    results: list[AddResult]


class UpsertResult(Reply):
    id: str | None
    version: int | None
    created: bool
    reason: NotStored | None = omitted_when_absent()
    similar: list[Similar] | None = omitted_when_absent()
    warnings: list[str] | None = omitted_when_absent()
    """Names that are probably not what was meant, such as a project with a trailing space."""


class UpsertBatchResult(Reply):
    results: list[UpsertResult]


class HistoryRequest(Request):
    user: Name | None = None
    """If given, another user's record is not found."""
    limit: Annotated[int, Field(ge=1, le=MAX_ITEMS)] | None = None
    """Only the latest versions, up to this many. When omitted, all."""
    cursor: OptionalText = None
    """The `next_cursor` of the page before."""


class History(Reply):
    versions: list[Record]
    """Oldest first. The first page ends with the current one."""
    next_cursor: str | None = omitted_when_absent()
    """Leads to earlier versions, if there are any."""
