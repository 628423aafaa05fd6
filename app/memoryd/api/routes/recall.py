"""Finding records."""

from typing import Annotated

from memoryd.api.examples import PROJECT, body
from memoryd.api.routing import OpenMemory, router
from memoryd.schemas.queries import Lookup, LookupResult

routes = router("recall")


@routes.post("/v1/lookup")
def lookup(
    memory: OpenMemory, request: Annotated[Lookup, body(project=PROJECT, query="how do we deploy?")]
) -> LookupResult:
    """Find records by `query`, by `paths` or `fingerprint`, or with none of them the newest."""
    return memory.lookup(request)
