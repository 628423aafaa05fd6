"""A real server in its own process, on loopback, that is gone afterwards with all that it stored."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_START_SECONDS = 120


@contextmanager
def serving(**settings: object) -> Iterator[str]:
    """Yield the URL of `memoryd serve` on an empty store. It sees `settings`, and none of the user's own."""
    with tempfile.TemporaryDirectory(prefix="memoryd-bench-") as folder:
        config = Path(folder, "memory.yml")
        config.write_text(json.dumps({"memory": {"state_dir": "state", **settings}}, default=str), encoding="utf-8")
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("MEMORY_")}
        environment["MEMORY_CONFIG"] = str(config)
        with running("memoryd", "serve", "--port", "0", environment=environment) as url:
            yield url


@contextmanager
def running(module: str, *arguments: str, environment: Mapping[str, str] | None = None) -> Iterator[str]:
    """Run a module that prints `serving on URL` once it listens, and yield that URL."""
    with tempfile.TemporaryDirectory() as folder, (log_file := Path(folder, "log")).open("wb") as log:
        process = subprocess.Popen([sys.executable, "-m", module, *arguments], env=environment, stdout=log, stderr=log)
        try:
            yield _announced_url(process, log_file)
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
        if found := re.search(r"serving on (\S+)\s", log_file.read_text(encoding="utf-8", errors="replace")):
            return found[1]
        time.sleep(0.05)
    raise RuntimeError(f"The server did not start:\n{log_file.read_text(encoding='utf-8', errors='replace')}")
