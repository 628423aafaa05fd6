"""A file being imported, in the forms that readers want it."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice
from typing import IO, Any

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.transfer.formats.json import json_values
from memoryd.transfer.formats.json.json_values import MAX_DOCUMENT, JsonValue
from memoryd.transfer.formats.lines import BadLine, LegacyLine, Line, read_lines

_HEAD_CHARACTERS = 2**16
_FIRST_VALUES = 20


class Source:
    """Each way of reading starts from the top, so only one may be under way at a time."""

    def __init__(self, file: IO[bytes], name: str | None, encoding: str | None = None) -> None:
        self._file = file
        self._start = file.tell()
        self._encoding = encoding
        self.first_legacy_line: int | None = None
        """The first line so far that was read as `LEGACY_ENCODING`."""
        self.name = (name or "").replace("\\", "/")
        """The file's name, with its folders where they matter. Empty if it has none."""

    def lines(self) -> Generator[Line | BadLine]:
        self._file.seek(self._start)
        with closing(read_lines(self._file, self._encoding)) as lines:
            for line in lines:
                if isinstance(line, LegacyLine):
                    self.first_legacy_line = self.first_legacy_line or line.number
                yield line

    @cached_property
    def head(self) -> str:
        """The start of the text, for telling formats apart."""
        parts, size = [], 0
        with closing(self.lines()) as lines:
            for line in lines:
                parts.append(line.text[:_HEAD_CHARACTERS] if isinstance(line, Line) else "\ufffd")
                size += len(parts[-1]) + 1
                if size > _HEAD_CHARACTERS:
                    break
        return "\n".join(parts)

    @cached_property
    def text(self) -> str:
        """All of it, with `\\n` between lines. A document with an unreadable line is refused whole."""
        parts, size = [], 0
        with closing(self.lines()) as lines:
            for line in lines:
                if isinstance(line, BadLine):
                    raise InvalidInputError.at(f"line {line.number}", line.reason)
                parts.append(line.text)
                size += len(line.text) + 1
                if size > MAX_DOCUMENT:
                    raise TooLargeError(json_values.TOO_LARGE)
        return "\n".join(parts)

    def values(self) -> Iterator[JsonValue | BadLine]:
        """The JSON values in it, whether one a line, pretty-printed or in an array."""
        with closing(self.lines()) as lines:
            yield from json_values.read(lines)

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """The first few JSON objects, for telling formats apart."""
        if not any(line.lstrip().startswith(("{", "[")) for line in self.head.split("\n")):
            return []
        with closing(self.lines()) as lines:
            first = islice(json_values.read(lines), _FIRST_VALUES)
            return [one.value for one in first if isinstance(one, JsonValue) and isinstance(one.value, dict)]
