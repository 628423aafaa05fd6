"""The rows about what one caller costs the others."""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

from benchmarks.load import post_all
from benchmarks.notes import notes
from benchmarks.speed.asking import ask, percentile
from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from benchmarks.speed.stores import Server

_WRITES = 45
_LISTENERS = 256


def waiting_writes(bench: Bench) -> Row:
    """100 lookups on 1,000 records while another process holds the write lock and 45 writes wait for it, against 100
    before.
    """
    records = list(notes(bench.scaled(1_000), projects=1))
    store = bench.built(records, len(records)).store
    warm_up, *rounds = bench.rounds(records, 100)
    idle, beside, health = [], [], []
    with store.serving() as server, ThreadPoolExecutor(1) as pool:
        ask(server.url, warm_up)
        for asked in rounds:
            server.rest()
            idle.append(ask(server.url, asked))
            with store.locked():
                tasks = [{"title": f"task {number}"} for number in range(_WRITES)]
                writing = pool.submit(post_all, f"{server.url}/v1/tasks", tasks, connections=_WRITES)
                time.sleep(0.5)  # for all of them to arrive
                health.append(server.seconds_to_get("/health") * 1000)
                beside.append(ask(server.url, asked))
                if writing.done():
                    sys.exit("The writes stopped waiting before the lookups were done.")
            writing.result()
    above, below = percentile(f"while {_WRITES} writes wait", beside, 99), percentile("idle", idle, 99)
    title = f"Lookup p99 while {_WRITES} writes wait for the database, against idle"
    return Row(
        targets=[Target(title=title, value=ratio(above, below), bound=2, at_most=True)],
        figures=[below, above, figure("/health while they wait", "ms", health)],
    )


def idle_listeners(bench: Bench) -> Row:
    """The server's CPU time over 20 seconds, with 256 open event streams and no writes. Each must then get the next
    event.
    """
    seconds, alone, listened = max(20 * bench.scale, 1), [], []
    with bench.store().serving() as server:
        server.post("/v1/records", {"content": "one record"})
        for _ in range(bench.repeats):
            alone.append(_busy_share(server, seconds / 4))
            with ExitStack() as stack:
                lines = [stack.enter_context(_listening(server.url)) for _ in range(_LISTENERS)]
                listened.append(_busy_share(server, seconds))
                record_id = server.post("/v1/records", {"content": "news", "dedup": False})["id"]
                for line in lines:
                    _read_until(line, record_id.encode())
    used = figure(f"with {_LISTENERS} listeners", "% of a core", listened)
    title = f"CPU of a server with {_LISTENERS} idle event listeners"
    return Row(
        targets=[Target(title=title, value=used.median, bound=5, at_most=True, unit="% of a core")],
        figures=[figure("with none", "% of a core", alone), used],
    )


def _busy_share(server: Server, seconds: float) -> float:
    time.sleep(1)  # for connections to settle
    before = server.cpu_seconds()
    time.sleep(seconds)
    return 100 * (server.cpu_seconds() - before) / seconds


def _listening(url: str) -> socket.socket:
    target = urlsplit(url)
    line = socket.create_connection((target.hostname, target.port or 80), timeout=30)
    line.sendall(f"GET /v1/events HTTP/1.1\r\nHost: {target.netloc}\r\n\r\n".encode())
    _read_until(line, b"listening")
    return line


def _read_until(line: socket.socket, wanted: bytes) -> None:
    received = b""
    while wanted not in received:
        if not (more := line.recv(2**16)):
            sys.exit(f"A listener's stream ended after {received[-300:]!r}")
        received += more
