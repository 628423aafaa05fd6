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

import memoryd.cli
from benchmarks.durability.children import CONTEXT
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


def _main(arguments, variables, folder, log_file):
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    with log_file.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    sys.argv = ["memoryd", *arguments]
    memoryd.cli.main()


class Command:
    """`memoryd` in a process of its own, handled like a `Popen`. It forks from one that has done the imports."""

    def __init__(self, arguments, variables, log_file):
        self._process = CONTEXT.Process(target=_main, args=(arguments, variables, Path.cwd(), log_file))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def send_signal(self, number):
        os.kill(self.pid, number)

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, "the process has not ended"
        return self.poll()


@dataclass
class RunningServer:
    process: Command
    url: str
    http: httpx.Client
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text(encoding="utf-8")


@contextmanager
def running_server(*flags, **settings):
    with tempfile.TemporaryDirectory() as folder:
        (log_file := Path(folder, "server.log")).touch()
        process = Command(["serve", "--port", "0", *flags], environment(**settings), log_file)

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
