"""The objects of a JSON array that is too large to hold, one at a time. A chat export is such an array, on one line."""

import json
import re
from collections.abc import Iterator
from typing import IO

from memoryd.system.text import open_text
from memoryd.transfer.formats.json import json_values
from memoryd.transfer.formats.json.json_values import JsonValue
from memoryd.transfer.formats.limits import ValueLimits
from memoryd.transfer.formats.lines import BadLine

OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{")

_PIECE = 2**21
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_decode = json.JSONDecoder().raw_decode


def read(file: IO[bytes], encoding: str | None, values: ValueLimits) -> Iterator[JsonValue | BadLine]:
    stream = open_text(file, encoding)
    text, position, number = "", 0, 1
    try:
        while gap := _BETWEEN_OBJECTS.match(text, position):
            number += gap[0].count("\n")
            try:
                value, position = _decode(text, gap.end())
            except (ValueError, RecursionError):
                text, position = text[gap.end() :], 0
                if len(text) < json_values.MAX_DOCUMENT and (piece := stream.read(max(_PIECE, len(text)))):
                    values.check_json(text := text + piece)
                    continue
                if text:
                    yield BadLine(number, "has an item that is not valid JSON, or is too large; the rest was not read")
                return
            yield JsonValue(number, value) if isinstance(value, dict) else BadLine(number, json_values.NO_OBJECT)
            number += text.count("\n", gap.end(), position)
    finally:
        if not stream.closed:
            stream.detach()  # the file is the caller's to close
