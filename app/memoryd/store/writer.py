"""The one write path: a thread that commits whatever is waiting as one transaction, and only then replies."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar

from memoryd.errors import StorageError, UnavailableError
from memoryd.store import changes, meta, postings
from memoryd.store.backend import Backend, writing_patiently
from memoryd.store.transaction import StoreHooks, Writing

T = TypeVar("T")
U = TypeVar("U")
R_contra = TypeVar("R_contra", contravariant=True)

QUEUE_LIMIT = 4_096
# A group takes no more requests after this long, so that the first of them is not kept waiting.
_GROUP_SECONDS = 0.05
_MOST_TOGETHER = 256


Together = Callable[[Writing, Sequence[Any]], Sequence[Any]]
"""Does the work of many requests at once, and gives each its result."""


class Waiter(Protocol[R_contra]):
    """Receives a write's outcome, once, on the writer's thread. A `Future` fits."""

    def set_result(self, result: R_contra, /) -> None: ...

    def set_exception(self, error: BaseException, /) -> None: ...


class _Request(NamedTuple):
    work: Together
    item: Any
    reply: Waiter[Any]


_Outcome = tuple[Any, Exception | None]


class Writer:
    def __init__(self, database: Backend, hooks: StoreHooks, store_id: str) -> None:
        self._database = database
        self._store_id = store_id
        self._hooks = hooks
        self._queue: deque[_Request] = deque()
        self._queue_changed = threading.Condition(threading.Lock())
        self._turn = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="memoryd-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Writing], T]) -> Future[T]:
        """Queue `work`. The future resolves once its effects are committed and synced, or undone."""
        reply: Future[T] = Future()
        # A running future cannot be cancelled: a write that was accepted is carried out.
        reply.set_running_or_notify_cancel()
        self.submit_item(lambda tx, _: [work(tx)], None, reply)
        return reply

    def submit_item(self, work: Callable[[Writing, Sequence[U]], Sequence[T]], item: U, reply: Waiter[T]) -> None:
        """Consecutive items in the queue with the same `work` are passed to it in one call."""
        with self._queue_changed:
            if self._closed:
                raise StorageError("This Memory has been closed; open a new one.", code="closed")
            if len(self._queue) >= QUEUE_LIMIT:
                raise UnavailableError("Too many writes are waiting; try again shortly.", code="overloaded")
            self._queue.append(_Request(work, item, reply))
            self._queue_changed.notify()

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def paused(self) -> AbstractContextManager[bool]:
        """Start no transaction meanwhile. Writes queue up, where waiting for the database's lock would time out."""
        return self._turn

    @contextmanager
    def transaction(self) -> Iterator[Writing]:
        """Any thread but the writer's own must have it `paused`."""
        with writing_patiently(self._database) as connection:
            tx = Writing(connection, self._hooks, self._database.epoch, self._store_id)
            meta.require_store(tx, self._store_id)
            yield tx
            # Last, and for the whole group: FTS5 writes a new segment at every savepoint.
            postings.apply(tx)
            changes.append(tx)

    def close(self) -> None:
        """Finish the writes already accepted."""
        with self._queue_changed:
            self._closed = True
            self._queue_changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._queue_changed:
                self._queue_changed.wait_for(lambda: self._queue or self._closed)
            if not self._queue:
                return
            self._commit_group()

    def _commit_group(self) -> None:
        group: list[_Request] = []
        outcomes: list[_Outcome] = []
        try:
            with self._turn, self.transaction() as tx:
                deadline = time.monotonic() + _GROUP_SECONDS
                while self._queue and (not group or time.monotonic() < deadline):
                    group += (alike := self._take_alike())
                    outcomes += self._attempt(tx, alike)
        except Exception as error:  # noqa: BLE001 - every request in the group is told
            if isinstance(error, UnavailableError) or not group:
                # Fail the queued requests too. If each waited its own five seconds, the queue would take minutes to
                # drain.
                group += [self._queue.popleft() for _ in range(len(self._queue))]
            outcomes = [(None, error)] * len(group)
        for request, (result, failure) in zip(group, outcomes, strict=True):
            if failure is None:
                request.reply.set_result(result)
            else:
                request.reply.set_exception(failure)

    def _take_alike(self) -> list[_Request]:
        alike = [self._queue.popleft()]
        while self._queue and self._queue[0].work == alike[0].work and len(alike) < _MOST_TOGETHER:
            alike.append(self._queue.popleft())
        return alike

    def _attempt(self, tx: Writing, alike: Sequence[_Request]) -> list[_Outcome]:
        tx.read_clock()
        mark = tx.begin_part()
        try:
            results = alike[0].work(tx, [request.item for request in alike])
        except Exception as error:
            # A disk or connection fault may have undone the other requests' work too, so the whole group fails.
            if self._database.translate(error) is not error:
                raise
            tx.undo_part(mark)
            if len(alike) == 1:
                return [(None, error)]
        else:
            tx.keep_part()
            return [(result, None) for result in results]
        return [outcome for request in alike for outcome in self._attempt(tx, [request])]
