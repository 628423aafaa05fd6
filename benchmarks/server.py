"""A real server in its own process, on loopback, that is gone afterwards with all that it stored."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_START_SECONDS = 120
_ANNOUNCEMENT = re.compile(r"(?:serving|Uvicorn running) on (\S+)\s")


class Process(NamedTuple):
    url: str
    pid: int
    launched: float
    """By `time.perf_counter`."""


@contextmanager
def serving(**settings: object) -> Iterator[str]:
    """Yield the URL of `memoryd serve` on an empty store. It sees `settings`, and none of the user's own."""
    with tempfile.TemporaryDirectory(prefix="memoryd-bench-") as folder, serving_in(Path(folder), settings) as process:
        yield process.url


@contextmanager
def serving_in(folder: Path, settings: Mapping[str, object]) -> Iterator[Process]:
    """The same on the store in `folder`, which stays."""
    command = [sys.executable, "-m", "memoryd", "serve", "--port", "0"]
    with launched(command, environment=configured(folder, settings)) as process:
        yield process


def configured(folder: Path, settings: Mapping[str, object]) -> dict[str, str]:
    """The environment of a process that uses the store in `folder`."""
    config = folder / "memory.yml"
    config.write_text(json.dumps({"memory": {"state_dir": "state", **settings}}, default=str), encoding="utf-8")
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("MEMORY_")}
    return environment | {"MEMORY_CONFIG": str(config)}


@contextmanager
def running(module: str, *arguments: str, environment: Mapping[str, str] | None = None) -> Iterator[str]:
    """Run a module that prints `serving on URL` once it listens, and yield that URL."""
    with launched([sys.executable, "-m", module, *arguments], environment=environment) as process:
        yield process.url


@contextmanager
def launched(
    command: Sequence[str], *, environment: Mapping[str, str] | None, folder: Path | None = None
) -> Iterator[Process]:
    with tempfile.TemporaryDirectory() as logs, (log_file := Path(logs, "log")).open("wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
        try:
            yield Process(_announced_url(process, log_file), process.pid, started)
        finally:
            process.terminate()
            try:
                process.wait(timeout=120)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _announced_url(process: subprocess.Popen[bytes], log_file: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := _ANNOUNCEMENT.search(log_file.read_text(encoding="utf-8", errors="replace")):
            return found[1]
        time.sleep(0.01)
    raise RuntimeError(f"The server did not start:\n{log_file.read_text(encoding='utf-8', errors='replace')}")
