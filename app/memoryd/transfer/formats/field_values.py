"""Read an object's fields leniently: any letter case, and a number or a list where text is expected."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from memoryd.transfer.formats import times

_NOT_A_LETTER = re.compile(r"(?<!^)[\s_-]+")


@lru_cache(maxsize=4_096)
def spelling(name: str) -> str:
    """Normalise a name, so that `created_at`, `createdAt` and `Created At` are equal."""
    return _NOT_A_LETTER.sub("", name.strip()).casefold()


@lru_cache(maxsize=256)
def _spellings(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(spelling, names))


class Fields:
    """Gives out an object's values by name, in any letter case, and keeps track of what is left."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._left = dict(values)
        self._names = {spelling(name): name for name in reversed(self._left)}

    def has(self, *names: str) -> bool:
        return None not in map(self._find, names)

    def peek(self, name: str) -> Any:
        found = self._find(name)
        return None if found is None else self._left[found]

    def take(self, *names: str) -> Any:
        """Remove and return the first of these fields that is not empty. Later ones stay, for `rest`."""
        for name in () if self._names.keys().isdisjoint(_spellings(names)) else names:
            if (found := self._find(name)) is not None and (value := self._left.pop(found)) not in (None, ""):
                return value
        return None

    def take_time(self, name: str, *guesses: str) -> Any:
        """What is under `name`, or else under the first of `guesses` that holds something like a time."""
        return self.take(name, *[one for one in self.among(guesses) if times.looks_like_one(self.peek(one))])

    def among(self, names: tuple[str, ...]) -> list[str]:
        """Those that it has. Most entries have none, which one step can tell."""
        return [] if self._names.keys().isdisjoint(_spellings(names)) else [one for one in names if self.has(one)]

    def rest(self) -> dict[str, Any]:
        """What has no field of its own, for metadata."""
        return {name: value for name, value in self._left.items() if value is not None}

    def _find(self, name: str) -> str | None:
        found = name if name in self._left else self._names.get(spelling(name))
        return found if found in self._left else None


def text(value: Any) -> Any:
    """Turn a number into text. Any other value is unchanged."""
    return str(value) if type(value) in (int, float) else value


def prose(value: Any) -> str | None:
    """A text, or a list of texts as its lines."""
    lines = value if isinstance(value, list) else [value]
    return "\n".join(lines) if all(isinstance(one, str) for one in lines) else None


def labels(value: Any) -> Any:
    """A list of labels, from a list or from `"a, b"`."""
    items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    return [text(item) for item in items if item not in (None, "")] if isinstance(items, list) else items


def record(metadata: Any = None, rest: Mapping[str, Any] | None = None, **fields: Any) -> dict[str, Any]:
    """A record's fields without those that are absent. `rest` joins `metadata`, and neither hides the other."""
    merged = dict(metadata) if isinstance(metadata, dict) else {} if metadata is None else {"metadata": metadata}
    for name, value in (rest or {}).items():
        while name in merged and merged[name] != value:
            name = f"{name}_"
        merged[name] = value
    return {name: value for name, value in fields.items() if value is not None} | (
        {"metadata": merged} if merged else {}
    )


def holds_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(one, dict) for one in value)


def inside(value: Mapping[str, Any], *wrappers: str) -> list[Any] | None:
    wanted = {spelling(name) for name in wrappers}
    return next((one for name, one in value.items() if isinstance(one, list) and spelling(name) in wanted), None)
