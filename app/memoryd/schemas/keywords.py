"""The fields of requests as typed keywords, for `Memory` and the clients. A test holds them to the models."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, TypedDict

Moment = datetime | str | None


class Scope(TypedDict, total=False):
    user: str | None
    project: str | None


class Stats(Scope, total=False):
    by_day: bool


class _Details(TypedDict, total=False):
    key: str | None
    session: str | None
    author: str | None
    source: str | None
    phase: str | None
    iteration: int | None
    tags: list[str] | None
    paths: list[str] | None
    links: list[Mapping[str, str]] | None
    relations: list[Mapping[str, str]] | None
    severity: str | None
    fingerprint: str | None
    sha: str | None
    pr_number: int | str | None
    status: str | None
    assignee: str | None
    priority: int | str | None
    category: str | None
    confidence: float | None
    pinned: bool | None
    metadata: dict[str, Any] | None
    created_at: Moment
    updated_at: Moment
    verified_at: Moment
    expires_at: Moment
    kind: str | None


class Add(Scope, _Details, total=False):
    title: str | None
    dedup: bool


class Upsert(Add, total=False):
    expected_version: int | None


class Patch(_Details, total=False):
    title: str | None
    content: str | None
    expected_version: int | None


class Task(Scope, _Details, total=False):
    content: str | None


class View(Scope, total=False):
    all_projects: bool
    include_global: bool


class _Filters(View, total=False):
    kinds: list[str] | None
    tags: list[str] | None
    term: Literal["short", "long"] | None
    session: str | None
    phase: str | None
    author: str | None
    sha: str | None
    pr_number: int | str | None
    metadata: dict[str, Any] | None
    since: Moment
    until: Moment
    archived: bool
    include_stale: bool
    include_superseded: bool
    fingerprint: str | None
    limit: int | None


class Lookup(_Filters, total=False):
    paths: list[str] | None


class LookupRequest(Lookup, total=False):
    prefix: bool
    highlight: bool


class Context(Lookup, total=False):
    budget_tokens: int | None
    max_chars: int | None
    format: Literal["markdown", "toon"]
    current_session: str | None
    current_phase: str | None
    matches_only: bool
    exclude_ids: list[str] | None


class Listing(_Filters, total=False):
    only_stale: bool
    key: str | None
    as_of: Moment
    cursor: str | None


class Clear(Scope, total=False):
    all_projects: bool
    session: str | None
    kinds: list[str] | None
    term: Literal["short", "long"] | None
    dry_run: bool


class Start(Scope, total=False):
    ticket: str | None
    feature: str | None
    project_root: str | None
    phase: str | None
    paths: list[str] | None
    budget_tokens: int | None


class Iteration(TypedDict, total=False):
    decisions: list[str] | None
    learnings: list[str] | None
    completed: list[str] | None
    blocked: list[str] | None
    error: str | None


class PhaseChange(TypedDict, total=False):
    summary: str | None
    decisions: list[str] | None
    artifacts: list[str] | None


class Finalize(TypedDict, total=False):
    change_required: str | None
    changes_made: str | None
    feedback: str | None
    pr_url: str | None
    files_modified: list[str] | None
    notes: list[str] | str | None
    score: float | None
    telemetry: dict[str, Any] | None


class Resume(TypedDict, total=False):
    user: str | None
    budget_tokens: int | None


class Sessions(View, total=False):
    status: str | None
    ticket: str | None
    limit: int | None
    cursor: str | None


class Move(TypedDict, total=False):
    verified_by: str | None


class Board(View, total=False):
    assignee: str | None
    limit: int | None


class Related(TypedDict, total=False):
    user: str | None
    depth: int | None
    limit: int | None


class Event(Scope, total=False):
    session: str | None
    name: str | None
    data: dict[str, Any] | None


class Events(Scope, total=False):
    include_global: bool
    after: int | None


class Export(Scope, total=False):
    format: str | None


class Import(Scope, total=False):
    default_user: str | None
    default_project: str | None
    format: str | None
    name: str | None
    folder: str | None
    on_conflict: str | None
    dry_run: bool


class Key(Scope, total=False):
    all_users: bool
    read_only: bool
    name: str | None
