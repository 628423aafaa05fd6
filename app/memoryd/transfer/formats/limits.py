"""How much a file may make an import hold. Parsed, a value of three characters takes 70 bytes, so values are counted.

Nothing ever limited the values in a record that the library stored. So that every export imports again, a file
that `is_an_export` is exempt, unless it comes with a key. It is not packed, so its cost is in step with its size.
"""

import re
import zlib
from contextlib import suppress
from gzip import BadGzipFile
from typing import IO
from zipfile import BadZipFile

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.schemas.transfer import MAX_LINE, Entry
from memoryd.system.json_text import holds_more_values

MAX_EXPANSION = 200
"""How many times its own size a packed file may unpack to, beyond the size of one line."""
MAX_PACKED_VALUES = 50
"""The values for each byte of a packed file, beyond those of one entry. A history that repeats itself can reach 20."""
MAX_ENTRY_VALUES = 500_000
"""Twice a request's, so that whatever came in a request fits."""
MAX_PARSED_VALUES = 4_000_000
"""In what is held at once: a line, or a document."""

DAMAGED_GZIP = (EOFError, zlib.error, BadGzipFile)

_SEPARATORS = ",;\t|\n\r[{"
"""One of these comes with each value, in every format."""
_COLUMNS = 2**14
_EXPORT = re.compile(
    rb'(?:\xef\xbb\xbf)?(?:\{"id": ?"(?:[^"\\]|\\.)*", ?"version": ?\d+, ?"user"'
    rb"|<!-- memoryd export|memoryd_format_version:)"
)
_EXEMPT = "An export of memoryd has no such limit, if the administrator imports it unpacked."


def is_an_export(opening: bytes) -> bool:
    return bool(_EXPORT.match(opening))


class Unpacking:
    """What one gzip or zip file may still unpack to."""

    def __init__(self, packed_size: int) -> None:
        self._bytes = MAX_LINE + MAX_EXPANSION * packed_size
        self._values = self._most_values = MAX_ENTRY_VALUES + MAX_PACKED_VALUES * packed_size

    def check(self, unpacked: IO[bytes]) -> None:
        """Read it through before any of it is parsed. Damage is left to the reader, which keeps what precedes it."""
        with suppress(*DAMAGED_GZIP, BadZipFile):
            while block := unpacked.read(2**16):
                self._bytes -= len(block)
                self._values -= len(block) - len(block.translate(None, _SEPARATORS.encode()))
                if min(self._bytes, self._values) < 0:
                    what = f"{MAX_EXPANSION} times its size" if self._bytes < 0 else f"{self._most_values:,} values"
                    raise TooLargeError(f"The file unpacks to over {what}. Unpack it yourself if that is meant.")


class ValueLimits:
    def __init__(self, *, exempt: bool = False) -> None:
        self._exempt = exempt

    def fits(self, json_text: str) -> bool:
        return self._exempt or not holds_more_values(json_text, MAX_PARSED_VALUES)

    def check_json(self, text: str) -> None:
        if not self.fits(text):
            raise too_many_at_once()

    def check_count(self, values: int) -> None:
        if values > MAX_PARSED_VALUES and not self._exempt:
            raise too_many_at_once()

    def check_entry(self, entry: Entry) -> None:
        """No other fields are large enough to matter."""
        for one in () if self._exempt else (entry, *entry.history):
            if (one.metadata or one.extra) and holds_more_values(
                one.model_dump_json(include={"metadata", "extra"}), MAX_ENTRY_VALUES
            ):
                raise InvalidInputError.at("metadata", f"holds more than {MAX_ENTRY_VALUES:,} JSON values. {_EXEMPT}")


USUAL = ValueLimits()


def values_in(line: str) -> int:
    """At most, in any format. A spreadsheet may end in a million empty rows, and none of those is kept."""
    is_empty = len(line) <= _COLUMNS and not line.strip(",;\t|")
    return 1 if is_empty else 1 + sum(map(line.count, _SEPARATORS))


def too_many_at_once() -> TooLargeError:
    return TooLargeError(
        f"A line, or a file that is not JSONL, may hold {MAX_PARSED_VALUES:,} values at most. Split it, or write it "
        f"as JSONL. {_EXEMPT}"
    )
