"""Real memoryd processes, for the tests that need one."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests import databases

COMMAND = [sys.executable, "-m", "memoryd"]


def environment(**settings):
    settings = databases.settings_for(settings.get("state_dir")) | settings
    return os.environ | {f"MEMORY_{name.upper()}": str(value) for name, value in settings.items()}


def run_command(*arguments, stdin=None, cwd=None, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, cwd=cwd, env=environment(**settings), capture_output=True, encoding="utf-8", timeout=120
    )


def eventually(condition, *, seconds=30):
    """Wait for another thread or process. The limit only ends a test that would hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


@dataclass
class RunningServer:
    process: subprocess.Popen
    url: str
    http: httpx.Client
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text(encoding="utf-8")


@contextmanager
def running_server(*flags, **settings):
    with tempfile.TemporaryDirectory() as folder, (log_file := Path(folder, "server.log")).open("wb") as log:
        command = [*COMMAND, "serve", "--port", "0", *flags]
        process = subprocess.Popen(command, env=environment(**settings), stdout=log, stderr=log)

        def announcement():
            text = log_file.read_text(encoding="utf-8")
            assert process.poll() is None, text
            return re.search(r"API docs: (\S+)/docs", text)

        try:
            url = eventually(announcement)[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                yield RunningServer(process, url, http, log_file)
        finally:
            process.terminate()
            process.wait(timeout=30)
