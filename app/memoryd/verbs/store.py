"""The verbs that concern a store or a large part of it, and their keywords."""

from collections.abc import Mapping
from types import NoneType
from typing import IO, Any, Literal, TypedDict, Unpack

from memoryd.schemas.keys import Access, ApiKey, CreatedKey, KeyList, NewKey
from memoryd.schemas.projects import MergeProject, MovedProject, RenameProject
from memoryd.schemas.queries import Clear, ClearResult, Extent, StatsRequest
from memoryd.schemas.reports import Compact, CompactResult, Health, PolicyReport, Projects, ProjectsRequest, Stats
from memoryd.schemas.review import Review, ReviewRequest
from memoryd.schemas.transfer import Export, Import, ImportReport, OnProgress, Source
from memoryd.verbs.base import Group, Mode, Reach, verb
from memoryd.verbs.examples import PROJECT
from memoryd.verbs.records import ScopeFields, ViewFields


class StatsFields(ScopeFields, total=False):
    by_day: bool
    sessions: bool


class ReviewFields(ViewFields, total=False):
    limit: int | None
    compare: int | None


class ProjectsFields(ScopeFields, total=False):
    limit: int | None
    cursor: str | None


class MoveFields(TypedDict, total=False):
    user: str | None
    dry_run: bool


class ExportFields(ScopeFields, total=False):
    format: str | None


class ImportFields(ScopeFields, total=False):
    default_user: str | None
    default_project: str | None
    format: str | None
    encoding: str | None
    root: str | None
    name: str | None
    folder: str | None
    author: str | None
    on_conflict: str | None
    dry_run: bool


class ClearFields(ScopeFields, total=False):
    all_projects: bool
    session: str | None
    kinds: list[str] | None
    term: Literal["short", "long"] | None
    where: dict[str, Any]
    dry_run: bool


class KeyFields(ScopeFields, total=False):
    all_users: bool
    read_only: bool
    shared: list[Mapping[str, str]] | None
    name: str | None


class TransferVerbs(Group[Mode]):
    _tag = "export and import"

    @verb("GET /v1/export", Export, Reach.EXTENT, slow=True)
    def export(self, request: Export | None = None, /, **fields: Unpack[ExportFields]) -> IO[bytes]:
        """Every record with its history, archive included, in the order of writing. The caller closes the file."""

    @verb(
        "POST /v1/import",
        Import,
        Reach.IMPORT,
        receipt="import",
        operation="import",
        slow=True,
        fallback=lambda call, _: ImportReport(format=call.request.format or "jsonl", reason="disabled"),
        falls_back_when=("disabled",),
    )
    def import_(
        self,
        source: Source,
        request: Import | None = None,
        *,
        idempotency_key: str | None = None,
        on_progress: OnProgress | None = None,
        **fields: Unpack[ImportFields],
    ) -> ImportReport:
        """Import a file of any known format. A bad line is reported and the rest go in. Safe to run again."""


class UpkeepVerbs(Group[Mode]):
    _tag = "upkeep"

    @verb(
        "POST /v1/clear",
        Clear,
        Reach.CLEAR,
        receipt="clear",
        slow=True,
        example={"user": "default", "project": PROJECT},
    )
    def clear(
        self, request: Clear | None = None, /, *, idempotency_key: str | None = None, **fields: Unpack[ClearFields]
    ) -> ClearResult:
        """Delete a user's records in one project or in all, archive and history included."""

    @verb("POST /v1/compact", Compact, Reach.STORE, receipt="compact", slow=True, body_is_optional=True)
    def compact(self, *, idempotency_key: str | None = None) -> CompactResult:
        """Archive what is due, tidy the files and erase deleted text, for the whole store. Answers when it is done."""

    @verb("GET /v1/review", ReviewRequest, Reach.VIEW)
    def review(self, request: ReviewRequest | None = None, /, **fields: Unpack[ReviewFields]) -> Review:
        """What waits for a person: conflicts, new preferences, records that are alike, and those that may be old."""

    @verb("GET /v1/stats", StatsRequest, Reach.EXTENT)
    def stats(self, request: StatsRequest | None = None, /, **fields: Unpack[StatsFields]) -> Stats:
        """Counts. An omitted `user` or `project` means all that the caller may read."""

    @verb("GET /v1/projects", ProjectsRequest, Reach.EXTENT)
    def projects(self, request: Extent | None = None, /, **fields: Unpack[ProjectsFields]) -> Projects:
        """Counts by user, project and kind, in the order of their names. With `limit`, a page at a time."""

    @verb(
        "POST /v1/projects/rename",
        RenameProject,
        Reach.PROJECTS,
        receipt="rename project",
        slow=True,
        example={"project": PROJECT, "to": "acme/store", "dry_run": True},
    )
    def rename_project(
        self, project: str, to: str, *, idempotency_key: str | None = None, **fields: Unpack[MoveFields]
    ) -> MovedProject:
        """Give a user's project another name. Ids and history stay, and the old name leads to the new."""

    @verb(
        "POST /v1/projects/merge",
        MergeProject,
        Reach.PROJECTS,
        receipt="merge project",
        slow=True,
        example={"project": PROJECT, "into": "acme/store", "dry_run": True},
    )
    def merge_project(
        self, project: str, into: str, *, idempotency_key: str | None = None, **fields: Unpack[MoveFields]
    ) -> MovedProject:
        """Move all of a user's project into another, for good. Ids and history stay, and the old name leads there."""

    @verb("GET /v1/policy", NoneType, Reach.NOTHING)
    def policy(self) -> PolicyReport:
        """The lifetimes and other rules in force."""

    @verb("GET /v1/access", NoneType, Reach.NOTHING)
    def access(self) -> Access:
        """What the caller's key may do. Where no key is needed, everyone is the administrator."""

    @verb("GET /health", NoneType, Reach.NOTHING)
    def health(self) -> Health:
        """Readiness. It needs no key, fails if the database cannot be read, and is `degraded` if a job is failing."""


class KeyVerbs(Group[Mode]):
    _prefix, _tag = "keys.", "keys"

    @verb("POST /v1/keys", NewKey, Reach.STORE, operation="create_key", status=201)
    def create(self, request: NewKey | None = None, /, **fields: Unpack[KeyFields]) -> CreatedKey:
        """Make a key, which only this reply shows. From the first one on, every request to a server needs a key."""

    @verb("GET /v1/keys", NoneType, Reach.STORE, operation="list_keys")
    def list(self) -> KeyList:
        """Oldest first, with those that were revoked."""

    @verb("DELETE /v1/keys/{id}", NoneType, Reach.STORE, operation="revoke_key")
    def revoke(self, id: str) -> ApiKey:
        """End a key at once, in every process. Harmless to repeat."""
