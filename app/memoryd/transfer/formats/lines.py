"""A file's bytes as numbered lines of text, however the file was saved."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from memoryd.errors import TooLargeError

MAX_LINE_BYTES = 64 * 2**20
MAX_EXPANSION = 200
"""How many times its own size a gzip file may unpack to, beyond the size of one line."""

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Line(NamedTuple):
    number: int
    text: str


class BadLine(NamedTuple):
    number: int
    reason: str


def read_lines(file: IO[bytes]) -> Iterator[Line | BadLine]:
    """`file` must be seekable. U+2028 and its kin are text here, where `str.splitlines` would break at them."""
    number = 0
    start = file.tell()
    room = MAX_LINE_BYTES + MAX_EXPANSION * (file.seek(0, io.SEEK_END) - file.seek(start))
    try:
        text = _as_text(file)

        def next_piece(most: int) -> str:
            nonlocal room
            room -= len(piece := text.readline(most))
            if room < 0:
                raise TooLargeError(
                    f"The file unpacks to over {MAX_EXPANSION} times its size. Unpack it yourself if that is meant."
                )
            return piece

        try:
            while line := next_piece(MAX_LINE_BYTES):
                number += 1
                if len(line) < MAX_LINE_BYTES or line.endswith("\n"):
                    yield _decoded(number, line.removesuffix("\n"))
                    continue
                while (rest := next_piece(2**20)) and not rest.endswith("\n"):
                    pass
                yield BadLine(number, f"is longer than {MAX_LINE_BYTES // 2**20} MB")
        finally:
            if not text.closed:  # after a failure elsewhere, the caller may have got there first
                text.detach()  # the file is the caller's to close
    except (EOFError, zlib.error, gzip.BadGzipFile):
        yield BadLine(number + 1, "the gzip data is cut off or damaged here; the rest could not be read")


def _as_text(file: IO[bytes]) -> io.TextIOWrapper:
    binary: IO[bytes] | gzip.GzipFile = (
        gzip.GzipFile(fileobj=file, mode="rb") if _peek(file)[:2] == b"\x1f\x8b" else file
    )
    head = _peek(binary)
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if (
        encoding is None
        and len(head) == 4
        and head.count(0) == 2
        and (head[0] == head[2] == 0 or head[1] == head[3] == 0)
    ):
        encoding = "utf-16-be" if head[0] == 0 else "utf-16-le"
    errors = _KEEP_DAMAGE if encoding else "surrogateescape"
    return io.TextIOWrapper(binary, encoding=encoding or "utf-8", errors=errors, newline=None)


def _peek(file: IO[bytes] | gzip.GzipFile) -> bytes:
    start = file.tell()
    head = file.read(4)
    file.seek(start)
    return head


def _decoded(number: int, line: str) -> Line | BadLine:
    """Bytes that are not UTF-8 arrive as escapes. They are read as Windows-1252 only where that is plausible."""
    line = line.removeprefix("\ufeff")  # on any line, since files get concatenated
    if line.isascii() or not (stray := _STRAY_BYTE.search(line)):
        return Line(number, line)
    repaired = line.translate(_WINDOWS_1252)
    if _BEYOND_ASCII.search(line) or _NOT_WESTERN.search(repaired):
        return BadLine(number, f"is not UTF-8 at column {stray.start() + 1}, or is cut off; save the file as UTF-8")
    return Line(number, repaired)


_STRAY_BYTE = re.compile("[\udc80-\udcff]")
# A line that also holds valid UTF-8 is damaged, not in a code page.
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")
# Cyrillic, Greek and East Asian code pages come out as long runs of accented letters, or as bytes with no letter.
_NOT_WESTERN = re.compile("[\xa1-\xff]{4}|[\udc80-\udcff]")
_WINDOWS_1252 = {
    0xDC00 + byte: char for byte in range(0x80, 0x100) if (char := bytes([byte]).decode("cp1252", "ignore"))
}

# Damaged UTF-16 becomes a lone surrogate, which validation then reports on its line.
_KEEP_DAMAGE = "memoryd.keep_damage"
codecs.register_error(_KEEP_DAMAGE, lambda error: ("\ud800", getattr(error, "end", 0)))
