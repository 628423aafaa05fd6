"""`Store`: an open database, up to date, with its writer running."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from memoryd.errors import ConfigError, StorageError, UnavailableError
from memoryd.schemas.queries import View
from memoryd.store import detached, keys, meta, reindex, scopes
from memoryd.store.backend import Backend, long_write
from memoryd.store.field_cache import FieldCache
from memoryd.store.migrate import migrate
from memoryd.store.sqlite import erasure, fts5
from memoryd.store.sqlite.engine import Sqlite, database_path, driver_of
from memoryd.store.transaction import Reading, StoreHooks, Writing
from memoryd.store.writer import Waiter, Writer
from memoryd.system import deadline

T = TypeVar("T")
U = TypeVar("U")

LARGEST_WAL_BYTES = 32 * 2**20

_PAUSE_SECONDS = 0.003  # longer than the interval at which other processes try SQLite's write lock


class Load(NamedTuple):
    waiting_writes: int
    wal_bytes: int | None
    """The size of SQLite's WAL. None on PostgreSQL."""


class Store:
    def __init__(self, *, url: str | None, state_dir: Path, hooks: StoreHooks) -> None:
        self._clock = hooks.clock
        self.analyze = hooks.analyze
        self._closed = False
        self._hurried = threading.Event()
        self._database = _backend(url, state_dir)
        self.is_local = isinstance(self._database, Sqlite)
        """False for a database that replicas on other machines may share."""
        try:
            with self._database.starting() as connection:
                tx = Writing(connection, hooks, self._database.epoch)
                migrate(tx, name=self._database.name)
                self.id = meta.setdefault(tx, "store_id", hooks.new_id)
                meta.setdefault(tx, "created_at", lambda: str(tx.now))
                reindex.note_if_outdated(tx, hooks.analyzer_version)
                self.may_be_outdated = reindex.next_scope(tx) is not None
        except BaseException:
            self._database.close()
            raise
        self.fields = FieldCache()
        self.keys = keys.Checker(self._database)
        self._writer = Writer(self._database, hooks, self.id)

    @contextmanager
    def read(self) -> Iterator[Reading]:
        self._require_open()
        try:
            with self._database.reading() as connection:
                yield Reading(connection, self._clock(), self._database.epoch)
        except Exception:
            deadline.check()  # each database reports a stopped statement in its own way
            raise

    def check(self) -> None:
        """Raise unless the database answers, and is still the one that was opened."""
        self._database.require_in_place()
        with self.read() as tx:
            meta.require_store(tx, self.id)

    def load(self) -> Load:
        return Load(self._writer.waiting, self._database.log_bytes() if isinstance(self._database, Sqlite) else None)

    def submit(self, work: Callable[[Writing], T]) -> Future[T]:
        """Queue a write without waiting for it. `work` takes effect whole or not at all."""
        return self._writer.submit(work)

    def submit_item(self, work: Callable[[Writing, Sequence[U]], Sequence[T]], item: U, reply: Waiter[T]) -> None:
        """Like `submit`, but `work` gets many callers' items at once. An item that fails does not fail the others."""
        self._writer.submit_item(work, item, reply)

    def write(self, work: Callable[[Writing], T]) -> T:
        return self._writer.submit(work).result()

    def write_at_length(self, work: Callable[[Writing], T]) -> T:
        """Write in a transaction of its own. However long it takes, other processes wait and do not give up."""
        with self._long_turn(), self._writer.transaction() as tx:
            return work(tx)

    def lease(self, name: str, *, wait: float = 0) -> AbstractContextManager[bool]:
        """Take a named lock that holds across processes. Yields False if another holder still has it.

        A name like `job@subject` is one of many, and leaves no file behind.
        """
        self._require_open()
        return self._database.lease(name, wait=wait)

    def catch_up_index(self, *, seconds: float, view: View | None = None) -> bool:
        """Index outdated records for up to about this long, perhaps only those in a view. True if time ran out."""
        until = time.monotonic() + seconds
        while self.may_be_outdated:
            with self.read() as tx:
                scope_id = reindex.next_scope(tx)
                self.may_be_outdated = scope_id is not None
                if view is not None:
                    scope_id = next(
                        (one for one in scopes.visible(tx, view) if reindex.outdated_below(tx, [one])), None
                    )
            if scope_id is None:
                break
            while self.write(partial(reindex.step, scope_id=scope_id)) and time.monotonic() < until:
                pass
            if time.monotonic() >= until:
                return True
        return False

    def remove_detached(self, scope_ids: Sequence[int] | None = None) -> None:
        """Remove the rows that a clear has left in these scopes, or in any, in short writes."""
        if scope_ids is None:
            with self.read() as tx:
                scope_ids = scopes.detached(tx)
        while scope_ids:
            with self._step() as tx:
                if not (self.is_local and erasure.for_a_step(fts5.due_merges(driver_of(tx.connection)))):
                    scope_ids = scope_ids[detached.remove_some(tx, scope_ids) :]

    def erase_deleted(self) -> None:
        """Remove what deleted records left behind in the index's old segments, in the pages and in the WAL."""
        if isinstance(self._database, Sqlite):  # PostgreSQL's files are its own; autovacuum reclaims the rows
            erasure.Erasure(self._database, self._step, self._long_turn, self._hurried).run()

    def hurry(self) -> None:
        """The store is about to close, so let upkeep that is under way take the quickest road."""
        self._hurried.set()

    def limit_log(self) -> None:
        """SQLite reuses its WAL only at a moment when nobody reads it, which under load may never come."""
        if isinstance(self._database, Sqlite) and self._database.log_bytes() > LARGEST_WAL_BYTES:
            with suppress(UnavailableError):  # a backup or a large export is reading; the next try will do
                self._database.empty_log(patience=4)

    def close(self) -> None:
        self._closed = True
        self._writer.close()
        self.keys.close()
        with self._writer.paused():
            self._database.close()

    @contextmanager
    def _long_turn(self) -> Iterator[None]:
        self._require_open()
        with long_write(self._database), self._writer.paused():
            self._require_open()
            yield

    @contextmanager
    def _step(self) -> Iterator[Writing]:
        """One of many short transactions, with a pause in which the writers of any process can have their turn."""
        with self._writer.paused():
            self._require_open()
            in_bulk = self._database.in_bulk() if isinstance(self._database, Sqlite) else nullcontext()
            with in_bulk, self._writer.transaction() as tx:
                yield tx
        time.sleep(_PAUSE_SECONDS)

    def _require_open(self) -> None:
        if self._closed:
            raise StorageError("This Memory has been closed; open a new one.", code="closed")


def _backend(url: str | None, state_dir: Path) -> Backend:
    if url is None or not re.match(r"(?i)postgres(ql)?(\+\w+)?://", url):
        return Sqlite(database_path(url, state_dir))
    try:
        from memoryd.store.postgres.engine import Postgres  # its driver is an optional extra
    except ImportError:
        raise ConfigError(
            "PostgreSQL needs memoryd installed with its `postgres` extra.", code="extra_missing"
        ) from None
    return Postgres(url)
