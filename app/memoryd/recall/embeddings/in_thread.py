"""Work on another thread, for calls that release the interpreter: a model's, or the network's."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def started(work: Callable[[], T]) -> Future[T]:
    """No pool is left to close, or to queue in."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - it is raised again in the thread that waits
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="memoryd-model", daemon=True).start()
    except RuntimeError:  # no thread is to be had, as when Python is exiting
        run()
    return outcome
