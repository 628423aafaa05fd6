"""A private, temporary table that holds one file's entries while it is imported.

An entry can be outdated by a later line, and can point at one. Resolving that on disk keeps memory flat
however long the file is. SQLite unlinks the file as it creates it, so nothing is left after a crash.
"""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple


class Staged(NamedTuple):
    line: int
    payload: str


class Staging:
    def __init__(self) -> None:
        # The writer's thread looks up targets while the importing thread waits for it.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE entries (position INTEGER PRIMARY KEY, name TEXT UNIQUE, line, payload);
            CREATE TABLE occurrences (name TEXT PRIMARY KEY, count) WITHOUT ROWID;
            """
        )

    def put(self, name: str, entry: Staged) -> None:
        """A later entry of the same name takes the earlier one's place."""
        self._db.execute(
            "INSERT INTO entries (name, line, payload) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (name) DO UPDATE SET line = ?2, payload = ?3",
            (name, *entry),
        )

    def drop(self, name: str) -> None:
        self._db.execute("DELETE FROM entries WHERE name = ?", (name,))

    def get(self, name: str) -> Staged | None:
        row = self._db.execute("SELECT line, payload FROM entries WHERE name = ?", (name,)).fetchone()
        return row and Staged(*row)

    def occurrence(self, name: str) -> int:
        """1 the first time a name is given, then 2, and so on."""
        statement = (
            "INSERT INTO occurrences VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET count = count + 1 RETURNING count"
        )
        return int(self._db.execute(statement, (name,)).fetchone()[0])

    def __iter__(self) -> Iterator[tuple[str, Staged]]:
        for name, line, payload in self._db.execute("SELECT name, line, payload FROM entries ORDER BY position"):
            yield name, Staged(line, payload)

    def close(self) -> None:
        self._db.close()
