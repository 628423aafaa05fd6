"""The mcp command. An agent starts it for every session and may never call a tool, so it starts with few imports."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from getopt import GetoptError, getopt
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from memoryd.cli.output import log_warnings
from memoryd.config import background
from memoryd.config.quick import is_plain, quick_settings
from memoryd.mcp.opening import Wire

if TYPE_CHECKING:
    from memoryd.cli.connection import Connection


def plain_scope(arguments: list[str]) -> dict[str, str] | None:
    """The user and the project, or None for arguments that typer should read, and perhaps refuse."""
    try:
        flags, rest = getopt(arguments, "u:p:", ["user=", "project="])
    except GetoptError:
        return None
    scope = {"user" if flag in ("-u", "--user") else "project": value for flag, value in flags}
    return scope if not rest and all(is_plain(*one) for one in scope.items()) else None


def serve_mcp(user: str | None = None, project: str | None = None) -> None:
    # The read of standard input cannot be cancelled, so Ctrl-C would hang. Every answered write is on disk.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    settings = quick_settings()
    wire = Wire.on_standard_streams()
    background.start_if_needed(settings)
    if wire.answer_opening():
        _serve_tools(wire, user, project, afresh=settings.background_server and settings.enabled and not settings.url)


def _serve_tools(wire: Wire, user: str | None, project: str | None, *, afresh: bool) -> None:
    """With `afresh`, each call looks for its server, since a session outlasts many a background server."""
    import anyio

    from memoryd.cli.connection import connect
    from memoryd.cli.options import Scope
    from memoryd.mcp.caller import Caller, Roots
    from memoryd.mcp.server import serve_stdio
    from memoryd.project.names import Project
    from memoryd.system.clock import local_offset

    log_warnings()
    roots, first_call = Roots(), Lock()
    started_in = Path.cwd()
    detected: list[Project] = []

    @cache
    def lasting() -> "Connection":
        return stack.enter_context(connect(lasting=True))

    @contextmanager
    def calling() -> Iterator[Caller]:
        with ExitStack() as call:
            if afresh:
                background.start_if_needed(quick_settings())
            with first_call:
                link = call.enter_context(connect()) if afresh else lasting()
                # A repository may gain a remote during the session, and the tools must then go where the hooks do.
                if not detected or (detected[0].rule.startswith(("git", "package")) and started_in.is_dir()):
                    detected[:] = [link.names(user).detect(started_in, given=link.given_project(Scope(user, project)))]
                name = detected[0].name
            yield Caller(link.memory, user or link.settings.user, name, roots, timezone=local_offset())

    with ExitStack() as stack:
        anyio.run(serve_stdio, calling, wire)
