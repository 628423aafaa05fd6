"""Get what was deleted out of the database's pages and its WAL, without filling the disk or stalling writers."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from math import ceil
from sqlite3 import Connection

from memoryd.errors import MemorydError, StorageError
from memoryd.store.sqlite import fts5, rewrite
from memoryd.store.sqlite.engine import Sqlite, driver_of
from memoryd.store.transaction import Writing

SMALL_BYTES = 4 * 2**20
"""A store with no more data than this is rewritten in one write."""
STEP_SECONDS = 0.004

_WAL_ROOM = 32 * 2**20


def for_a_step(steps: rewrite.Steps) -> bool:
    """Go on for as long as one transaction may take. True if there may be more."""
    deadline = time.monotonic() + STEP_SECONDS
    return any(time.monotonic() >= deadline for _ in steps)


@dataclass
class Erasure:
    database: Sqlite
    step: Callable[[], AbstractContextManager[Writing]]
    """Gives a short transaction."""
    long_turn: Callable[[], AbstractContextManager[None]]
    """Keeps all writers waiting."""
    hurried: threading.Event

    def run(self) -> None:
        try:
            self._in_steps(rewrite.discard)  # what an erasure that was cut off has left
            used, free = self._sizes()
            if used <= SMALL_BYTES or not self._rewrite(room=max(used - free, 0) + min(used, _WAL_ROOM)):
                self._vacuum()
        except StorageError as error:
            self._give_space_back()
            if error.code != "disk_full":
                raise
            raise StorageError(
                f"Deleted text is out of every read, but is not yet erased from the disk. {error}", code="disk_full"
            ) from error
        self.database.empty_log()

    def _rewrite(self, *, room: int) -> bool:
        """False if it gave way to a store that is closing: one long write takes a fraction of the time."""
        self._require_room(room)
        return self._in_steps(rewrite.rewrite, until=self.hurried.is_set)

    def _vacuum(self) -> None:
        self._in_steps(rewrite.discard)
        self._require_room(2 * self._sizes()[0])  # a temporary copy, and as much again in the WAL
        first = more = True
        while more:
            with self.step() as tx:
                more, first = fts5.merge_step(tx, first=first) or first, False
        with self.long_turn():
            self.database.rebuild()

    def _in_steps(self, work: Callable[[Connection], rewrite.Steps], until: Callable[[], bool] = lambda: False) -> bool:
        """True if it came to its end."""
        steps = None
        while not until():
            with self.step() as tx:
                steps = steps or work(driver_of(tx.connection))
                if not for_a_step(steps):
                    return True
        return False

    def _sizes(self) -> tuple[int, int]:
        """The bytes of the pages that are in use, and of the free ones."""
        with self.database.reading() as connection:
            size, pages, free = (
                driver_of(connection).execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_size", "page_count", "freelist_count")
            )
        return (pages - free) * size, free * size

    def _require_room(self, needed: int) -> None:
        """Refuse beforehand, because running out of space would fail other writes too."""
        folder = self.database.path.parent
        if (free := shutil.disk_usage(folder).free) < needed:
            raise StorageError(
                f"That needs {ceil(needed / 1e6)} MB free on the disk that holds {folder}, which has {free // 10**6} "
                "MB. Free space and compact again.",
                code="disk_full",
            )

    def _give_space_back(self) -> None:
        """A write that failed leaves the WAL as large as it had grown."""
        for undo in (self.database.empty_log, lambda: self._in_steps(rewrite.discard), self.database.empty_log):
            with suppress(MemorydError):
                undo()
