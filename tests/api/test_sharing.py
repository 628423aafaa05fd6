"""One caller's work does not hold up another's."""

import asyncio
import threading

import httpx
import pytest
from sqlalchemy import text

from memoryd import Client, UnavailableError
from memoryd.api.app import create_app
from memoryd.api.log_watch import Cursor, LogWatch
from memoryd.api.routes import verbs
from memoryd.store import scans
from memoryd.system import deadline
from tests.contents import exported, found

ENDLESS = text("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n")


def test_reads_and_health_answer_while_more_writes_wait_than_there_are_threads(memory):
    async def scenario():
        transport = httpx.ASGITransport(create_app(memory))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http, asyncio.timeout(30):
            with memory._store._writer.paused():
                writes = [asyncio.create_task(http.post("/v1/tasks", json={"title": str(n)})) for n in range(45)]
                while memory._load().waiting_writes < 40:
                    await asyncio.sleep(0.01)
                reads = [await http.get("/health"), await http.post("/v1/lookup", json={"query": "anything"})]
            return [reply.status_code for reply in (*reads, *await asyncio.gather(*writes))]

    assert asyncio.run(scenario()) == [200, 200, *[201] * 45]


def test_a_statement_that_outlasts_the_limit_is_stopped_and_the_store_goes_on(open_memory, monkeypatch):
    memory = open_memory(read_timeout_seconds=0.05)
    memory.add("one")
    monkeypatch.setattr(scans, "count_by_kind", lambda tx, _: tx.rows(ENDLESS))

    with pytest.raises(UnavailableError, match="read_timeout_seconds") as raised:
        memory.stats()

    assert raised.value.code == "timed_out"
    assert memory.add("two").added


def test_writes_and_exports_have_no_limit(open_memory):
    memory = open_memory(read_timeout_seconds=1e-9)
    memory.add("the walrus", similar=True)

    assert b"the walrus" in exported(memory)
    with pytest.raises(UnavailableError):
        found(memory, "walrus")


def test_a_batch_is_stored_though_the_time_for_finding_similar_records_runs_out(open_memory):
    memory = open_memory(read_timeout_seconds=1e-9)

    asked, plain = memory.add_batch([{"content": "the walrus", "similar": True}, {"content": "a seal"}]).results

    assert (asked.added, asked.similar, plain.warnings) == (True, None, None)
    assert asked.warnings == ["No time was left to look for similar records. Ask for them in a smaller batch."]
    assert b"the walrus" in exported(memory)


def test_a_client_does_not_repeat_a_read_that_timed_out():
    asked = []

    def too_slow(request):
        asked.append(request)
        return httpx.Response(503, json={"status": 503, "title": "Unavailable", "code": "timed_out", "detail": "slow"})

    with Client("http://localhost", transport=httpx.MockTransport(too_slow)) as client, pytest.raises(UnavailableError):
        client.stats()
    assert len(asked) == 1


def test_a_lookup_that_is_given_up_still_fills_the_caches_for_the_next(memory, monkeypatch):
    memory.add("the walrus")
    read, features_on = [], scans.features_on

    def given_up_meanwhile(tx, partition):
        read.append(partition)
        return features_on(tx, partition)

    monkeypatch.setattr(scans, "features_on", given_up_meanwhile)
    limited = deadline.limited
    with monkeypatch.context() as impatient:
        impatient.setattr(deadline, "limited", lambda seconds, _=None: limited(seconds, lambda: bool(seconds and read)))
        with pytest.raises(UnavailableError):
            found(memory, "walrus")

    assert (found(memory, "walrus"), len(read)) == (["the walrus"], 1)


@pytest.mark.parametrize("reason", ["the client leaves", "the server stops"])
def test_a_slow_read_stops_when_nobody_waits_for_it(open_memory, monkeypatch, reason):
    app, started = create_app(open_memory(read_timeout_seconds=0)), threading.Event()
    monkeypatch.setattr(verbs, "_SLOW_SECONDS", 0)

    def many_statements(tx, _):
        started.set()
        for _ in range(10**6):
            tx.rows(text("SELECT 1"))

    async def receive():
        if unread:
            return unread.pop()
        assert await asyncio.to_thread(started.wait, 10)
        if reason == "the server stops":
            app.state.stopping = True
            await asyncio.Event().wait()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    monkeypatch.setattr(scans, "count_by_kind", many_statements)
    unread, sent, headers = [{"type": "http.request"}], [], [(b"host", b"localhost")]
    scope = {"type": "http", "method": "GET", "path": "/v1/stats", "query_string": b"", "headers": headers}
    asyncio.run(asyncio.wait_for(app(scope, receive, send), 15))

    assert sent[0]["status"] == 503


def test_a_listener_sleeps_through_other_users_writes_and_wakes_for_its_own(memory):
    async def scenario():
        watch = LogWatch(memory._news, stopping=lambda: False)
        ann, bob = Cursor("ann", 0), Cursor("bob", 0)
        await watch.wait(ann, 60)  # the first look at the keys wakes everyone
        sleeping = asyncio.create_task(watch.wait(ann, 60))
        memory.add("news", user="bob")
        assert await watch.wait(bob, 60)
        assert (sleeping.done(), ann.position, bob.position) == (False, 1, 0)
        memory.add("news", user="ann")
        assert (await sleeping, ann.position) == (True, 1)

    asyncio.run(scenario())
