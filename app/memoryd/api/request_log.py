"""The server's log: one JSON object a line, with the request's id, and with no key and no memory text."""

import json
import logging
import random
import re
import sys
import time
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memoryd.api.authentication import PRINCIPAL
from memoryd.api.metrics import Metrics
from memoryd.errors import MemorydError

log = logging.getLogger("memoryd.requests")

_PLAIN_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_random = random.Random()

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# Loggers whose messages never quote a request. Others, such as the MCP SDK's, may.
_TRUSTED = ("memoryd", "uvicorn")


class RequestLog:
    def __init__(self, app: ASGIApp, *, metrics: Metrics, log_requests: bool) -> None:
        self._app = app
        self._metrics = metrics
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, own_id, answered = time.perf_counter(), _id_of(scope), False
        request_id.set(own_id.decode())  # never reset: uvicorn logs a crash after we return, in the request's own task

        async def sending(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", own_id)]
                self._note(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            return await self._app(scope, receive, sending)
        except Exception:
            if not answered:
                self._note(scope, 500, time.perf_counter() - started)
            raise

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path_format", "none")  # a path itself may hold a user's text
        self._metrics.count(method, route, status, seconds)
        # 503 is left to the metrics: a server that sheds load should not write a line for each refusal.
        if (failed := status >= 500 and status != 503) or self._log_requests:
            caller = principal.name if (principal := scope.get(PRINCIPAL)) else None
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.log(logging.ERROR if failed else logging.INFO, "request", extra={"fields": fields | {"caller": caller}})


def _id_of(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _PLAIN_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % _random.getrandbits(64)


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("memoryd.requests").setLevel(logging.INFO)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["errors"] = _causes(record.exc_info[1])
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] not in _TRUSTED:
        return f"Logged at {record.pathname}:{record.lineno}"
    if not isinstance(record.args, tuple) or not record.args:
        return record.getMessage().strip()
    return str(record.msg) % tuple(_named(one) if isinstance(one, BaseException) else one for one in record.args)


def _named(error: BaseException) -> str:
    """An unexpected error's message is left out, because it may quote a caller's data."""
    kind = type(error).__name__
    return f"{kind}: {error}" if isinstance(error, MemorydError | OSError) else kind


def _causes(error: BaseException | None) -> list[dict[str, Any]]:
    causes: list[dict[str, Any]] = []
    while error is not None and len(causes) < 5:
        frames = traceback.walk_tb(error.__traceback__)
        stack = [f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}" for frame, line in frames]
        causes.append({"error": _named(error), "stack": stack})
        grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = grouped or error.__cause__ or error.__context__
    return causes
