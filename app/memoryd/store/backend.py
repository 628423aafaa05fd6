"""The operations that SQLite and PostgreSQL each implement in their own way."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from sqlalchemy import Connection

from memoryd.errors import StorageError

LOCK_WAIT_SECONDS = 5.0
BUSY = "Another process has held the database for 5 seconds. Nothing was written; try again."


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
