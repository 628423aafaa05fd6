"""A short way to the busiest routes. FastAPI's own costs more than the write that it leads to.

Only a well-formed request takes it. Any other goes FastAPI's way, so refusals are still worded in one place.
"""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from memoryd.errors import InvalidInputError

F = TypeVar("F", bound=Callable[..., Any])
Handler = Callable[[Request], Awaitable[Response]]

_ENDPOINTS: set[Callable[..., Any]] = set()


def direct(endpoint: F) -> F:
    """For an endpoint whose parameters are one dependency on the request, a body, and perhaps headers of plain text."""
    _ENDPOINTS.add(endpoint)
    return endpoint


def shortened(route: APIRoute, long_way: Handler) -> Handler:
    if route.endpoint not in _ENDPOINTS:
        return long_way
    [dependency], [body] = route.dependant.dependencies, route.dependant.body_params
    model: Any = body.field_info.annotation
    validate = TypeAdapter(model).validate_python
    provide: Any = dependency.call
    headers = {parameter.name: parameter.alias for parameter in route.dependant.header_params}
    run = route.endpoint if iscoroutinefunction(route.endpoint) else partial(run_in_threadpool, route.endpoint)

    async def handle(request: Request) -> Response:
        if request.headers.get("content-type") != "application/json":
            return await long_way(request)
        try:
            parsed = validate(json.loads(await request.body()))
        except (ValueError, RecursionError):
            return await long_way(request)
        except ClientDisconnect:
            raise InvalidInputError.at("body", "was cut off") from None
        given = {name: request.headers.get(alias) for name, alias in headers.items()}
        result = await run(**{str(dependency.name): await provide(request), body.name: parsed}, **given)
        if isinstance(result, Response):
            return result
        return Response(result.model_dump_json(), route.status_code or 200, media_type="application/json")

    return handle
