"""Turn every failure into a problem document."""

import logging
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import Scope

from memoryd.api.request_log import request_id
from memoryd.errors import ConfigError, InvalidInputError, MemorydError, StorageError, UnavailableError
from memoryd.schemas.base import field_errors, shown
from memoryd.schemas.problems import MEDIA_TYPE, Problem, problem, to_problem

log = logging.getLogger("memoryd.requests")

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_CAUSES = {
    "busy": "The store is busy; try again shortly.",
    "overloaded": "Too many requests are waiting; try again shortly.",
    "timed_out": "The read took too long, and was stopped. Ask for less.",
    "database_unavailable": (
        "The database does not answer. A write may have been stored, so retry it under the same Idempotency-Key."
    ),
    "disk_full": "The server's disk is full.",
    "index_damaged": "The search index is damaged, and needs `memoryd doctor`.",
    "database_damaged": "The database is damaged.",
    "store_gone": (
        "The state folder or the database was removed or replaced while memoryd had it open, so writes are refused."
    ),
    "storage_error": "The server cannot use its database or state folder.",
}


def problem_response(found: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_HEADERS.get(found.status, {}), **(headers or {})}
    return Response(found.model_dump_json(), found.status, headers, MEDIA_TYPE)


def refusal(error: MemorydError, scope: Scope) -> Response:
    return problem_response(to_problem(as_told(error, scope)))


def as_told(error: MemorydError, scope: Scope) -> MemorydError:
    """The error as this caller may see it. A fault of the server's may name its paths and its database's host."""
    is_the_servers = isinstance(error, StorageError | UnavailableError | ConfigError)
    if not is_the_servers or scope["app"].state.authenticator.is_owner(scope):
        return error
    _log_once(error.detail, minute=time.monotonic() // 60)
    cause = _CAUSES.get(error.code) or f"The server cannot do this: {error.code.replace('_', ' ')}."
    return type(error)(f"{cause} The server's log has the details.", code=error.code)


@lru_cache(32)
def _log_once(detail: str, *, minute: float) -> None:
    log.warning("A request failed: %s", detail)


def add_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(MemorydError)
    async def refused(request: Request, error: MemorydError) -> Response:
        return refusal(error, request.scope)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem_response(to_problem(_invalid_input(request, error)))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        headers = {"Allow": _allowed_methods(request)} if error.status_code == 405 else error.headers
        return problem_response(_http_problem(request, error), headers)

    @app.exception_handler(Exception)
    async def crashed(_: Request, __: Exception) -> Response:
        bug = problem(500, "internal_error", "memoryd hit a bug. The server's log has the cause.")
        return problem_response(bug, {"X-Request-ID": request_id.get() or ""})  # this reply passes no middleware


def _invalid_input(request: Request, error: RequestValidationError) -> InvalidInputError:
    faults: list[dict[str, Any]] = list(error.errors())
    if faults[0]["type"] == "json_invalid":
        return InvalidInputError.at(
            "body", f"is not valid JSON: {faults[0]['ctx']['error']} (character {faults[0]['loc'][-1]})"
        )
    if isinstance(error.body, bytes):
        return InvalidInputError.at("body", "must be JSON, sent with the header Content-Type: application/json")
    known = getattr(request.scope.get("route"), "body_fields", None)
    return InvalidInputError(field_errors([fault | {"loc": fault["loc"][1:]} for fault in faults], known=known))


def _allowed_methods(request: Request) -> str:
    """The methods allowed on a path. Starlette lists only those of the first route that matches."""
    path = request.scope["path"]
    methods: set[str] = set()
    for route in iter_route_contexts(request.app.routes):
        if route.methods and route.path and compile_path(route.path)[0].match(path):
            methods |= route.methods
    return ", ".join(sorted(methods)) or "GET, HEAD"  # no route: a static file


def _http_problem(request: Request, error: HTTPException) -> Problem:
    route = f"{request.method} {shown(request.scope['path'])}"
    match error.status_code:
        case 400:
            return to_problem(
                InvalidInputError.at("body", "cannot be read; send UTF-8 JSON without extreme nesting or numbers")
            )
        case 404:
            return problem(404, "not_found", f"There is no route {route}. /docs lists the routes.")
        case 405:
            return problem(
                405, "method_not_allowed", f"There is no route {route}. /docs lists the methods of each path."
            )
    return problem(error.status_code, "bad_request", str(error.detail))
