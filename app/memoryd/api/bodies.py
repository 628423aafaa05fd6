"""Bounds on one request's body: its bytes, what they would swell to as objects, and how slowly they may come."""

import asyncio
import json
from collections.abc import Callable

from starlette.types import Message, Receive, Scope

from memoryd.errors import InvalidInputError, TooLargeError

MAX_BODY_BYTES = 32 * 2**20
MAX_IMPORT_BYTES = 4 * 2**30
MAX_VALUES = 250_000
STALL_SECONDS = 60.0

_SMALL_BYTES = 32 * 2**10
_ADVICE = "Send smaller batches, or use POST /v1/import."


async def bounded(scope: Scope, receive: Receive, *, reserve: Callable[[int], None]) -> Receive:
    """A large body is read here, and `reserve` is told of each part as it arrives."""
    declared, chunked = 0, False
    for name, value in scope["headers"]:
        if name == b"content-length" and value.isdigit():
            declared = int(value)
        elif name == b"transfer-encoding":
            chunked = True
    if declared <= _SMALL_BYTES and not chunked:
        return receive
    if (scope["method"], scope["path"]) == ("POST", "/v1/import"):  # it goes to disk as it arrives
        return _watched(receive, declared, MAX_IMPORT_BYTES, "Split the file.")
    waiting = [await _whole(_watched(receive, declared, MAX_BODY_BYTES, _ADVICE), reserve)]
    if _has_too_many_values(waiting[0]):
        raise TooLargeError(f"The body holds more than {MAX_VALUES:,} JSON values. {_ADVICE}")

    async def again() -> Message:
        return {"type": "http.request", "body": waiting.pop()} if waiting else await receive()

    return again


def _watched(receive: Receive, declared: int, limit: int, advice: str) -> Receive:
    def check(size: int) -> None:
        if size > limit:
            raise TooLargeError(f"The body is over {limit // 2**20:,} MB. {advice}")

    check(declared)
    received = 0

    async def watching() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(STALL_SECONDS):
                message = await receive()
        except TimeoutError:
            raise InvalidInputError.at("body", f"stopped arriving for {STALL_SECONDS:g} seconds") from None
        check(received := received + len(message.get("body", b"")))
        return message

    return watching


async def _whole(receive: Receive, reserve: Callable[[int], None]) -> bytes:
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        reserve(len(part := message.get("body", b"")))
        body += part
        if not message.get("more_body"):
            return bytes(body)
    raise InvalidInputError.at("body", "was cut off")


def _has_too_many_values(body: bytes) -> bool:
    """Counted without parsing, which turns 32 MB of `[],` into a gigabyte."""
    if _separators(body) <= MAX_VALUES:
        return False
    if not json.detect_encoding(body).startswith("utf-8"):
        return True  # in UTF-16, a quote's byte need not be a quote
    # A value and its name have at most four quotes between them.
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_VALUES)
    return _separators(b"".join(pieces[::2])) > MAX_VALUES


def _separators(text: bytes) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")
