"""A route for each verb that takes JSON or a query string, and answers with JSON."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from inspect import Parameter, Signature
from types import NoneType
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Body, Path, Query, Request, Response
from fastapi.openapi.models import Example

from memoryd.api.key_scope import KeyScoped
from memoryd.api.loop_bridge import outcome_of
from memoryd.api.routes.base import IdempotencyKey, OpenMemory, router
from memoryd.errors import InvalidInputError
from memoryd.schemas.records import AddResult, NewRecord
from memoryd.schemas.values import Name
from memoryd.system.threads import in_thread
from memoryd.verbs import VERBS, Call, Reach, Verb, Verbs, examples
from memoryd.verbs.store import KeyVerbs

routes = router()

_WITH_OWN_ROUTE = (Verbs.export, Verbs.import_, Verbs.access, Verbs.health)
_NOT_ADDED: dict[int | str, dict[str, Any]] = {
    200: {"model": AddResult, "description": "Not added: a duplicate, or memory is disabled"}
}
_KEY_WARNING = (
    "**Warning: the first key closes an open server for good.** Revoking it does not open the server again. "
    "The example is refused until you fill in `user`."
)
_LONGEST_ON_THE_LOOP = 4_000
"""In characters. While the event loop turns a record into search terms, every other request waits."""

_SLOW_SECONDS = 1.0

_Owner = Annotated[Name | None, Query(description="If given, another user's record is not found.")]


async def answer(memory: KeyScoped, call: Call[Any], http: Request) -> Response:
    """A short add needs no thread: the event loop queues it for the writer, and awaits the commit."""
    if call.verb is Verbs.add and not call.request.similar and _characters(call.request) <= _LONGEST_ON_THE_LOOP:
        reply = await outcome_of(partial(memory.unlimited._submit_add, memory.confined(call)))
        return _response(call, reply)
    with _watching(http) as call.is_abandoned:
        return await in_thread(lambda: _response(call, memory.run(call)), writes=call.verb.writes)


@contextmanager
def _watching(http: Request) -> Iterator[Callable[[], bool]]:
    """Yields the test of whether a slow read's client has left, or the server is stopping."""
    watchers: list[asyncio.Task[None]] = []

    async def until_gone() -> None:
        while (await http.receive())["type"] != "http.disconnect":
            pass

    timer = asyncio.get_running_loop().call_later(
        _SLOW_SECONDS, lambda: watchers.append(asyncio.create_task(until_gone()))
    )
    try:
        yield lambda: bool(watchers) and (watchers[0].done() or http.app.state.stopping)
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


def _response(call: Call[Any], reply: Any) -> Response:
    status = 200 if isinstance(reply, AddResult) and not reply.added else call.verb.rules.status
    return Response(reply.model_dump_json(), status, media_type="application/json")


def _characters(record: NewRecord) -> int:
    return len(record.content) + sum(map(len, record.tags)) + sum(map(len, record.paths))


def _require_last_step(http: Request, user: str) -> None:
    """A name may hold a slash, so a stray one would name another user, who has nothing to delete."""
    if unquote(http.scope["raw_path"].rpartition(b"/")[2]) != user:
        raise InvalidInputError.at("user", "must be one step of the path; remove the stray slash, or send it as %2F")


def _add_route(verb: Verb[..., Any, Any]) -> None:
    async def endpoint(memory: KeyScoped, http: Request, request: Any = None, **parts: Any) -> Response:
        if "{user}" in verb.path:
            _require_last_step(http, parts["user"])
        return await answer(memory, Call(verb, verb.request() if request is None else request, **parts), http)

    vars(endpoint)["__signature__"] = Signature(
        [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in _parameters(verb).items()
        ]
    )
    routes.add_api_route(
        verb.path.replace("{key}", "{key:path}").replace("{user}", "{user:path}"),
        endpoint,
        methods=[verb.http_method],
        name=verb.operation,
        description=f"{verb.description}\n\n{_KEY_WARNING}" if verb is KeyVerbs.create else verb.description,
        tags=[verb.tag],
        status_code=verb.rules.status,
        response_model=verb.reply,
        responses=_NOT_ADDED if verb is Verbs.add else None,
    )


def _parameters(verb: Verb[..., Any, Any]) -> dict[str, tuple[Any, Any]]:
    """The annotation and the default of each, named as the parts of a `Call` are."""
    rules, required = verb.rules, Parameter.empty
    found: dict[str, tuple[Any, Any]] = {"memory": (OpenMemory, required), "http": (Request, required)}
    if "{id}" in verb.path:
        usual = examples.SESSION_ID if verb.path.startswith("/v1/sessions") else examples.RECORD_ID
        found["id"] = Annotated[str, Path(openapi_examples=_example(rules.example_id or usual))], required
    if "{key}" in verb.path:
        found["key"] = Annotated[str, Path(openapi_examples=_example(examples.SCRATCH_KEY))], required
    if verb.takes_body:
        model, default = (verb.request | None, None) if rules.body_is_optional else (verb.request, required)
        body = examples.NEW_KEY if verb is KeyVerbs.create else rules.example
        found["request"] = Annotated[model, Body(openapi_examples=_example(body))], default
    elif verb.request is not NoneType:
        found["request"] = Annotated[verb.request, Query()], required
    if "{user}" in verb.path:
        found["user"] = Annotated[Name, Path(openapi_examples=_example(examples.USER))], required
    elif verb.reach is Reach.ID and "user" not in getattr(verb.request, "model_fields", ()):
        found["user"] = _Owner, None
    if verb.writes:
        found["idempotency_key"] = IdempotencyKey, None
    return found


def _example(value: Any) -> dict[str, Example]:
    return {"example": Example(value=value)}


for _verb in VERBS.values():
    if _verb not in _WITH_OWN_ROUTE:
        _add_route(_verb)
