"""The verbs that write, read and find records, and their keywords. A test holds the keywords to the requests."""

from collections.abc import Mapping
from datetime import datetime
from types import NoneType
from typing import Any, Literal, TypedDict, Unpack

from memoryd.schemas.queries import (
    Context,
    ContextRequest,
    Listing,
    LookupRequest,
    LookupResult,
    Order,
    Page,
    PatchResult,
    PatchWhere,
)
from memoryd.schemas.records import (
    AddResult,
    Batch,
    BatchResult,
    Delete,
    History,
    HistoryRequest,
    NewRecord,
    Patch,
    Record,
    Upsert,
    UpsertBatch,
    UpsertBatchResult,
    UpsertResult,
)
from memoryd.schemas.tasks import Related, RelatedRequest
from memoryd.verbs.base import Group, Mode, Reach, verb
from memoryd.verbs.examples import PROJECT

Moment = datetime | str | None


class ScopeFields(TypedDict, total=False):
    user: str | None
    project: str | None


class DetailsFields(TypedDict, total=False):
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


class AddFields(ScopeFields, DetailsFields, total=False):
    title: str | None
    dedup: bool
    similar: bool


class UpsertFields(AddFields, total=False):
    merge_metadata: dict[str, Any] | None
    expected_id: str | None
    expected_version: int | None


class PatchFields(DetailsFields, total=False):
    title: str | None
    content: str | None
    merge_metadata: dict[str, Any] | None
    expected_version: int | None


class PatchWhereFields(ScopeFields, total=False):
    all_projects: bool
    archived: bool
    where: dict[str, Any]
    set: dict[str, Any]
    dry_run: bool


class RelatedFields(TypedDict, total=False):
    user: str | None
    depth: int | None
    limit: int | None


class ViewFields(ScopeFields, total=False):
    all_projects: bool
    include_global: bool


class FiltersFields(ViewFields, total=False):
    kinds: list[str] | None
    tags: list[str] | None
    term: Literal["short", "long"] | None
    session: str | None
    phase: str | None
    author: str | None
    sha: str | None
    pr_number: int | str | None
    metadata: dict[str, Any] | None
    where: dict[str, Any] | None
    since: Moment
    until: Moment
    timezone: str | None
    archived: bool
    include_stale: bool
    include_superseded: bool
    fingerprint: str | None
    limit: int | None


class ListingFields(FiltersFields, total=False):
    only_stale: bool
    key: str | None
    as_of: Moment
    order: Order
    cursor: str | None


class LookupFields(FiltersFields, total=False):
    shared: list[Mapping[str, str]] | None
    min_strength: float | None
    paths: list[str] | None


class LookupRequestFields(LookupFields, total=False):
    prefix: bool
    highlight: bool


class ContextFields(LookupFields, total=False):
    budget_tokens: int | None
    max_chars: int | None
    format: Literal["markdown", "toon"]
    current_session: str | None
    current_phase: str | None
    matches_only: bool
    exclude_ids: list[str] | None


