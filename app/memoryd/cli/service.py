"""Commands about the service as a whole."""

from typing import Annotated

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Json, Project, User
from memoryd.cli.output import print_json, print_table, say


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8750,
) -> None:
    """Run the HTTP server."""
    from memoryd.api import server
    from memoryd.config import load_settings

    server.serve(load_settings(), host=host, port=port)


def status(user: User = None, project: Project = None, as_json: Json = False) -> None:
    """Show where memory is kept, whether it is healthy, and how much there is."""
    from memoryd.config import config_file

    with connect() as (memory, settings, url):
        health = memory.health()
        stats = memory.stats(user=user, project=project)
        projects = memory.projects(user=user, project=project)
    state_dir = None if settings.url else str(settings.state_dir)
    config = str(path) if (path := config_file()) else None
    if as_json:
        replies = [reply.model_dump(mode="json") for reply in (health, stats, projects)]
        print_json({"url": url, "state_dir": state_dir, "config": config, **replies[0], **replies[1], **replies[2]})
        return
    say(f"memoryd {health.version}: {health.status}{'' if health.enabled else ', disabled'}")
    for problem in health.problems:
        say(f"  {problem}")
    say(f"Server:  {url or 'none running; the store was opened directly'}")
    say(f"State:   {state_dir or 'on the server'}")
    say(f"Config:  {config or 'no file'}")
    say(f"Records: {stats.records} live ({stats.stale} stale), {stats.archived} archived")
    if projects.projects:
        say("")
        rows = ((one.user, one.project, one.records, one.archived) for one in projects.projects)
        print_table(("User", "Project", "Live", "Archived"), rows)


def compact(as_json: Json = False) -> None:
    """Archive what is due, tidy the files and erase deleted text, for the whole store."""
    with connect() as connection:
        result = connection.memory.compact()
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        say(f"Archived {result.archived}, deleted {result.deleted}, files rewritten {result.files_rewritten}.")
