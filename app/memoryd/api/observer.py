"""The outermost layer: gives each request an id, counts it and logs it."""

import logging
import random
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memoryd.api.keyring import VISITOR
from memoryd.api.logs import request_id
from memoryd.api.metrics import Metrics

log = logging.getLogger("memoryd.requests")

_PLAIN_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_random = random.Random()


class Observer:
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
            caller = visitor.name if (visitor := scope.get(VISITOR)) else None
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.log(logging.ERROR if failed else logging.INFO, "request", extra={"fields": fields | {"caller": caller}})


def _id_of(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _PLAIN_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % _random.getrandbits(64)
