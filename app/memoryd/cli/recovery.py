"""The backup, restore and doctor commands. They work on the state folder, whether or not a server runs on it."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from memoryd.cli.options import option, with_home
from memoryd.cli.output import ExitCode, say, show
from memoryd.errors import InvalidInputError

Json = Annotated[bool, option("--json", help="Print the result as JSON.")]

_VERDICTS = {
    "ok": ("The database, the index and the files agree.", ExitCode.OK),
    "repaired": ("Repaired.", ExitCode.REPAIRS),
    "repairable": ("Run `memoryd doctor` without --dry-run to repair this.", ExitCode.REPAIRS),
    "damaged": ("The database cannot be repaired.", ExitCode.DAMAGED),
}


def backup(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A new file, or a folder to put one in.", path_type=str)],
    as_json: Json = False,
) -> None:
    """Copy the database to a file. Safe while the server runs."""
    from memoryd.config import load_settings
    from memoryd.upkeep.backups import back_up

    target, typed = with_home(path) or path, str(context.params["path"])  # a `Path` forgets a closing slash
    if typed.endswith(("/", os.sep)) and not target.is_dir():
        raise InvalidInputError.at(typed, "is not a folder")
    result = back_up(load_settings(), target)
    show(result, as_json, f"Backed up {result.records} records to {result.path}.")


def restore(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file made by `memoryd backup`.", callback=with_home)],
    as_json: Json = False,
) -> None:
    """Make a backup the store. What was there is set aside. Nothing may have the store open."""
    from memoryd.config import background, load_settings
    from memoryd.upkeep import backups

    settings = load_settings()
    with background.stopped(settings.state_dir):
        result = backups.restore(settings, path)
    lines = [f"Restored {result.records} records. The API keys are the backup's, less any since revoked here."]
    lines += [f"What was there before is in {folder}." for folder in result.set_aside]
    show(result, as_json, "\n".join(lines))


def doctor(
    dry_run: Annotated[bool, option("--dry-run", help="Report, and repair nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Check the database, the index and the files against each other, and repair the last two."""
    from memoryd.config import background, load_settings
    from memoryd.upkeep.doctor import examine

    settings = load_settings()
    with nullcontext() if dry_run else background.stopped(settings.state_dir):
        result = examine(settings, repair=not dry_run)
    verdict, code = _VERDICTS[result.status]

    def describe() -> None:
        for finding in result.findings:
            say(f"{finding.part}: {finding.detail}")
        say(verdict if result.records is None else f"Checked {result.records} records. {verdict}")
        for folder in result.set_aside:
            say(f"{folder} holds earlier data, which erasure does not reach. Delete it when you no longer need it.")

    show(result, as_json, describe)
    raise typer.Exit(code)
