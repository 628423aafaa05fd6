"""Transactions, and statements compiled once for the hot paths."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

from sqlalchemy import BindParameter, ClauseElement, Connection, Dialect, Executable, bindparam

from memoryd.schemas.records import Record, RecordFields
from memoryd.system import deadline
from memoryd.system.clock import Clock, IdSource, to_micros

_LONG, _SHORT = 256, 32

T = TypeVar("T")

BODIES_AT_A_TIME = 16  # each may be megabytes

Op = Literal["add", "update", "verify", "archive", "restore", "delete", "publish", "retract", "move", "index"]
"""`publish` and `retract` concern a caller's own events, and `move` a whole project that came or went.
`index` changes only tokens, and is not logged."""


class Insert:
    def __init__(self, table: str, columns: Sequence[str], *, row: str | None = None, then: str = "") -> None:
        """`row` is the SQL of one row, with a ? for each value. `then` follows the rows."""
        self._target = f"{table} ({', '.join(columns)})"
        self._row = row or f"({', '.join('?' * len(columns))})"
        self._then = then
        self._is_plain = row is None and not then

    def run(self, cursor: Any, dialect: str, rows: Sequence[Sequence[Any]]) -> int:
        """Returns how many rows were written."""
        if dialect == "postgresql" and self._is_plain and len(rows) > 1:
            with cursor.copy(f"COPY {self._target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return len(rows)
        one_row = self._row.replace("?", "%s") if dialect == "postgresql" else self._row
        written = 0
        for some in _pieces(rows):
            sql = f"INSERT INTO {self._target} VALUES {', '.join([one_row] * len(some))} {self._then}"
            cursor.execute(sql, [value for row in some for value in row])
            written += cursor.rowcount
        return written


def _pieces(rows: Sequence[Sequence[Any]]) -> Iterator[Sequence[Sequence[Any]]]:
    """Split into batches of only a few sizes, so that the driver can cache a statement for each."""
    start = 0
    while start < len(rows):
        size = _LONG if len(rows) - start >= _LONG else _SHORT
        yield rows[start : start + size]
        start += size


class Partition(NamedTuple):
    """The live records of one scope, or its archive. Each has its own index terms, statistics and file."""

    scope_id: int
    archived: bool


class Document(NamedTuple):
    """What the search index holds of a record."""

    tokens: Collection[str]
    length: int
    traits: int


Analyzer = Callable[[Record | RecordFields], Document]


class Prepared:
    """A Core statement that runs straight on the driver, which costs a tenth of SQLAlchemy's execution."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def compiled(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        """The SQL, and the values of the constants in it."""
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect)
            constants = {name: value for name, value in (compiled.params or {}).items() if value is not None}
            self._compiled[dialect.name] = str(compiled), constants
        return self._compiled[dialect.name]


class Reading:
    """A consistent view of the database, at one reading of the clock."""

    def __init__(self, connection: Connection, moment: datetime, epoch: int) -> None:
        self.connection = connection
        self.epoch = epoch
        """Part of the key of anything cached from this database."""
        self.dialect = connection.dialect.name
        self.moment = moment
        self.now = to_micros(moment)
        self._cursor = connection.connection.cursor()

    def rows(self, statement: Prepared | Executable, /, **values: Any) -> Sequence[Any]:
        """Run a statement of any kind, and return whatever rows it gives."""
        deadline.check()
        if isinstance(statement, Prepared):
            sql, constants = statement.compiled(self.connection.dialect)
            self._cursor.execute(sql, constants | values if constants else values)
            return self._cursor.fetchall() if self._cursor.description else ()
        result = self.connection.execute(statement, values)
        return result.all() if result.returns_rows else ()

    def value(self, statement: Prepared | Executable, /, **values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, **values)
        return rows[0][0] if rows else None

    def stream(self, statement: Executable) -> Generator[Any]:
        with self.connection.execute(statement, execution_options={"yield_per": BODIES_AT_A_TIME}) as result:
            yield from result

    def command(self, sql: str) -> None:
        self._cursor.execute(sql)


