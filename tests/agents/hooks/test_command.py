"""The hook as Claude Code meets it: through a server, in a process of its own, and when things go wrong."""

import json
import socket
import threading
from contextlib import suppress

import pytest

from memoryd.agents.hooks import connection, http
from memoryd.agents.hooks.main import respond
from tests.processes import run_command

REPLY = "Moved the cart from cookies to Redis."


@pytest.fixture
def impostor(monkeypatch):
    """Points the hook at a loopback socket that gives one connection to `behave`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("MEMORY_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0.5)
        over = threading.Event()

        def serve(behave):
            with suppress(OSError), listener.accept()[0] as connection:
                connection.recv(65_536)
                behave(connection, over)
                over.wait()

        yield lambda behave: threading.Thread(target=serve, args=(behave,), daemon=True).start()
        over.set()


def test_through_a_server_an_agent_remembers_and_nothing_heavy_is_imported(start_server, event, tmp_path, monkeypatch):
    server = start_server(api_key="sesame")
    (config := tmp_path / "memory.yml").write_text(f"memory: {{url: '{server.url}', api_key: sesame, user: kim}}")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    by_url = {"config": config, "state_dir": tmp_path / "elsewhere"}

    runs = [
        run_command("hook", "--user", "kim", "--json", stdin=event("Stop", REPLY)),
        run_command("hook", stdin=event("SessionStart", session="tuesday"), **by_url),
        run_command("hook", stdin=event("UserPromptSubmit", "where is the cart?", session="friday"), **by_url),
    ]
    refused = run_command("hook", stdin=event("SessionStart"), **by_url, api_key="guess")

    assert [run.returncode for run in (*runs, refused)] == [0] * 4
    assert runs[0].stdout == ""
    assert all(REPLY in json.loads(run.stdout)["hookSpecificOutput"]["additionalContext"] for run in runs[1:])
    assert "refused the API key" in json.loads(refused.stdout)["systemMessage"]
    imported = {line.rpartition("| ")[2].strip() for run in runs for line in run.stderr.splitlines()}
    assert "memoryd.agents.hooks.http" in imported
    assert not imported & {"typer", "pydantic", "httpx", "sqlalchemy", "rich", "asyncio"}
    assert not imported & {"urllib.request", "ssl", "logging", "dataclasses", "tempfile"}


def test_both_ways_of_sending_get_the_same_replies(start_server):
    url = start_server(api_key="sesame").url
    headers = {"Content-Type": "application/json", "Authorization": "Bearer sesame"}
    content = "caf\u00e9 " * 20_000
    stored = http.Request("POST", f"{url}/v1/records", headers, json.dumps({"content": content}).encode())
    listed = http.Request("GET", f"{url}/v1/records?user=default&project=global", headers, None)

    assert http._over_network(stored, 30)[0] == 201
    for request in (stored, listed, listed._replace(headers={})):
        assert http._over_loopback(request, 30) == http._over_network(request, 30)
    assert json.loads(http._over_loopback(listed, 30)[1])["records"][0]["content"] == content
    with pytest.raises(ValueError, match="control character"):
        http._over_loopback(listed._replace(headers={"Authorization": "a\r\nHost: b"}), 30)


def test_the_user_hears_once_in_each_session_that_the_server_is_down(event):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://kim:secret@127.0.0.1:{unused.getsockname()[1]}"
        events = [event("PostCompact", REPLY), event("UserPromptSubmit", "cart"), event("Stop", REPLY)]
        runs = [run_command("hook", stdin=one, url=url) for one in (*events, event("SessionStart", session="other"))]

    assert [(run.returncode, bool(run.stdout)) for run in runs] == [(0, False), (0, True), (0, False), (0, True)]
    assert list(json.loads(runs[1].stdout)) == ["systemMessage"]
    assert "No answer from http://127.0.0.1" in runs[1].stdout
    assert "secret" not in runs[1].stdout + runs[1].stderr


def trickle(connection, over):
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    while not over.wait(0.05):
        connection.sendall(b" ")


def replying(head, body=b""):
    return lambda connection, over: connection.sendall(
        b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body)
    )


@pytest.mark.parametrize(
    ("behave", "said"),
    [
        (lambda connection, over: None, "timed out"),
        (trickle, "timed out"),
        (replying(b"200 OK", b"<html>"), "does not answer like memoryd"),
        (replying(b"302 Found\r\nLocation: /elsewhere"), "HTTP 302"),
        (replying(b"503 Busy", b'{"detail": "Try again."}'), "Try again."),
        (lambda connection, over: connection.sendall(b"SSH-2.0-Example\r\n"), "HTTP"),
        (lambda connection, over: connection.shutdown(socket.SHUT_RDWR), "No answer"),
    ],
    ids=["silent", "endless", "web page", "redirect", "busy", "not HTTP", "hangs up"],
)
@pytest.mark.parametrize("as_if_distant", [False, True])
def test_a_server_that_misbehaves_costs_a_warning_and_no_more(
    impostor, event, monkeypatch, behave, said, as_if_distant
):
    if as_if_distant:
        monkeypatch.setattr(http, "_over_loopback", http._over_network)
    impostor(behave)
    assert said in respond(event("UserPromptSubmit", "cart").encode(), {})["systemMessage"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "said"),
    [
        ([], "", "not a hook event"),
        ([], "[]", "JSON object"),
        ([], '{"hook_event_name": "Stop"}', "session_id"),
        ([], '{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": 5}', "prompt"),
        (["--porject", "shop"], "{}", "--porject"),
    ],
)
def test_bad_input_is_named_and_never_blocks_the_prompt(arguments, stdin, said):
    run = run_command("hook", *arguments, stdin=stdin)
    assert (run.returncode, run.stdout) == (0, "")
    assert said in run.stderr


def test_other_events_and_disabled_memory_touch_nothing(event, state_dir, monkeypatch, capsys):
    assert respond(b'{"hook_event_name": "PreToolUse"}', {}) is None
    monkeypatch.setenv("MEMORY_ENABLED", "false")
    assert respond(event("Stop", REPLY).encode(), {}) is None
    assert (state_dir.exists(), capsys.readouterr().err) == (False, "")


def test_a_wrong_setting_is_reported_once(event, monkeypatch):
    monkeypatch.setenv("MEMORY_URL", "localhost:8750")
    assert "MEMORY_URL" in respond(event("SessionStart").encode(), {})["systemMessage"]
    assert respond(event("UserPromptSubmit", "cart").encode(), {}) is None


def test_a_state_folder_that_cannot_be_written_is_reported_at_the_start_only(event, state_dir):
    state_dir.write_text("a file")
    assert str(state_dir) in respond(event("SessionStart").encode(), {})["systemMessage"]
    assert respond(event("UserPromptSubmit", "cart").encode(), {}) is None


def test_a_server_is_used_even_where_nothing_can_be_written(start_server, hook, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORY_URL", start_server().url)
    (tmp_path / "file").touch()
    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "file"))

    hook("Stop", REPLY)

    assert REPLY in hook("SessionStart", session="tuesday")
    assert REPLY in hook("UserPromptSubmit", "where is the cart?", session="friday")


def test_a_blank_user_is_refused_and_is_not_taken_for_the_default_one(event, memory):
    assert "user" in respond(event("Stop", REPLY).encode(), {"user": ""})["systemMessage"]
    assert memory.stats().records == 0
