"""The commands for projects."""

from typing import TYPE_CHECKING, Annotated

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Json, User, option
from memoryd.cli.output import print_table, show, warn

if TYPE_CHECKING:
    from memoryd.schemas.projects import MovedProject

project = typer.Typer(help="List projects, rename one, or merge two.", no_args_is_help=True)

Project = Annotated[str, typer.Argument(metavar="PROJECT", show_default=False)]
DryRun = Annotated[bool, option("--dry-run", help="Only say what would happen.")]


@project.command("list")
def list_projects(user: User = None, as_json: Json = False) -> None:
    """List a user's projects that have records, with the former names that lead to each."""
    with connect() as link:
        found = link.memory.projects(user=link.user(user))
    rows = ((one.project, one.records, one.archived, ", ".join(one.former_names or ())) for one in found.projects)
    show(found, as_json, lambda: print_table(("Project", "Live", "Archived", "Former names"), rows))


@project.command()
def rename(
    name: Project,
    to: Annotated[str, typer.Argument(metavar="NEW_NAME", show_default=False)],
    user: User = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Give a project another name. Ids and history stay, and the old name leads to the new."""
    with connect() as link:
        _report(link.memory.rename_project(name, to, user=link.user(user), dry_run=dry_run), as_json)


@project.command()
def merge(
    name: Project,
    into: Annotated[str, typer.Argument(metavar="INTO", show_default=False)],
    user: User = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Move all of a project into another. It never asks, and cannot be undone."""
    with connect() as link:
        _report(link.memory.merge_project(name, into, user=link.user(user), dry_run=dry_run), as_json)


def _report(moved: "MovedProject", as_json: bool) -> None:
    verb = "Would move" if moved.dry_run else "Moved"
    lines = [f"{verb} records from {moved.project} to {moved.to}: {moved.records}."]
    for clash in moved.clashes:
        fate = "says the same, and goes to the archive" if clash.archived else "gets a key with its project's name"
        lines.append(f"{clash.kept} keeps its key. {clash.other} {fate}.")
    show(moved, as_json, "\n".join(lines))
    for warning in () if as_json else moved.warnings:
        warn(warning)
