"""The one write path: a thread that commits whatever is waiting as one transaction, and only then replies."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from memoryd.errors import StorageError, UnavailableError
from memoryd.store import changes, postings
from memoryd.store.backend import Backend
from memoryd.store.transaction import Sources, Writing

T = TypeVar("T")

QUEUE_LIMIT = 4_096
# A group takes no more requests after this long, so that the first of them is not kept waiting.
_GROUP_SECONDS = 0.05


class _Request(NamedTuple):
    work: Callable[[Writing], Any]
    reply: Future[Any]


class Writer:
    def __init__(self, database: Backend, sources: Sources) -> None:
        self._database = database
        self._sources = sources
        self._queue: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._door = threading.Lock()
        self._turn = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="memoryd-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Writing], T]) -> Future[T]:
        """Queue `work`. The future resolves once its effects are committed and synced, or undone."""
        reply: Future[T] = Future()
        # A running future cannot be cancelled: a write that was accepted is carried out.
        reply.set_running_or_notify_cancel()
        with self._door:
            if self._closed:
                raise StorageError("This Memory has been closed; open a new one.", code="closed")
            if self._queue.qsize() >= QUEUE_LIMIT:
                raise UnavailableError("Too many writes are waiting; try again shortly.", code="overloaded")
            self._queue.put(_Request(work, reply))
        return reply

    @property
    def waiting(self) -> int:
        return self._queue.qsize()

    def paused(self) -> AbstractContextManager[bool]:
        """Start no transaction meanwhile. Writes queue up, where waiting for the database's lock would time out."""
        return self._turn

    def close(self) -> None:
        """Finish the writes already accepted."""
        with self._door:
            self._closed = True
            self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while (first := self._queue.get()) is not None:
            self._commit_group(first)

    def _commit_group(self, first: _Request) -> None:
        group = [first]
        outcomes: list[tuple[Any, Exception | None]] = []
        try:
            with self._turn, self._database.writing() as connection:
                tx = Writing(connection, self._sources)
                deadline = time.monotonic() + _GROUP_SECONDS
                outcomes.append(self._attempt(tx, first))
                while time.monotonic() < deadline and (request := self._next_waiting()):
                    group.append(request)
                    outcomes.append(self._attempt(tx, request))
                # Last, and for the whole group: FTS5 writes a new segment at every savepoint.
                postings.apply(tx)
                changes.append(tx)
        except Exception as error:  # noqa: BLE001 - every request in the group is told
            if isinstance(error, UnavailableError):
                # Those behind us have waited too; each waiting its own five seconds would take minutes.
                group.extend(iter(self._next_waiting, None))
            outcomes = [(None, error)] * len(group)
        for request, (result, failure) in zip(group, outcomes, strict=True):
            if failure is None:
                request.reply.set_result(result)
            else:
                request.reply.set_exception(failure)

    def _attempt(self, tx: Writing, request: _Request) -> tuple[Any, Exception | None]:
        tx.read_clock()
        mark = tx.begin_part()
        try:
            result = request.work(tx)
        except Exception as error:
            # After a fault of the disk or the connection, the neighbours' work may be undone as well.
            if self._database.translate(error) is not error:
                raise
            tx.undo_part(mark)
            return None, error
        tx.keep_part()
        return result, None

    def _next_waiting(self) -> _Request | None:
        try:
            request = self._queue.get_nowait()
        except queue.Empty:
            return None
        if request is None:
            self._queue.put(None)
        return request
