"""A cache that is bounded by the size of what it holds, and drops what was used longest ago."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class SizedCache(Generic[K, V]):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            return self._kept[key][0] if key in self._kept else None

    def put(self, key: K, value: V, size: int) -> None:
        """It drops nothing, so that a reader of many entries never evicts its own. Call `trim` afterwards."""
        with self._lock:
            self._size += size - (self._kept.pop(key)[1] if key in self._kept else 0)
            self._kept[key] = value, size

    def trim(self, *, spare: int) -> None:
        """Get under the limit, but keep the `spare` entries that were put last, whatever their size."""
        with self._lock:
            while self._size > self._limit and len(self._kept) > max(spare, 2):
                self._size -= self._kept.popitem(last=False)[1][1]
