"""Making and revoking keys, and what that does to a server that is running."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from memoryd import Client, ConfigError, InvalidInputError, NotFoundError, UnavailableError
from memoryd.api.app import create_app
from memoryd.config.discovery import running_server
from memoryd.store import keys
from memoryd.system.redaction import redact
from tests.api.replies import problem
from tests.api.spec import OPERATIONS
from tests.processes import eventually, run_command


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_keys_of_another_process_count_from_the_next_request(api, open_memory):
    other = open_memory()
    assert api.get("/v1/stats").status_code == 200
    made = other.keys.create(user="ann")
    for operation in (one for one in OPERATIONS if one.path != "/health"):
        problem(operation.send(api), 401, "unauthorized")
    for key, status in ((made.key, 200), (made.key[:-1], 401), (made.id, 401)):
        assert api.get("/v1/stats", headers=bearer(key)).status_code == status
    other.keys.revoke(made.id)
    problem(api.get("/v1/stats", headers=bearer(made.key)), 401, "unauthorized")


def test_revoking_the_last_key_does_not_open_the_server(api, memory):
    memory.keys.revoke(memory.keys.create(user="ann").id)
    memory.compact()
    problem(api.get("/v1/stats"), 401, "unauthorized")


def test_access_says_who_the_caller_is(memory):
    api = TestClient(create_app(memory, owner_key="owner"), base_url="http://localhost")
    everything = {"administrator": True, "user": None, "project": None, "read_only": False, "all_users": True}
    everything["shared"] = []
    assert api.get("/v1/access").json() == everything | {"keys_required": False}
    rights = {"user": "ann", "project": "shop", "read_only": True, "shared": [{"user": "acme", "project": "wiki"}]}
    key = api.post("/v1/keys", json=rights).json()["key"]
    assert api.get("/v1/access", headers=bearer("owner")).json() == everything | {"keys_required": True}
    assert api.get("/v1/access", headers=bearer(key)).json() == rights | {
        "keys_required": True,
        "administrator": False,
        "all_users": False,
    }


def test_a_key_is_shown_once_and_kept_nowhere(memory, state_dir, clock):
    made = memory.keys.create(user="ann", name="laptop")
    assert [one.model_dump() | {"key": made.key} for one in memory.keys.list().keys] == [made.model_dump()]
    assert memory.keys.revoke(made.id).revoked_at == clock()
    memory.close()
    assert not any(made.key[5:].encode() in path.read_bytes() for path in state_dir.rglob("*") if path.is_file())
    assert redact(f"use {made.key} there") == "use [REDACTED] there"


def test_a_key_needs_a_reach_and_a_revocation_an_id(memory):
    for fields in ({}, {"user": "ann", "all_users": True}, {"user": " "}, {"user": "ann", "project": ""}):
        with pytest.raises(InvalidInputError):
            memory.keys.create(**fields)
    key = memory.keys.create(user="ann").key
    for wrong in ("absent", "\x00", key):
        with pytest.raises(NotFoundError) as refusal:
            memory.keys.revoke(wrong)
        assert key not in refusal.value.detail


def test_a_users_key_cannot_become_the_administrators_by_accident(memory):
    with pytest.raises(ConfigError, match="administrator"):
        create_app(memory, api_key=memory.keys.create(user="ann").key)


def test_the_add_route_takes_no_pooled_connection_to_check_a_key(api, memory, monkeypatch):
    monkeypatch.setattr(memory._store, "read", None)
    assert api.post("/v1/records", json={"content": "open"}).status_code == 201
    key = memory.keys.create(user="ann").key
    assert api.post("/v1/records", json={"content": "keyed"}, headers=bearer(key)).status_code == 201


def test_a_check_that_fails_lets_nobody_in(api, memory):
    memory.close()
    problem(api.get("/v1/policy"), 507, "closed")


def test_a_key_check_that_hangs_on_a_network_holds_up_nobody_and_is_not_repeated(api, memory, monkeypatch):
    key, attempts, released = memory.keys.create(user="ann").key, [], threading.Event()

    def hang():
        attempts.append(1)
        assert released.wait(10)
        monkeypatch.setattr(keys, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 60))
        raise UnavailableError("No answer.", code="database_unavailable")

    monkeypatch.setattr(memory._keys, "are_local", False)
    monkeypatch.setattr(memory._store._database, "open_reader", hang)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(api.get, "/v1/policy", headers=bearer(key)) for _ in range(3)]
        eventually(lambda: attempts)
        assert api.get("/health").status_code == 200
        released.set()
    assert ([one.result().status_code for one in waiting], len(attempts)) == ([503] * 3, 1)


def test_a_stream_ends_when_its_caller_would_no_longer_be_let_in(start_server, open_memory):
    server, memory = start_server(), open_memory()
    with server.http.stream("GET", "/v1/events", timeout=10) as unkeyed:
        made = memory.keys.create(user="default")
        memory.add("after the first key")
        assert "event:" not in "".join(line for line, _ in zip(unkeyed.iter_lines(), range(8), strict=False))
    with server.http.stream("GET", "/v1/events", headers=bearer(made.key), timeout=10) as keyed:
        lines = keyed.iter_lines()
        seen = memory.add("before").id
        assert any(seen in line for line in lines)
        memory.keys.revoke(made.id)
        unseen = memory.add("after").id
        assert not any(unseen in line for line in lines)


def test_the_owner_is_not_locked_out_and_a_holder_needs_only_the_key(start_server, state_dir, tmp_path):
    server = start_server()
    first = run_command("keys", "create", "--user", "ann", "--project", "shop", "--json")
    assert "needs a key" in first.stderr
    key = json.loads(first.stdout)["key"]
    problem(server.http.get("/v1/stats"), 401, "unauthorized")
    remote = {"url": server.url, "api_key": key, "cwd": tmp_path}
    assert run_command("add", "Refunds are queued", "--kind", "rule", **remote).returncode == 0
    assert run_command("keys", "create", "--all-users", **remote).returncode == 6

    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(tmp_path)})
    assert "Refunds" in run_command("hook", stdin=start, **remote).stdout
    assert "Refunds" in run_command("hook", stdin=start, user="ann", project="shop").stdout
    with Client(server.url, api_key=running_server(state_dir).api_key) as owner:
        assert [(one.user, one.project) for one in owner.projects().projects] == [("ann", "shop")]
        assert owner.keys.revoke(owner.keys.list().keys[0].id).revoked_at


@pytest.mark.sqlite
@pytest.mark.parametrize("made_here", [True, False])
def test_a_server_stays_closed_when_its_database_is_lost(open_memory, start_server, state_dir, made_here):
    with open_memory() as memory:
        memory.keys.create(user="ann")
    if not made_here:  # as after a restore into a new folder
        (state_dir / "keys_required").unlink()
        with open_memory() as memory:
            assert memory.access().keys_required
    (state_dir / "memory.db").unlink()

    server = start_server()
    problem(server.http.get("/v1/export"), 401, "unauthorized")
    assert "memoryd keys create" in server.log
    assert server.http.get("/v1/export", headers=bearer(running_server(state_dir).api_key)).status_code == 200
    (state_dir / "keys_required").unlink()
    assert not open_memory().access().keys_required


def test_an_empty_last_event_id_is_none(api, memory):
    memory.add("earlier")
    for value, replayed in (("", False), ("0", True)):
        reply = api.get("/v1/events?follow=false", headers={"Last-Event-ID": value}).raise_for_status()
        assert ("memory_write" in reply.text) == replayed
