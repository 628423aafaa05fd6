"""Requests that select records (lookup, context, list, clear) and their replies."""

from contextlib import suppress
from datetime import datetime, time, tzinfo
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from memoryd.schemas.base import Reply, Request, omitted_when_absent
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import DEFAULT_USER, Record, RecordChanges
from memoryd.schemas.values import (
    MAX_ITEMS,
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
    storable,
    time_zone,
    whole_day,
)
from memoryd.schemas.where import Where, WriteWhere
from memoryd.system.json_text import parse_json

MAX_QUERY = 10_000
MAX_MATCHES = 200
MAX_FILTER_VALUES = 100
MAX_SHARED = 20

Term = Literal["short", "long"]
Order = Literal["newest", "oldest", "updated"]

Budget = Annotated[int, Field(ge=0, le=1_000_000)]
ContextFormat = Literal["markdown", "toon"]


def _decoded(value: Any) -> Any:
    """A query string can carry an object only as JSON text."""
    return parse_json(value, problem='must be a JSON object, such as {"ref": "a1"}')


def _known_zone(name: str | None) -> str | None:
    time_zone(name)
    return name


class View(Request):
    """Whose records a read sees."""

    user: Name = DEFAULT_USER
    project: Name = GLOBAL
    all_projects: bool = False
    """See every project of this user."""
    include_global: bool = True
    """See this user's `global` project as well."""


