"""A LangGraph value as the text of its record, and the value again once someone has edited that text."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_NEW_FIELD = "text"
_GONE = object()


def lines(value: Any, name: str = "") -> Iterator[str]:
    """As a person reads it and a search finds it. In JSON, an escaped line break would join the next word."""
    return (f"{inner}: {part}" for inner, part in _leaves(value, name))


def with_text(value: dict[str, Any], text: str) -> dict[str, Any]:
    """Each `name: ...` gives that field its value, and a field whose line is gone is removed.

    Text with no name belongs to the first field that lost its own, or else to `text`.
    """
    names = [*dict.fromkeys([*(name for name, _ in _leaves(value, "")), _NEW_FIELD])]
    unnamed, *pieces = re.split(rf"(?:\A|\n)({'|'.join(map(re.escape, names))}): ", text)
    said: defaultdict[str, deque[str]] = defaultdict(deque)
    for name, piece in zip(pieces[::2], pieces[1::2], strict=True):
        said[name].append(piece)
    if unnamed.strip():
        said[next((name for name in names if not said[name]), _NEW_FIELD)].appendleft(unnamed)
    edited: dict[str, Any] = _refilled(value, "", said)
    for name, more in said.items():
        if more and isinstance(edited.get(name, ""), str):
            edited[name] = "\n".join(filter(None, (edited.get(name), *more)))
    return edited


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner, part in value.items():
            yield from _leaves(part, inner)
    elif isinstance(value, list):
        for part in value:
            yield from _leaves(part, name)
    elif value is not None:
        yield name, value


def _refilled(value: Any, name: str, said: defaultdict[str, deque[str]]) -> Any:
    """Takes from `said` what it uses."""
    if isinstance(value, dict):
        return {inner: new for inner, part in value.items() if (new := _refilled(part, inner, said)) is not _GONE}
    if isinstance(value, list):
        items = [new for part in value if (new := _refilled(part, name, said)) is not _GONE]
        return [*items, *(_like(items[-1], said[name].popleft()) for _ in range(len(said[name]) if items else 0))]
    if value is None:
        return None
    return _like(value, said[name].popleft()) if said[name] else _GONE


def _like(old: Any, text: str) -> Any:
    """A number or a flag stays one, if the text allows."""
    with suppress(ValueError, RecursionError):
        if not isinstance(old, str) and isinstance(new := json.loads(text.lower()), int | float):
            return new
    return text
