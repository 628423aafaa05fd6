"""Folders and files that only their owner can read, replaced whole or not at all."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING

from memoryd.errors import InvalidInputError, StorageError

if TYPE_CHECKING:
    from datetime import datetime

PARTIAL_SUFFIX = ".partial"


def make_private_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot create the folder {folder}: {error.strerror}. Set state_dir to a folder you can write."
        ) from error


def unused_name(path: Path, moment: "datetime") -> Path:
    """`path` with the time in its name, and a number too if that is taken."""
    stem = f"{path.stem}-{moment:%Y%m%d-%H%M%S}"
    stems = (stem if attempt == 1 else f"{stem}-{attempt}" for attempt in count(1))
    return next(free for free in map(path.with_stem, stems) if not free.exists())


def sync(descriptor: int) -> None:
    """Wait until what was written is on the disk. On macOS, fsync only hands it to the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network share has only the plain kind
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder survive a loss of power. Windows cannot open one, and does not need to."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # nor can a share that is mounted from Windows
                raise
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[IO[bytes]]:
    """Yield a file that takes the place of `path` once the block ends without an error."""
    partial = path.with_name(f".{path.name}.{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            sync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def spooling(folder: Path) -> Iterator[IO[bytes]]:
    """A nameless file, rewound and left open if the block succeeds. In the state folder: /tmp may be RAM."""
    from memoryd.system.spool import Spool  # late, because hooks use this module

    spool = Spool(folder)
    try:
        try:
            yield spool
            spool.seek(0)
        except OSError as error:
            raise StorageError(f"Cannot write a temporary file in {folder}: {error.strerror}.") from error
    except BaseException:
        spool.close()
        raise


def open_to_read(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise InvalidInputError.at(str(path), f"cannot be read: {error.strerror}") from None
