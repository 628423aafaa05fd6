"""A bounded cache for a function of short texts."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Memo(dict[str, T]):
    """`map(memo.__getitem__, texts)` runs no Python for a hit, as `lru_cache` behind a test of the length would."""

    def __init__(self, function: Callable[[str], T], *, longest: int, most: int) -> None:
        self._function = function
        self._longest = longest
        self._most = most

    def __missing__(self, text: str) -> T:
        value = self._function(text)
        if len(text) <= self._longest:
            if len(self) >= self._most:
                self.clear()
            self[text] = value
        return value
