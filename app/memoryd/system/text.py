"""Bytes to text, for imported files and standard input, and the characters that a record cannot hold."""

import codecs
import io
import json
import re
from typing import IO, cast

UNDECODED = re.compile("[\udc00-\udcff]")
"""Finds the bytes that `open_text` could not decode. Each is kept as U+DC00 plus its value."""
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def made_storable(text: str) -> str:
    """For text that cannot be refused. JavaScript, for one, cuts strings between the halves of an emoji."""
    return UNSTORABLE.sub("\ufffd", text)


def open_text(file: IO[bytes], encoding: str | None = None, *, newline: str | None = None) -> io.TextIOWrapper:
    """Read a seekable file as text. Without `encoding`, its first bytes choose between UTF-8, UTF-16 and UTF-32."""
    start, head = file.tell(), file.read(4)
    if not any(head):  # a crash leaves zeros in a file, and they are no sign of UTF-32
        head = b""
    file.seek(start)
    return io.TextIOWrapper(file, encoding or json.detect_encoding(head), "memoryd.escape", newline)


def _escape(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, which cannot handle damaged UTF-16."""
    bad = cast(UnicodeDecodeError, error)
    return "".join(chr(0xDC00 + byte) for byte in bad.object[bad.start : bad.end]), bad.end


codecs.register_error("memoryd.escape", _escape)
