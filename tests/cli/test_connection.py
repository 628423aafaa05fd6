"""Finding the server, and what a command says when it cannot use it."""

import json
import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memoryd.config.discovery import Server, announced, running_server


@pytest.fixture
def unused_url():
    """A loopback port that this test holds and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def answer_with(monkeypatch):
    """Points MEMORY_URL at a server that sends these bytes to every GET."""

    def start(reply):
        handler = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": lambda self: self.wfile.write(reply)})
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        monkeypatch.setenv("MEMORY_URL", f"http://127.0.0.1:{server.server_port}")

    with ExitStack() as stack:
        yield start


def test_an_unreachable_url_never_falls_back_to_the_local_store(command, monkeypatch, unused_url, state_dir):
    monkeypatch.setenv("MEMORY_URL", unused_url.replace("//", "//name:s3cret@"))
    result = command("status")
    assert (result.returncode, unused_url in result.stderr, "s3cret" in result.stderr) == (5, True, False)
    assert not state_dir.exists()


def test_a_wrong_key_is_refused_and_a_proxy_never_sees_local_traffic(
    command, start_server, monkeypatch, write_file, unused_url
):
    monkeypatch.setenv("MEMORY_URL", start_server(api_key="right").url)
    monkeypatch.setenv("MEMORY_API_KEY", "wrong")
    monkeypatch.setenv("HTTP_PROXY", unused_url)
    large = write_file("a.jsonl", *['{"content": "x"}'] * 300_000)
    for arguments in (["status"], ["compact"], ["export"], ["import", large]):
        result = command(*arguments)
        assert (result.returncode, result.stdout, "MEMORY_API_KEY" in result.stderr) == (6, "", True)


@pytest.mark.parametrize("name", ["status", "export"])
def test_a_proxy_that_cannot_reach_the_server_is_an_outage(command, answer_with, name):
    answer_with(b"HTTP/1.0 502 Bad Gateway\r\nContent-Type: text/html\r\n\r\n<html>")
    result = command(name)
    assert (result.returncode, result.stdout, "HTTP 502" in result.stderr) == (5, "", True)


@pytest.mark.parametrize("status", [b"200 OK", b"404 Not Found"])
@pytest.mark.parametrize("name", ["status", "export"])
def test_another_programs_reply_is_not_taken_for_ours(command, answer_with, name, status):
    answer_with(b"HTTP/1.0 " + status + b"\r\nContent-Type: text/html\r\n\r\n<html>")
    result = command(name)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"does not answer like memoryd (HTTP {status[:3].decode()}" in result.stderr


def test_an_export_that_is_cut_off_fails_and_prints_nothing(command, answer_with):
    answer_with(b'HTTP/1.0 200 OK\r\nContent-Type: application/jsonl\r\nContent-Length: 999\r\n\r\n{"content": "x"}\n')
    result = command("export")
    assert (result.returncode, result.stdout) == (5, "")


def test_the_note_of_a_server_that_crashed_is_not_believed(command, state_dir, unused_url):
    state_dir.mkdir()
    for note in (json.dumps({"url": unused_url, "api_key": None}), "{torn", "[]"):
        (state_dir / "server.json").write_text(note)
        assert json.loads(command("status", "--json").stdout)["url"] is None


def test_a_command_that_names_a_database_is_not_led_to_a_server_on_another(command, start_server, monkeypatch):
    server = start_server(database_url="sqlite:///old.db")
    monkeypatch.setenv("MEMORY_DATABASE_URL", "sqlite:///new.db")
    assert command("add", "moved").returncode == 0
    assert server.http.get("/v1/stats").json()["records"] == 0
    monkeypatch.setenv("MEMORY_DATABASE_URL", "sqlite:///old.db")
    assert json.loads(command("status", "--json").stdout)["url"] == server.url


def test_of_two_servers_on_a_folder_the_first_is_used(tmp_path):
    first, second = Server("first", "key"), Server("second", None)
    with announced(tmp_path, first):
        with announced(tmp_path, second):
            assert running_server(tmp_path) == first
        assert running_server(tmp_path) == first
    assert running_server(tmp_path) is None
