"""The store as a whole: clearing, compaction, counts and health."""

from typing import Annotated

from fastapi import Query

from memoryd.api.examples import PROJECT, body
from memoryd.api.routes.base import IdempotencyKey, OpenMemory, UnguardedMemory, router
from memoryd.schemas.queries import Clear, ClearResult, Extent, StatsRequest
from memoryd.schemas.reports import Compact, CompactResult, Health, PolicyReport, Projects, Stats

routes = router("upkeep")


@routes.post("/v1/clear")
def clear(
    memory: OpenMemory,
    request: Annotated[Clear, body(user="default", project=PROJECT)],
    key: IdempotencyKey = None,
) -> ClearResult:
    """Delete a user's records in one project or in all, archive and history included."""
    return memory.clear(request, idempotency_key=key)


@routes.post("/v1/compact")
def compact(
    memory: OpenMemory, options: Annotated[Compact | None, body()] = None, key: IdempotencyKey = None
) -> CompactResult:
    """Archive what is due, tidy the files and erase deleted text. Answers when it is done."""
    return memory.compact(idempotency_key=key)


@routes.get("/v1/stats")
def stats(memory: OpenMemory, extent: Annotated[StatsRequest, Query()]) -> Stats:
    """Counts. An omitted `user` or `project` means all that the caller may read."""
    return memory.stats(extent)


@routes.get("/v1/projects")
def projects(memory: OpenMemory, extent: Annotated[Extent, Query()]) -> Projects:
    """Counts by user, project and kind."""
    return memory.projects(extent)


@routes.get("/v1/policy")
def policy(memory: OpenMemory) -> PolicyReport:
    """The lifetimes and other rules in force."""
    return memory.policy()


@routes.head("/health", include_in_schema=False)
@routes.get("/health", openapi_extra={"security": []})
def health(memory: UnguardedMemory) -> Health:
    """Readiness. Needs no key."""
    return memory.health()
