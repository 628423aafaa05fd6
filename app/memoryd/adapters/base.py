"""What the adapters share: one project's records, keys of any length, and the error for a missing extra."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from memoryd.client import AsyncClient
from memoryd.schemas.records import MAX_BATCH, Record
from memoryd.schemas.values import MAX_ITEMS, MAX_KEY
from memoryd.verbs import Blocking, Verbs

T = TypeVar("T")

Backend = Verbs[Blocking]
"""A `Memory` or a `Client`."""

KEPT_OF_A_LONG_KEY = MAX_KEY - 65

_CHECKSUM = "content_crc"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = f'This adapter needs the {extra} extra: pip install "memoryd[{extra}]"'
        raise ImportError(f"{advice} ({error})", name=error.name) from error


def fitted_key(name: str) -> str:
    """A name that is too long for a key ends in its hash. Only those fill a key, so no other name can give the same."""
    if len(name) < MAX_KEY:
        return name
    return f"{name[:KEPT_OF_A_LONG_KEY]}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()}"


def checksum(content: str) -> dict[str, int]:
    """For the metadata of a record whose text is made from a value there. It tells which of the two was edited."""
    return {_CHECKSUM: zlib.crc32(content.encode(errors="surrogatepass"))}


def text_was_edited(record: Record) -> bool:
    return record.version > 1 and record.metadata.get(_CHECKSUM) not in (None, checksum(record.content)[_CHECKSUM])


def batches(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[start : start + MAX_BATCH]) for start in range(0, len(items), MAX_BATCH))


class Records:
    """The records of one kind in one project. Those of `global` stay out, or every project would share them."""

    def __init__(self, memory: Backend, kind: str, user: str | None, project: str | None) -> None:
        if isinstance(memory, AsyncClient):
            raise TypeError("An adapter takes a Memory or a Client. Its async methods run them in a thread.")
        self._memory = memory
        scope = {"user": user, "project": project}
        self.fields: dict[str, Any] = {**scope, "kind": kind}
        """For a write."""
        self.filters: dict[str, Any] = {**scope, "kinds": [kind], "include_global": False, "include_superseded": True}
        """For a read."""

    def each(self, *, expected: int = MAX_ITEMS, **filters: Any) -> Iterator[Record]:
        """All that pass, fetched as they are needed. `expected` is how many the caller is likely to take."""
        cursor, limit = None, min(max(expected, 1), MAX_ITEMS)
        while True:
            page = self._memory.list(**self.filters, **filters, limit=limit, cursor=cursor)
            yield from page.records
            if (cursor := page.next_cursor) is None:
                return
            limit = min(limit * 4, MAX_ITEMS)

    def first(self, **filters: Any) -> Record | None:
        return next(self.each(expected=1, **filters), None)

    def clear(self, where: dict[str, Any], **filters: Any) -> bool:
        """Delete all that pass in one step, with the archive. False if there were none."""
        # A clear must name its scope, and only a record can tell which one the defaults or the API key chose.
        found = self.first(where=where, **filters) or self.first(where=where, archived=True, **filters)
        if found:
            self._memory.clear(user=found.user, project=found.project, kinds=[found.kind], where=where, **filters)
        return found is not None
