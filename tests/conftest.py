import gc
import os
import shutil
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from memoryd import Memory
from memoryd.api.app import create_app
from tests import databases
from tests.clock import FakeClock
from tests.processes import running_server

# Or each of the hundreds of processes that the tests start would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(50_000)  # as the command does


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test, and no process that it starts, sees the developer's own settings or store."""
    for name in [name for name in os.environ if name.upper().startswith("MEMORY_")]:
        monkeypatch.delenv(name)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("MEMORY_BACKGROUND_SERVER", "false")  # or a hook would leave one running
    with databases.schemas_dropped_afterwards():
        for name, value in databases.settings_for(tmp_path / "state").items():
            monkeypatch.setenv(f"MEMORY_{name.upper()}", str(value))
        yield


@pytest.fixture
def state_dir(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def open_memory(clock):
    """Opens stores on the fake clock, with no background threads unless asked, and closes them afterwards."""
    with ExitStack() as stack:

        def open_one(**options):
            defaults = {"clock": clock, "background": False, **databases.settings_for(options.get("state_dir"))}
            return stack.enter_context(Memory(**defaults | options))

        yield open_one


@pytest.fixture
def memory(migrated, open_memory):
    return open_memory()


@pytest.fixture
def migrated(state_dir, tmp_path_factory):
    """Starts the state folder as a copy of an empty store, since migrating takes longer than a short test does."""
    if databases.SERVER is not None:
        databases.take_spare_schema(state_dir)
    elif not (state_dir / "memory.db").exists():
        empty = tmp_path_factory.getbasetemp() / "empty-store"
        if not empty.exists():
            Memory(state_dir=empty, clock=FakeClock(), background=False, keep_files=False).close()
        shutil.copytree(empty, state_dir, dirs_exist_ok=True)


@pytest.fixture
def api(memory):
    """The REST interface of `memory`, in this process."""
    with TestClient(create_app(memory), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def start_server():
    """Starts real `memoryd serve` processes on loopback. Keywords become MEMORY_* variables."""
    with ExitStack() as stack:
        yield lambda *flags, **settings: stack.enter_context(running_server(*flags, **settings))
