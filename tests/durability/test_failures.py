"""A fault of the surroundings gives a typed error while reads go on, and is over when its cause is."""

import json
import os
import select
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise

import httpx
import pytest
from filelock import FileLock

from benchmarks.durability.children import server
from benchmarks.durability.stores import assert_consistent, in_files
from memoryd import StorageError
from memoryd.config import load_settings
from memoryd.store import backend, database, expiry, meta, staging
from tests.contents import listed, load
from tests.processes import eventually

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or file modes")


@pytest.fixture
def served():
    with server(load_settings()) as (process, url), httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        yield process, http


def assert_refuses_writes_meanwhile(http, fault, status, code):
    def contents():
        return [match["content"] for match in http.post("/v1/lookup", json={"query": "walrus"}).json()["results"]]

    record = f"/v1/records/{http.post('/v1/records', json={'content': 'a walrus'}).json()['id']}"
    assert contents() == ["a walrus"]
    with fault:
        for reply in (
            http.post("/v1/records", json={"content": "refused walrus"}),
            http.post("/v1/import", content='{"content": "refused walrus"}'),
            http.delete(record),
            http.post("/v1/compact"),
        ):
            assert (reply.status_code, reply.json()["code"] in code) == (status, True), reply.text
        assert contents() == ["a walrus"]
        assert [http.get(path).status_code for path in (record, "/v1/export", "/v1/stats", "/health")] == [200] * 4
    assert http.post("/v1/records", json={"content": "refused walrus"}).status_code == 201
    assert http.post("/v1/compact").status_code == 200
    eventually(lambda: http.get("/health").json()["status"] == "ok")


@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_disk_that_takes_no_more_bytes(served):
    import resource

    process, http = served

    @contextmanager
    def full():
        before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        yield
        assert http.post("/v1/import", content=b"\n" * 2**21).json()["code"] == "storage_error"
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)

    assert_refuses_writes_meanwhile(http, full(), 507, ("storage_error", "files_unwritable"))
    assert_consistent(load_settings())


@pytest.mark.sqlite
def test_a_write_lock_that_another_memoryd_holds(api, state_dir, monkeypatch):
    monkeypatch.setattr(backend, "LOCK_WAIT_SECONDS", 0.01)
    assert_refuses_writes_meanwhile(api, FileLock(state_dir / "memory.db.write.lock"), 503, ("busy",))


@pytest.mark.sqlite
@posix_only
def test_a_folder_that_cannot_be_written(api, memory, state_dir):
    @contextmanager
    def unwritable():
        memory.export().close(), memory.stats(), load(memory, b"{}")  # Python cannot import as another user
        with ExitStack() as undo:
            for path in (*state_dir.iterdir(), state_dir):
                undo.callback(path.chmod, mode := path.stat().st_mode)
                path.chmod(mode & ~0o200)
            if os.geteuid() == 0:  # modes do not bind root
                os.seteuid(65534)
                undo.callback(os.seteuid, 0)
            yield

    assert_refuses_writes_meanwhile(api, unwritable(), 507, ("storage_error",))


@pytest.mark.parametrize("count", [1, 300])
def test_an_import_with_no_room_for_its_temporary_table(memory, monkeypatch, count):
    def cramped(name, **options):
        connection = connect(name, **options)
        connection.execute(f"PRAGMA max_page_count = {count // 30 + 1}")
        return connection

    connect, entries = sqlite3.connect, [{"content": f"entry {n}"} for n in range(count)]
    with monkeypatch.context() as patch:
        patch.setattr(staging.sqlite3, "connect", cramped)
        with pytest.raises(StorageError, match="TMPDIR"):
            load(memory, entries)

    assert load(memory, entries).imported == count


def test_a_failing_job_shows_in_health_and_is_retried(open_memory, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(expiry, "live_kinds", lambda tx: 1 / 0)
        memory = open_memory(background=True, compact_threshold=1)
        memory.add("old", created_at=clock.ago(days=100))
        [problem] = eventually(lambda: memory.health().problems)
        assert ("compaction" in problem, memory.health().status, listed(memory)) == (True, "degraded", ["old"])

    eventually(lambda: memory.health().status == "ok")
    assert memory.stats().archived == 1


@posix_only
def test_sigterm_finishes_the_writes_that_were_waiting(served, open_memory):
    process, http = served
    address, memory = (http.base_url.host, http.base_url.port), open_memory()

    def has_stopped_listening():
        try:
            return http.get("/health", headers={"Connection": "close"}).is_error
        except httpx.TransportError:
            return True

    with ExitStack() as stack:
        lines = [stack.enter_context(socket.create_connection(address, timeout=60)) for _ in range(20)]

        def while_the_store_is_held(_):
            for number, line in enumerate(lines):
                body = json.dumps({"content": f"note {number}"})
                head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                line.sendall(f"POST /v1/records HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            http.get("/health").raise_for_status()
            process.terminate()
            eventually(has_stopped_listening)
            assert select.select(lines, [], [], 0.5)[0] == []  # neither answered nor cut off

        memory._store.write(while_the_store_is_held)
        assert [line.recv(12) for line in lines] == [b"HTTP/1.1 201"] * 20
    process.join(60)

    assert (process.exitcode, memory.stats().records, len(in_files(memory.settings))) == (0, 20, 20)


@pytest.mark.sqlite
def test_the_log_stays_small_while_100_mb_are_written_beside_a_stalled_export(served, open_memory, state_dir):
    _, http = served
    memory, sizes = open_memory(), []

    def write(megabytes):
        for _ in range(megabytes * 2):
            memory.add("bulk", kind="message", metadata={"filler": "x" * 500_000})
            sizes.append((state_dir / "memory.db-wal").stat().st_size)

    write(12)  # more than the sockets' buffers take
    with closing(socket.socket()) as line:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        line.connect((http.base_url.host, http.base_url.port))
        line.sendall(b"GET /v1/export HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert line.recv(12) == b"HTTP/1.1 200"
        write(100)

    assert max(sizes) < database.LARGEST_WAL_BYTES


@pytest.mark.sqlite
def test_the_log_is_emptied_although_reads_always_overlap(open_memory, state_dir, monkeypatch):
    monkeypatch.setattr(database, "LARGEST_WAL_BYTES", 200_000)
    memory, stop, sizes = open_memory(background=True), threading.Event(), [0]

    def read_in_relay():
        with ExitStack() as held:
            while not stop.wait(0.15):
                with held.pop_all():
                    meta.get(held.enter_context(memory._store.read()), "store_id")

    def has_shrunk_twice():
        memory.add("more", kind="message")
        sizes.append((state_dir / "memory.db-wal").stat().st_size)
        return sum(later < earlier for earlier, later in pairwise(sizes)) >= 2

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read_in_relay)
        try:
            eventually(has_shrunk_twice)
        finally:
            stop.set()
    reader.result()
