"""JSON that arrives inside a string, as in a query, a flag or a variable."""

import json
from typing import Any


def parse_json(value: Any, *, problem: str = "is not valid JSON: {error}") -> Any:
    """Parse a string, and return any other value as it is. Bad JSON is a ValueError that says `problem`."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError(problem.replace("{error}", str(error))) from None


def parse_if_json(value: Any) -> Any:
    """Parse a string that holds a JSON list or object, and return any other value as it is."""
    try:
        return parse_json(value) if isinstance(value, str) and value.lstrip().startswith(("[", "{")) else value
    except ValueError:
        return value
