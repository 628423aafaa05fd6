"""`Memory`: what every door calls, and the embedded library."""

import os
from concurrent.futures import Future
from functools import partial
from types import TracebackType
from typing import IO, Any, Self, Unpack

from memoryd.config import Settings, load_settings
from memoryd.recall import search_box
from memoryd.recall.context.builder import ContextBuilder
from memoryd.recall.embeddings.embedder import Embedder
from memoryd.recall.lookup import Search
from memoryd.recall.text import analyzer
from memoryd.records import read
from memoryd.records.add import Adds
from memoryd.records.change import Writes, reach_of
from memoryd.records.core import Core
from memoryd.records.idempotency import attempt, once, once_each, once_in_steps
from memoryd.records.lifetimes import Policy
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
from memoryd.store.database import Load, Store
from memoryd.store.transaction import StoreHooks
from memoryd.store.writer import Waiter
from memoryd.system.clock import Clock, IdSource, system_clock, uuid7
from memoryd.system.jobs import Job
from memoryd.system.version import VERSION
from memoryd.transfer.exporting import export
from memoryd.transfer.importing import digest_of, import_file, opened
from memoryd.upkeep import state_folder
from memoryd.upkeep.compaction import CompactionSteps, Compactor
from memoryd.upkeep.keys import Keys
from memoryd.upkeep.mirror import Mirror
from memoryd.work.events import Events
from memoryd.work.project_files import ProjectFiles
from memoryd.work.scratch import Scratchpads
from memoryd.work.sessions import Sessions, close_idle_sessions
from memoryd.work.tasks import Tasks

_NOT_ADDED = AddResult(added=False, reason="disabled")


