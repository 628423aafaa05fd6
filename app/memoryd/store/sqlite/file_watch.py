"""Notice when the database's files are no longer those that were opened.

The operating system lets a process go on writing to a file that has been deleted, and SQLite reports success.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from memoryd.store.backend import store_gone

_LAST_CHANGE = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'changes'"
_STATE = f"SELECT (SELECT value FROM meta WHERE name = 'store_id'), ({_LAST_CHANGE})"


class FileWatch:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._wal = Path(f"{database}-wal")
        self._opened = database.stat().st_ino, self._wal.stat().st_ino
        self._written: tuple[int, int] | None = None
        self._store_id: str | None = None
        self._checkpointed = self._committed = 0
        self.was_overwritten = False

    @property
    def is_in_place(self) -> bool:
        return not _is_gone(self._database, self._opened[0])

    def check(self) -> None:
        """Raise if the database or its WAL has been removed, moved or replaced."""
        if self.was_overwritten:
            raise store_gone("Another file was copied over the database while memoryd had it open")
        if not self.is_in_place:
            raise store_gone("The database, or its folder, was removed or replaced while memoryd had it open")
        if _is_gone(self._wal, self._opened[1]):
            raise store_gone("The database's -wal file was removed or replaced while memoryd had it open")

    def check_log(self, connection: sqlite3.Connection) -> None:
        """Notice an earlier copy of the whole folder, copied over this one: changes that were committed are gone."""
        committed = connection.execute(_LAST_CHANGE).fetchone()[0] or 0
        if committed < self._committed:
            self.was_overwritten = True
            self.check()
        self._committed = committed

    def check_content(self) -> None:
        """Notice `cp other.db memory.db`, which keeps the inode. The caller keeps checkpoints away meanwhile."""
        status = self._database.stat()
        if (written := (status.st_size, status.st_mtime_ns)) == self._written:
            return
        self._written = written
        # Read the file without its WAL. Between checkpoints that is no consistent database: it may not open, or a table
        # may lead to another's page. But a value that is found is in one page, which only gives way to a later one.
        try:
            with closing(sqlite3.connect(f"{self._database.as_uri()}?mode=ro&immutable=1", uri=True)) as alone:
                store_id, changes = alone.execute(_STATE).fetchone()
        except sqlite3.Error:
            return
        if store_id is not None:
            changes = self._checkpointed if changes is None else changes
            self.was_overwritten = self._store_id not in (None, store_id) or changes < self._checkpointed
            self._store_id, self._checkpointed = store_id, changes
        self.check()


def _is_gone(path: Path, inode: int) -> bool:
    try:
        return path.stat().st_ino != inode
    except OSError as error:  # any other fault is reported by the write that meets it
        return isinstance(error, FileNotFoundError | NotADirectoryError)
