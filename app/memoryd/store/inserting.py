"""Insert many rows in few statements.

On SQLite each statement gives up the interpreter and has to win it back from the event loop; on PostgreSQL each
is a round trip made under the write lock. Either costs more than the row does.
"""

from collections.abc import Iterator, Sequence
from typing import Any

_LONG, _SHORT = 256, 32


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
    """In few different lengths, so that the driver's cache can hold a statement for each."""
    start = 0
    while start < len(rows):
        size = _LONG if len(rows) - start >= _LONG else _SHORT
        yield rows[start : start + size]
        start += size
