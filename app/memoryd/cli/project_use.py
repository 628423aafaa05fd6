"""The command that overrules detection for one repository."""

from pathlib import Path
from typing import Annotated

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Json, User
from memoryd.cli.output import print_json, say, warn


def use(
    name: Annotated[str, typer.Argument(metavar="PROJECT", show_default=False)],
    user: User = None,
    as_json: Json = False,
) -> None:
    """Make this repository, and its other clones on this machine, use a project. No record moves."""
    with connect() as link:
        names = link.names(user)
        found = names.use(Path.cwd(), name)
        is_new = found.name not in names.stored
    if as_json:
        print_json({"project": found.name, "root": str(found.root)})
    else:
        say(f"This folder now uses the project {found.name}{', which has no records yet' * is_new}.")
    if others := names.folders_using(name, besides=found.root):
        warn(f"It is also the project of {', '.join(others)}. To change that, run this command there.")
    if link.settings.project:
        warn(f"While the project setting is {link.settings.project}, that is used instead.")
