"""Take a record's line apart when its history makes it too large to hold in memory."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from memoryd.system.json_text import compact_json

_MARK = re.compile(r"[\s\ufeff]*([{}\[\],:])\s*")
_FIRST_WIDTH = 2**20
_MOST_FIELDS = 1_000
_decode = json.JSONDecoder().raw_decode


def version_lines(start: str, read_on: Callable[[int], str], check: Callable[[str], None]) -> Iterator[str]:
    """A line of JSON for each version. Raises ValueError where the line is not one of memoryd's, or is damaged.

    `read_on` gives up to so many more characters of the line, and none once it has ended.
    `check` sees any large piece before it is parsed.
    """
    line = _Window(start, read_on, check)
    record: dict[str, Any] = {}
    fields: list[str] = []
    has_history = False
    mark = line.mark("{")
    while mark != "}":
        name = str(line.value())
        line.mark(":")
        if name == "history" and {"id", "format_version"} <= record.keys():
            has_history = True
            yield compact_json(record)  # now as well as last, in case the line is cut off
            for earlier in line.objects():
                yield compact_json(earlier | {"id": record["id"], "format_version": record["format_version"]})
        else:
            record[name] = line.value()
            fields.append(compact_json({name: record[name]}))
            if len(fields) > _MOST_FIELDS or sum(map(len, fields)) > 2 * len(start):
                raise ValueError("too long even without a history")
            check(",".join(fields))
        mark = line.mark(",}")
    if not has_history or line.has_more():
        raise ValueError("not a record with its history")
    yield compact_json(record)


class _Window:
    """It moves along the line, and widens until the next value fits, up to the length of `start`."""

    def __init__(self, start: str, read_on: Callable[[int], str], check: Callable[[str], None]) -> None:
        self._start, self._taken = start, 0
        self._read_on, self._check = read_on, check
        self._text, self._position = "", 0

    def value(self) -> Any:
        while True:
            with suppress(ValueError):
                value, end = _decode(self._text, self._position)
                if _MARK.match(self._text, end):  # without one, a number may have been cut short
                    self._position = end
                    return value
            if not self._move_on():
                raise ValueError("damaged, or too long")

    def objects(self) -> Iterator[dict[str, Any]]:
        """The items of a list."""
        mark = self.mark("[")
        while mark != "]":
            if not isinstance(item := self.value(), dict):
                raise ValueError("expected an object")
            yield item
            mark = self.mark(",]")

    def mark(self, expected: str) -> str:
        if not (found := _MARK.match(self._text, self._position)):
            self._move_on()
            found = _MARK.match(self._text)
        if not found or found[1] not in expected:
            raise ValueError(f"expected one of {expected}")
        self._position = found.end()
        return found[1]

    def has_more(self) -> bool:
        self._move_on()
        return bool(self._text)

    def _move_on(self) -> bool:
        """False if no more of the line can be taken in."""
        rest = self._text[self._position :]
        wanted = min(max(len(rest), _FIRST_WIDTH), len(self._start) - len(rest))
        more = self._start[self._taken : self._taken + wanted]
        self._taken += len(more)
        more += self._read_on(wanted - len(more))
        self._text, self._position = (rest + more).lstrip(), 0
        if len(rest) > _FIRST_WIDTH:
            self._check(self._text)
        return bool(more)
