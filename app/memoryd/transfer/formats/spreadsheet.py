"""CSV as spreadsheets save it. Each row is read as a JSON object with the header's names would be."""

import csv
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.entries import Format, Item, Remark, some_of
from memoryd.transfer.formats.json import jsonl, unwrap
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

SUFFIXES = (".csv", ".tsv")

_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_TEXT_COLUMNS = {*unwrap.TEXT_FIELDS, *unwrap.KEPT_KINDS, *unwrap.LESSER_TEXT_FIELDS, "title", "notes"}
_TIME_COLUMNS = {*map(field_values.spelling, (*times.CREATED, *times.UPDATED, "expires_at", "verified_at"))}
_KNOWN_COLUMNS = {*_TEXT_COLUMNS, *_TIME_COLUMNS, "id", "kind", "type", "category", "tags", "status", "author"}
_UNCLEAR_DATE = "Its date is ambiguous or not valid, so it is kept only as text; write it like 2026-03-04."
_ROWS_SEARCHED = 20
# A date whose cell has lost its format is a count of days. These are the years 1982 to 2064.
_SERIAL_DATE = re.compile(r"[345][0-9]{4}(?:[.,][0-9]+)?")
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)


class _Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def names(self) -> set[str]:
        return {field_values.spelling(cell[:100]) for cell in self.cells if cell}


class _Layout(NamedTuple):
    delimiter: str
    header: _Row
    fitting: int
    """How many of the rows just below have as many cells as the header."""
    others: int


def _rows(lines: Sequence[str], delimiter: str, start: int = 0) -> Iterator[_Row | BadLine]:
    """Those that are not empty, from line `start + 1`. A row with a stray quote costs only its first line."""
    while start < len(lines):
        ahead = (f"{lines[at]}\n" for at in range(start, len(lines)))
        reader, done = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True), 0
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield _Row(start + done + 1, [cell.strip() for cell in cells])
                done = reader.line_num
            return
        except csv.Error as error:
            start += done + 1
            yield BadLine(start, f"is not valid CSV ({error}); look for a quote that is not closed or doubled")


def _layout(lines: Sequence[str]) -> _Layout | None:
    """csv.Sniffer is misled by a title row, and by commas in prose. Here the header decides."""
    declared = _DECLARED_DELIMITER.fullmatch(lines[0])
    delimiters = declared[1] if declared and declared[1] not in '" ' else _DELIMITERS
    candidates = []
    for delimiter in delimiters:
        first = islice(_rows(lines, delimiter, start=bool(declared)), _ROWS_SEARCHED)
        if rows := [row for row in first if isinstance(row, _Row)]:
            header = _header(rows)
            fits = [len(row.cells) == len(header.cells) for row in rows if row.number > header.number]
            candidates.append(_Layout(delimiter, header, sum(fits), len(fits) - sum(fits)))

    def merit(one: _Layout) -> tuple[int, bool, int, int]:
        names = one.header.names
        return len(names & _KNOWN_COLUMNS), len(names) > 1 and one.fitting > 0, one.fitting, len(names)

    return max(candidates, key=merit, default=None)


def _header(rows: list[_Row]) -> _Row:
    """The first row that is more than a title, or a note such as `Date:, 4 March`."""
    widest = max(len(row.names) for row in rows)
    wide = [row for row in rows if 2 * len(row.names) > widest]
    known = max(rows, key=lambda row: len(row.names & _KNOWN_COLUMNS))
    if len(known.names & _KNOWN_COLUMNS) > 1:
        return known
    # One column of prose, saved with no quotes, has rows that are wider than its header.
    return rows[0] if rows[0].names <= _TEXT_COLUMNS and not wide[0].names & _KNOWN_COLUMNS else wide[0]


def _is_named_so(source: Source) -> bool:
    return source.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def _recognises(source: Source) -> bool:
    """Without the name, a header must have a column for text, and the rows must fit it."""
    lines = source.head.split("\n")
    if _is_named_so(source) or _DECLARED_DELIMITER.fullmatch(lines[0]):
        return True
    if source.name.lower().endswith((".md", ".markdown", ".toon")) or not (layout := _layout(lines)):
        return False
    names, above = layout.header.names, lines[: layout.header.number]
    is_markup = any(line.lstrip().startswith(("#", "|", "```", "- ", "[")) or line.endswith(":") for line in above)
    return len(names) > 1 and bool(names & _TEXT_COLUMNS) and layout.fitting > layout.others and not is_markup


def _read(source: Source) -> Iterator[Item]:
    lines = source.text.split("\n")
    if not (layout := _layout(lines)):
        return
    header = layout.header
    start = bool(_DECLARED_DELIMITER.fullmatch(lines[0]))
    rows: list[_Row] = []
    for row in _rows(lines, layout.delimiter, start):
        if isinstance(row, BadLine):
            yield row
        elif row.number < header.number:
            yield Remark(
                row.number, f"It is above the header, and is not stored: {some_of([*filter(None, row.cells)])}."
            )
        elif row.cells != header.cells:
            rows.append(row)
    if not header.names & _KNOWN_COLUMNS:
        yield Remark(header.number, f"It is taken for the header: {some_of(header.cells)}.")
    names = _unique(header.cells)
    objects = [_by_name(names, row.cells, layout.delimiter) for row in rows]
    for name in (one for one in names if field_values.spelling(one) in _TIME_COLUMNS):
        yield from _settle_dates(name, [(row, one) for row, one in zip(rows, objects, strict=True) if name in one])
    for row, one in zip(rows, objects, strict=True):
        yield jsonl.row_entry(row.number, one, source.name)


def _settle_dates(name: str, dated: list[tuple[_Row, dict[str, str]]]) -> Iterator[Remark]:
    """Respell a column's dates. One that is still unclear moves to a name under which it is only text."""
    column = times.in_one_order([_as_date(one[name]) for _, one in dated])
    for (row, one), time in zip(dated, column, strict=True):
        if not times.parsed(time) and times.looks_like_one(time):
            one[f"{name} as written"] = one.pop(name)
            yield Remark(row.number, _UNCLEAR_DATE)
        else:
            one[name] = time


def _as_date(cell: str) -> str:
    if not _SERIAL_DATE.fullmatch(cell):
        return cell
    return (_DAY_ZERO + timedelta(days=float(cell.replace(",", ".")))).isoformat(timespec="seconds")


def _unique(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for index, cell in enumerate(cells, 1):
        names[f"{cell or 'column'} {index}" if not cell or cell in names else cell] = None
    return list(names)


def _by_name(names: list[str], cells: list[str], delimiter: str) -> dict[str, str]:
    """Cells beyond the header are the rest of the last one, whose delimiters were not quoted."""
    last = len(names) - 1
    cells = [*cells[:last], f"{delimiter} ".join(filter(None, cells[last:]))]
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell}


FORMAT = Format("csv", _recognises, _read, has_local_ids=True)
