"""One HTTP exchange, over by a deadline. No redirect is followed, since it would carry the key to another host."""

import socket
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from memoryd.system.loopback import is_loopback


class Request(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None


def exchange(request: Request, deadline: float) -> tuple[int, bytes]:
    """The reply's status and body. Raises OSError or ValueError if there is none."""
    address = urlsplit(request.url)
    send = _over_loopback if address.scheme == "http" and is_loopback(address.hostname or "") else _over_network
    seconds = max(deadline - time.monotonic(), 0.001)
    outcomes: list[tuple[int, bytes] | Exception] = []

    def attempt() -> None:
        try:
            outcomes.append(send(request, seconds))
        except Exception as error:  # noqa: BLE001 - raised again in the waiting thread
            outcomes.append(error)

    # A socket's timeout covers neither a name lookup nor a reply that trickles in.
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    outcome = outcomes[0] if outcomes else TimeoutError("timed out")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _over_loopback(request: Request, seconds: float) -> tuple[int, bytes]:
    """By hand, because importing urllib.request takes as long as starting Python. HTTP/1.0 rules out chunks."""
    address, body = urlsplit(request.url), request.body or b""
    target = address._replace(scheme="", netloc="").geturl()
    headers = {"Host": address.netloc, "Content-Length": len(body), **request.headers}
    lines = [f"{request.method} {target} HTTP/1.0", *(f"{name}: {value}" for name, value in headers.items())]
    if not all(line.isprintable() for line in lines):
        raise ValueError("the address or the key holds a control character")
    host: Any = (address.hostname or "").encode()  # as text, it would load the tables for international names
    with socket.create_connection((host, address.port or 80), seconds) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode("ascii") + body)
        with connection.makefile("rb") as reply:
            version, _, status = reply.readline().partition(b" ")
            if not version.startswith(b"HTTP/"):
                raise ConnectionError("what came back is not HTTP" if version else "the connection was closed")
            length = -1
            while line := reply.readline().strip():
                name, _, value = line.partition(b":")
                if name.lower() == b"content-length":
                    length = int(value)
            return int(status[:3]), reply.read(length)


def _over_network(request: Request, seconds: float) -> tuple[int, bytes]:
    import urllib.request
    from http.client import HTTPException

    address = urlsplit(request.url)
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPSHandler() if address.scheme == "https" else urllib.request.HTTPHandler())
    if not is_loopback(address.hostname or ""):
        opener.add_handler(urllib.request.ProxyHandler())
    sent = urllib.request.Request(request.url, request.body, dict(request.headers), method=request.method)
    try:
        with opener.open(sent, timeout=seconds) as reply:
            return reply.status, reply.read()
    except HTTPException as error:
        raise ConnectionError("what came back is not complete HTTP") from error
