"""`Memory`: an open store with all its verbs. It is the embedded library, and what every interface calls."""

import os
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import IO, Any, Self

from memoryd.config import Settings, load_settings
from memoryd.config.loading import with_overrides
from memoryd.project.names import ProjectNames
from memoryd.recall.context.builder import ContextBuilder
from memoryd.recall.embeddings.embedder import Embedder
from memoryd.recall.lookup import Search
from memoryd.recall.text import analyzer
from memoryd.records.add import Adds
from memoryd.records.bulk import BulkPatches
from memoryd.records.change import Changes
from memoryd.records.clear import Clears
from memoryd.records.core import Core, handles
from memoryd.records.counts import Counting
from memoryd.records.former_names import Following
from memoryd.records.lifetimes import Policy
from memoryd.records.listing import Listings
from memoryd.records.read import Reads
from memoryd.schemas.events import News
from memoryd.schemas.records import (
    AddResult,
    NewRecord,
)
from memoryd.schemas.reports import Health
from memoryd.schemas.sync import Private, SyncOptions, SyncReport
from memoryd.schemas.transfer import Import
from memoryd.schemas.uploads import UploadReport
from memoryd.store import events, scopes
from memoryd.store.database import Load, Store
from memoryd.store.transaction import StoreHooks
from memoryd.store.writer import Waiter
from memoryd.system.clock import Clock, IdSource, system_clock, uuid7
from memoryd.system.jobs import Job
from memoryd.system.version import VERSION
from memoryd.transfer.exporting import Exports
from memoryd.transfer.imports.importing import Imports
from memoryd.transfer.imports.uploads import import_upload
from memoryd.transfer.sync.syncing import Syncs
from memoryd.upkeep import partial_backups, state_folder
from memoryd.upkeep.compaction import CompactionSteps, Compactor
from memoryd.upkeep.keys import Keys
from memoryd.upkeep.mirror import Mirror
from memoryd.upkeep.projects import ProjectMoves
from memoryd.upkeep.review import Reviews
from memoryd.upkeep.users import Users
from memoryd.verbs import Blocking, Call, Verbs
from memoryd.work.events import Events
from memoryd.work.project_files import ProjectFiles
from memoryd.work.scratch import Scratchpads
from memoryd.work.sessions import Sessions
from memoryd.work.tasks import Tasks
from memoryd.work.threads import Threads


