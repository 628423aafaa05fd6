"""The `memoryd` command."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from memoryd.cli.output import reporting_failure, set_encodings
from memoryd.project.detection import WORKSPACE_VARIABLE


def main() -> None:
    set_encodings()
    command = sys.argv[1] if sys.argv[1:] else None
    if command == "hook" and not {"-h", "--help"}.intersection(sys.argv):
        gc.disable()  # the process is brief, and makes little garbage
        from memoryd.cli.hook import hook

        hook()
        gc.freeze()  # or Python would still collect as it exits
        sys.exit(0)
    if command == "mcp" and (workspace := os.environ.get(WORKSPACE_VARIABLE)):
        with suppress(OSError):  # with no folder open, Cursor passes its placeholder unfilled
            os.chdir(os.path.expanduser(workspace))  # noqa: PTH111 - pathlib raises on a ~ that names nobody

    # At Python's default of 700, a fifth of the start-up goes to collecting among modules that hold no garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    with reporting_failure():
        _runner(sys.argv[1:])()


def _runner(arguments: list[str]) -> Callable[[], None]:
    """What an agent starts at every session is run without typer, which is slow to import."""
    if arguments == ["serve", "--background"]:
        from memoryd.cli.background import serve_in_background

        return serve_in_background
    if arguments[:1] == ["mcp"]:
        from memoryd.cli.mcp import plain_scope, serve_mcp

        if (scope := plain_scope(arguments[1:])) is not None:
            return lambda: serve_mcp(**scope)
    from memoryd.cli.app import run

    return run