class Memory:
    """An open store. Safe to share between threads, and between processes that each open their own.

    Methods take the fields of the matching REST call as keywords. Keywords given here override the
    configuration: `Memory(state_dir="./state", retention_days=0)`. With `background=False` no thread
    maintains the files or compacts; `close` then does whatever is due.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        /,
        *,
        background: bool = True,
        clock: Clock = system_clock,
        new_id: IdSource = uuid7,
        **overrides: Any,
    ) -> None:
        self.settings = settings = settings or load_settings(**overrides)
        state_folder.claim(settings.state_dir)
        self._store = Store(
            url=settings.database_url.get_secret_value() if settings.database_url else None,
            state_dir=settings.state_dir,
            hooks=StoreHooks(clock, new_id, analyzer.analyze, analyzer.VERSION),
        )
        self._policy = Policy(settings)
        self._writes = Writes(self._policy)
        self._adds = adds = Adds(self._writes, analyzer.analyze, dedup_window_seconds=settings.dedup_window_seconds)
        self._add_each = partial(once_each, outcome=AddResult, work=adds.add_all)
        model = settings.embedding_model
        self._embedder = embedder = Embedder(self._store, settings, model) if model else None
        meaning = embedder.similarity if embedder else None
        self._search = Search(self._policy, default_limit=settings.max_matches, meaning=meaning)
        self._context_builder = ContextBuilder(self._policy, self._search, phases=settings.phases)
        self._core = core = Core(settings, self._store, self._policy, self._writes, adds, clock, new_id)
        self.keys = Keys(core)
        project_files = ProjectFiles(core, keys_made=self.keys._any_made)
        self.sessions = Sessions(core, self._context_builder, project_files)
        self.scratch = Scratchpads(core)
        self.tasks = Tasks(core)
        self.events = Events(core)
        self._mirror = Mirror(self._store, settings.state_dir / "files", on=core.keeps_files)
        steps = CompactionSteps(partial(close_idle_sessions, core), project_files.erase, self._mirror.tidy)
        self._compactor = Compactor(self._store, self._policy, settings, steps=steps)
        self._jobs = [
            Job("files", self._mirror.follow, interval=0.25),
            Job("compaction", self._compactor.run_if_due, interval=0.5, rest=5),
            Job("wal", self._store.limit_log, interval=0.25, rest=1),
        ]
        if embedder:
            self._jobs.append(Job("embedding", embedder.follow, interval=0.1, may_hang=True))
        self._closed = False
        self._background = background
        if background:
            for job in self._jobs:
                job.start()

    def add(
        self, content: str | NewRecord | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Add]
    ) -> AddResult:
        """Store a record, unless it repeats a recent one."""
        new, reply = self._core.scoped(NewRecord, content, fields, first="content"), Future[AddResult]()
        self._submit_add(new, reply, idempotency_key=idempotency_key)
        return reply.result()

    def _submit_add(self, new: NewRecord, reply: Waiter[AddResult], *, idempotency_key: str | None) -> None:
        """For the HTTP door, whose event loop awaits the commit without a thread for each request."""
        new = self._core.redacted(new)
        retry = attempt(idempotency_key, "add", new, user=new.user)
        if self.settings.enabled:
            self._store.submit_item(self._add_each, (retry, self._adds.draft(new)), reply)
        else:
            reply.set_result(_NOT_ADDED)

    def add_batch(self, records: Batch | list[dict[str, Any]], *, idempotency_key: str | None = None) -> BatchResult:
        """Add up to 1,000 records, all or none."""
        if not isinstance(records, Batch):
            records = Batch.parse(
                {"records": [with_scope(one, self._core.scope) if isinstance(one, dict) else one for one in records]}
            )
        records = self._core.redacted(records)
        retry = attempt(idempotency_key, "batch", records, user=records.records[0].user if records.records else None)
        if not self.settings.enabled:
            return BatchResult(results=[_NOT_ADDED] * len(records.records))
        drafts = [*map(self._adds.draft, records.records)]
        return self._store.write(once(retry, BatchResult, partial(self._adds.add_batch, drafts=drafts)))

    def upsert(
        self, content: str | Upsert | None = None, *, idempotency_key: str | None = None, **fields: Unpack[kw.Upsert]
    ) -> UpsertResult:
        """Create the record with this `key`, or change the fields given."""
        upsert = self._core.redacted(self._core.scoped(Upsert, content, fields, first="content"))
        retry = attempt(idempotency_key, "upsert", upsert, user=upsert.user)
        if not self.settings.enabled:
            return UpsertResult(id=None, version=None, created=False, reason="disabled")
        return self._store.write(once(retry, UpsertResult, partial(self._writes.upsert, upsert=upsert)))

    def get(self, id: str, *, user: str | None = None) -> Record:
        with self._store.read() as tx:
            return read.get(tx, self._policy, id, user=user)

    def history(self, id: str, *, user: str | None = None) -> History:
        with self._store.read() as tx:
            return read.history(tx, self._policy, id, user=user)

    def related(self, id: str, request: RelatedRequest | None = None, /, **fields: Unpack[kw.Related]) -> Related:
        """The records within `depth` relations of this one, in either direction."""
        request = request or RelatedRequest.parse(fields)
        with self._store.read() as tx:
            return read.related(tx, self._policy, id, request)

    def patch(
        self,
        id: str,
        request: Patch | None = None,
        /,
        *,
        user: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Patch],
    ) -> Record:
        """Change only the fields given."""
        patch = self._core.redacted(request or Patch.parse(fields))
        retry = attempt(idempotency_key, "patch", id, patch, user=user)
        return self._store.write(once(retry, Record, lambda tx: self._writes.patch(tx, id, patch, user=user)))

    def delete(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Record:
        """Delete a record with its history, and return it."""
        retry = attempt(idempotency_key, "delete", id, user=user)
        return self._store.write(once(retry, Record, lambda tx: self._writes.delete(tx, id, user=user)))

    def verify(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Record:
        """Confirm that a record still holds, which restarts its age."""
        retry = attempt(idempotency_key, "verify", id, user=user)
        return self._store.write(once(retry, Record, lambda tx: self._writes.verify(tx, id, user=user)))

    def restore(self, id: str, *, user: str | None = None, idempotency_key: str | None = None) -> Record:
        """Bring a record back from the archive."""
        retry = attempt(idempotency_key, "restore", id, user=user)
        return self._store.write(once(retry, Record, lambda tx: self._writes.verify(tx, id, user=user, restore=True)))

    def lookup(self, query: str | LookupRequest | None = None, **fields: Unpack[kw.LookupRequest]) -> LookupResult:
        """Find records by text, by paths or fingerprint, or by recency."""
        lookup = self._core.scoped(LookupRequest, query, fields, first="query")
        if not self.settings.enabled:
            return LookupResult(results=[])
        with self._store.read() as tx:
            return search_box.look_up(tx, self._search, lookup)

    def context(self, query: str | ContextRequest | None = None, **fields: Unpack[kw.Context]) -> Context:
        """The records that matter, as text for a prompt, within `budget_tokens`."""
        request = self._core.scoped(ContextRequest, query, fields, first="query")
        if not self.settings.enabled:
            return Context.empty()
        with self._store.read() as tx:
            return self._context_builder.context(tx, request)

    def list(self, request: Listing | None = None, /, **fields: Unpack[kw.Listing]) -> Page:
        """A page of records, newest first."""
        listing = self._core.scoped(Listing, request, fields)
        with self._store.read() as tx:
            return read.page(tx, self._policy, listing)

    def clear(
        self, request: Clear | None = None, /, *, idempotency_key: str | None = None, **fields: Unpack[kw.Clear]
    ) -> ClearResult:
        """Delete a user's records in one project or in all, archive and history included."""
        clear = request or Clear.parse(fields)
        if clear.dry_run:
            with self._store.read() as tx:
                return ClearResult(cleared=len(reach_of(tx, clear)))
        retry = attempt(idempotency_key, "clear", clear, user=clear.user)
        return self._store.write(once(retry, ClearResult, partial(self._writes.clear, clear=clear)))

    def compact(self, *, idempotency_key: str | None = None) -> CompactResult:
        """Archive what is due, tidy the files and erase deleted text, for the whole store."""
        return once_in_steps(
            self._store, attempt(idempotency_key, "compact", user=None), CompactResult, self._compactor.run
        )

    def export(self, request: Export | None = None, /, **fields: Unpack[kw.Export]) -> IO[bytes]:
        """A snapshot as an open temporary file, which the caller closes."""
        return export(self._store, request or Export.parse(fields), spool_in=self.settings.state_dir)

    def import_(
        self,
        source: str | os.PathLike[str] | IO[bytes],
        request: Import | None = None,
        /,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[kw.Import],
    ) -> ImportReport:
        """Import a file, given as a path or opened in binary mode."""
        defaults = {f"default_{name}": value for name, value in self._core.scope.items()}
        options = request or Import.of(fields, defaults | named_after(source))
        if not self.settings.enabled:
            return ImportReport(format=options.format or "jsonl", reason="disabled")
        with opened(source, spool_in=self.settings.state_dir) as file, self._compactor.held_off():
            content = digest_of(file) if idempotency_key else ""
            retry = attempt(idempotency_key, "import", options, content, user=options.user)
            return once_in_steps(
                self._store,
                retry,
                ImportReport,
                partial(import_file, self._store, self._policy, file, options, clean=self._core.redacted),
            )

    def stats(self, request: StatsRequest | None = None, /, **fields: Unpack[kw.Stats]) -> Stats:
        extent = request or StatsRequest.parse(fields)
        with self._store.read() as tx:
            pending = self._embedder.pending(tx, extent) if self._embedder else 0
            return read.stats(tx, self._policy, extent, pending_embeddings=pending)

    def projects(self, request: Extent | None = None, /, **fields: Unpack[kw.Scope]) -> Projects:
        extent = request or Extent.parse(fields)
        with self._store.read() as tx:
            return read.projects(tx, extent)

    def policy(self) -> PolicyReport:
        return self._policy.report()

    def access(self) -> Access:
        """Whoever can open the store is its administrator."""
        return Access.of_administrator(keys_required=bool(self.settings.api_key) or self.keys._any_made())

    def health(self) -> Health:
        """Raises if the database cannot be read. A failing background job makes it `degraded`."""
        self._store.check()
        problems = [f"The {job.name} job is failing ({job.failure}); see the log." for job in self._jobs if job.failure]
        return Health(
            status="degraded" if problems else "ok",
            version=VERSION,
            enabled=self.settings.enabled,
            problems=problems,
        )

    def _load(self) -> Load:
        """For the HTTP door's metrics, like `_lags`."""
        return self._store.load()

    def _lags(self) -> dict[str, int]:
        """How many changes each follower of the change log is behind."""
        followers = {"files": self._mirror if self._core.keeps_files else None, "embedding": self._embedder}
        with self._store.read() as tx:
            return {name: follower.lag(tx) for name, follower in followers.items() if follower}

    def close(self) -> None:
        """Finish accepted writes, do the upkeep that is due, and bring the files up to date."""
        if self._closed:
            return
        self._closed = True
        for job in self._jobs:
            job.stop()
        if self._embedder and not self._background:
            Job("embedding", partial(self._embedder.finish, seconds=5), interval=0).run_once()
        Job("compaction", self._compactor.run_if_due, interval=0).run_once()
        Job("files", partial(self._mirror.follow, wait=5), interval=0).run_once()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()
