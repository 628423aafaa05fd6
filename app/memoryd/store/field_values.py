"""Evaluate a filter. Each field that it names is read into a column, which is tested for all records at once.

This is done here and not in SQL, because the two databases compare JSON differently and neither has an index of it.
"""

import operator
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from memoryd.schemas.kinds import plain_kind
from memoryd.schemas.where import TIME_FIELDS, Condition, Joined, Not, Path, Test, each_test
from memoryd.store.columns import canonical, plain_tag
from memoryd.system.clock import to_micros

Seqs = NDArray[np.int64]
Mask = NDArray[np.bool_]

_COMPARE = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_PLAIN: dict[str, Callable[[str], str]] = {"kind": plain_kind, "tags": plain_tag}
_LEFT_OUT_WHEN = {"pinned": False, "content": ""}  # of a record's stored JSON
_EXACT_IN_A_FLOAT = 2**53
_BYTES_AN_ENTRY = 34


class Column(NamedTuple):
    """The values of one field. A record has no entry if it lacks the field, and one more for each item of a list."""

    seq: Seqs
    is_item: Mask
    digest: NDArray[np.int64]
    """Equal for equal values."""
    number: NDArray[np.float64]
    """NaN for any other value. A time is in microseconds."""
    is_text: Mask
    exact: NDArray[np.object_]
    """The value itself, if it is text or a number too large for `number` to be exact."""

    @classmethod
    def of(cls, path: Path, records: Iterable[tuple[int, Any]]) -> "Column":
        entries = [_entry(seq, *found) for seq, record in records for found in _values(record, path)]
        types = (np.int64, np.bool_, np.int64, np.float64, np.bool_, np.object_)
        return cls._make(map(np.array, zip(*entries, strict=True) if entries else [()] * len(types), types))

    @classmethod
    def joined(cls, columns: Sequence["Column"]) -> "Column":
        return cls._make(map(np.concatenate, zip(*columns, strict=True)))

    def without(self, seqs: Collection[int]) -> "Column":
        kept = np.isin(self.seq, list(seqs), invert=True)
        return self if kept.all() else Column._make(part[kept] for part in self)

    def has_type_of(self, value: Any) -> bool:
        is_number = ~np.isnan(self.number)
        if isinstance(value, str):
            return bool(self.is_text.any())
        return bool((is_number if type(value) in (int, float) else ~is_number & ~self.is_text).any())

    @property
    def size(self) -> int:
        """In bytes, estimated from a sample."""
        sample = self.exact[:: len(self.seq) // 100 + 1]
        distinct = {id(one): one for one in sample if one is not None}
        return len(self.seq) * (_BYTES_AN_ENTRY + sum(map(sys.getsizeof, distinct.values())) // max(len(sample), 1))


def paths_in(condition: Condition) -> set[Path]:
    return {test.path for test, _ in each_test(condition)}


def columns_of(paths: Iterable[Path], bodies: Iterable[tuple[int, str]]) -> dict[Path, Column]:
    """From the seq and JSON of each record."""
    records = [(seq, from_json(body)) for seq, body in bodies]
    return {path: Column.of(path, records) for path in paths}


def passing_bodies(condition: Condition, bodies: Sequence[str]) -> list[bool]:
    columns = columns_of(paths_in(condition), enumerate(bodies))
    return list(passing(condition, np.arange(len(bodies)), columns).tolist())


def passing(condition: Condition, seqs: Seqs, columns: Mapping[Path, Column]) -> Mask:
    if isinstance(condition, Not):
        return ~passing(condition.part, seqs, columns)
    if isinstance(condition, Joined):
        # Each part sees only the records that are still undecided.
        needs_all = condition.operator == "$and"
        undecided = np.ones(len(seqs), bool)
        for part in condition.parts:
            undecided[undecided] = passing(part, seqs[undecided], columns) == needs_all
        return undecided if needs_all else ~undecided
    column = columns[condition.path]
    return np.isin(seqs, column.seq[_entries_passing(condition, column, seqs)])


def _entries_passing(test: Test, column: Column, seqs: Seqs) -> Mask:
    if test.operator == "$exists":
        return np.ones(len(column.seq), bool)
    if test.operator == "$in":
        return np.isin(column.digest, [_digest(_plain(test.path, one)) for one in test.operand])
    operand = _plain(test.path, test.operand)
    if test.operator == "is":
        return np.asarray((column.digest == _digest(operand)) & ~column.is_item)
    if test.operator in _COMPARE and not isinstance(operand, str):
        return _compared(column, _COMPARE[test.operator], operand)
    found = np.zeros(len(column.seq), bool)
    if isinstance(operand, str):
        # Text is compared one value at a time, so only that of the records in question.
        texts = column.is_text & np.isin(column.seq, seqs)
        if test.operator == "$contains":
            texts &= ~column.is_item
            found[texts] = [operand in text for text in column.exact[texts].tolist()]
        elif test.operator == "$prefix":
            found[texts] = [text.startswith(operand) for text in column.exact[texts].tolist()]
        else:
            found[texts] = _COMPARE[test.operator](column.exact[texts], operand)
    if test.operator == "$contains":
        found |= column.is_item & (column.digest == _digest(operand))
    return found


def _compared(column: Column, compare: Callable[[Any, Any], Any], number: float) -> Mask:
    found: Mask = compare(column.number, _as_float(number))
    if abs(number) >= _EXACT_IN_A_FLOAT:
        tied = column.number == _as_float(number)
        found[tied] = [compare(value, number) for value in column.exact[tied]]
    return found


def _values(record: dict[str, Any], path: Path) -> Iterator[tuple[Any, bool]]:
    """Each with whether it is an item of a list."""
    name = path[0]
    if name not in record and name not in _LEFT_OUT_WHEN:
        return
    value = record.get(name, _LEFT_OUT_WHEN.get(name))
    if name in TIME_FIELDS:
        yield to_micros(datetime.fromisoformat(value)), False
        return
    for found in _reached(value, path[1:]):
        yield _plain(path, found), False
        if isinstance(found, list):
            yield from ((_plain(path, item), True) for item in found)


def _reached(value: Any, steps: Path) -> Iterator[Any]:
    """A step into a list is the number of an item, or else is taken in each of its objects."""
    if not steps:
        yield value
    elif isinstance(value, dict):
        if steps[0] in value:
            yield from _reached(value[steps[0]], steps[1:])
    elif isinstance(value, list):
        for index, item in enumerate(value):
            if steps[0] == str(index):
                yield from _reached(item, steps[1:])
            elif isinstance(item, dict):
                yield from _reached(item, steps)


def _entry(seq: int, value: Any, is_item: bool) -> tuple[int, bool, int, float, bool, Any]:
    if type(value) in (int, float):
        exact = value if abs(value) >= _EXACT_IN_A_FLOAT else None
        return seq, is_item, _digest(value), _as_float(value), False, exact
    is_text = isinstance(value, str)
    return seq, is_item, _digest(value), np.nan, is_text, value if is_text else None


def _plain(path: Path, value: Any) -> Any:
    return _PLAIN[path[0]](value) if path[0] in _PLAIN and isinstance(value, str) else value


def _digest(value: Any) -> int:
    """Python's hash of a number collides (-1 and -2), so it is taken of text."""
    return hash(f'"{value}' if isinstance(value, str) else repr(value) if type(value) is int else canonical(value))


def _as_float(number: float) -> float:
    return float(max(-sys.float_info.max, min(number, sys.float_info.max)))
