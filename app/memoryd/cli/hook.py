"""The hook command. It is run without typer, which is slow to import and exits with 2 on a mistyped flag."""

import json
import sys
from getopt import GetoptError, getopt
from typing import Any

from memoryd.cli.output import abandon_output, warn


def hook() -> None:
    """Answer an agent's hook event on standard input. `memoryd install` has the agent run this.

    --capture keeps prompts, --host names the agent (claude-code by default), and --user and --project set the scope.
    """
    from memoryd.agents.hosts.relay import relay

    try:
        overrides = _overrides_in(sys.argv[2:])
    except GetoptError as error:
        warn(f"hook: {error}")
        return
    if sys.stdin is None or sys.stdin.isatty():
        warn("An agent runs this command. Set it up with: memoryd install claude-code")
    elif reply := relay(sys.stdin.buffer.read(), overrides):
        try:
            print(json.dumps(reply), flush=True)
        except OSError:  # the session is gone
            abandon_output()


def _overrides_in(arguments: list[str]) -> dict[str, Any]:
    from memoryd.agents.hosts import NAMES

    flags, rest = getopt(arguments, "u:p:", ["user=", "project=", "host=", "capture", "json"])
    if rest:
        raise GetoptError(f"unexpected argument {rest[0]}")
    overrides: dict[str, Any] = {"host": "claude-code"}
    for flag, value in flags:
        if flag == "--capture":
            overrides["capture"] = True
        elif flag != "--json":  # like every command it takes --json, which is all that it ever prints
            overrides[{"-u": "user", "-p": "project"}.get(flag, flag.removeprefix("--"))] = value
    if overrides["host"] not in NAMES:
        raise GetoptError(f"--host must be one of {', '.join(NAMES)}")
    return overrides
