"""The install command."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from memoryd.cli.options import Json
from memoryd.cli.output import print_json, say, warn

_CONSENT = """\
Capture is on. memoryd keeps your prompts, the agent's replies, the names of edited files, the branch and the commit.
Secrets are redacted, and tool output and text in <private> tags are left out.
To turn it off: memoryd install {agent} --no-capture
"""


class Agent(StrEnum):
    CLAUDE_CODE = "claude-code"
    CURSOR = "cursor"
    CODEX = "codex"


def install(
    agent: Annotated[Agent, typer.Argument(help="Whose configuration to change.", show_default=False)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and write nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take memoryd out. Stored memory stays.")] = False,
    capture: Annotated[bool, typer.Option(help="Keep what you ask the agent, and what comes of it.")] = True,
    as_json: Json = False,
) -> None:
    """Connect an agent to memoryd: its MCP server, and for Claude Code the hooks too."""
    from memoryd.agents.install.hosts import changes_for
    from memoryd.config.places import ENV_PREFIX

    changes = changes_for(agent, remove=remove, capture=capture)
    for change in changes:
        if not dry_run:
            change.apply()
        if not as_json:
            say(change.diff + "\n")
    if capture and agent == Agent.CLAUDE_CODE and not (remove or as_json):
        say(_CONSENT.format(agent=agent))
    if as_json:
        listed = [{"path": str(change.path), "diff": change.diff} for change in changes]
        print_json({"agent": agent.value, "dry_run": dry_run, "changes": listed})
    elif not changes:
        say(f"Nothing to change: memoryd is {'not' if remove else 'already'} installed in {agent}.")
    elif dry_run:
        say("Nothing was written. Run this without --dry-run to make the change.")
    elif remove:
        say(f"Removed memoryd from {agent}. Restart it to take effect.")
    else:
        say(f"Installed memoryd in {agent}. Restart it in a project, such as a git repository.")
    if not remove and (variables := sorted(name for name in os.environ if name.startswith(ENV_PREFIX))):
        warn(f"{agent} may not see this shell's {', '.join(variables)}. Settings in memory.yml reach every agent.")
