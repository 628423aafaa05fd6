"""The time that `memoryd hook` takes with a server running, beside a bare start of Python.

The server holds 1,000 generated records in one project. Each hook runs from start to exit with bytecode cached, is in a
new session, detects its project from git, and finds the server through the state folder. The run fails if a hook
reports an error, or if one that should inject context does not.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

import httpx

from benchmarks.notes import notes
from benchmarks.server import running
from memoryd.agents.hooks.event import TEXT_FIELDS

# `urllib` by itself is an empty package, so it is `urllib.request` that a hand-written hook would wait for.
_BARE = ("import json, urllib.request", "import json, urllib")
_TEXTS = {"SessionStart": "startup", "UserPromptSubmit": None, "PostToolUse": "Edit", "Stop": None, "PostCompact": None}
"""None is the text of a stored record."""


def measure(*, records: int, rounds: int, config: bool) -> dict[str, list[float]]:
    """Milliseconds by command. Each round runs every command once, so a busy moment slows all alike."""
    stored: list[Any] = list(notes(records, projects=1))
    with tempfile.TemporaryDirectory(prefix="memoryd-bench-") as folder:
        environment = _sandbox(Path(folder), stored[0]["project"], config=config)
        with running("memoryd", "serve", "--port", "0", environment=environment) as url:
            _fill(url, stored)
            times: dict[str, list[float]] = {name: [] for name in (*_BARE, *_TEXTS)}
            for number in range(rounds):
                for code in _BARE:
                    times[code].append(_timed(["-c", code], "", environment)[0])
                for name, text in _TEXTS.items():
                    times[name].append(_hook(name, text or stored[number % records]["content"], environment))
    return times


def _sandbox(folder: Path, project: str, *, config: bool) -> dict[str, str]:
    """A repository for the hook to detect, and none of the user's own settings."""
    subprocess.run(["git", "init", "--quiet", folder / project], check=True)
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("MEMORY_")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    environment |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(folder))
    environment |= {"MEMORY_STATE_DIR": str(folder / "state"), "CLAUDE_PROJECT_DIR": str(folder / project)}
    environment["MEMORY_BACKGROUND_SERVER"] = "false"
    if config:
        (folder / "memory.yml").write_text("memory:\n  retention_days: 180\n", encoding="utf-8")
        environment["MEMORY_CONFIG"] = str(folder / "memory.yml")
    return environment


def _fill(url: str, records: list[Any]) -> None:
    with httpx.Client(base_url=url, timeout=600, trust_env=False) as http:
        for start in range(0, len(records), 1_000):
            http.post("/v1/records/batch", json={"records": records[start : start + 1_000]}).raise_for_status()
        http.post("/v1/compact").raise_for_status()


def _hook(name: str, text: str, environment: Mapping[str, str]) -> float:
    """Each in a new session, which has been told nothing yet. The file is new too, so it is looked up in vain."""
    session, folder = str(uuid4()), environment["CLAUDE_PROJECT_DIR"]
    fields = {TEXT_FIELDS[name]: text, "cwd": folder, "tool_input": {"file_path": f"{session}.py"}}
    event = json.dumps({"hook_event_name": name, "session_id": session, **fields})
    elapsed, run = _timed(["-P", "-m", "memoryd", "hook", "--capture"], event, environment)
    if run.stderr or ("additionalContext" in run.stdout) != (name in ("SessionStart", "UserPromptSubmit")):
        raise SystemExit(f"{name} did not do its work, so its time means nothing: {run.stdout}{run.stderr}")
    return elapsed


def _timed(
    arguments: list[str], stdin: str, environment: Mapping[str, str]
) -> tuple[float, subprocess.CompletedProcess[str]]:
    started = time.perf_counter()
    run = subprocess.run([sys.executable, *arguments], input=stdin, env=environment, capture_output=True, text=True)
    return (time.perf_counter() - started) * 1000, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000, help="in the project")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--config", action="store_true", help="have the hook read a config file")
    times = measure(**vars(parser.parse_args()))
    for name, values in times.items():
        ratios = (median(one / base for one, base in zip(values, times[code], strict=True)) for code in _BARE)
        print(f"{name:28} {median(values):6.1f} ms", *(f"{ratio:5.2f}x" for ratio in ratios))


if __name__ == "__main__":
    main()
