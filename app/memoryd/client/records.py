"""The verbs for records, and for the store as a whole."""

import io
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, Unpack, cast

from memoryd.client.calls import Call, Group, Mode, Verb, by_id
from memoryd.errors import InvalidInputError
from memoryd.schemas import keywords as kw
from memoryd.schemas.base import with_scope
from memoryd.schemas.keys import Access
from memoryd.schemas.queries import (
    Clear,
    ClearResult,
    Context,
    ContextRequest,
    Extent,
    Listing,
    LookupRequest,
    LookupResult,
    Page,
    StatsRequest,
)
from memoryd.schemas.records import (
    AddResult,
    Batch,
    BatchResult,
    History,
    NewRecord,
    Patch,
    Record,
    Upsert,
    UpsertResult,
)
from memoryd.schemas.reports import CompactResult, Health, PolicyReport, Projects, Stats
from memoryd.schemas.tasks import Related, RelatedRequest
from memoryd.schemas.transfer import Export, Import, ImportReport, named_after
from memoryd.system.disk import open_to_read


class RecordVerbs(Group[Mode]):
    @Verb
    def add(
        self, content: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Add]
    ) -> Call[AddResult]:
        """Store a record, unless it repeats a recent one."""
        new = NewRecord.of(fields, self._scope, content=content)
        return Call(
            AddResult, "POST", "/v1/records", new, writes=True, idempotency_key=idempotency_key, fallback=_not_added()
        )

    @Verb
    def add_batch(self, records: list[dict[str, Any]], *, idempotency_key: str | None = None) -> Call[BatchResult]:
        """Add up to 1,000 records, all or none."""
        batch = Batch.parse(
            {"records": [with_scope(one, self._scope) if isinstance(one, dict) else one for one in records]}
        )
        none_added = BatchResult(results=[_not_added() for _ in records])
        return Call(
            BatchResult,
            "POST",
            "/v1/records/batch",
            batch,
            writes=True,
            idempotency_key=idempotency_key,
            fallback=none_added,
        )

    @Verb
    def upsert(
        self, content: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Upsert]
    ) -> Call[UpsertResult]:
        """Create the record with this `key`, or change the fields given."""
        upsert = Upsert.of(fields, self._scope, content=content)
        unsaved = UpsertResult(id=None, version=None, created=False, reason="unavailable")
        return Call(
            UpsertResult, "PUT", "/v1/records", upsert, writes=True, idempotency_key=idempotency_key, fallback=unsaved
        )

    @Verb
    def get(self, id: str, *, user: str | None = None) -> Call[Record]:
        return Call(Record, "GET", by_id("records", id), user=user)

    @Verb
    def history(self, id: str, *, user: str | None = None) -> Call[History]:
        return Call(History, "GET", by_id("records", id, "/history"), user=user)

    @Verb
    def related(self, id: str, **fields: Unpack[kw.Related]) -> Call[Related]:
        """The records within `depth` relations of this one, in either direction."""
        return Call(Related, "GET", by_id("records", id, "/related"), query=RelatedRequest.parse(fields))

    @Verb
    def patch(
        self, id: str, *, user: str | None = None, idempotency_key: str | None = None, **fields: Unpack[kw.Patch]
    ) -> Call[Record]:
        """Change only the fields given."""
        return Call(
            Record,
            "PATCH",
            by_id("records", id),
            Patch.parse(fields),
            user=user,
            writes=True,
            idempotency_key=idempotency_key,
        )

    @Verb
    def delete(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Call[Record]:
        """Delete a record with its history, and return it."""
        return Call(Record, "DELETE", by_id("records", id), user=user, writes=True, idempotency_key=idempotency_key)

    @Verb
    def verify(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Call[Record]:
        """Confirm that a record still holds, which restarts its age."""
        return Call(
            Record, "POST", by_id("records", id, "/verify"), user=user, writes=True, idempotency_key=idempotency_key
        )

    @Verb
    def restore(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Call[Record]:
        """Bring a record back from the archive."""
        return Call(
            Record, "POST", by_id("records", id, "/restore"), user=user, writes=True, idempotency_key=idempotency_key
        )

    @Verb
    def lookup(self, query: str | None = None, **fields: Unpack[kw.LookupRequest]) -> Call[LookupResult]:
        """Find records by text, by paths or fingerprint, or by recency."""
        return Call(
            LookupResult,
            "POST",
            "/v1/lookup",
            LookupRequest.of(fields, self._scope, query=query),
            fallback=LookupResult(results=[]),
        )

    @Verb
    def context(self, query: str | None = None, **fields: Unpack[kw.Context]) -> Call[Context]:
        """The records that matter, as text for a prompt, within `budget_tokens`."""
        return Call(
            Context,
            "POST",
            "/v1/context",
            ContextRequest.of(fields, self._scope, query=query),
            fallback=Context.empty(),
        )

    @Verb
    def list(self, **fields: Unpack[kw.Listing]) -> Call[Page]:
        """A page of records, newest first."""
        return Call(
            Page,
            "GET",
            "/v1/records",
            query=Listing.of(fields, self._scope),
            fallback=Page(records=[], next_cursor=None),
        )

    @Verb
    def clear(self, *, idempotency_key: str | None = None, **fields: Unpack[kw.Clear]) -> Call[ClearResult]:
        """Delete a user's records in one project or in all, archive and history included."""
        return Call(
            ClearResult,
            "POST",
            "/v1/clear",
            Clear.parse(fields),
            writes=True,
            idempotency_key=idempotency_key,
            slow=True,
        )

    @Verb
    def compact(self, *, idempotency_key: str | None = None) -> Call[CompactResult]:
        """Archive what is due, tidy the files and erase deleted text, for the whole store."""
        return Call(CompactResult, "POST", "/v1/compact", writes=True, idempotency_key=idempotency_key, slow=True)

    @Verb
    def export(self, **fields: Unpack[kw.Export]) -> Call[IO[bytes]]:
        """A snapshot as an open temporary file, which the caller closes."""
        return Call(cast(type[IO[bytes]], IO), "GET", "/v1/export", query=Export.parse(fields), slow=True)

    @Verb
    def import_(
        self,
        source: str | os.PathLike[str] | IO[bytes],
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Import],
    ) -> Call[ImportReport]:
        """Import a file, given as a path or opened in binary mode. It is safe to run again, but is not retried."""
        defaults = {f"default_{name}": value for name, value in self._scope.items()}
        options = Import.of(fields, defaults | named_after(source))
        blocks = (
            partial(_blocks_at, Path(source)) if isinstance(source, str | os.PathLike) else partial(_blocks, source)
        )
        return Call(
            ImportReport, "POST", "/v1/import", query=options, idempotency_key=idempotency_key, upload=blocks, slow=True
        )

    @Verb
    def stats(self, **fields: Unpack[kw.Stats]) -> Call[Stats]:
        return Call(Stats, "GET", "/v1/stats", query=StatsRequest.parse(fields))

    @Verb
    def projects(self, **fields: Unpack[kw.Scope]) -> Call[Projects]:
        return Call(Projects, "GET", "/v1/projects", query=Extent.parse(fields))

    @Verb
    def policy(self) -> Call[PolicyReport]:
        return Call(PolicyReport, "GET", "/v1/policy")

    @Verb
    def access(self) -> Call[Access]:
        """What this client's key may do."""
        return Call(Access, "GET", "/v1/access")

    @Verb
    def health(self) -> Call[Health]:
        return Call(Health, "GET", "/health")


def _not_added() -> AddResult:
    return AddResult(added=False, reason="unavailable")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    if isinstance(file, io.TextIOBase):
        raise InvalidInputError.at("source", 'must be opened in binary mode ("rb")')
    return iter(partial(file.read, 2**16), b"")


def _blocks_at(path: Path) -> Iterator[bytes]:
    with open_to_read(path) as file:
        yield from _blocks(file)
