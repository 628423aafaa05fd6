"""Lifetimes by kind. The policy is applied when it is needed and never stamped on a record."""

import math
from typing import TypeVar

from memoryd.config import Settings
from memoryd.schemas.kinds import KEPT_KINDS, MESSAGE, plain_kind
from memoryd.schemas.records import OPEN, SESSION_KIND, Record
from memoryd.schemas.reports import Lifetime, PolicyReport
from memoryd.system.clock import DAY, to_micros

R = TypeVar("R", bound=Record)

_FOR_GOOD = Lifetime(days=0)
_ORDINARY = Lifetime()

DEFAULT_LIFETIMES = {
    **dict.fromkeys(KEPT_KINDS, _FOR_GOOD),
    "pattern": Lifetime(stale_days=7),
    "research": Lifetime(
        stale_days=7,
        stale_days_by_category={"security": 1, "behavior": 3, "config": 5, "syntax": 7, "migration": 30},
    ),
    "scratch": Lifetime(days=1, ends_with_session=True),
    "iteration": Lifetime(keep_newest=20),
    "handoff": Lifetime(keep_newest=10),
}


def _micros(days: float) -> int:
    return round(days * DAY)


class Policy:
    """All times and ages here are in microseconds."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        as_meant = {plain_kind(kind): lifetime for kind, lifetime in settings.lifetimes.items()}
        self.lifetimes = DEFAULT_LIFETIMES | as_meant | settings.lifetimes
        self.grace = _micros(settings.stale_grace_days)
        self.archive_span = _micros(settings.archive_days) if settings.archive_days else None
        self.stale_ages: dict[tuple[str, str | None], int] = {
            (kind, category): _micros(days)
            for kind, lifetime in self.lifetimes.items()
            for category, days in (*lifetime.stale_days_by_category.items(), (None, lifetime.stale_days))
            if days
        }

    def lifetime(self, kind: str) -> Lifetime:
        return self.lifetimes.get(kind) or self.lifetimes.get(plain_kind(kind), _ORDINARY)

    def is_stale(self, record: Record, now: int) -> bool:
        return (due := self._stale_from(record)) is not None and due <= now

    def found_until(self, record: Record) -> float:
        """When lookups stop finding the record, because it is stale or due for the archive."""
        ends = (self._stale_from(record), self.archived_from(record))
        return next((end for end in ends if end is not None), math.inf)

    def marked(self, record: R, now: int) -> R:
        """The record as a reader sees it, with `stale` worked out."""
        return record.model_copy(update={"stale": True}) if self.is_stale(record, now) else record

    def archived_from(self, record: Record) -> int | None:
        """When the record becomes old enough for the archive, or None if it never does.

        By its own age: a message stays for longer while its thread is in use.
        """
        if record.pinned:
            return None
        if record.expires_at is not None:
            return to_micros(record.expires_at) + self.grace
        if (record.kind, record.status) == (SESSION_KIND, OPEN):
            return None  # an open session keeps its iterations and handoffs from being archived
        span = self._span(record.kind, record.category)
        return None if span is None else to_micros(record.touched_at) + span

    def is_past_retention(self, record: Record, now: int) -> bool:
        due = self.archived_from(record)
        return record.archived_at is None and due is not None and due <= now

    def shortest_span(self, kind: str) -> int | None:
        """The lowest age at which any record of a kind is archived."""
        spans = (self._span(kind, category) for category in (None, *self.lifetime(kind).stale_days_by_category))
        return min((span for span in spans if span is not None), default=None)

    def threads_in_use_since(self, now: int) -> int:
        """A thread with a message after this time is in use, and none of its messages is archived for its age."""
        span = self.shortest_span(MESSAGE)
        return 0 if span is None else now - span

    def report(self) -> PolicyReport:
        settings = self._settings.model_dump(include=set(PolicyReport.model_fields))
        return PolicyReport.model_validate(settings | {"lifetimes": self.lifetimes})

    def _stale_from(self, record: Record) -> int | None:
        if record.pinned:
            return None
        if record.expires_at is not None:
            return to_micros(record.expires_at)
        age = self._stale_age(record.kind, record.category)
        return None if age is None else to_micros(record.touched_at) + age

    def _stale_age(self, kind: str, category: str | None) -> int | None:
        return self.stale_ages.get((kind, category)) or self.stale_ages.get((kind, None))

    def _span(self, kind: str, category: str | None) -> int | None:
        if age := self._stale_age(kind, category):
            return age + self.grace
        days = self.lifetime(kind).days
        return _micros(self._settings.retention_days if days is None else days) or None
