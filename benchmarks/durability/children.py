"""Processes to kill. Where the platform can, they fork from one that has done the imports, which saves seconds each."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from memoryd.api.server import serve
from memoryd.config import Settings
from memoryd.config.discovery import running_server

T = TypeVar("T")

PATIENCE_SECONDS = 120

CONTEXT: Any = multiprocessing.get_context(
    "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
)
CONTEXT.set_forkserver_preload(["memoryd.api.server", "memoryd.cli.app", "httpx", __name__])


@contextmanager
def child(target: Callable[..., object], *arguments: Any, **keywords: Any) -> Iterator[BaseProcess]:
    """It is killed, with no warning, when the block ends."""
    process = CONTEXT.Process(target=target, args=arguments, kwargs=keywords)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


@contextmanager
def server(settings: Settings) -> Iterator[tuple[BaseProcess, str]]:
    """A server on loopback, and its URL."""
    with child(serve, settings, host="127.0.0.1", port=0) as process:
        yield process, once(lambda: running_server(settings.state_dir), process).url


def once(condition: Callable[[], T | None], process: BaseProcess) -> T:
    """Wait for something that a process is to bring about."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert process.is_alive(), f"the process ended with {process.exitcode}"
        assert time.monotonic() < deadline, "the process hangs"
        time.sleep(0.005)
    return result
