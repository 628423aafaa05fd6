"""The import and export commands."""

import shutil
import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Json, Project, Scope, User
from memoryd.cli.output import ExitCode, print_json, say, warn
from memoryd.disk import open_to_read
from memoryd.errors import InvalidInputError

if TYPE_CHECKING:
    from memoryd.schemas.transfer import ImportReport

_STDIN = Path("-")


class OnConflict(StrEnum):
    NEWER = "newer"
    KEEP = "keep"
    REPLACE = "replace"


def import_files(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders of them, or - for standard input.")
    ],
    user: User = None,
    project: Project = None,
    on_conflict: Annotated[
        OnConflict, typer.Option(help="When a stored record differs from the file's.")
    ] = OnConflict.NEWER,
    format: Annotated[str | None, typer.Option(help="Detected if omitted.", show_default=False)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would happen, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Import JSONL files. --user and --project move every record into that scope."""
    files = dict.fromkeys(file for path in paths for file in _files_in(path))
    reports = {}
    with connect() as link:
        here = link.scope(Scope(user, project))
        for path in files:
            with nullcontext(sys.stdin.buffer) if path == _STDIN else open_to_read(path) as file:
                name = path.name.encode(errors="replace").decode()
                reports[path] = link.memory.import_(
                    file,
                    name=name,
                    user=user,
                    project=project,
                    on_conflict=on_conflict.value,
                    format=format,
                    dry_run=dry_run,
                    default_user=here["user"],
                    default_project=here["project"],
                )
            if not as_json:
                _describe(path, reports[path])
    if as_json:
        print_json(_combined(reports))
    if any(report.errors or report.conflicts for report in reports.values()):
        raise typer.Exit(ExitCode.PARTLY_DONE)


def export(user: User = None, project: Project = None, as_json: Json = False) -> None:
    """Write records to standard output as JSONL: all of them, unless --user or --project narrows it."""
    with connect() as connection, connection.memory.export(user=user, project=project) as file:
        shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _files_in(path: Path) -> list[Path]:
    if path == _STDIN or (path.exists() and not path.is_dir()):
        return [path]
    if not path.exists():
        raise InvalidInputError.at(str(path), "does not exist")
    # Sorted, memory-archived.jsonl comes before memory.jsonl: the older records first.
    if files := sorted(file for file in path.rglob("*.jsonl") if file.is_file()):
        return files
    aside = "".join(
        f"; earlier files were moved to {folder}" for folder in sorted(path.absolute().parent.glob("files-set-aside-*"))
    )
    raise InvalidInputError.at(str(path), f"holds no .jsonl file{aside}")


def _describe(path: Path, report: "ImportReport") -> None:
    if report.reason == "disabled":
        say(f"{path}: nothing imported, because memory is disabled")
        return
    say(f"{path}: {report.imported} imported, {report.updated} updated, {report.skipped} already here")
    for error in report.errors:
        warn(f"{path}:{error.line}: {error.reason}")
    for conflict in report.conflicts:
        warn(f"{path}:{conflict.line}: conflict with {conflict.id}: {conflict.reason}")
    if report.unlisted:
        warn(f"{path}: and {report.unlisted} more errors or conflicts")
    if report.past_retention:
        warn(
            f"{path}: {report.past_retention} records are past retention, so compaction moves them to the archive. "
            "To keep such records live, set retention_days to 0, on the server if one runs, before importing."
        )


def _combined(reports: "dict[Path, ImportReport]") -> dict[str, Any]:
    """One reply for all files. With several, each error and conflict names its file."""
    total: dict[str, Any] = {}
    for path, report in reports.items():
        for name, value in report.model_dump(mode="json").items():
            if isinstance(value, list) and len(reports) > 1:
                value = [{"file": str(path), **item} for item in value]
            total[name] = total[name] + value if name in total and not isinstance(value, str) else value
    return total
