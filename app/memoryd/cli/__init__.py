"""The `memoryd` command."""

import gc
import os
import sys
from contextlib import suppress

from memoryd.project import WORKSPACE_VARIABLE


def main() -> None:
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

    from memoryd.cli.app import run

    run()
