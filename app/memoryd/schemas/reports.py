"""What the store says about itself: counts, the policy in force, compaction, health, backups and checks."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from memoryd.schemas.base import Reply, Request, omitted_when_absent
from memoryd.schemas.queries import Extent
from memoryd.schemas.values import MAX_ITEMS, Name, OptionalText

Days = Annotated[float, Field(ge=0, le=36_500)]


class Lifetime(Request):
    """How long the records of one kind live."""

    days: Days | None = None
    """Archived at this age. 0 is for good; unset is `retention_days`."""
    stale_days: Days | None = None
    """Stale at this age, and archived `stale_grace_days` later. Takes the place of `days`."""
    stale_days_by_category: dict[Name, Days] = Field(default_factory=dict)
    keep_newest: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Only this many stay live in a scope. Those of an open session are never archived."""
    ends_with_session: bool = False


class PolicyReport(Reply):
    enabled: bool
    retention_days: float
    archive_days: float | None
    stale_grace_days: float
    dedup_window_seconds: float
    max_matches: int
    compact_interval_seconds: float
    compact_threshold: int
    lifetimes: dict[str, Lifetime]
    """By kind. Any other kind lives `retention_days`."""


class Counts(Reply):
    records: int
    """Live records, stale and superseded ones included."""
    archived: int
    kinds: dict[str, int]
    """Live records by kind."""


class Stats(Counts):
    stale: int
    pending_embeddings: int
    compacted_at: datetime | None
    by_day: dict[date, int] | None = omitted_when_absent()
    """Live and archived records by the UTC day of `created_at`, the earliest first."""
    sessions: int | None = omitted_when_absent()
    """Live sessions. `kinds` leaves out those that hooks captured, which have no record but their exchanges."""


class Project(Counts):
    user: str
    project: str
    former_names: list[str] | None = omitted_when_absent()
    """Those that it had before a rename or a merge. They still lead to it."""


class ProjectsRequest(Extent):
    limit: Annotated[int, Field(ge=1, le=MAX_ITEMS)] | None = None
    """The size of a page. Without it, the reply holds them all."""
    cursor: OptionalText = None
    """The `next_cursor` of the page before."""


class Projects(Reply):
    projects: list[Project]
    next_cursor: str | None = omitted_when_absent()
    """Only on a page that is not the last."""
    renamed: dict[str, str] | None = omitted_when_absent()
    """For one user: by each former name, the present one. It covers every page, and projects that are empty now."""


class Compact(Request):
    """Compaction takes no options."""


class CompactResult(Reply):
    archived: int
    deleted: int
    """Archived records removed for good because `archive_days` had passed."""
    files_rewritten: int


class Health(Reply):
    status: Literal["ok", "degraded"]
    version: str
    enabled: bool
    problems: list[str]


class BackedUp(Reply):
    path: Path
    records: int
    """Live and archived."""
    bytes: int


class Restored(Reply):
    records: int
    set_aside: list[Path]
    """The folders that hold what was there before."""


class Finding(Reply):
    part: Literal["database", "index", "files"]
    detail: str


class Diagnosis(Reply):
    status: Literal["ok", "repairable", "repaired", "damaged"]
    records: int | None
    """None when the database cannot be read."""
    findings: list[Finding]
    set_aside: list[Path]
    """Folders of earlier files and databases, which erasure does not reach."""
