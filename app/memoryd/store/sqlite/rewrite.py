"""Move every table that holds text into fresh pages, a few rows at a time, while others read and write.

`secure_delete` zeroes a row where it last lay, and a page when it is freed. But when SQLite moves rows between pages,
it leaves their old bytes in the unused middle of a page, which only the freeing of that page is sure to wipe. So each
table is copied, the copy takes its name, and the original is emptied and dropped. Triggers keep a copy up to date,
whichever process writes.

Each function yields wherever a commit would leave the store whole. After a crash, `discard` clears up.
"""

import re
import sqlite3
from collections.abc import Iterator
from itertools import count

from memoryd.store.sqlite import fts5

Steps = Iterator[None]

_ROWS = 64
_PAGES = 64
_SPARE = "erasing_"  # begins the name of each table and trigger that is made here
_COPY, _ORIGINAL, _FILLER, _TOUCHED = (_SPARE + name for name in ("copy", "original", "filler", "touched"))
_TWIN = "_twin"  # an index cannot be renamed, so its name gains and loses this ending in turn
_POSTINGS = "postings"
# These hold no text that is ever deleted, and their rows are too short to spill into a page that once held any.
_LEFT_ALONE = ("changes", "claims", "meta")
_NAME = re.compile(r'(CREATE (?:UNIQUE |VIRTUAL )?(?:TABLE|INDEX) )"?\w+"?')
_INDEXED_TABLE = re.compile(r' ON "?\w+"?')


def rewrite(db: sqlite3.Connection) -> Steps:
    yield from discard(db)
    yield from _wipe_free_pages(db)
    for table in _names(db, "table", "*"):
        if table not in _LEFT_ALONE and not table.startswith(("sqlite_", f"{_POSTINGS}_")):
            yield from _copy_postings(db) if table == _POSTINGS else _copy(db, table)
            _drop_triggers(db)
            db.execute(f"ALTER TABLE {table} RENAME TO {_ORIGINAL}")
            db.execute(f"ALTER TABLE {_COPY} RENAME TO {table}")
            yield
            yield from discard(db)


def discard(db: sqlite3.Connection) -> Steps:
    """Remove every spare table. Each is emptied first, since dropping it would zero all its pages in one write."""
    _drop_triggers(db)
    for table in (_COPY, _ORIGINAL, _FILLER, _TOUCHED):
        if _names(db, "table", table):
            if _names(db, "table", f"{table}_content"):
                yield from _empty_inner_tables(db, table)
            else:
                yield from _empty(db, table)
            db.execute(f"DROP TABLE {table}")
            yield


def restore_schema(db: sqlite3.Connection) -> None:
    """Leave the tables and indexes as the migrations made them, names included."""
    for _ in discard(db):
        pass
    for name in _names(db, "index", f"*{_TWIN}"):
        definition = _definition(db, name)
        db.execute(f"DROP INDEX {name}")
        db.execute(_renamed(definition, name.removesuffix(_TWIN)))


def _wipe_free_pages(db: sqlite3.Connection) -> Steps:
    """Take every free page and free it again. An earlier release, or another program, may have left text there."""
    db.execute(f"CREATE TABLE {_FILLER} (zeros)")
    page_size = db.execute("PRAGMA page_size").fetchone()[0]
    while free := db.execute("PRAGMA freelist_count").fetchone()[0]:
        db.execute(f"INSERT INTO {_FILLER} VALUES (zeroblob(?))", (min(free, _PAGES) * page_size,))
        yield
    yield from _empty(db, _FILLER, rows=1)
    db.execute(f"DROP TABLE {_FILLER}")


def _copy(db: sqlite3.Connection, table: str) -> Steps:
    db.execute(_renamed(_definition(db, table), _COPY))
    indexes = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql NOTNULL ORDER BY rowid"
    for name, definition in db.execute(indexes, (table,)).fetchall():
        twin = name.removesuffix(_TWIN) if name.endswith(_TWIN) else name + _TWIN
        db.execute(_INDEXED_TABLE.sub(f" ON {_COPY}", _renamed(definition, twin), count=1))
    columns = ", ".join(["rowid", *(f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})"))])
    copy = f"INTO {_COPY} ({columns}) SELECT {columns} FROM {table}"
    add, remove = f"INSERT {copy} WHERE rowid = new.rowid;", f"DELETE FROM {_COPY} WHERE rowid = old.rowid;"
    _follow(db, table, insert=add, update=remove + add, delete=remove)
    for first, last in _ranges(db, table):
        db.execute(f"INSERT OR IGNORE {copy} WHERE rowid BETWEEN ? AND ?", (first, last))
        yield
    # The highest id that was ever given, so that none is given again.
    db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (_COPY,))
    db.execute("INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?", (_COPY, table))


