"""MCP over Streamable HTTP. The query string gives the tools their default scope."""

from fastapi import Request, Response

from memoryd.api.authentication import principal_of
from memoryd.api.key_scope import check_scope
from memoryd.api.routes.base import OpenMemory, router
from memoryd.mcp.caller import Caller
from memoryd.schemas.values import Name

routes = router("mcp")


@routes.post("/mcp", include_in_schema=False, openapi_extra={"requestBody": {}})
def mcp(memory: OpenMemory, request: Request, user: Name | None = None, project: Name | None = None) -> Response:
    # The SDK is slow to import. The first call pays for it, on a worker thread, and a server that gets none never does.
    from memoryd.mcp.server import HttpExchange

    if (key := principal_of(request.scope).key) is None:
        return HttpExchange(Caller(memory, user, project))
    check_scope(key, user=user, project=project, writes=False)  # a wrong address should fail as it connects
    return HttpExchange(Caller(memory, user, project or key.project, default_user=None))
