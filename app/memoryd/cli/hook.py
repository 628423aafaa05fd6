"""The hook command. It is run without typer, which is slow to import and exits with 2 on a mistyped flag."""

import json
import sys
from getopt import GetoptError, getopt

from memoryd.cli.output import abandon_output, warn


def hook() -> None:
    """Answer the Claude Code hook event on standard input. Takes --user and --project, and always exits with 0."""
    from memoryd.agents.hooks.main import respond

    try:
        overrides = _scope_in(sys.argv[2:])
    except GetoptError as error:
        warn(f"hook: {error}")
        return
    if sys.stdin is None or sys.stdin.isatty():
        warn("Claude Code runs this command. Set it up with: memoryd install claude-code")
    elif reply := respond(sys.stdin.buffer.read(), overrides):
        try:
            print(json.dumps(reply), flush=True)
        except OSError:  # the session is gone
            abandon_output()


def _scope_in(arguments: list[str]) -> dict[str, str]:
    flags, rest = getopt(arguments, "u:p:", ["user=", "project=", "json"])
    if rest:
        raise GetoptError(f"unexpected argument {rest[0]}")
    # Like every command it takes --json, which is all that it ever prints.
    return {"user" if flag in ("-u", "--user") else "project": value for flag, value in flags if flag != "--json"}