def _copy_postings(db: sqlite3.Connection) -> Steps:
    """A virtual table takes no trigger. But tokens change only along with their record's row, so those are noted."""
    db.execute(_renamed(_definition(db, _POSTINGS), _COPY))
    db.execute(f"CREATE TABLE {_TOUCHED} (seq INTEGER)")
    new, old = (f"INSERT INTO {_TOUCHED} VALUES ({row}.seq);" for row in ("new", "old"))
    _follow(db, "records", insert=new, update=new, delete=old)
    copy = f"INSERT INTO {_COPY} (rowid, tokens) SELECT rowid, tokens FROM {_POSTINGS}"
    for first, last in _ranges(db, f"{_POSTINGS}_content"):
        db.execute(f"{copy} WHERE rowid BETWEEN ? AND ?", (first, last))
        yield
        yield from fts5.due_merges(db, _COPY)
    # Each round takes more than the last, so that writers cannot stay ahead for ever.
    for rows in count(_ROWS, _ROWS):
        some = f"FROM {_TOUCHED} ORDER BY rowid LIMIT {rows}"
        db.execute(f"DELETE FROM {_COPY} WHERE rowid IN (SELECT seq {some})")
        db.execute(f"{copy} WHERE rowid IN (SELECT seq {some})")
        if db.execute(f"DELETE FROM {_TOUCHED} WHERE rowid IN (SELECT rowid {some})").rowcount < rows:
            return
        yield


def _ranges(db: sqlite3.Connection, table: str) -> Iterator[tuple[int, int]]:
    """The first and last rowid of each few rows, up to the highest that the table has now."""
    last, end = 0, db.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0]
    some = f"SELECT rowid AS id FROM {table} WHERE rowid > ? AND rowid <= ? ORDER BY rowid LIMIT {_ROWS}"
    while (found := db.execute(f"SELECT min(id), max(id) FROM ({some})", (last, end)).fetchone())[0] is not None:
        yield found
        last = found[1]


def _empty(db: sqlite3.Connection, table: str, *, rows: int = _ROWS, above: int = 0) -> Steps:
    some = f"SELECT rowid FROM {table} WHERE rowid > {above} ORDER BY rowid LIMIT {rows}"
    while db.execute(f"DELETE FROM {table} WHERE rowid IN ({some})").rowcount:
        yield


def _empty_inner_tables(db: sqlite3.Connection, table: str) -> Steps:
    """Deleting from an FTS5 table itself would only add to it. Rows up to 10 are needed to drop it."""
    try:
        yield from _empty(db, f"{table}_content")
        yield from _empty(db, f"{table}_data", above=10)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:  # Apple's SQLite forbids this, and has one longer write
            raise


def _follow(db: sqlite3.Connection, table: str, **actions: str) -> None:
    for event, action in actions.items():
        db.execute(f"CREATE TRIGGER {_SPARE}{event} AFTER {event} ON {table} BEGIN {action} END")


def _drop_triggers(db: sqlite3.Connection) -> None:
    for trigger in _names(db, "trigger", f"{_SPARE}*"):
        db.execute(f"DROP TRIGGER {trigger}")


def _names(db: sqlite3.Connection, type_: str, pattern: str) -> list[str]:
    found = db.execute("SELECT name FROM sqlite_master WHERE type = ? AND name GLOB ? ORDER BY rowid", (type_, pattern))
    return [row[0] for row in found]


def _definition(db: sqlite3.Connection, name: str) -> str:
    return str(db.execute("SELECT sql FROM sqlite_master WHERE name = ?", (name,)).fetchone()[0])


def _renamed(definition: str, name: str) -> str:
    return _NAME.sub(rf"\g<1>{name}", definition, count=1)
