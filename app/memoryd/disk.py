"""Folders and files that only their owner can read, replaced whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from memoryd.errors import InvalidInputError, StorageError

PARTIAL_SUFFIX = ".partial"


def make_private_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot create the folder {folder}: {error.strerror}. Set state_dir to a folder you can write."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield an owner-only file that takes the place of `path` once the block ends without an error."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=PARTIAL_SUFFIX)
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def spooling(folder: Path) -> Iterator[IO[bytes]]:
    """A nameless file, rewound and left open if the block succeeds. In the state folder: /tmp may be RAM."""
    spool = tempfile.SpooledTemporaryFile(max_size=2**20, dir=str(folder))  # noqa: SIM115 - handed to the caller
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