class RecordVerbs(Group[Mode]):
    _tag = "records"

    @verb(
        "POST /v1/records",
        NewRecord,
        Reach.SCOPE,
        receipt="add",
        busy=True,
        status=201,
        fallback=lambda _, reason: AddResult(added=False, reason=reason),
        example={"project": PROJECT, "content": "The deploy needs a migration first.", "tags": ["deploy"]},
    )
    def add(
        self, content: str | NewRecord | None = None, *, idempotency_key: str | None = None, **fields: Unpack[AddFields]
    ) -> AddResult:
        """Store a record, unless it repeats one written within the dedup window."""

    @verb(
        "POST /v1/records/batch",
        Batch,
        Reach.SCOPE,
        receipt="batch",
        busy=True,
        fallback=lambda call, reason: BatchResult(
            results=[AddResult(added=False, reason=reason) for _ in call.request.records]
        ),
        example={
            "records": [{"project": PROJECT, "content": text} for text in ("Tests use port 0.", "Logs go to stderr.")]
        },
    )
    def add_batch(self, records: Batch | list[dict[str, Any]], *, idempotency_key: str | None = None) -> BatchResult:
        """Add up to 1,000 records, all or none. The results are in the order of the records."""

    @verb(
        "PUT /v1/records",
        Upsert,
        Reach.SCOPE,
        receipt="upsert",
        fallback=lambda _, reason: UpsertResult(id=None, version=None, created=False, reason=reason),
        example={"project": PROJECT, "kind": "fact", "key": "timeout", "content": "The timeout is 30 seconds."},
    )
    def upsert(
        self, content: str | Upsert | None = None, *, idempotency_key: str | None = None, **fields: Unpack[UpsertFields]
    ) -> UpsertResult:
        """Create the record with this `key`, or change the fields sent. No change makes no new version."""

    @verb(
        "PUT /v1/records/batch",
        UpsertBatch,
        Reach.SCOPE,
        receipt="upsert_batch",
        fallback=lambda call, reason: UpsertBatchResult(
            results=[UpsertResult(id=None, version=None, created=False, reason=reason) for _ in call.request.records]
        ),
        example={"records": [{"project": PROJECT, "kind": "fact", "key": "region", "content": "We run in eu-west."}]},
    )
    def upsert_batch(
        self, records: UpsertBatch | list[dict[str, Any]], *, idempotency_key: str | None = None
    ) -> UpsertBatchResult:
        """Upsert up to 1,000 records, all or none. The results are in the order of the records."""

    @verb(
        "GET /v1/records",
        Listing,
        Reach.VIEW,
        fallback=lambda *_: Page(records=[], next_cursor=None),
        falls_back_when=("unavailable",),
    )
    def list(self, request: Listing | None = None, /, **fields: Unpack[ListingFields]) -> Page:
        """A page of records. In a query string, repeat `kinds` and `tags`; `where` and `metadata` are JSON text."""

    @verb("GET /v1/records/{id}", NoneType, Reach.ID)
    def get(self, id: str, *, user: str | None = None) -> Record:
        """One record, whether live or archived."""

    @verb("PATCH /v1/records/{id}", Patch, Reach.ID, receipt="patch", example={"tags": ["uploads"]})
    def patch(
        self,
        id: str,
        request: Patch | None = None,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[PatchFields],
    ) -> Record:
        """Change only the fields sent. Null resets a field."""

    @verb(
        "PATCH /v1/records",
        PatchWhere,
        Reach.SCOPE,
        receipt="patch_where",
        slow=True,
        example={"project": PROJECT, "where": {"tags": "deploy"}, "set": {"pinned": True}, "dry_run": True},
    )
    def patch_where(
        self,
        request: PatchWhere | None = None,
        /,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[PatchWhereFields],
    ) -> PatchResult:
        """Make one change to every record that `where` matches, up to 10,000, all or none."""

    @verb("GET /v1/records/{id}/history", HistoryRequest, Reach.ID)
    def history(
        self, id: str, *, user: str | None = None, limit: int | None = None, cursor: str | None = None
    ) -> History:
        """Every version of a record, oldest first. With `limit`, a page of them, beginning with the latest."""

    @verb("GET /v1/records/{id}/related", RelatedRequest, Reach.ID)
    def related(self, id: str, request: RelatedRequest | None = None, **fields: Unpack[RelatedFields]) -> Related:
        """The records within `depth` relations of this one, in either direction, and the relations among them."""

    @verb("POST /v1/records/{id}/verify", NoneType, Reach.ID, receipt="verify")
    def verify(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Record:
        """Confirm that a record still holds. Its age starts again, and a past `expires_at` is dropped."""

    @verb("POST /v1/records/{id}/archive", NoneType, Reach.ID, receipt="archive")
    def archive(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Record:
        """Move a record to the archive, where it is kept but not recalled. A pinned one is unpinned first."""

    @verb("POST /v1/records/{id}/restore", NoneType, Reach.ID, receipt="restore")
    def restore(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Record:
        """Bring a record back from the archive, and verify it."""

    @verb("DELETE /v1/records/{id}", Delete, Reach.ID, receipt="delete")
    def delete(
        self,
        id: str,
        *,
        user: str | None = None,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> Record:
        """Delete a record and its history, and return it one last time."""


class RecallVerbs(Group[Mode]):
    _tag = "recall"

    @verb(
        "POST /v1/lookup",
        LookupRequest,
        Reach.VIEW,
        busy=True,
        fallback=lambda *_: LookupResult(results=[]),
        example={"project": PROJECT, "query": "how do we deploy?"},
    )
    def lookup(self, query: str | LookupRequest | None = None, **fields: Unpack[LookupRequestFields]) -> LookupResult:
        """Find records by `query`, by `paths` or `fingerprint`, or with none of them the newest."""

    @verb(
        "POST /v1/context",
        ContextRequest,
        Reach.VIEW,
        busy=True,
        fallback=lambda *_: Context.empty(),
        example={"project": PROJECT, "query": "how do we deploy?", "budget_tokens": 500},
    )
    def context(self, query: str | ContextRequest | None = None, **fields: Unpack[ContextFields]) -> Context:
        """The records that matter, as a block of text for a prompt, never over `budget_tokens` or `max_chars`."""
