"""Server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from pydantic import BeforeValidator, Field

from memoryd.api.key_scope import KeyScoped
from memoryd.api.log_watch import Cursor, LogWatch
from memoryd.api.routes.base import OpenMemory, router
from memoryd.errors import UnavailableError
from memoryd.schemas.events import Event, EventPage, EventsRequest
from memoryd.schemas.values import Count, blank_as_absent
from memoryd.system.json_text import without_line_breaks

T = TypeVar("T")

routes = router()

_OUTAGE_POLL_SECONDS = 0.5
_KEEP_ALIVE_SECONDS = 15


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Listen(EventsRequest):
    follow: bool = Field(default=True, examples=[False])
    """False ends the stream once it has caught up."""


_FRAME = {
    "type": "object",
    "description": "One frame of the stream. One without data only marks a place to resume from.",
    "properties": {
        "id": {"type": "string"},
        "event": {"type": "string"},
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"$ref": "#/components/schemas/Event"},
        },
    },
}


@routes.get(
    "/v1/events",
    tags=["events"],
    response_class=EventStream,
    responses={200: {"content": {EventStream.media_type: {"schema": _FRAME}}}},
)
async def listen(
    memory: OpenMemory,
    request: Request,
    options: Annotated[Listen, Query()],
    last_event_id: Annotated[Count | None, BeforeValidator(blank_as_absent), Header(alias="Last-Event-ID")] = None,
) -> EventStream:
    """What happens in a scope, as server-sent events. `Last-Event-ID` resumes a stream."""
    if last_event_id is not None:
        options.after = last_event_id
    # Read before the reply starts: what is written once the caller has the headers cannot be missed.
    first = await run_in_threadpool(memory.events.list, options)
    state = request.app.state
    frames = _frames(
        memory,
        options,
        first,
        watch=state.log_watch,
        stopping=lambda: state.stopping,
        admitted=lambda: state.authenticator.principal(request.scope),
    )
    return EventStream(
        frames, headers={"Content-Type": EventStream.media_type, "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    )


async def _frames(
    memory: KeyScoped,
    options: Listen,
    page: EventPage,
    *,
    watch: LogWatch,
    stopping: Callable[[], bool],
    admitted: Callable[[], Awaitable[object]],
) -> AsyncIterator[bytes]:
    """Each listener reads the log at its own pace, so a slow one holds no buffer, lock or transaction."""
    patiently = partial(_through_outages, give_up=lambda: stopping() or not options.follow)
    if options.after is None:
        # No event, only a place to resume from: without it, a listener cut off before its first event misses some.
        yield format_sse_event(id=str(page.position))
    quiet_until = 0.0
    while await patiently(admitted):  # asked after each read, so nothing that follows a revocation is sent
        if page.events:
            yield b"".join(map(_frame, page.events))
        elif time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _KEEP_ALIVE_SECONDS
            yield format_sse_event(comment="listening")
        if stopping() or not (page.more or options.follow):
            return
        cursor = Cursor(options.user, page.position)
        while not (page.more or await watch.wait(cursor, _KEEP_ALIVE_SECONDS)):
            if not await patiently(admitted):
                return
            yield format_sse_event(comment="listening")
        options.after = cursor.position
        page = await patiently(lambda: run_in_threadpool(memory.events.list, options))


async def _through_outages(ask: Callable[[], Awaitable[T]], *, give_up: Callable[[], bool]) -> T:
    """Retry during an outage. If the stream ended, a browser that reconnects and gets a 503 would give up."""
    while True:
        try:
            return await ask()
        except UnavailableError:
            if give_up():
                raise
        await asyncio.sleep(_OUTAGE_POLL_SECONDS)


def _frame(event: Event) -> bytes:
    """FastAPI would put the id last. It goes first, for clients that act as soon as they have the data line."""
    body = format_sse_event(event=event.type, data_str=without_line_breaks(event.model_dump_json()))
    return format_sse_event(id=str(event.id)).removesuffix(b"\n") + body
