"""A progress bar for whoever is watching. Scripts and pipes see nothing of it."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
def reading(file: IO[bytes], description: str, *, then_storing: bool = False) -> Iterator[IO[bytes]]:
    """The same file, with a bar that follows its position. An import gets a second bar, for what comes after."""
    if not sys.stderr.isatty():
        yield file
        return
    with _bar() as bar, ExitStack() as stack:
        task = bar.add_task(inert(description), total=None)
        if file.seekable():
            start = file.tell()
            bar.update(task, total=file.seek(0, os.SEEK_END) or 1)
            file.seek(start)
            file = cast(IO[bytes], bar.wrap_file(file, task_id=task))  # type: ignore[arg-type]
        if then_storing:
            stack.enter_context(_following_the_import(bar))
        yield file


@contextmanager
def _following_the_import(bar: "Progress") -> Iterator[None]:
    """An import in this process logs its batches. One in a server does not, and its bar only pulses."""
    task, log = bar.add_task("Storing", total=None), logging.getLogger("memoryd.import.progress")

    def follow(record: logging.LogRecord) -> bool:
        done, total = cast(tuple[int, int], record.args)
        bar.update(task, completed=done, total=total)
        return False

    log.addFilter(follow)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.setLevel(logging.NOTSET)
        log.removeFilter(follow)
