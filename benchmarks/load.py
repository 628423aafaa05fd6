"""A load generator on bare sockets. A full HTTP client in Python is slower than the server it would measure."""

import json
import re
import selectors
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import cycle
from typing import NamedTuple
from urllib.parse import urlsplit

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_STALL_SECONDS = 120


class Run(NamedTuple):
    seconds: float
    statuses: Counter[int]
    latencies: list[float]
    busy: float
    """The share of one core that the generator used. Near 1, it was the bottleneck."""
    replies: list[bytes]
    """The bodies, in the order of `latencies`."""

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def post_all(url: str, bodies: Iterable[object], *, connections: int, until: Callable[[], bool] | None = None) -> Run:
    """POST each body once, or round and round `until` that is true. A connection waits for each reply."""
    target = urlsplit(url)
    requests = [_request(target.netloc, target.path, body) for body in bodies]
    waiting = cycle(requests) if until else iter(requests)
    replies: list[bytes] = []
    statuses: Counter[int] = Counter()
    latencies: list[float] = []
    sent_at: dict[socket.socket, float] = {}

    def send_next(line: socket.socket) -> None:
        if request := next(waiting, None):
            sent_at[line] = time.perf_counter()
            line.sendall(request)

    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        lines = [
            stack.enter_context(socket.create_connection((target.hostname, target.port or 80)))
            for _ in range(connections)
        ]
        started, cpu_before = time.perf_counter(), time.process_time()
        for line in lines:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(line, selectors.EVENT_READ, (line, bytearray()))
            send_next(line)
        while sent_at:
            if not (ready := selector.select(_STALL_SECONDS)):
                raise TimeoutError(f"{url} has not answered for {_STALL_SECONDS} s")
            for key, _ in ready:
                line, reply = key.data
                if whole := _receive(line, reply):
                    latencies.append(time.perf_counter() - sent_at.pop(line))
                    statuses[whole[0]] += 1
                    replies.append(whole[1])
                    if not (until and until()):
                        send_next(line)
        seconds = time.perf_counter() - started
        return Run(seconds, statuses, latencies, (time.process_time() - cpu_before) / seconds, replies)


def _request(host: str, path: str, body: object) -> bytes:
    content = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    return head.encode() + b"\r\n\r\n" + content


def _receive(line: socket.socket, reply: bytearray) -> tuple[int, bytes] | None:
    """Read on into `reply`. Once it is whole, empty it and return its status and body."""
    if not (block := line.recv(2**16)):
        raise ConnectionError("the server closed a connection")
    reply += block
    head, ended, body = reply.partition(b"\r\n\r\n")
    if not ended or not (length := _LENGTH.search(head)) or len(body) < int(length[1]):
        return None
    reply.clear()
    return int(head[9:12]), bytes(body)
