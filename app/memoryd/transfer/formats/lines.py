"""A file's bytes as numbered lines of text, however the file was saved."""

import gzip
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import IO, NamedTuple, cast

from memoryd.errors import InvalidInputError
from memoryd.schemas.transfer import MAX_LINE
from memoryd.system.text import UNDECODED, open_text
from memoryd.transfer.formats import limits
from memoryd.transfer.formats.json.long_lines import version_lines
from memoryd.transfer.formats.limits import ValueLimits

LEGACY_ENCODING = "windows-1252"
"""For lines that are not UTF-8. Statistical detectors misread short Western texts, and UTF-8 with one damaged line."""
# Some valid UTF-8 means that the line is damaged. Four high bytes in a row are Cyrillic, Greek or East Asian text.
_NOT_LEGACY = re.compile("[^\x00-\x7f\udc80-\udcff]|[\udca1-\udcff]{4}")
LEGACY_REMARK = (
    f"is not UTF-8, so it was read as {LEGACY_ENCODING}. If that gives wrong letters, name the file's encoding, "
    "as in --encoding windows-1250."
)


class Line(NamedTuple):
    number: int
    text: str


class LegacyLine(Line):
    """A line that was read as `LEGACY_ENCODING`."""


class BadLine(NamedTuple):
    number: int
    reason: str


def gunzipped(file: IO[bytes]) -> IO[bytes]:
    """The file itself if it is not gzip. It must be seekable."""
    start = file.tell()
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(start)
    return cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_gzip else file


def read_lines(
    file: IO[bytes], encoding: str | None = None, values: ValueLimits = limits.USUAL
) -> Generator[Line | BadLine]:
    """Only CR and LF end a line: `str.splitlines` would also break at U+2028."""
    number = 0
    try:
        text = open_text(gunzipped(file), encoding)
        try:
            while line := text.readline(MAX_LINE):
                number += 1
                fits = _is_whole(line) and values.fits(line)
                for one in [line.removesuffix("\n")] if fits else _taken_apart(line, text.readline, values):
                    if one is None:
                        yield BadLine(number, f"is longer than {MAX_LINE // 2**20} MB, or is damaged beyond that")
                    else:
                        yield _decoded(number, one, text.encoding, is_detected=encoding is None)
        finally:
            if not text.closed:  # after an error, the caller may already have closed the file
                text.detach()  # the file is the caller's to close
    except limits.DAMAGED_GZIP:
        yield BadLine(number + 1, "the gzip data is cut off or damaged here; the rest could not be read")
    except UnicodeError as error:  # such as "utf-16" for a file with no byte-order mark
        raise InvalidInputError.at("encoding", f"does not fit the file: {error}") from None


def _is_whole(line: str) -> bool:
    return len(line) < MAX_LINE or line.endswith("\n")


def _taken_apart(start: str, next_piece: Callable[[int], str], values: ValueLimits) -> Iterator[str | None]:
    """The versions in a line that is too long or has too many values, and then None if there is more in it."""
    has_ended = _is_whole(start)

    def read_on(most: int) -> str:
        nonlocal has_ended
        piece = "" if has_ended else next_piece(most)
        has_ended = len(piece) < most or piece.endswith("\n") or has_ended
        return piece

    try:
        yield from version_lines(start, read_on, values.check_json)
    except (ValueError, RecursionError):
        if _is_whole(start):
            raise limits.too_many_at_once() from None
        while read_on(2**20):
            pass
        yield None


def _decoded(number: int, line: str, encoding: str, *, is_detected: bool) -> Line | BadLine:
    line = line.removeprefix("\ufeff")  # on any line, since files get concatenated
    if line.isascii() or not (bad := UNDECODED.search(line)):
        return Line(number, line)
    encoding = encoding.removesuffix("-sig")
    if is_detected and encoding == "utf-8" and not _NOT_LEGACY.search(line):
        with suppress(UnicodeDecodeError):
            return LegacyLine(number, line.encode(errors="surrogateescape").decode(LEGACY_ENCODING))
    advice = "name the file's encoding (--encoding), or save it as UTF-8"
    return BadLine(number, f"is not {encoding.upper()} at column {bad.start() + 1}, or is cut off; {advice}")
