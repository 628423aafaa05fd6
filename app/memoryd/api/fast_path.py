"""Answers the busiest verbs before FastAPI's router, whose handling of a request costs more than an add does.

Only a well-formed request takes this path. Any other goes FastAPI's way, so refusals are still worded in one place.
"""

import json
from collections.abc import Sequence

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memoryd.api.authentication import principal_of
from memoryd.api.key_scope import KeyScoped
from memoryd.api.problems import refusal
from memoryd.api.routes.verbs import answer
from memoryd.errors import MemorydError
from memoryd.verbs import VERBS, Call


class FastPath:
    """The innermost middleware, so that what it answers has passed all the others."""

    def __init__(self, app: ASGIApp, *, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        named = {route.name: route for route in routes if isinstance(route, APIRoute)}
        busy = [verb for verb in VERBS.values() if verb.rules.busy]
        self._busy = {(verb.http_method, verb.path): (verb, named[verb.operation]) for verb in busy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = self._busy.get((scope.get("method", ""), scope.get("path", "")))
        if found is None or scope["query_string"] or _header(scope, b"content-type") != "application/json":
            return await self._app(scope, receive, send)
        verb, route = found
        unread = [await receive()]
        while unread[-1].get("more_body"):
            unread.append(await receive())

        async def again() -> Message:
            return unread.pop(0) if unread else await receive()

        try:
            request = verb.request.model_validate(json.loads(b"".join([message["body"] for message in unread])))
        except (KeyError, ValueError, RecursionError):  # the first, if the client went away
            return await self._app(scope, again, send)
        scope["route"] = route  # for the metrics
        call = Call(verb, request, idempotency_key=_header(scope, b"idempotency-key") if verb.writes else None)
        try:
            memory = KeyScoped(scope["app"].state.memory, principal_of(scope).key)
            response = await answer(memory, call, Request(scope, receive))
        except MemorydError as error:
            response = refusal(error, scope)
        return await response(scope, receive, send)


def _header(scope: Scope, wanted: bytes) -> str | None:
    for name, value in scope["headers"]:
        if name == wanted:
            return str(value, "latin-1")
    return None
