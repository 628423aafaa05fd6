"""Commands that run the service or concern it as a whole."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Json, Project, Scope, Unneeded, UnneededUser, User, with_groups
from memoryd.cli.output import print_json, print_table, say
from memoryd.errors import UnavailableError
from memoryd.project.detection import PACKAGE_FILE

if TYPE_CHECKING:
    from memoryd.schemas.agents import Connected

_RULES = {
    "given": "given by --project or the project setting",
    "git remote": "from the git remote",
    "git folder": "from the git repository's folder",
    "package": f"a package of the git repository, from {PACKAGE_FILE}",
    "claude project": "from .claude/project.json",
    "known name": "a known project's name is in this path",
    "fallback": "the fallback: no project was detected, so hooks keep nothing here",
}


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8750,
) -> None:
    """Run the HTTP server."""
    from memoryd.agents.hosts.install import connected
    from memoryd.api import request_log, server
    from memoryd.config import load_settings

    settings = load_settings()
    request_log.log_as_json()
    server.serve(settings, host=host, port=port, agents=lambda: connected(settings.state_dir))


def status(user: User = None, project: Project = None, as_json: Json = False) -> None:
    """Show where memory is kept, whether it is healthy, and how much there is."""
    from memoryd.agents.hosts.install import connected
    from memoryd.config import background, config_file

    with connect() as link:
        memory, settings, url = link
        names = link.names(user)
        detected = names.detect(Path.cwd(), given=link.given_project(Scope(user, project)))
        names.take_notice(detected)  # the hint says the same
        hint = None if detected.rule == "given" else names.advice(Path.cwd()) or None
        detected = detected._replace(name=names.stored.get(detected.name, detected.name))
        health = memory.health()
        stats = memory.stats(user=user, project=project)
        projects = memory.projects(user=user, project=project)
    state_dir = None if settings.url else str(settings.state_dir)
    config = str(path) if (path := config_file()) else None
    where: dict[str, Any] = {
        "user": link.user(user),
        "project": detected.name,
        "project_rule": detected.rule,
        "hint": hint,
    }
    agents = [replace(one, capture=one.capture and settings.capture) for one in connected(settings.state_dir)]
    helper = background.find(settings.state_dir)
    in_background = helper is not None and helper.url == url
    where |= {"background": in_background, "hosts": [asdict(one) for one in agents]}
    if as_json:
        replies = [reply.model_dump(mode="json") for reply in (health, stats, projects)]
        print_json(
            {"url": url, "state_dir": state_dir, "config": config, **where, **replies[0], **replies[1], **replies[2]}
        )
        return
    say(f"memoryd {health.version}: {health.status}{'' if health.enabled else ', disabled'}")
    for problem in health.problems:
        say(f"  {problem}")
    say(f"Server:  {url or 'none running; the store was opened directly'}{' (in the background)' * in_background}")
    say(f"State:   {state_dir or 'on the server'}")
    say(f"Config:  {config or 'no file'}")
    say(f"Project: {detected.name} ({_RULES[detected.rule]})")
    if hint:
        say(f"         {hint}")
    say(f"Records: {stats.records} live ({stats.stale} stale), {stats.archived} archived")
    for number, line in enumerate([*map(_described, agents)] or ["none; connect one with `memoryd install`"]):
        say(f"{'' if number else 'Agents:':9}{line}")
    if projects.projects:
        say("")
        rows = ((one.user, one.project, one.records, one.archived) for one in projects.projects)
        print_table(("User", "Project", "Live", "Archived"), rows)


def _described(agent: "Connected") -> str:
    parts = ["hooks"] * agent.hooks + ["tools"] * agent.tools + ["capture"] * agent.capture
    heard = f"last heard from {agent.last_heard}" if agent.last_heard else "no hook has run yet"
    return f"{agent.host} ({agent.problem or ', '.join(parts) or 'not in your own settings'}): {heard}"


def compact(user: UnneededUser = None, project: Unneeded = None, as_json: Json = False) -> None:
    """Archive what is due, tidy the files and erase deleted text, for the whole store."""
    with connect() as connection:
        result = connection.memory.compact()
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        say(f"Archived {result.archived}, deleted {result.deleted}, files rewritten {result.files_rewritten}.")


@with_groups
def mcp(scope: Scope) -> None:
    """Serve MCP on standard input and output. It needs no server."""
    from memoryd.cli.mcp import serve_mcp
    from memoryd.schemas.queries import Extent

    Extent.parse(vars(scope))  # a bad name should stop the start, not fail every call
    serve_mcp(scope.user, scope.project)


def stop() -> None:
    """Stop the background server. The next hook starts another, unless the background_server setting is false."""
    from memoryd.config import background
    from memoryd.config.quick import quick_settings

    state_dir = quick_settings().state_dir
    was_running = background.address_file(state_dir).is_held()
    with background.stopped(state_dir) as has_stopped:
        if not has_stopped:
            raise UnavailableError("The background server is still busy. It stops when it has answered.", code="busy")
    say("Stopped the background server." if was_running else "No background server is running.")
