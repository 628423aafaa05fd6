"""The operations that SQLite and PostgreSQL each implement in their own way."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

from sqlalchemy import Connection

from memoryd.errors import StorageError, UnavailableError

LOCK_WAIT_SECONDS = 5.0
BUSY = "Another process has held the database for 5 seconds. Nothing was written; try again."

_LONG_WRITE = "long-write"
_LONG_WRITE_SECONDS = 300.0


class Backend(Protocol):
    name: str
    """For messages. It holds no password."""
    epoch: int
    """Changes whenever the database may have gone back in time, as in a failover to a standby that was behind."""

    def starting(self) -> AbstractContextManager[Connection]:
        """The first write transaction, which waits for any other process that is migrating."""

    def reading(self) -> AbstractContextManager[Connection]:
        """A read transaction on one consistent snapshot."""

    def writing(self) -> AbstractContextManager[Connection]:
        """The only write transaction in any process, so that the change log is in the order of commits."""

    def require_in_place(self) -> None:
        """Raise if what is written would not be there after a restart."""

    def open_reader(self) -> Connection:
        """A connection in autocommit mode, for the caller to keep."""

    def lease(self, name: str, *, wait: float) -> AbstractContextManager[bool]: ...

    def translate(self, error: Exception) -> Exception:
        """A typed error for a fault of the database or its surroundings. Anything else is a bug and stays as it is."""

    def close(self) -> None: ...


@contextmanager
def long_write(backend: Backend) -> Iterator[None]:
    """Say that the database may be held for long, so that other processes go on waiting for it."""
    with backend.lease(_LONG_WRITE, wait=_LONG_WRITE_SECONDS):
        yield
        time.sleep(0.01)  # for a writer whose wait ran out just before the end


@contextmanager
def writing_patiently(backend: Backend) -> Iterator[Connection]:
    """`Backend.writing`, which outwaits a `long_write`."""
    deadline = time.monotonic() + _LONG_WRITE_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                connection = stack.enter_context(backend.writing())
                break
            except UnavailableError as error:
                if error.code != "busy" or time.monotonic() > deadline:
                    raise
                with backend.lease(_LONG_WRITE, wait=0) as nobody_has_it:
                    if nobody_has_it:
                        raise
        yield connection


def store_gone(cause: str) -> StorageError:
    return StorageError(
        f"{cause}, so nothing more is written. Put it back, or restart memoryd to use what is there now. Until then, "
        "an export may still save the records.",
        code="store_gone",
    )


@contextmanager
def translating(backend: Backend) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (typed := backend.translate(error)) is error:
            raise
        raise typed from error
