"""JSON as text: on one line; inside a string, as in a query or a flag; and its size before it is parsed."""

import json
from typing import Any

_MOST_VALUES_IN_A_STRING = 500_000
_STRETCH = 2**18
_LINE_BREAKS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def without_line_breaks(json_text: str) -> str:
    """Escape the characters that JSON allows in a string, but at which many readers split lines."""
    return json_text if json_text.isascii() else json_text.translate(_LINE_BREAKS)


def parse_json(value: Any, *, problem: str = "is not valid JSON: {error}") -> Any:
    """Parse a string, and return any other value as it is. Bad JSON is a ValueError that says `problem`."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError(problem.replace("{error}", str(error))) from None


def parse_if_json(value: Any) -> Any:
    """Parse a string that holds a JSON list or object of a usual size, and return any other value as it is."""
    opens_so = isinstance(value, str) and value.lstrip().startswith(("[", "{"))
    try:
        return parse_json(value) if opens_so and not holds_more_values(value, _MOST_VALUES_IN_A_STRING) else value
    except ValueError:
        return value


def holds_more_values(text: str, most: int) -> bool:
    """Counted without parsing, which turns 32 MB of `[],` into a gigabyte."""
    if len(text) <= most or _separators(text) <= most:
        return False
    text = text.replace("\\\\", "").replace('\\"', "")
    count = quotes = 0
    for start in range(0, len(text), _STRETCH):
        pieces = text[start : start + _STRETCH].split('"')
        if (count := count + _separators("".join(pieces[quotes % 2 :: 2]))) > most:
            return True
        quotes += len(pieces) - 1
    return False


def _separators(text: str) -> int:
    return text.count(",") + text.count("[") + text.count("{")