class Filters(View):
    kinds: list[Name] = Field(default_factory=list, max_length=MAX_FILTER_VALUES)
    tags: list[Label] = Field(default_factory=list, max_length=MAX_FILTER_VALUES)
    """All of them must be on the record."""
    term: Term | None = None
    """`short` is messages, exchanges and scratch; `long` is the rest."""
    session: OptionalKey = None
    phase: OptionalText = None
    author: OptionalText = None
    sha: OptionalText = None
    pr_number: PrNumber = None
    metadata: Annotated[
        Annotated[JsonObject, Field(max_length=MAX_FILTER_VALUES)] | None, BeforeValidator(_decoded)
    ] = None
    """Each of these top-level entries must equal the record's. It takes no operators; `where` does."""
    where: Where = None
    since: OptionalTimestamp = None
    """Created at or after this time."""
    until: OptionalTimestamp = None
    """Created at or before this time. A date alone means the end of that day."""
    timezone: Annotated[OptionalText, AfterValidator(_known_zone)] = None
    """For days named in the query or a filter: such as `Europe/Berlin` or `-08:00`. UTC if omitted."""
    archived: bool = False
    """Read the archive instead of the live records."""
    include_stale: bool = False
    include_superseded: bool = False

    @model_validator(mode="before")
    @classmethod
    def _dates_as_whole_days(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not (data.get("since") or data.get("until")):
            return data
        bounds = {}
        for name, moment in (("since", time.min), ("until", time.max)):
            if day := whole_day(data.get(name)):
                with suppress(ValueError):  # the field's own check says what is wrong
                    bounds[name] = datetime.combine(day, moment, time_zone(str(data.get("timezone") or "")))
        return data | bounds

    @property
    def zone(self) -> tzinfo:
        return time_zone(self.timezone)

    @property
    def tests_fields(self) -> bool:
        """Whether any filter looks at more than a record's kind."""
        values = (self.session, self.phase, self.author, self.sha, self.pr_number, self.since, self.until)
        return bool(self.tags or self.metadata or self.where) or any(value is not None for value in values)


class SharedScope(Request):
    user: Name
    project: Name = GLOBAL


SharedScopes = Annotated[list[SharedScope], Field(max_length=MAX_SHARED)]


class Lookup(Filters):
    shared: SharedScopes = Field(default_factory=list)
    """Other users' projects to rank together with the caller's own. A key needs a grant for each."""
    query: Annotated[str, Field(max_length=MAX_QUERY), AfterValidator(storable)] | None = None
    """Plain text, never query syntax. One matching term is enough."""
    paths: Labels = Field(default_factory=list)
    fingerprint: OptionalText = None
    limit: Annotated[int, Field(ge=1, le=MAX_MATCHES)] | None = None
    """Defaults to the `max_matches` setting."""
    min_strength: Fraction = 0
    """Leave out matches whose `strength` is lower. 0.5 keeps those that hold about half of what was asked for."""

    @property
    def text(self) -> str:
        return (self.query or "").strip()

    @property
    def asks(self) -> bool:
        """False when the newest records are wanted."""
        return bool(self.text or self.paths or self.fingerprint)


class LookupRequest(Lookup):
    prefix: bool = False
    """For a search box: if no record holds the query's last word, match words that start with it."""
    highlight: bool = False
    """Give each result a `highlight`."""


class Highlight(Reply):
    passage: str
    """The part of the content that matches best, as plain text."""
    words: list[str]
    """The words that matched, as the passage, title, key, tags or paths spell them."""


class Match(Record):
    score: float
    """Comparable within one reply only."""
    why: dict[str, float]
    """The signals that placed this result, each with its part of the score."""
    strength: float | None = omitted_when_absent()
    """How much of what was asked for it holds, from 0 to 1. Unlike `score`, it means the same in every reply."""
    highlight: Highlight | None = omitted_when_absent()


class LookupResult(Reply):
    results: list[Match]
    hint: str | None = omitted_when_absent()
    """Where else to look: in the archive, or in a project of nearly this name. Or how to mend a filter."""


class Listing(Filters):
    include_stale: bool = True
    only_stale: bool = False
    """List just the records that need a re-check."""
    key: OptionalKey = None
    fingerprint: OptionalText = None
    as_of: OptionalTimestamp = None
    """List the versions that were current at this time."""
    order: Order = "newest"
    """By creation, or `updated` for the latest change first."""
    limit: int = Field(default=50, ge=1, le=MAX_ITEMS)
    cursor: OptionalText = None
    """The `next_cursor` of the page before."""


class Page(Reply):
    records: list[Record]
    next_cursor: str | None
    hint: str | None = omitted_when_absent()
    """How to mend a filter that was probably not meant."""


class Clear(Request):
    """Unlike in a read, a blank or empty filter is refused here: it would widen a delete."""

    user: Name
    project: Name | None = None
    all_projects: bool = False
    session: Key | None = None
    kinds: Annotated[list[Name], Field(min_length=1, max_length=MAX_FILTER_VALUES)] | None = None
    term: Term | None = None
    where: WriteWhere | None = None
    dry_run: bool = False
    """Only count."""

    @model_validator(mode="after")
    def _names_its_reach(self) -> Self:
        if (self.project is not None) == self.all_projects:
            raise ValueError("name either a project or all_projects: true")
        if self.where is None and "where" in self.model_fields_set:
            raise ValueError("where must not be null; leave it out to clear without it")
        return self


class ClearResult(Reply):
    cleared: int


class PatchWhere(Request):
    user: Name = DEFAULT_USER
    project: Name = GLOBAL
    """Unlike in a read, `global` does not come with it."""
    all_projects: bool = False
    archived: bool = False
    """Change the archive instead of the live records."""
    where: WriteWhere
    set: RecordChanges
    """The fields to change, as in a patch of one record."""
    dry_run: bool = False
    """Only count."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.set.model_fields_set:
            raise ValueError("set must name a field to change")
        if self.all_projects and self.named("project"):
            raise ValueError("name either a project or all_projects: true")
        return self


class PatchResult(Reply):
    matched: int
    changed: int
    """Those that were not already so."""


class Extent(Request):
    """A part of the store. An omitted user or project means all, and a project does not bring `global`."""

    user: Name | None = None
    project: Name | None = None
    _with_global: bool = False
    """For a project's key that names no project: all that it may read."""

    @property
    def projects(self) -> list[str] | None:
        return None if self.project is None else [self.project, *[GLOBAL] * self._with_global]


class StatsRequest(Extent):
    by_day: bool = False
    """Also count the records by the day of their creation."""
    sessions: bool = False
    """Also count the sessions."""


class ContextRequest(Lookup):
    limit: Annotated[int, Field(ge=1, le=200)] | None = None
    """The most matches to show. Without it, only the budget bounds them."""
    budget_tokens: Budget = 1_000
    max_chars: Annotated[int, Field(ge=0, le=10_000_000)] | None = None
    format: ContextFormat = "markdown"
    current_session: OptionalKey = None
    """The session that the agent is in. Unlike `session`, it filters nothing."""
    current_phase: OptionalText = None
    """The phase that the agent is in. Unlike `phase`, it filters nothing."""
    matches_only: bool = False
    """Show just what matches `query`, `paths` or `fingerprint`: nothing for being pinned, recent or stale."""
    exclude_ids: list[Key] = Field(default_factory=list, max_length=MAX_ITEMS)
    """Records that the agent has already been shown."""


class Context(Reply):
    text: str
    """Empty when there is nothing to show, or no room for it."""
    tokens: int
    """An estimate that errs high."""
    record_ids: list[str]
    """The entries, in the order shown."""
    omitted: int
    """How many more records would have been shown with no limits."""
    hint: str | None = omitted_when_absent()
    """How to mend a filter that was probably not meant."""

    @classmethod
    def empty(cls) -> Self:
        return cls(text="", tokens=0, record_ids=[], omitted=0)
