"""The command that an MCP host starts."""

import signal

from memoryd.cli.connection import connect
from memoryd.cli.options import Scope, with_groups


@with_groups
def mcp(scope: Scope) -> None:
    """Serve MCP on standard input and output. It needs no server."""
    import anyio

    from memoryd.mcp.caller import Caller
    from memoryd.mcp.roots import Roots
    from memoryd.mcp.transports import serve_stdio
    from memoryd.schemas.queries import Extent

    Extent.parse(vars(scope))  # a bad name should stop the start, not fail every call
    with connect(lasting=True) as connection:
        user = scope.user or connection.settings.user
        caller = Caller(connection.memory, user, connection.project(scope).name, Roots())
        # The read of standard input cannot be cancelled, so Ctrl-C would hang. Every answered write is on disk.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        anyio.run(serve_stdio, caller)
