"""The two ways to reach the MCP server."""

from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memoryd.mcp.caller import Caller
from memoryd.mcp.server import server_for

# Room for the longest record with every character escaped.
_MAX_MESSAGE_BYTES = 16 * 2**20


async def serve_stdio(caller: Caller) -> None:
    """Until standard input closes. Meanwhile the SDK sends any stray output to standard error."""
    server = server_for(caller)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


class HttpExchange(Response):
    """Answers one Streamable HTTP request, whose body has not been read yet.

    Nothing is kept between requests, so a restart breaks no client, one caller's scope cannot reach another, and the
    application needs no lifespan that would load the SDK at every start.
    """

    def __init__(self, caller: Caller) -> None:
        super().__init__()
        self._caller = caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        manager = StreamableHTTPSessionManager(
            server_for(self._caller), stateless=True, json_response=True, max_request_body_size=_MAX_MESSAGE_BYTES
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)
