"""A progress bar for whoever is watching. Scripts and pipes see nothing of it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, cast

from memoryd.cli.output import inert

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def _bar() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        yield bar


@contextmanager
def waiting(description: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    with _bar() as bar:
        bar.add_task(inert(description), total=None)
        yield


@contextmanager
def reading(file: IO[bytes], description: str) -> Iterator[IO[bytes]]:
    """The same file, with a bar that follows its position."""
    if not sys.stderr.isatty():
        yield file
        return
    with _bar() as bar:
        yield _tracked(bar, file, description)


@contextmanager
def importing(file: IO[bytes], description: str) -> Iterator[tuple[IO[bytes], Callable[[int, int], None] | None]]:
    """Like `reading`, with an `on_progress` callback that moves a second bar. With a server, that bar only pulses."""
    if not sys.stderr.isatty():
        yield file, None
        return
    with _bar() as bar:
        file, storing = _tracked(bar, file, description), bar.add_task("Storing", total=None)
        yield file, lambda done, total: bar.update(storing, completed=done, total=total)


def _tracked(bar: "Progress", file: IO[bytes], description: str) -> IO[bytes]:
    task = bar.add_task(inert(description), total=None)
    if not file.seekable():
        return file
    start = file.tell()
    bar.update(task, total=file.seek(0, os.SEEK_END) or 1)
    file.seek(start)
    return cast(IO[bytes], bar.wrap_file(file, task_id=task))  # type: ignore[arg-type]