class ByList:
    """A prepared statement with an IN list. Lists are padded to a few lengths, each of which is compiled once."""

    _LONGEST = 512

    def __init__(self, build: Callable[[list[BindParameter[Any]]], ClauseElement]) -> None:
        self._for_length = cache(lambda length: Prepared(build(numbered("item", length))))

    def rows(self, tx: Reading, items: Sequence[Any], /, **values: Any) -> list[Any]:
        found: list[Any] = []
        for part in chunks(items, self._LONGEST):
            listed = padded(part)
            found += tx.rows(self._for_length(len(listed)), **values, **named("item", listed))
        return found


def padded(items: Sequence[T]) -> list[T]:
    """Pad to a power of two by repeating the last item."""
    return [*items, *[*items[-1:]] * ((1 << (len(items) - 1).bit_length()) - len(items))]


def numbered(name: str, count: int) -> list[BindParameter[Any]]:
    """Parameters for the values that `named` gives."""
    return [bindparam(one) for one in _names(name, count)]


def named(name: str, values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(_names(name, len(values)), values, strict=True))


@lru_cache(maxsize=256)
def _names(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}_at_{index}" for index in range(count))


class Pending(NamedTuple):
    """A change to a record, waiting for the end of the transaction to reach the log and the index."""

    op: Op
    scope_id: int
    seq: int
    record_id: str
    was_archived: bool
    at: int
    version: int
    event: str | None = None
    indexed: tuple[Partition, Collection[str]] | None = None


@dataclass(frozen=True)
class StoreHooks:
    """The functions that the store gets from higher layers."""

    clock: Clock
    new_id: IdSource
    analyze: Analyzer
    analyzer_version: int


class Writing(Reading):
    """The write transaction. The requests of one group take turns in it."""

    def __init__(self, connection: Connection, hooks: StoreHooks, epoch: int, store_id: str = "") -> None:
        super().__init__(connection, hooks.clock(), epoch)
        self.origin = store_id[-12:]
        """Marks the versions that this store makes. It is the random end of the store's id."""
        self.new_id = hooks.new_id
        self.analyze = hooks.analyze
        self.pending: list[Pending] = []
        self.scope_ids: dict[tuple[str, str], int] = {}
        self._clock = hooks.clock

    def each(self, statement: Prepared, values: Iterable[Mapping[str, Any]]) -> None:
        """Run a statement that has no constants once for each set of values."""
        if rows := list(values):
            self._cursor.executemany(statement.compiled(self.connection.dialect)[0], rows)

    def insert(self, statement: Insert, rows: Sequence[Sequence[Any]]) -> int:
        return statement.run(self._cursor, self.dialect, rows)

    def read_clock(self) -> None:
        self.moment = self._clock()
        self.now = to_micros(self.moment)

    def name_last_change(self, event: str) -> None:
        """Set the event type that listeners see for the latest change."""
        self.pending[-1] = self.pending[-1]._replace(event=event)

    def begin_part(self) -> int:
        """Start work that can be undone without undoing the rest of the transaction."""
        self.command("SAVEPOINT part")
        return len(self.pending)

    def keep_part(self) -> None:
        self.command("RELEASE SAVEPOINT part")

    def undo_part(self, mark: int) -> None:
        self.command("ROLLBACK TO SAVEPOINT part")
        self.keep_part()
        del self.pending[mark:]
        self.scope_ids.clear()

    @contextmanager
    def undone(self) -> Iterator[None]:
        """For a dry run: undo the block's writes when it ends. After an error, the writer undoes them."""
        mark = self.begin_part()
        yield
        self.undo_part(mark)


def chunks(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Pieces short enough for an IN list."""
    return (items[start : start + size] for start in range(0, len(items), size))
