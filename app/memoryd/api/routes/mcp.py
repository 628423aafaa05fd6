"""MCP over Streamable HTTP. The query string gives the tools their default scope."""

from fastapi import Response

from memoryd.api.routing import OpenMemory, router
from memoryd.mcp.caller import Caller
from memoryd.schemas.values import Name

routes = router("mcp")


@routes.post("/mcp", include_in_schema=False, openapi_extra={"requestBody": {}})
def mcp(memory: OpenMemory, user: Name | None = None, project: Name | None = None) -> Response:
    # The SDK is slow to import. The first call pays for it, on a worker thread, and a server that gets none never does.
    from memoryd.mcp.transports import HttpExchange

    return HttpExchange(Caller(memory, user, project))
