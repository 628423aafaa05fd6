"""The filter language `where`: what may be written, and the tree that it stands for.

`store/field_values.py` evaluates the tree, in the same way for every verb and on both databases.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from memoryd.schemas.base import shown, suggestion
from memoryd.schemas.values import JsonObject, Timestamp, whole_day
from memoryd.system.clock import to_micros
from memoryd.system.json_text import parse_json

MAX_CONDITIONS = 100
MAX_FIELDS = 20
MAX_VALUES = 1_000
MAX_DEPTH = 8

Path = tuple[str, ...]
Comparison = Literal["$gt", "$gte", "$lt", "$lte"]

COMPARISONS = ("$gt", "$gte", "$lt", "$lte")
OPERATORS = ("$eq", "$ne", *COMPARISONS, "$in", "$nin", "$exists", "$contains", "$prefix")
TIME_FIELDS = ("created_at", "updated_at", "verified_at", "expires_at", "archived_at")

_JOINERS = ("$and", "$or", "$not")
_TEXT, _NUMBER, _FLAG = "text", "a number", "true or false"
_TYPES = {
    **dict.fromkeys(("id", "user", "project", "kind", "key", "title", "content", "session", "author"), (_TEXT,)),
    **dict.fromkeys(("source", "phase", "tags", "paths", "severity", "fingerprint", "sha", "status"), (_TEXT,)),
    **dict.fromkeys(("assignee", "category", *TIME_FIELDS), (_TEXT,)),
    **dict.fromkeys(("version", "iteration", "pr_number", "confidence"), (_NUMBER,)),
    "priority": (_NUMBER, _TEXT),
    "pinned": (_FLAG,),
}
_TIME: TypeAdapter[datetime] = TypeAdapter(Timestamp)


@dataclass(frozen=True)
class Test:
    """It passes if the field's value does or, where that is a list, any of its items."""

    path: Path
    operator: Literal["$in", Comparison, "$exists", "$contains", "$prefix", "is"]
    """`is` cannot be written. It compares the whole value, as the `metadata` filter does."""
    operand: Any = None


@dataclass(frozen=True)
class Joined:
    operator: Literal["$and", "$or"]
    parts: "tuple[Condition, ...]"


@dataclass(frozen=True)
class Not:
    part: "Condition"


Condition = Test | Joined | Not


def each_test(condition: Condition, *, negated: bool = False) -> Iterator[tuple[Test, bool]]:
    """Each with whether it is negated, so that a record without its field passes."""
    if isinstance(condition, Test):
        yield condition, negated
    elif isinstance(condition, Not):
        yield from each_test(condition.part, negated=not negated)
    else:
        for part in condition.parts:
            yield from each_test(part, negated=negated)


def parse(where: dict[str, Any], zone: tzinfo = UTC) -> Condition:
    """`zone` is where a date without a time begins and ends. A fault is a ValueError."""
    return _Parser(zone).conditions(where, depth=0)


def operator_hint(metadata: dict[str, Any] | None) -> str | None:
    """For a `metadata` filter that was written as if it took operators."""
    for name, value in (metadata or {}).items():
        if name in _JOINERS or (isinstance(value, dict) and any(key.startswith("$") for key in value)):
            example = '{"metadata.amount": {"$gt": 20}}'
            return f"The metadata filter compares whole values and takes no operators. Use where, as in {example}."
    return None


