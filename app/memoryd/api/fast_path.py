"""A short way to the busiest routes. FastAPI's own costs more than the write that it leads to.

Only a well-formed request takes it. Any other goes FastAPI's way, so refusals are still worded in one place.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memoryd.api.problems import problem_response
from memoryd.errors import MemorydError
from memoryd.schemas.problems import to_problem

F = TypeVar("F", bound=Callable[..., Any])

_ENDPOINTS: set[Callable[..., Any]] = set()


def direct(endpoint: F) -> F:
    """For an endpoint whose parameters are one dependency on the request, a body, and perhaps headers of plain text."""
    _ENDPOINTS.add(endpoint)
    return endpoint


class FastPath:
    """The innermost middleware, so that what it answers has passed all the others."""

    def __init__(self, app: ASGIApp, *, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        chosen = [route for route in routes if isinstance(route, APIRoute) and route.endpoint in _ENDPOINTS]
        self._shortcuts = {(method, route.path): _Shortcut(route) for route in chosen for method in route.methods or ()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        shortcut = self._shortcuts.get((scope.get("method", ""), scope.get("path", "")))
        if shortcut is None or scope["query_string"] or _header(scope, b"content-type") != "application/json":
            return await self._app(scope, receive, send)
        unread = [await receive()]
        while unread[-1].get("more_body"):
            unread.append(await receive())

        async def again() -> Message:
            return unread.pop(0) if unread else await receive()

        try:
            parsed = shortcut.validate(json.loads(b"".join([message["body"] for message in unread])))
        except (KeyError, ValueError, RecursionError):  # the first, if the client went away
            return await self._app(scope, again, send)
        return await (await shortcut.answer(scope, parsed))(scope, receive, send)


class _Shortcut:
    def __init__(self, route: APIRoute) -> None:
        [dependency], [body] = route.dependant.dependencies, route.dependant.body_params
        model: Any = body.field_info.annotation
        self.validate = TypeAdapter(model).validator.validate_python
        self._route = route
        self._names = str(dependency.name), body.name
        self._provide: Any = dependency.call
        self._headers = {one.name: one.alias.lower().encode() for one in route.dependant.header_params}
        self._run = (
            route.endpoint if iscoroutinefunction(route.endpoint) else partial(run_in_threadpool, route.endpoint)
        )

    async def answer(self, scope: Scope, body: Any) -> Response:
        scope["route"] = self._route  # for the metrics
        arguments = {name: _header(scope, header) for name, header in self._headers.items()}
        try:
            arguments.update(zip(self._names, (await self._provide(Request(scope)), body), strict=True))
            result = await self._run(**arguments)
        except MemorydError as error:
            return problem_response(to_problem(error))
        if isinstance(result, Response):
            return result
        return Response(result.model_dump_json(), self._route.status_code or 200, media_type="application/json")


def _header(scope: Scope, wanted: bytes) -> str | None:
    for name, value in scope["headers"]:
        if name == wanted:
            return str(value, "latin-1")
    return None
