"""What commands print, and how they end."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from memoryd import errors

if TYPE_CHECKING:
    from pydantic import BaseModel


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    CONFLICT = 4
    UNAVAILABLE = 5
    REFUSED = 6
    PARTLY_DONE = 7
    REPAIRS = 8
    DAMAGED = 9


_EXIT_CODES = {
    errors.InvalidInputError: ExitCode.BAD_INPUT,
    errors.ConfigError: ExitCode.BAD_INPUT,
    errors.TooLargeError: ExitCode.BAD_INPUT,
    errors.NotFoundError: ExitCode.NOT_FOUND,
    errors.ConflictError: ExitCode.CONFLICT,
    errors.UnavailableError: ExitCode.UNAVAILABLE,
    errors.UnauthorizedError: ExitCode.REFUSED,
    errors.ForbiddenError: ExitCode.REFUSED,
}


def exit_code(error: errors.MemorydError) -> ExitCode:
    return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), ExitCode.FAILED)


@contextmanager
def reporting_failure() -> Iterator[None]:
    """The one place where a failure becomes a message and an exit code."""
    try:
        yield
    except errors.UnauthorizedError as error:
        warn("The server wants an API key, and got none, a wrong one or a revoked one. Set MEMORY_API_KEY.")
        sys.exit(exit_code(error))
    except errors.MemorydError as error:
        warn(error.detail)
        sys.exit(exit_code(error))
    except OSError as error:
        warn(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
        abandon_output()
        sys.exit(ExitCode.FAILED)


def set_encodings() -> None:
    """A pipe or a file gets UTF-8, where Windows would choose a code page. A terminal gets what it can show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def log_warnings() -> None:
    import logging  # hooks use this module, and do without it

    logging.basicConfig(level=logging.WARNING, format="memoryd: %(message)s", stream=sys.stderr)


def inert(text: str) -> str:
    """Stored text must not be able to send escape sequences to a terminal."""
    return "".join(
        char if char in "\n\t" or not (char < " " or "\x7f" <= char <= "\x9f") else "\ufffd" for char in text
    )


def say(text: str) -> None:
    print(inert(text))


def warn(text: str) -> None:
    print(f"memoryd: {inert(text)}", file=sys.stderr)


def abandon_output() -> None:
    """Send what can still be sent. Otherwise Python tries again as it exits, and reports the failure twice."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def print_json(value: Any) -> None:
    print(json.dumps(value))


def show(reply: "BaseModel", as_json: bool, for_people: str | Callable[[], None]) -> None:
    if as_json:
        print_json(reply.model_dump(mode="json"))
    elif not isinstance(for_people, str):
        for_people()
    elif for_people:
        say(for_people)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(heading, overflow="fold", no_wrap=heading == "Id") for heading in headings), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(Text(inert(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 400).print(table)
