"""A private, temporary table that holds one file's entries while it is imported.

An entry can be outdated by a later line, and can point at one. Resolving that on disk keeps memory flat
however long the file is. SQLite unlinks the file as it creates it, so nothing is left after a crash.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from memoryd.errors import StorageError
from memoryd.schemas.names import GLOBAL


class Staged(NamedTuple):
    user: str
    project: str
    name: str
    """Identifies the entry within its scope."""
    key: str | None
    """Its kind and key, if it would hold a key once stored."""
    line: int
    payload: str
    version: int = 0
    """Its number, if it is a version of one of our records."""


_ENTRIES = f"SELECT {', '.join(Staged._fields)} FROM entries"
_SAME_NAME = "name = :name AND user = :user AND project = :project"


class Staging:
    def __init__(self) -> None:
        # The writer's thread looks up targets while the importing thread waits for it.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE entries (
                position INTEGER PRIMARY KEY, user, project, name, key, line, payload, version,
                UNIQUE (name, user, project)
            );
            CREATE TABLE history (
                user, project, name, key, line, payload, version, UNIQUE (name, user, project, version)
            );
            CREATE INDEX entries_by_key ON entries (key, user, project) WHERE key IS NOT NULL;
            CREATE TABLE repeats (name TEXT PRIMARY KEY, count) WITHOUT ROWID;
            """
        )

    def put(self, entry: Staged) -> None:
        """A later entry of the same scope and name takes the earlier one's place. Other versions become history."""
        if entry.version > 1:
            self._db.execute(
                f"REPLACE INTO history {_ENTRIES} WHERE {_SAME_NAME} AND version BETWEEN 1 AND :version - 1",
                entry._asdict(),
            )
        written = self._db.execute(
            "INSERT INTO entries (user, project, name, key, line, payload, version) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
            "ON CONFLICT (name, user, project) DO UPDATE SET key = ?4, line = ?5, payload = ?6, version = ?7 "
            "WHERE ?7 NOT BETWEEN 1 AND version - 1",
            entry,
        )
        if not written.rowcount:
            self.put_earlier(entry)

    def put_earlier(self, version: Staged) -> None:
        self._db.execute("REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?)", version)

    def history(self, entry: Staged, versions: range) -> Iterator[str]:
        """The payloads of an entry's earlier versions, oldest first."""
        statement = f"SELECT payload FROM history WHERE {_SAME_NAME} AND version >= :first AND version < :stop"
        values = entry._asdict() | {"first": versions.start, "stop": versions.stop}
        return (row[0] for row in self._db.execute(f"{statement} ORDER BY version", values))

    def outdated_by(self, entry: Staged) -> Staged | None:
        """An earlier entry with this name and version but other content, which this one would replace."""
        statement = f"{_ENTRIES} WHERE {_SAME_NAME} AND version = :version AND payload != :payload"
        return next((Staged(*row) for row in self._db.execute(statement, entry._asdict())), None)

    def drop(self, name: str) -> None:
        for table in ("entries", "history"):
            self._db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))

    def nearest(self, name: str, user: str, project: str) -> Staged | None:
        """The entry of this name in the scope, or else in the user's `global`, another of their projects, or any."""
        order = "user = ?2 DESC, project = ?3 DESC, project = ?4 DESC, position"
        found = self._db.execute(f"{_ENTRIES} WHERE name = ?1 ORDER BY {order} LIMIT 1", (name, user, project, GLOBAL))
        return next((Staged(*row) for row in found), None)

    def shares_its_key(self, entry: Staged) -> bool:
        statement = "SELECT 1 FROM entries WHERE key = ? AND user = ? AND project = ? AND name != ? LIMIT 1"
        return bool(self._db.execute(statement, (entry.key, entry.user, entry.project, entry.name)).fetchone())

    def has(self, name: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM entries WHERE name = ?", (name,)).fetchone())

    def repeat(self, name: str) -> int:
        """2 the first time a name is given, then 3, and so on."""
        statement = (
            "INSERT INTO repeats VALUES (?, 2) ON CONFLICT (name) DO UPDATE SET count = count + 1 RETURNING count"
        )
        return int(self._db.execute(statement, (name,)).fetchone()[0])

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM entries").fetchone()[0])

    def __iter__(self) -> Iterator[Staged]:
        return (Staged(*row) for row in self._db.execute(f"{_ENTRIES} ORDER BY position"))

    def close(self) -> None:
        self._db.close()


@contextmanager
def temporary_staging() -> Iterator[Staging]:
    try:
        with closing(Staging()) as staging:
            yield staging
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"Cannot write the import's temporary file: {error}. Free space in the system's temporary folder, or set "
            "TMPDIR to another, and import again.",
            code="disk_full" if error.sqlite_errorcode == sqlite3.SQLITE_FULL else None,
        ) from error
