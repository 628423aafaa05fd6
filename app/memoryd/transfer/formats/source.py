"""A file being imported, in the forms that readers want it."""

import io
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice
from typing import IO, Any

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.transfer.formats import merge_conflicts
from memoryd.transfer.formats.entries import Remark
from memoryd.transfer.formats.json import json_values, long_array
from memoryd.transfer.formats.json.json_values import MAX_DOCUMENT, JsonValue
from memoryd.transfer.formats.limits import MAX_EXPANSION, Unpacking, ValueLimits, is_an_export, values_in
from memoryd.transfer.formats.lines import BadLine, LegacyLine, Line, gunzipped, read_lines

_HEAD_CHARACTERS = 2**16
_FIRST_VALUES = 20


class Source:
    """Each way of reading starts from the top, so only one may be under way at a time."""

    def __init__(
        self, file: IO[bytes], name: str | None, encoding: str | None = None, *, is_trusted: bool = True
    ) -> None:
        self._file = file
        self._start = file.tell()
        self._encoding = encoding
        self._is_trusted = is_trusted
        self._checked_members: set[str] = set()
        self._conflicts: dict[int, str] = {}
        self.first_legacy_line: int | None = None
        """The first line so far that was read as `LEGACY_ENCODING`."""
        self.name = (name or "").replace("\\", "/")
        """The file's name, with its folders where they matter. Empty if it has none."""

    @cached_property
    def limits(self) -> ValueLimits:
        """A gzip file is first checked as a whole."""
        unpacking = self._unpacking
        self._file.seek(self._start)
        if (unpacked := gunzipped(self._file)) is not self._file:
            unpacking.check(unpacked)
        return ValueLimits(exempt=self._is_trusted and is_an_export(self._opening))

    def lines(self) -> Generator[Line | BadLine]:
        limits = self.limits
        self._file.seek(self._start)
        with closing(read_lines(self._file, self._encoding, limits)) as lines:
            for line in lines:
                if isinstance(line, LegacyLine):
                    self.first_legacy_line = self.first_legacy_line or line.number
                yield line

    def lines_to_hold(self) -> Generator[Line | BadLine]:
        """For a reader that keeps them all, or what it makes of them."""
        count = 0
        with closing(self.lines()) as lines:
            for line in lines:
                self.limits.check_count(count := count + (values_in(line.text) if isinstance(line, Line) else 1))
                yield line

    @cached_property
    def head(self) -> str:
        """The start of the text, for telling formats apart."""
        if self._is_a_long_array:
            return self._opening.decode("utf-8-sig", "replace")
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
        with closing(self.lines_to_hold()) as lines:
            for line in lines:
                if isinstance(line, BadLine):
                    raise InvalidInputError.at(f"line {line.number}", line.reason)
                parts.append(line.text)
                size += len(line.text) + 1
                if size > MAX_DOCUMENT:
                    raise TooLargeError(json_values.TOO_LARGE)
        return "\n".join(parts)

    def values(self) -> Generator[JsonValue | BadLine]:
        """The JSON values in it, whether one a line, pretty-printed or in an array."""
        limits = self.limits
        if self._is_a_long_array:
            self._file.seek(self._start)
            yield from long_array.read(self._file, self._encoding, limits)
            return
        with closing(self.lines()) as lines:
            yield from json_values.read(merge_conflicts.resolved(lines, self._conflicts), limits)

    def remarks(self) -> Iterator[Remark]:
        """On the merge conflicts that `values` has met."""
        yield from (Remark(*one) for one in self._conflicts.items())

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """The first few JSON objects, for telling formats apart."""
        if not any(line.lstrip().startswith(("{", "[")) for line in self.head.split("\n")):
            return []
        with closing(self.values()) as values:
            first = [one.value for one in islice(values, _FIRST_VALUES) if isinstance(one, JsonValue)]
        self._conflicts.clear()  # the file may yet turn out to be Markdown
        return [one for one in first if isinstance(one, dict)]

    @cached_property
    def zip(self) -> zipfile.ZipFile | None:
        if not self._opening.startswith(b"PK\x03\x04"):
            return None
        try:
            archive = zipfile.ZipFile(self._file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise InvalidInputError.at("file", "is a zip file that is cut off or damaged; download it again") from None
        if sum(one.file_size for one in archive.infolist()) > MAX_DOCUMENT + MAX_EXPANSION * self._size:
            raise TooLargeError(f"The zip file unpacks to over {MAX_EXPANSION} times its size. Unpack it yourself.")
        return archive

    @property
    def members(self) -> list[str]:
        """The files in a zip, without those that macOS adds."""
        names = self.zip.namelist() if self.zip else []
        return sorted({name for name in names if not name.endswith("/") and not name.startswith("__MACOSX/")})

    @contextmanager
    def member(self, name: str) -> Iterator["Source"]:
        assert self.zip is not None
        with self.zip.open(name) as file:
            if name not in self._checked_members:
                self._unpacking.check(gunzipped(file))
                self._checked_members.add(name)
                file.seek(0)
            yield Source(file, name, self._encoding, is_trusted=False)

    @cached_property
    def _unpacking(self) -> Unpacking:
        return Unpacking(self._size)

    @cached_property
    def _opening(self) -> bytes:
        self._file.seek(self._start)
        return self._file.read(_HEAD_CHARACTERS)

    @cached_property
    def _size(self) -> int:
        return self._file.seek(0, io.SEEK_END) - self._start

    @cached_property
    def _is_a_long_array(self) -> bool:
        return bool(long_array.OPENING.match(self._opening)) and self._size >= json_values.MAX_DOCUMENT
