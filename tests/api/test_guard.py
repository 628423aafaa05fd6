"""All of this runs in process: the names below are only ever header values."""

import pytest
from fastapi.testclient import TestClient

from memoryd.api.app import create_app
from memoryd.errors import StorageError
from memoryd.schemas.reports import Health
from tests.api.replies import problem
from tests.api.spec import OPERATIONS, seed

BEARER = {"Authorization": "Bearer right-key"}


@pytest.fixture
def open_api(open_memory):
    return lambda **settings: TestClient(create_app(open_memory(**settings)), base_url="http://localhost:8750")


def test_every_route_but_health_needs_the_key(open_api):
    api = open_api(api_key="right-key")
    wrong = ["Bearer", "Bearer right", "Bearer right-key2", "Basic right-key", "right-key", b"Bearer caf\xe9"]
    for operation in (one for one in OPERATIONS if one.path != "/health"):
        for headers in ({}, *({"Authorization": value} for value in wrong)):
            response = operation.send(api, headers=headers)
            problem(response, 401, "unauthorized")
            assert response.headers["www-authenticate"] == "Bearer"
    assert api.get("/v1/stats", headers=BEARER).json()["records"] == 0


def test_every_route_takes_the_key(open_api):
    api = open_api(api_key="right-key")
    api.headers["Authorization"] = "bearer right-key"
    for operation in OPERATIONS:
        seed(api)
        assert operation.send(api).is_success, operation


def test_only_health_and_the_static_pages_are_open(open_api):
    api = open_api(api_key="right-key")
    for path in ("/health", "/", "/docs", "/openapi.json", "/static/docs.js"):
        assert api.get(path).status_code == 200
    for path in ("/not-yet-a-route", "/health/", "/docs/x"):
        problem(api.get(path), 401, "unauthorized")
    for path in ("/static/%2e%2e/__init__.py", "/static/%2e%2e/v1/stats", "/static/a%00b"):
        problem(api.get(path), 404, "not_found")


def test_loopback_names_and_listed_hosts_are_allowed(open_api):
    api = open_api(allowed_hosts=["memoryd", "*.example.org"])
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8750", "[::1]:8750", "memoryd:8750", "a.example.org"):
        assert api.get("/v1/stats", headers={"Host": host}).status_code == 200, host
    for host in ("", "localhost.example", "127.0.0.1.example", "x@localhost", "notexample.org", "192.0.2.1"):
        problem(api.get("/v1/stats", headers={"Host": host}), 403, "host_not_allowed")


def test_a_foreign_origin_is_refused_on_every_route_and_a_foreign_host_on_all_but_health(api):
    for operation in OPERATIONS:
        if operation.path != "/health":
            problem(operation.send(api, headers={"Host": "other.example"}), 403, "host_not_allowed")
        problem(operation.send(api, headers={"Origin": "https://other.example"}), 403, "origin_not_allowed")
    assert api.get("/v1/stats").json()["records"] == 0


@pytest.mark.parametrize("host", ["other.example", "192.0.2.1:8750", ""])
def test_a_probe_under_any_name_is_told_the_status_but_no_details(api, memory, monkeypatch, host):
    failing = Health(status="degraded", version="1.2.3", enabled=True, problems=["The files job is failing"])
    monkeypatch.setattr(memory, "health", lambda: failing)
    reply = api.get("/health", headers={"Host": host})
    assert reply.json() == {"status": "degraded", "version": "", "enabled": True, "problems": []}
    head = api.head("/health", headers={"Host": host})
    assert (reply.status_code, head.status_code) == (200, 200)
    assert head.headers["content-length"] == reply.headers["content-length"] == str(len(reply.content))
    assert api.get("/health").json() == failing.model_dump()


def test_a_probe_under_any_name_sees_a_failure_but_not_its_paths(api, memory, monkeypatch):
    def fail():
        raise StorageError("/srv/private/memory.db is gone", code="store_gone")

    monkeypatch.setattr(memory, "health", fail)
    reply = api.get("/health", headers={"Host": "other.example"})
    problem(reply, 507, "store_gone")
    assert "private" not in reply.text


def test_a_foreign_name_opens_nothing_near_health(api):
    foreign = {"Host": "other.example"}
    for path in ("/health/", "/health/%2e%2e/v1/stats", "/metrics", "/", "/openapi.json"):
        problem(api.get(path, headers=foreign), 403, "host_not_allowed")
    problem(api.post("/health", headers=foreign), 403, "host_not_allowed")
    problem(api.get("/health", headers=foreign | {"Origin": "http://other.example"}), 403, "host_not_allowed")
    problem(api.get("/health", headers=foreign | {"Sec-Fetch-Site": "cross-site"}), 403, "origin_not_allowed")


def test_with_a_key_any_address_is_allowed_but_not_any_name(open_api):
    api = open_api(api_key="right-key")
    assert api.get("/v1/stats", headers=BEARER | {"Host": "192.0.2.1:8750"}).status_code == 200
    problem(api.get("/v1/stats", headers=BEARER | {"Host": "other.example"}), 403, "host_not_allowed")


def test_a_star_allows_any_host_but_no_other_origin(open_api):
    api = open_api(allowed_hosts=["*"])
    assert api.get("/v1/stats", headers={"Host": "other.example"}).status_code == 200
    problem(api.get("/v1/stats", headers={"Origin": "http://other.example"}), 403, "origin_not_allowed")


def test_only_the_servers_own_pages_may_call_it(open_api):
    api = open_api(allowed_hosts=["memory.example.org"])
    for origin in ("http://localhost:8750", "https://memory.example.org"):
        assert api.post("/v1/lookup", json={}, headers={"Origin": origin}).status_code == 200
    for origin in ("http://localhost:3000", "http://localhost", "null", ""):
        problem(api.post("/v1/lookup", json={}, headers={"Origin": origin}), 403, "origin_not_allowed")


def test_another_site_may_link_to_the_server_but_not_embed_it(api):
    def fetch(path, destination):
        return api.get(path, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination})

    problem(fetch("/v1/export", "script"), 403, "origin_not_allowed")
    assert fetch("/docs", "document").status_code == 200
