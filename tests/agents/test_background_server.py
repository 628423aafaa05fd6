"""The server that hooks start. A real one takes seconds to start, so the tests that can do so fork one."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest

from memoryd.agents.hooks.connection import reach_memory
from memoryd.config import background
from memoryd.config.discovery import Server
from memoryd.config.quick import quick_settings
from memoryd.system.version import VERSION
from tests.mcp.hosts import connected, stdio
from tests.processes import COMMAND, Command, environment, eventually

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("migrated")]


@pytest.fixture(autouse=True)
def address(monkeypatch, state_dir):
    monkeypatch.delenv("MEMORY_BACKGROUND_SERVER")
    yield background.address_file(state_dir)
    with background.stopped(state_dir) as has_stopped:
        assert has_stopped


@pytest.fixture
def launches(monkeypatch):
    """Counts the starts that this process asks for, and makes none."""
    asked = []
    monkeypatch.setattr(background, "launch", lambda command, log: asked.append(command))
    return asked


@pytest.fixture
def fork(tmp_path):
    with ExitStack() as stack:

        def one():
            process = Command(["serve", "--background"], environment(), tmp_path / "log")
            stack.callback(process.kill)
            return process

        yield one


@pytest.fixture
def start(fork, address):
    def started():
        process = fork()
        eventually(address.read)
        return process

    return started


@pytest.fixture
def pretend(address):
    """Posts the address of a port that takes no connections, as a living server would."""
    with ExitStack() as stack:
        unused = stack.enter_context(socket.socket())
        unused.bind(("127.0.0.1", 0))
        stack.enter_context(address.holding())
        server = Server(f"http://127.0.0.1:{unused.getsockname()[1]}", "key")
        yield lambda **fields: address.post(server, {"stamp": background.stamp(), **fields})


def save(content):
    with reach_memory(quick_settings()) as call:
        call("upsert", user="default", project="shop", kind="fact", key=content, content=content)


def contents(memory):
    return {record.content for record in memory.list(project="shop").records}


def test_a_hook_starts_one_that_outlives_it_and_holds_none_of_its_pipes(address, memory):
    memory.add("Never push to main", kind="rule", project="shop")
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"})

    # This returns only when every process has closed the pipes.
    run = subprocess.run([*COMMAND, "hook", "-p", "shop"], input=event, capture_output=True, text=True, timeout=120)

    assert "Never push to main" in run.stdout
    posted = eventually(address.read)
    assert posted["stamp"] == background.stamp()
    if sys.platform != "win32":
        assert os.getsid(posted["pid"]) != os.getsid(0)
        assert address.path.stat().st_mode & 0o077 == 0


def test_of_many_started_at_once_one_stays_and_only_its_owner_reaches_it(fork, address, memory, launches, command):
    racing = [fork() for _ in range(4)]
    posted = eventually(address.read)
    eventually(lambda: [one.pid for one in racing if one.poll() is None] == [posted["pid"]])

    with httpx.Client(base_url=posted["url"], trust_env=False) as http:
        assert {http.get(path).status_code for path in ("/", "/health", "/v1/stats")} == {401}
        assert http.get("/v1/stats", headers={"Authorization": "Bearer guess"}).status_code == 401
    save("Through the server")
    assert (contents(memory), launches) == ({"Through the server"}, [])
    eventually(lambda: any(b"Through" in one.read_bytes() for one in address.path.parent.glob("files/*/*/*.jsonl")))
    assert json.loads(command("status", "--json").stdout)["url"] == posted["url"]
    assert "Stopped" in command("stop").stdout
    assert not address.is_held()


def test_it_stops_when_idle(fork, address, monkeypatch):
    monkeypatch.setenv("MEMORY_BACKGROUND_IDLE_SECONDS", "0.1")
    assert fork().wait(30) == 0
    assert address.lock_path.exists() or sys.platform == "win32"
    assert not address.path.exists()


def test_it_gives_way_to_serve(start, start_server):
    process = start()
    start_server()
    assert process.wait(30) == 0


def test_it_gives_way_to_restore(start, command, tmp_path):
    process = start()
    command("backup", tmp_path / "copy.db")
    assert command("restore", tmp_path / "copy.db").returncode == 0
    assert process.wait(30) == 0


def test_it_is_not_used_once_the_config_file_has_changed(start, tmp_path, monkeypatch, state_dir):
    (config := tmp_path / "memory.yml").write_text("memory: {retention_days: 30}")
    monkeypatch.setenv("MEMORY_CONFIG", str(config))
    process = start()
    assert background.find(state_dir)

    config.write_text("memory: {redact_secrets: true}")

    assert background.find(state_dir) is None
    assert process.wait(30) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted")
def test_it_does_not_bring_back_a_removed_state_folder(start, command, state_dir, tmp_path):
    process = start()
    save("To be forgotten")
    command("compact")  # so that no upkeep is under way
    shutil.rmtree(state_dir.rename(tmp_path / "gone"))
    assert process.wait(30) == 0
    assert not state_dir.exists()


def test_the_address_of_a_killed_one_is_never_used(start, address, launches, memory):
    process = start()
    port = httpx.URL(address.read()["url"]).port
    process.kill()
    process.wait(30)

    with socket.create_server(("127.0.0.1", port)) as stranger:
        stranger.setblocking(False)
        save("After the crash")
        with pytest.raises(BlockingIOError):
            stranger.accept()
    assert (contents(memory), len(launches)) == ({"After the crash"}, 1)


def test_nothing_is_lost_when_it_cannot_be_reached(pretend, memory, command):
    pretend()
    save("From a hook")
    assert command("add", "From a sandbox", "--project", "shop").returncode == 0
    assert contents(memory) == {"From a hook", "From a sandbox"}


@pytest.mark.parametrize(
    ("version", "age", "stays"),
    [("0.0.9", 0, False), ("99.0", 3_600, True), (VERSION, 0, True), (VERSION, 3_600, False)],
)
def test_one_with_another_stamp_is_replaced_unless_it_is_newer_or_has_just_started(
    pretend, address, version, age, stays
):
    pretend(stamp=0, version=version, started=time.time() - age)
    assert background.find_or_start(quick_settings()) is None
    assert address.path.exists() == stays


@pytest.mark.parametrize("setting", ["BACKGROUND_SERVER=false", "ENABLED=false", "URL=http://127.0.0.1:8750"])
def test_settings_keep_it_from_starting(launches, monkeypatch, setting):
    monkeypatch.setenv(*f"MEMORY_{setting}".split("="))
    background.start_if_needed(quick_settings())
    assert launches == []


def test_one_that_has_just_failed_is_not_started_again_at_once(launches, state_dir):
    background.log_file(state_dir).write_text("memoryd: The database is damaged.\n")
    background.start_if_needed(quick_settings())
    assert launches == []

    os.utime(background.log_file(state_dir), (0, 0))
    background.start_if_needed(quick_settings())
    assert len(launches) == 1


def test_mcp_goes_on_when_the_server_goes_away_and_starts_another(start, address, command, tmp_path):
    start()
    with connected(stdio("--project", "shop")) as host:
        host.call("memory_upsert", content="Before")
        command("backup", tmp_path / "copy.db")
        assert command("restore", tmp_path / "copy.db").returncode == 0  # so `mcp` does not hold the store either
        assert not address.is_held()

        host.call("memory_upsert", content="After")

        assert set(host.contents()) == {"Before", "After"}
        eventually(address.read)
