"""The `board` and `task` commands."""

from typing import Annotated

import typer

from memoryd.cli import options as o
from memoryd.cli.connection import connect
from memoryd.cli.options import Id, Json, Scope, User, given, option, with_groups
from memoryd.cli.output import print_table, show
from memoryd.cli.tables import gist

task = typer.Typer(no_args_is_help=True, help="Add, claim and move the board's tasks.")


@with_groups
def board(
    *,
    scope: Scope,
    all_projects: o.AllProjects = False,
    assignee: Annotated[str | None, option(help="Just this one's tasks.")] = None,
    limit: o.Limit = None,
    as_json: Json = False,
) -> None:
    """Show the tasks by stage, and which are ready to be claimed."""
    with connect() as link:
        found = link.memory.tasks.board(
            **given(all_projects=all_projects, assignee=assignee, limit=limit), **link.scope(scope)
        )
    ready = {one.id for one in found.ready}
    rows = [
        (
            one.id,
            stage + " (ready)" * (one.id in ready),
            "" if one.priority is None else one.priority,
            one.assignee or "",
            gist(one),
        )
        for stage, tasks in found.columns.items()
        for one in tasks
    ]
    show(
        found,
        as_json,
        (lambda: print_table(("Id", "Stage", "Priority", "Assignee", "Task"), rows)) if rows else "No tasks.",
    )


@task.command()
@with_groups
def add(
    title: Annotated[str, typer.Argument(show_default=False)],
    *,
    scope: Scope,
    content: Annotated[str | None, option(help="The details.")] = None,
    priority: Annotated[
        str | None, option(help="A number, where 0 is the most urgent, or a word such as high.")
    ] = None,
    blocks: Annotated[list[str] | None, option(help="The id of a task that must wait for this one.")] = None,
    tags: o.Tags = None,
    as_json: Json = False,
) -> None:
    """Put a task in the backlog, and print its id."""
    relations = [{"type": "blocks", "to": other} for other in blocks or ()]
    with connect() as link:
        sent = given(content=content, priority=priority, tags=tags, relations=relations)
        added = link.memory.tasks.add(title, **sent, **link.scope(scope))
    show(added, as_json, added.id)


@task.command()
def claim(
    id: Id,
    assignee: Annotated[str, typer.Argument(show_default=False)],
    user: User = None,
    project: o.Unneeded = None,
    as_json: Json = False,
) -> None:
    """Take a backlog task and start it."""
    with connect() as link:
        claimed = link.memory.tasks.claim(id, assignee, user=link.user(user))
    show(claimed, as_json, f"{claimed.assignee} has it.")


@task.command()
def move(
    id: Id,
    to: Annotated[str, typer.Argument(help="backlog, in_progress, testing, verified or done.", show_default=False)],
    verified_by: Annotated[str | None, option(help="Needed to enter verified.")] = None,
    user: User = None,
    project: o.Unneeded = None,
    as_json: Json = False,
) -> None:
    """Move a task forward one stage, or back to any."""
    with connect() as link:
        moved = link.memory.tasks.move(id, to, user=link.user(user), verified_by=verified_by)
    show(moved, as_json, f"It is in {moved.status}.")
