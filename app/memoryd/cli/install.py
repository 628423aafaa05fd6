"""The install command."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from memoryd.cli.options import Json
from memoryd.cli.output import print_json, say, warn

_CONSENT = """\
Capture is on. In your projects, memoryd keeps what you ask {agent}, its replies, the names of the files it edits,
the branch and the commit. It keeps your standing instructions as preferences.
  Left out:  tool output, the secrets that it recognises, and text inside <private> tags.
  Kept in:   {place}
  To stop:   memoryd install {agent} --no-capture
             For some projects only, name them under capture_except in memory.yml.
"""
_TURNED_OFF = "Nothing is captured while the capture setting is false. Without it, this applies:\n"
_WITHOUT_CAPTURE = "Capture is off: your prompts are not stored. The agent's last replies are kept, as a handoff.\n"


class Agent(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI = "gemini"
    OPENCODE = "opencode"
    CURSOR = "cursor"


def install(
    agent: Annotated[Agent, typer.Argument(help="Whose configuration to change.", show_default=False)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and write nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take memoryd out. Stored memory stays.")] = False,
    capture: Annotated[bool, typer.Option(help="Keep what you ask the agent, and what comes of it.")] = True,
    as_json: Json = False,
) -> None:
    """Connect an agent to memoryd: its hooks, its MCP server, and the approval of the tools that only read."""
    from memoryd.agents.hosts import install as hosts
    from memoryd.config.places import ENV_PREFIX

    notice = "" if remove else _notice(agent, capture=capture)
    changes = hosts.changes_for(agent, remove=remove, capture=capture)
    if not dry_run:
        hosts.apply(agent, changes)
    if as_json:
        listed = [{"path": str(change.path), "diff": change.diff} for change in changes]
        print_json({"agent": agent.value, "dry_run": dry_run, "changes": listed, "notice": notice.strip() or None})
    else:
        for text in filter(None, [*(change.diff + "\n" for change in changes), notice]):
            say(text)
        say(_outcome(agent, has_changes=bool(changes), dry_run=dry_run, remove=remove))
    if remove:
        return
    for command in () if dry_run else dict.fromkeys(hosts.hook_commands(agent)):
        if hosts.captures(command) != capture:
            warn(f"You wrote this hook yourself, so {'add' if capture else 'remove'} --capture by hand: {command}")
    if variables := sorted(name for name in os.environ if name.startswith(ENV_PREFIX)):
        warn(f"{agent} may not see this shell's {', '.join(variables)}. Settings in memory.yml reach every agent.")


def _notice(agent: Agent, *, capture: bool) -> str:
    from urllib.parse import urlsplit

    from memoryd.agents.hosts import host_named
    from memoryd.config.quick import quick_settings

    settings = quick_settings()
    if settings.url:
        place = f"the server at {urlsplit(settings.url).netloc.rpartition('@')[2]}"
    else:
        place = "the database at database_url" if settings.database_url else str(settings.state_dir)
    kept = _CONSENT.format(agent=agent, place=place) if capture else _WITHOUT_CAPTURE
    step = host_named(agent).next_step
    return _TURNED_OFF * (not settings.capture) + kept + (step and f"\n{step}\n")


def _outcome(agent: Agent, *, has_changes: bool, dry_run: bool, remove: bool) -> str:
    if not has_changes:
        return f"Nothing to change: memoryd is {'not' if remove else 'already'} installed in {agent}."
    if dry_run:
        return "Nothing was written. Run this without --dry-run to make the change."
    if remove:
        return f"Removed memoryd from {agent}. Restart it to take effect."
    return f"Installed memoryd in {agent}. Restart it in a project, such as a git repository."