class _Parser:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._conditions = self._values = 0
        self._paths: set[Path] = set()

    def conditions(self, where: Any, *, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
        if not isinstance(where, dict) or not where:
            raise ValueError('needs an object with a condition wherever one can stand, such as {"kind": "fact"}')
        return _all([self._entry(name, value, depth) for name, value in where.items()])

    def _entry(self, name: str, value: Any, depth: int) -> Condition:
        if name == "$not":
            return Not(self.conditions(value, depth=depth + 1))
        if name in ("$and", "$or"):
            if not isinstance(value, list) or not value:
                raise ValueError(f"{name} takes a list of one or more conditions")
            parts = tuple(self.conditions(part, depth=depth + 1) for part in value)
            return Joined("$and" if name == "$and" else "$or", parts)
        self._paths.add(path := _path(name))
        if len(self._paths) > MAX_FIELDS:
            raise ValueError(f"names more than {MAX_FIELDS} fields")
        return self._field(path, value)

    def _field(self, path: Path, value: Any) -> Condition:
        if not isinstance(value, dict):
            return self._operation(path, "$eq", value)
        if not value:
            raise ValueError(f"gives {_name(path)} no operator")
        return _all([self._operation(path, operator, operand) for operator, operand in value.items()])

    def _operation(self, path: Path, operator: str, operand: Any) -> Condition:
        self._conditions += 1
        self._values += len(operand) if isinstance(operand, list) else 1
        if self._conditions > MAX_CONDITIONS or self._values > MAX_VALUES:
            raise ValueError(f"has more than {MAX_CONDITIONS} conditions or {MAX_VALUES:,} values")
        match operator:
            case "$eq" | "$ne" | "$in" | "$nin":
                if operator in ("$in", "$nin") and not isinstance(operand, list):
                    raise ValueError(f"{operator} on {_name(path)} takes a list")
                found = self._one_of(path, operator, operand if operator in ("$in", "$nin") else [operand])
                return Not(found) if operator in ("$ne", "$nin") else found
            case "$not" if isinstance(operand, dict):
                return Not(self._field(path, operand))
            case "$exists":
                _require(operand, (_FLAG,), path, operator)
                return Test(path, "$exists") if operand else Not(Test(path, "$exists"))
            case "$gt" | "$gte" | "$lt" | "$lte":
                _require(operand, _TYPES.get(path[0], (_NUMBER, _TEXT)), path, operator)
                if path[0] in TIME_FIELDS:
                    operand = self._span(path, operand)[operator in ("$gt", "$lte")]
                return Test(path, operator, operand)
            case "$contains" | "$prefix":
                return _text_test(path, operator, operand)
        raise ValueError(_unknown_operator(path, operator))

    def _one_of(self, path: Path, operator: str, operands: list[Any]) -> Condition:
        """Null stands for a field that is null or absent."""
        for operand in operands:
            if operand is not None and path[0] in _TYPES:
                _require(operand, _TYPES[path[0]], path, operator)
        parts: list[Condition] = [Not(Test(path, "$exists"))] * (None in operands)
        if path[0] in TIME_FIELDS:
            spans = [self._span(path, operand) for operand in operands if operand is not None]
            operands = [operand for operand in operands if operand is None]
            parts += [_all([Test(path, "$gte", first), Test(path, "$lte", last)]) for first, last in spans]
        if operands or not parts:
            parts.append(Test(path, "$in", tuple(operands)))
        return parts[0] if len(parts) == 1 else Joined("$or", tuple(parts))

    def _span(self, path: Path, text: str) -> tuple[int, int]:
        """The first and last microsecond that it names. A date alone is the whole day."""
        try:
            if day := whole_day(text):
                first, last = (to_micros(datetime.combine(day, edge, self._zone)) for edge in (time.min, time.max))
                return first, last
            moment = to_micros(_TIME.validate_python(text))
        except ValidationError:
            raise ValueError(f"needs a time for {_name(path)}, like 2026-03-04 or 2026-03-04T09:30:00Z") from None
        return moment, moment


def _all(parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else Joined("$and", tuple(parts))


def _path(name: str) -> Path:
    path = tuple(name.split("."))
    if name in _TYPES or (path[0] == "metadata" and len(path) > 1 and all(path)):
        return path
    if name.startswith("$"):
        raise ValueError(
            f"has {name} where a field should be; write it under one, as in " + '{"version": {"$gt": 1}}'
            if name in OPERATORS
            else f"has the unknown operator {shown(name)}{suggestion(name, _JOINERS)}"
        )
    if path[0] == "metadata":
        raise ValueError(f'has "{shown(name)}", which names no entry; write it like metadata.customer.plan')
    hint = suggestion(name, _TYPES, cutoff=0.75) or f"; for an entry of the metadata, write metadata.{shown(name)}"
    raise ValueError(f"has the unknown field {shown(name)}{hint}")


def _text_test(path: Path, operator: Literal["$contains", "$prefix"], operand: Any) -> Test:
    if path[0] in TIME_FIELDS or _TEXT not in _TYPES.get(path[0], (_TEXT,)):
        raise ValueError(f"{operator} does not apply to {_name(path)}; use $gte and $lte")
    if operator == "$prefix" or path[0] in _TYPES:
        _require(operand, (_TEXT,), path, operator)
    return Test(path, operator, operand)


def _unknown_operator(path: Path, operator: str) -> str:
    if operator in _JOINERS:
        return f"has {operator} under {_name(path)}; put it around whole conditions"
    hint = suggestion(operator, OPERATORS) or f"; the operators are {' '.join(OPERATORS)}"
    if not operator.startswith("$") and f"${operator}" not in OPERATORS and path[0] == "metadata":
        hint = f"; write {_name((*path, operator))}, or put a whole object under $eq"
    return f"has the unknown operator {shown(operator)}{hint}"


def _require(operand: Any, types: tuple[str, ...], path: Path, operator: str) -> None:
    """A value of another type would match nothing, and so its negation everything."""
    found = _FLAG if isinstance(operand, bool) else _NUMBER if isinstance(operand, int | float) else _TEXT
    if found not in types or not isinstance(operand, str | int | float):
        raise ValueError(f"{operator} on {_name(path)} takes {' or '.join(types)}")


def _name(path: Path) -> str:
    return shown(".".join(path))


def _as_json(where: Any) -> Any:
    """A query string carries it as JSON text, and a Python caller may give times as objects."""
    if isinstance(where, dict):
        try:
            return json.loads(json.dumps(where, default=_iso_format))
        except (TypeError, ValueError, RecursionError):
            return where  # the check that follows names the fault
    return parse_json(where, problem='must be a JSON object, such as {"kind": "fact"}')


def _iso_format(value: Any) -> str:
    if not isinstance(value, date):
        raise TypeError
    return value.isoformat()


def _checked(where: dict[str, Any]) -> dict[str, Any]:
    if where:
        parse(where)
    return where


def _narrowing(where: dict[str, Any]) -> dict[str, Any]:
    """A null, or an empty list or text, is usually a variable that was never filled in."""
    if not where:
        raise ValueError("must hold a condition, since an empty one would match every record")
    for test, negated in each_test(parse(where)):
        if test.operator == "$in" and None in test.operand:
            raise ValueError(f"compares {_name(test.path)} with null; to mean that it is missing, write $exists: false")
        if test.operand == () if negated and test.operator == "$in" else _matches_any_text(test):
            raise ValueError(f"gives {_name(test.path)} an empty list or text, which would match every record")
    return where


def _matches_any_text(test: Test) -> bool:
    return test.operand == "" and test.operator in ("$contains", "$prefix", "$gt", "$gte")


_DESCRIPTION = (
    'Conditions on record fields and `metadata.a.b` paths, such as `{"metadata.amount": {"$gt": 20}}`. '
    f"Operators: `{' '.join((*OPERATORS, *_JOINERS))}`."
)
Where = Annotated[
    Annotated[JsonObject, AfterValidator(_checked)] | None, BeforeValidator(_as_json), Field(description=_DESCRIPTION)
]
WriteWhere = Annotated[
    JsonObject, AfterValidator(_narrowing), BeforeValidator(_as_json), Field(description=_DESCRIPTION)
]
"""For a write, which a slip must never widen."""