class Memory(Verbs[Blocking]):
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
        self.settings = settings = with_overrides(settings, overrides) if settings else load_settings(**overrides)
        state_folder.claim(settings.state_dir)
        self._store = Store(
            url=settings.database_url.get_secret_value() if settings.database_url else None,
            state_dir=settings.state_dir,
            hooks=StoreHooks(clock, new_id, analyzer.analyze, analyzer.VERSION),
        )
        self._core = core = Core(settings, self._store, Policy(settings), clock, new_id)
        super().__init__(core.run, settings.user, settings.project)

        model = settings.embedding_model
        self._embedder = embedder = Embedder(self._store, settings, model) if model else None
        self._keys = Keys(core)
        self._mirror = Mirror(self._store, settings.state_dir / "files", on=core.keeps_files)
        search = Search(core, meaning=embedder.similarity if embedder else None)
        changes = Changes(core, find_similar=search.similar)
        self._adds = Adds(core, changes)
        contexts = ContextBuilder(core, search)
        project_files = ProjectFiles(core, keys_made=self._keys.any_made)
        sessions = Sessions(core, changes, contexts, project_files)
        tidy_backups = partial(partial_backups.remove_abandoned, settings)
        self._compactor = Compactor(
            core, steps=CompactionSteps(sessions.close_idle, project_files.erase, self._mirror.tidy, tidy_backups)
        )
        self._syncs = Syncs(core, changes)
        core.register(
            *(self._adds, changes, Reads(core)),
            Counting(core, pending_embeddings=embedder.pending if embedder else None),
            *(Listings(core), BulkPatches(core, changes), Clears(core), search, contexts, Threads(core)),
            *(sessions, Scratchpads(core, changes), Tasks(core, self._adds, changes), Events(core)),
            Reviews(core, search),
            *(self._syncs, Exports(core), Imports(core, pause_compaction=self._compactor.held_off)),
            *(self._compactor, self._keys, Users(core, self._keys, self._mirror), ProjectMoves(core, changes), self),
        )

        self._jobs = [
            Job("files", self._follow_files, interval=0.25),
            Job("compaction", self._compactor.run_if_due, interval=0.5, rest=5),
            Job("index", partial(self._store.catch_up_index, seconds=0.5), interval=1),
            Job("wal", self._store.limit_log, interval=0.25, rest=1),
        ]
        if embedder:
            self._jobs.append(Job("embedding", embedder.follow, interval=0.1, may_hang=True))
        self._closed = False
        self._background = self._audits_files = False
        if background:
            self._start_jobs(audit_files=True)

    def sync_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        user: str | None = None,
        project: str | None = None,
        include: list[Private] | None = None,
        name: str | None = None,
        dry_run: bool = False,
    ) -> SyncReport:
        """Bring a project and a folder that other stores also write in step with each other."""
        scope = {"user": user or self.settings.user, "project": project or self.settings.project}
        fields = {one: value for one, value in scope.items() if value is not None}
        options = SyncOptions.parse(fields | {"include": include, "name": name, "dry_run": dry_run})
        return self._syncs.run(Path(folder), options)

    def _present_name(self, user: str, project: str) -> str:
        with self._store.read() as tx:
            return scopes.present_name(tx, user, project)

    def _start_jobs(self, *, audit_files: bool) -> None:
        """Without `audit_files`, an idle store touches no file, so its folder can be deleted under it."""
        self._background, self._audits_files = True, audit_files
        for job in self._jobs:
            job.start()

    def _follow_files(self) -> None:
        if self._audits_files or self._lags().get("files"):
            self._mirror.follow()

    def _submit_add(self, call: Call[NewRecord], reply: Waiter[AddResult]) -> None:
        """An add for the server, whose event loop awaits the commit without a thread for each request."""
        if self.settings.enabled:
            call = self._core.checked(call)
            self._adds.submit(call, Following(self._adds.submit, call, reply))
        else:
            reply.set_result(self._run(call))

    @handles(Verbs.health)
    def _health(self, _: Call[None]) -> Health:
        self._store.check()
        problems = [f"The {job.name} job is failing ({job.failure}); see the log." for job in self._jobs if job.failure]
        return Health(
            status="degraded" if problems else "ok",
            version=VERSION,
            enabled=self.settings.enabled,
            problems=problems,
        )

    def _import_upload(self, body: IO[bytes], options: Import) -> UploadReport:
        """For the web page."""
        user, projects = options.user or options.default_user, self._without_default_scope().projects
        names = ProjectNames(self.settings.state_dir, user, lambda **page: projects(user=user, **page).model_dump())
        return import_upload(self._core, body, options, names)

    def _news(self, after: int) -> News:
        """For the server's event streams."""
        with self._store.read() as tx:
            return events.news(tx, after)

    def _load(self) -> Load:
        """For the server's metrics, like `_lags`."""
        return self._store.load()

    def _lags(self) -> dict[str, int]:
        """How many changes each reader of the change log is behind."""
        readers = {"files": self._mirror if self._core.keeps_files else None, "embedding": self._embedder}
        with self._store.read() as tx:
            return {name: reader.lag(tx) for name, reader in readers.items() if reader}

    def close(self) -> None:
        """Finish accepted writes, do the upkeep that is due, and bring the files up to date."""
        if self._closed:
            return
        self._closed = True
        self._store.hurry()
        for job in self._jobs:
            job.stop()
        if self._embedder and not self._background:
            Job("embedding", partial(self._embedder.finish, seconds=5), interval=0).run_once()
        if not self._background:
            Job("index", partial(self._store.catch_up_index, seconds=0.25), interval=0).run_once()
        Job("compaction", self._compactor.run_if_due, interval=0).run_once()
        Job("files", partial(self._mirror.follow, wait=5), interval=0).run_once()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()
