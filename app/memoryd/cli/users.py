"""The commands for users."""

from typing import Annotated

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Json, Limit, given, option
from memoryd.cli.output import ExitCode, print_table, show, warn

users = typer.Typer(help="List users, and delete one with all that is theirs.", no_args_is_help=True)


@users.command("list")
def list_users(
    project: Annotated[str | None, option("--project", "-p", help="Only those with records in this project.")] = None,
    limit: Limit = None,
    cursor: Annotated[str | None, option("--cursor", help="Go on from an earlier page.")] = None,
    as_json: Json = False,
) -> None:
    """List the users who have records, by name."""
    with connect() as link:
        page = link.memory.users.list(**given(project=project, limit=limit, cursor=cursor))
    rows = ((one.user, one.projects, one.records, one.archived) for one in page.users)
    show(page, as_json, lambda: print_table(("User", "Projects", "Live", "Archived"), rows))
    if page.next_cursor and not as_json:
        warn(f"There are more: add --cursor {page.next_cursor}")


@users.command()
def delete(
    user: Annotated[str, typer.Argument(metavar="USER", show_default=False)],
    dry_run: Annotated[bool, option("--dry-run", help="Only count.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a user's records, events, keys and files. It never asks. `memoryd compact` then erases the name."""
    with connect() as link:
        gone = link.memory.users.delete(user, dry_run=dry_run)
    counts = f"records: {gone.records}, keys: {gone.keys}, grants: {gone.grants}."
    show(gone, as_json, f"{'Would delete' if dry_run else 'Deleted'} {counts}")
    for place in gone.not_erased:
        warn(f"Not erased: {place}")
    if gone.not_erased:
        raise typer.Exit(ExitCode.PARTLY_DONE)
