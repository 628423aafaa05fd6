"""`memoryd serve` as a real process."""

import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from memoryd import ConfigError
from memoryd.api import server as serving
from memoryd.config import load_settings
from memoryd.config.discovery import running_server
from tests.processes import eventually

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or file modes")


def ids_in_file(state_dir):
    lines = (state_dir / "files/default/global/memory.jsonl").read_bytes().split(b"\n")
    return [json.loads(line)["id"] for line in lines if line]


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_a_stop_signal_leaves_the_files_up_to_date(start_server, state_dir, stop):
    server = start_server()
    assert server.url.startswith("http://127.0.0.1:")
    ids = [server.http.post("/v1/records", json={"content": f"note {n}"}).json()["id"] for n in range(20)]
    server.process.send_signal(stop)
    assert server.process.wait(timeout=60) == 0
    assert ids_in_file(state_dir) == ids
    assert not (state_dir / "server.json").exists()
    assert not (state_dir / "api_key").exists()
    assert "Traceback" not in server.log
    assert f"web page: {server.url}/," in server.log


def test_acknowledged_writes_survive_a_kill_under_load(start_server, state_dir, open_memory):
    server, acknowledged, numbers = start_server(), [], count()

    def write():
        with suppress(httpx.TransportError):
            while (number := next(numbers)) < 20_000:
                acknowledged.append(server.http.post("/v1/records", json={"content": f"note {number}"}).json()["id"])

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write) for _ in range(8)]
        eventually(lambda: len(acknowledged) >= 200)
        server.process.kill()
    assert [writer.exception() for writer in writers] == [None] * 8
    server.process.wait(timeout=60)
    assert running_server(state_dir) is None

    with open_memory() as memory:
        last = memory.get(acknowledged[-1])
        assert memory.lookup(last.content).results[0].id == last.id
        with memory.export() as file:
            stored = [json.loads(line)["id"] for line in file]
    assert set(stored) >= set(acknowledged)
    assert set(ids_in_file(state_dir)) == set(stored)


def test_an_upload_that_is_cut_off_imports_nothing(start_server, open_memory):
    server = start_server()
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as line:
        line.sendall(b'POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n{"content": "x"}\n')
        server.http.get("/health").raise_for_status()
    server.process.terminate()
    server.process.wait(timeout=60)
    assert open_memory().stats().records == 0
    assert "Traceback" not in server.log


def test_a_port_in_use_is_reported_before_the_store_is_touched(state_dir):
    with serving.listen("127.0.0.1", 0) as first, pytest.raises(ConfigError, match="another --host or --port"):
        serving.serve(load_settings(), host="127.0.0.1", port=first.getsockname()[1])
    assert not state_dir.exists()
