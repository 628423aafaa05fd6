"""The application is called directly here, so that a request can be held half-way."""

import asyncio
import json
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from memoryd import UnavailableError
from memoryd.api import limits
from memoryd.api.app import create_app
from memoryd.api.server import MAX_HEAD_BYTES
from memoryd.schemas.problems import Problem, to_error
from memoryd.store import writer
from tests.api.replies import problem


class Held:
    """A request that sends `part` of its body, and then neither goes on nor hangs up."""

    def __init__(self, app, route, key, part):
        method, path = route.split()
        headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {key}".encode())]
        headers += [(b"transfer-encoding", b"chunked")] if part else []
        scope = {"type": "http", "method": method, "path": path, "query_string": b"", "headers": headers}
        self.reply, self._settled = None, asyncio.Event()
        self._parts = [{"type": "http.request", "body": part, "more_body": method != "GET"}]
        self.task = asyncio.ensure_future(app(scope, self._receive, self._send))

    async def _receive(self):
        if not self._parts:
            self._settled.set()
            await asyncio.Future()
        return self._parts.pop()

    async def _send(self, message):
        self.reply = self.reply or message
        self._settled.set()

    async def refused(self):
        await self._settled.wait()
        if self.reply is None or self.reply["status"] == 200:
            return False
        assert (self.reply["status"], dict(self.reply["headers"])[b"retry-after"]) == (503, b"1")
        return True

    async def hang_up(self):
        self.task.cancel()
        with suppress(asyncio.CancelledError):
            await self.task


@pytest.mark.parametrize(
    ("limit", "size", "route", "part"),
    [
        ("MAX_REQUESTS", 4, "POST /v1/records", b""),
        ("MAX_STREAMS", 4, "GET /v1/events", b""),
        ("MAX_TRANSFERS", 4, "POST /v1/import", b"{"),
        ("MAX_BUFFERED_BYTES", 400, "POST /v1/records", b" " * 100),
    ],
    ids=["requests", "streams", "transfers", "bodies"],
)
def test_one_key_gets_half_the_room_and_all_of_it_comes_back(memory, monkeypatch, limit, size, route, part):
    monkeypatch.setattr(limits, limit, size)
    app, ann = create_app(memory, api_key="admin"), memory.keys.create(user="ann").key

    async def refusals(*keys):
        held, outcomes = [], []
        for key in keys:
            held.append(Held(app, route, key, part))
            outcomes.append(await held[-1].refused())
        for one in held:
            await one.hang_up()
        return outcomes

    for _ in range(2):
        assert asyncio.run(refusals(ann, ann, ann, "admin", "admin", "admin")) == [False, False, True] * 2
    assert asyncio.run(refusals(*["admin"] * 5)) == [False] * 4 + [True]


@pytest.mark.parametrize("route", ["POST /v1/records", "POST /v1/import"])
def test_a_body_that_stalls_is_given_up(memory, monkeypatch, route):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.01)

    async def status():
        held = Held(create_app(memory), route, "", b'{"content": "x"}')
        await asyncio.wait_for(held.task, 10)
        return held.reply["status"]

    assert (asyncio.run(status()), memory.stats().records) == (422, 0)


@pytest.mark.parametrize("declared", [True, False], ids=["with a length", "chunked"])
def test_an_import_has_a_limit_too(api, memory, monkeypatch, declared):
    monkeypatch.setattr(limits, "MAX_IMPORT_BYTES", 50_000)
    body = b'{"content": "x"}\n' * 3_000
    problem(api.post("/v1/import", content=body if declared else iter([body])), 413, "too_large")
    assert memory.stats().records == 0


def test_a_body_of_too_many_values_is_refused_but_not_text_that_looks_like_them(api):
    def add(fields, encoding="utf-8"):
        body = json.dumps(fields, ensure_ascii=False).encode(encoding)
        return api.post("/v1/records", content=body, headers={"Content-Type": "application/json"})

    for values in ([0] * limits.MAX_VALUES, [""] * 3 * limits.MAX_VALUES):
        problem(add({"content": 'a quote " and a backslash \\', "metadata": {"a": values}}), 413, "too_large")
    problem(add({"content": "\u2200", "metadata": {"a": [0] * limits.MAX_VALUES}}, "utf-16"), 413, "too_large")
    assert add({"title": "\\", "content": '"' + ",[{" * 100_000}).status_code == 201


def test_a_full_write_queue_is_a_quick_503(api, monkeypatch):
    monkeypatch.setattr(writer, "QUEUE_LIMIT", 0)
    reply = api.post("/v1/records", json={"content": "x"})
    assert (problem(reply, 503, "overloaded")["status"], reply.headers["retry-after"]) == (503, "1")


def test_a_key_over_its_rate_is_told_when_to_return_and_slows_nobody_else(open_memory):
    memory = open_memory(api_key="admin", requests_per_minute=2)
    api = TestClient(create_app(memory), base_url="http://localhost")
    ann, bob = (memory.keys.create(user=user).key for user in ("ann", "bob"))
    replies = [
        api.get("/v1/policy", headers={"Authorization": f"Bearer {key}"}) for key in (*[ann] * 3, bob, *["admin"] * 3)
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 429, 200, 200, 200, 200]
    assert 1 < int(replies[2].headers["retry-after"]) <= 30
    assert isinstance(to_error(Problem(**problem(replies[2], 429, "rate_limited"))), UnavailableError)


def test_a_rate_refills_steadily_and_saves_up_a_minute_at_most():
    moments = [0, 0, 0, 29, 30, 30, 3_600, 3_600, 3_600]
    rates = limits.Rates(2, clock=iter(moments).__next__)
    assert [rates.wait_for("key") for _ in moments] == [0, 0, 30, 1, 0, 30, 0, 0, 30]


def test_headers_that_never_end_are_cut_off_and_a_long_body_is_not(start_server):
    server = start_server()
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=10) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Long: ".ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    problem(server.http.get("/health", headers={"X-Control": "\x01"}), 400, "bad_request")
    assert server.http.post("/v1/records", json={"content": "a " * 400_000}).status_code == 201
