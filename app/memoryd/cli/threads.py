"""The `threads` command."""

from typing import Annotated

from memoryd.cli import options as o
from memoryd.cli.connection import connect
from memoryd.cli.options import Json, Scope, given, option, with_groups
from memoryd.cli.output import print_table, show, warn


@with_groups
def threads(
    *,
    scope: Scope,
    all_projects: o.AllProjects = False,
    archived: Annotated[bool, option("--archived", help="Those in the archive.")] = False,
    limit: o.Limit = None,
    cursor: Annotated[str | None, option(help="Where the page before ended.")] = None,
    as_json: Json = False,
) -> None:
    """List conversations, the latest first."""
    with connect() as link:
        asked = given(all_projects=all_projects, archived=archived, limit=limit, cursor=cursor)
        page = link.memory.threads.list(**asked, **link.scope(scope))
    rows = [(one.session, one.project, one.last_at.date().isoformat(), one.messages, one.title) for one in page.threads]
    columns = ("Session", "Project", "Last", "Messages", "Title")
    show(page, as_json, (lambda: print_table(columns, rows)) if rows else "No threads.")
    if page.next_cursor and not as_json:
        warn(f"There are more; add --cursor={page.next_cursor}")
