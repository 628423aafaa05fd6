"""The `filter` of a LangGraph search.

It is not `where`: a list must equal the whole list, and a name may hold a dot. So `passes` decides, and `narrowing`
only spares it the records that cannot pass.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memoryd.errors import InvalidInputError
from memoryd.schemas.base import shown
from memoryd.schemas.names import MAX_NAME
from memoryd.schemas.records import same_json
from memoryd.schemas.values import MAX_INTEGER

_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", *_ORDERINGS)
_PLAIN_NAME = re.compile(r"\w{1,40}")


def check(wanted: Any) -> None:
    """Refuse an unknown operator, even if no item is there to be tested with it."""
    if _has_operators(wanted):
        if unknown := [name for name in wanted if name not in _OPERATORS]:
            raise InvalidInputError.at("filter", f"{shown(unknown[0])} is not one of {', '.join(_OPERATORS)}")
    elif isinstance(wanted, dict | list):
        for part in wanted.values() if isinstance(wanted, dict) else wanted:
            check(part)


def passes(value: Any, wanted: Any) -> bool:
    if _has_operators(wanted):
        return all(_compare(value, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(passes(value.get(name), part) for name, part in wanted.items())
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(passes, value, wanted))
    return same_json(value, wanted)


def narrowing(wanted: Mapping[str, Any], path: str) -> Iterator[dict[str, Any]]:
    """Conditions of `where` that hold for every value at `path` that passes."""
    for name, part in wanted.items():
        if not _PLAIN_NAME.fullmatch(name):
            continue
        for test, operand in (part if _has_operators(part) else {"$eq": part}).items():
            is_word = isinstance(operand, str) and 0 < len(operand) <= MAX_NAME and operand.isprintable()
            if test == "$eq" and (is_word or isinstance(operand, bool)):
                yield {f"{path}.{name}": operand}
            elif test != "$ne" and _is_number(operand) and abs(operand) < MAX_INTEGER:
                yield {f"{path}.{name}": {test: operand}}


def _has_operators(wanted: Any) -> bool:
    return isinstance(wanted, dict) and any(name.startswith("$") for name in wanted)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _compare(value: Any, name: str, operand: Any) -> bool:
    if name not in _ORDERINGS:
        return same_json(value, operand) == (name == "$eq")
    are_alike = all(map(_is_number, (value, operand))) or (isinstance(value, str) and isinstance(operand, str))
    return are_alike and _ORDERINGS[name](value, operand)
