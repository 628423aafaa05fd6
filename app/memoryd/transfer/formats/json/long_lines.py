"""Take a record's line apart when its history makes it too long to hold in memory."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

_MARK = re.compile(r"[\s\ufeff]*([{}\[\],:])\s*")
_decode = json.JSONDecoder().raw_decode


def version_lines(start: str, read_on: Callable[[int], str]) -> Iterator[str]:
    """A line of JSON for each version. Raises ValueError where the line is not one of memoryd's, or is damaged.

    `read_on` gives up to so many more characters of the line, and none once it has ended.
    """
    line = _Window(start, read_on)
    record: dict[str, Any] = {}
    size, has_history = 0, False
    mark = line.mark("{")
    while mark != "}":
        name = str(line.value())
        line.mark(":")
        if name == "history" and {"id", "format_version"} <= record.keys():
            has_history = True
            yield _dumped(record)  # now as well as last, in case the line is cut off
            for earlier in line.objects():
                yield _dumped(earlier | {"id": record["id"], "format_version": record["format_version"]})
        else:
            record[name] = line.value()
            if (size := size + len(_dumped({name: record[name]}))) > 2 * len(start):
                raise ValueError("too long even without a history")
        mark = line.mark(",}")
    if not has_history or line.has_more():
        raise ValueError("not a record with its history")
    yield _dumped(record)


def _dumped(value: dict[str, Any]) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class _Window:
    """It moves along the line, and any one version fits in it."""

    def __init__(self, start: str, read_on: Callable[[int], str]) -> None:
        self._text, self._position, self._width = start, 0, len(start)
        self._read_on = read_on

    def value(self) -> Any:
        try:
            value, self._position = _decode(self._text, self._position)
        except ValueError:
            self._move_on()
            value, self._position = _decode(self._text, len(self._text) - len(self._text.lstrip()))
        return value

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
        return bool(self._text.strip())

    def _move_on(self) -> None:
        rest = self._text[self._position :]
        self._text, self._position = rest + self._read_on(self._width - len(rest)), 0
