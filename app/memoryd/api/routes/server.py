"""The routes that concern the server itself: who is calling, health, metrics, and MCP."""

from functools import partial

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from memoryd.api.key_scope import check_scope, require_administrator
from memoryd.api.problems import as_told
from memoryd.api.routes.base import OpenMemory, router
from memoryd.mcp.caller import Caller
from memoryd.memory import Memory
from memoryd.schemas.agents import Connected
from memoryd.schemas.keys import Access, Rights
from memoryd.schemas.reports import Health
from memoryd.schemas.values import Name
from memoryd.system.loopback import is_loopback
from memoryd.verbs import Verbs

routes = router()


@routes.get("/v1/access", tags=["access"], description=Verbs.access.description)
async def access(memory: OpenMemory, request: Request) -> Access:
    if (key := memory.rights) is None:
        return Access.of_administrator(keys_required=await request.app.state.authenticator.keys_required())
    return Access(keys_required=True, administrator=False, **key.model_dump(include=set(Rights.model_fields)))


@routes.get("/page/agents", include_in_schema=False)
def agents(memory: OpenMemory, request: Request) -> list[Connected]:
    """What is set up on this machine concerns only an administrator who sits at it. A remote one is told of none."""
    require_administrator(memory.rights)
    is_relayed = any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-forwarded-proto"))
    ends = (request.client.host if request.client else "", request.url.hostname or "")
    if is_relayed or not all(map(is_loopback, ends)):
        return []
    found: list[Connected] = request.app.state.agents()
    return found


@routes.head("/health", include_in_schema=False)
@routes.get("/health", tags=["upkeep"], description=Verbs.health.description, openapi_extra={"security": []})
def health(request: Request) -> Health:
    memory: Memory = request.app.state.memory
    return memory.health()


@routes.get("/metrics", include_in_schema=False)
def metrics(memory: OpenMemory, request: Request) -> Response:
    require_administrator(memory.rights)
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@routes.post("/mcp", include_in_schema=False, openapi_extra={"requestBody": {}})
def mcp(memory: OpenMemory, request: Request, user: Name | None = None, project: Name | None = None) -> Response:
    """MCP over Streamable HTTP. The query string gives the tools their default scope."""
    # The SDK is slow to import. The first call pays for it, on a worker thread, and a server that gets none never does.
    from memoryd.mcp.server import HttpExchange

    telling = partial(as_told, scope=request.scope)
    if (key := memory.rights) is None:
        return HttpExchange(Caller(memory, user, project), telling)
    check_scope(key, user=user, project=project, writes=False)  # a wrong address should fail as it connects
    return HttpExchange(Caller(memory, user, project or key.project, default_user=None), telling)
