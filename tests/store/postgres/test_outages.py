"""A database that hangs, or restarts under a listener."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd import UnavailableError
from memoryd.api.authentication import Authenticator
from memoryd.store.postgres import connections
from tests.contents import listed
from tests.processes import eventually

pytestmark = pytest.mark.postgres


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setattr(connections, "_PATIENCE_SECONDS", 0.2)


def test_a_database_that_hangs_is_given_up_and_used_again_when_it_wakes(replica, own_server):
    memory = replica("one", database_url=f"{own_server.url}?connect_timeout=2")
    memory.add("before")
    uses = [memory.health, memory._keys.any_made, lambda: memory.add("during")]
    for use in uses[:2]:
        use()

    with ThreadPoolExecutor() as pool, own_server.frozen():
        for refusal in [pool.submit(use) for use in uses]:
            assert isinstance(refusal.exception(timeout=60), UnavailableError)
            assert "does not answer" in refusal.exception().detail

    memory.add("after")
    assert listed(memory) == ["after", "before"]


def test_a_statement_that_is_only_slow_is_waited_for(memory):
    with memory._store.read() as tx:
        assert tx.connection.exec_driver_sql("SELECT 7 FROM pg_sleep(0.8)").scalar() == 7


@pytest.mark.parametrize("headers", [[], [(b"authorization", b"Bearer memd_unknown")]])
def test_the_event_loop_never_waits_for_the_database_to_check_a_key(memory, monkeypatch, headers):
    threads = []
    monkeypatch.setattr(memory._store.keys, "_ask", lambda *_: threads.append(threading.current_thread()) or [])
    asyncio.run(Authenticator(memory, api_key=None, owner_key=None).principal({"headers": headers}))
    assert threads
    assert threading.current_thread() not in threads


def test_an_event_stream_outlasts_a_restart_of_the_database(start_server, own_server):
    server = start_server(database_url=own_server.url, keep_files=False)
    with server.http.stream("GET", "/v1/events") as stream:
        own_server.stop()
        eventually(lambda: "compaction job failed" in server.log)  # it asks less often than the stream does
        own_server.start()
        eventually(lambda: server.http.post("/v1/records", json={"content": "afterwards"}).is_success)
        assert "event: memory_write" in stream.iter_lines()
    assert "Traceback" not in server.log
    assert own_server.password not in server.log
