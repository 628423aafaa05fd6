"""What all routes share: strict query strings, the open `Memory`, and the idempotency header."""

import json
from collections.abc import Callable, Coroutine, Iterable
from functools import cached_property
from typing import Annotated, Any, get_origin
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic.fields import FieldInfo
from starlette.requests import ClientDisconnect

from memoryd.api.authentication import principal_of
from memoryd.api.key_scope import KeyScoped
from memoryd.errors import InvalidInputError
from memoryd.schemas.base import models_in, shown, suggestion


class StrictRoute(APIRoute):
    """Refuses a query parameter or a body that the route does not take, or one value given twice."""

    @cached_property
    def body_fields(self) -> dict[str, FieldInfo]:
        return _fields(self.dependant.body_params)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = _fields(self.dependant.query_params)
        takes_body = bool(self.dependant.body_params) or "requestBody" in (self.openapi_extra or {})

        async def checked(request: Request) -> Response:
            # Monitors add a parameter of their own to a health check, to get past caches.
            if (query := request.scope["query_string"]) and self.path != "/health":
                _check_query(query, known, self.body_fields)
            if not takes_body:
                _check_no_body(await _body_of(request))
            return await handle(request)

        return checked


def _fields(parameters: Iterable[Any]) -> dict[str, FieldInfo]:
    fields: dict[str, FieldInfo] = {}
    for parameter in parameters:
        model = next(models_in(parameter.field_info.annotation), None)
        fields |= model.model_fields if model else {parameter.alias: parameter.field_info}
    return fields


def _check_query(query: bytes, known: dict[str, FieldInfo], in_body: dict[str, FieldInfo]) -> None:
    try:
        names = [name for name, _ in parse_qsl(query.decode("ascii"), keep_blank_values=True, errors="strict")]
    except ValueError:
        raise InvalidInputError.at("query string", "must be percent-encoded UTF-8") from None
    for name in dict.fromkeys(names):
        if name not in known:
            advice = "; send it in the JSON body" if name in in_body else suggestion(name, known)
            raise InvalidInputError.at(shown(name), f"is not a query parameter of this route{advice}")
        if names.count(name) > 1 and get_origin(known[name].annotation) is not list:
            raise InvalidInputError.at(name, "is given more than once")


async def _body_of(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect:
        raise InvalidInputError.at("body", "was cut off") from None


def _check_no_body(body: bytes) -> None:
    """Refuse a body. If ignored, a DELETE with `{"user": ...}` or `{"expected_version": ...}` would go unchecked."""
    try:
        fields = json.loads(body) if body.strip() else None
    except (ValueError, RecursionError):
        fields = body
    if fields not in (None, {}):
        name = shown(next(iter(fields))) if isinstance(fields, dict) else "body"
        raise InvalidInputError.at(name, "is not expected: this route takes no body, only its query parameters")


def router() -> APIRouter:
    return APIRouter(route_class=StrictRoute, generate_unique_id_function=lambda route: route.name)


async def _key_scoped(request: Request) -> KeyScoped:
    return KeyScoped(request.app.state.memory, principal_of(request.scope).key)


OpenMemory = Annotated[KeyScoped, Depends(_key_scoped)]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="For a day, a retry with this key has no second effect."),
]
