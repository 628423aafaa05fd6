"""Paths in a folder that a browser has listed, so that the rules for a folder on disk can read it too.

No name from the listing ever reaches the disk. The files that were sent are parts of one spooled body.
"""

import io
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import IO, Any, ClassVar, Self

from memoryd.errors import TooLargeError
from memoryd.schemas.uploads import MAX_LISTED, TOO_MANY


class Listing:
    """`sent` gives the name and size of each file whose bytes follow in `body`, in their order."""

    def __init__(self, names: Iterable[str], sent: Iterable[tuple[str, int]], body: IO[bytes]) -> None:
        self.children: dict[str, set[str]] = {"": set()}
        self.files = set(names)
        for name in self.files:
            rest = name
            while rest:
                rest, _, last = rest.rpartition("/")
                self.children.setdefault(rest, set()).add(last)
            if len(self.children) > MAX_LISTED:
                raise TooLargeError(TOO_MANY)
        self._body, self._parts, self.end = body, {}, body.tell()
        for name, size in sent:
            self._parts[name] = self.end, size
            self.end += size
        self.missed: set[str] = set()
        """The files that were opened but not sent. They read as empty."""

    def top(self) -> "ListedPath":
        kind: type[ListedPath] = type("ListedPath", (ListedPath,), {"listing": self})
        return kind()

    def open(self, name: str) -> IO[bytes]:
        if name not in self._parts:
            self.missed.add(name)
        return io.BufferedReader(_Part(self._body, *self._parts.get(name, (0, 0))))


class ListedPath(PurePosixPath):
    """As much of `Path` as importing a folder uses."""

    listing: ClassVar[Listing]

    @property
    def _name_in_listing(self) -> str:
        return "/".join(self.parts)

    def exists(self) -> bool:
        return self.is_dir() or self.is_file()

    def is_dir(self) -> bool:
        return self._name_in_listing in self.listing.children

    def is_file(self) -> bool:
        return self._name_in_listing in self.listing.files and not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    def resolve(self) -> Self:
        return self

    absolute = resolve

    def iterdir(self) -> Iterator[Self]:
        return (self / name for name in self.listing.children.get(self._name_in_listing, ()))

    def glob(self, pattern: str) -> Iterator[Self]:
        first, _, rest = pattern.partition("/")
        for child in self.iterdir() if "*" in first else (self / first,):
            if fnmatchcase(child.name, first) and child.exists():
                yield from child.glob(rest) if rest else (child,)

    def open(self, _mode: str) -> IO[bytes]:
        return self.listing.open(self._name_in_listing)


class _Part(io.RawIOBase):
    """A stretch of a file, read as a file of its own."""

    def __init__(self, whole: IO[bytes], start: int, size: int) -> None:
        self._whole, self._start, self._size, self._at = whole, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._whole.seek(self._start + self._at)
        block = self._whole.read(max(min(len(buffer), self._size - self._at), 0))
        buffer[: len(block)] = block
        self._at += len(block)
        return len(block)
