"""Finding records."""

from typing import Annotated

from memoryd.api.examples import PROJECT, body
from memoryd.api.fast_path import direct
from memoryd.api.routes.base import OpenMemory, router
from memoryd.schemas.queries import Context, ContextRequest, LookupRequest, LookupResult

routes = router("recall")


@routes.post("/v1/lookup")
@direct
def lookup(
    memory: OpenMemory, request: Annotated[LookupRequest, body(project=PROJECT, query="how do we deploy?")]
) -> LookupResult:
    """Find records by `query`, by `paths` or `fingerprint`, or with none of them the newest."""
    return memory.lookup(request)


@routes.post("/v1/context")
@direct
def context(
    memory: OpenMemory,
    request: Annotated[ContextRequest, body(project=PROJECT, query="how do we deploy?", budget_tokens=500)],
) -> Context:
    """A block of text for a prompt, never over `budget_tokens` or `max_chars`."""
    return memory.context(request)
