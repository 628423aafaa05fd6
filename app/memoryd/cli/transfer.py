"""The import and export commands."""

import shutil
import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memoryd.cli import progress
from memoryd.cli.connection import Connection, connect
from memoryd.cli.options import Json, Project, Scope, User, given, option, with_home, with_wildcards
from memoryd.cli.output import ExitCode, print_json, say, warn
from memoryd.errors import InvalidInputError, TooLargeError

if TYPE_CHECKING:
    from memoryd.schemas.transfer import ImportReport
    from memoryd.transfer.imports.import_folder import Input

_STDIN = Path("-")
_MOST_NAMED = 10


class OnConflict(StrEnum):
    NEWER = "newer"
    KEEP = "keep"
    REPLACE = "replace"


def import_files(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Files, folders, a project's root, or - for standard input.",
            callback=with_wildcards,
        ),
    ],
    user: User = None,
    project: Project = None,
    on_conflict: Annotated[
        OnConflict, typer.Option(help="When a stored record differs from the file's.")
    ] = OnConflict.NEWER,
    format: Annotated[str | None, option(help="Detected if omitted.")] = None,
    encoding: Annotated[str | None, option(help="Such as windows-1250. Detected if omitted.")] = None,
    dry_run: Annotated[bool, option("--dry-run", help="Report what would happen, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Import memory in any known format. --user and --project move every record into that scope."""
    from memoryd.cli import transcripts
    from memoryd.schemas.transfer import Import
    from memoryd.transfer.imports.file_set import FileSet, refused

    encoding = Import.parse({"encoding": encoding}).encoding
    inputs = list({(one.folder, one.name): one for path in paths for one in _inputs_at(path)}.values())
    options = given(user=user, project=project, format=format, encoding=encoding, dry_run=dry_run)
    files = FileSet(inputs, Import.parse(options | {"on_conflict": on_conflict.value}))
    conflicts = files.conflicts
    reports = {}
    with connect() as link:
        options |= {f"default_{name}": value for name, value in link.scope(Scope(user, project)).items()}
        own, unsent = transcripts.plan(link, inputs, files.origins, user=user, project=project)
        for one in files.inputs:
            path = one.path
            options["on_conflict"] = "keep" if path in conflicts else on_conflict.value
            if path in conflicts:
                warn(f"{path} and {conflicts[path]} differ under one id or key, so {path} is imported with keep")
            try:
                reports[path] = unsent.get(path) or _send(link, one, options | own.get(path, {}))
            except (InvalidInputError, TooLargeError) as error:
                if len(inputs) == 1 or (format and error.code == "unknown_format"):
                    raise
                reports[path] = refused(error)
            reports[path].remarks = files.lasting_remarks(one, reports[path])
            if not as_json:
                placed = own.get(path, {})
                _describe(
                    path, reports[path], dry_run=dry_run, project=placed.get("project", placed.get("default_project"))
                )
    if as_json:
        print_json(_combined(reports))
    if any(report.errors or report.conflicts for report in reports.values()):
        raise typer.Exit(ExitCode.PARTLY_DONE)


def export(
    user: User = None,
    project: Project = None,
    format: Annotated[
        str | None, option(help="jsonl (the default), markdown (the default with --out) or toon.")
    ] = None,
    out: Annotated[
        Path | None, option(help="Write a folder for each kind and project here, with an index.", callback=with_home)
    ] = None,
    as_json: Json = False,
) -> None:
    """Write records to standard output: all of them, unless --user or --project narrows it."""
    from memoryd.schemas.transfer import Export

    wanted = Export.parse(given(user=user, project=project, format=format or ("markdown" if out else "jsonl")))
    with connect() as link, progress.waiting("Gathering"):
        snapshot = link.memory.export(user=user, project=project, format="jsonl" if out else wanted.format)
    with snapshot:
        if out is None:
            with nullcontext(snapshot) if sys.stdout.isatty() else progress.reading(snapshot, "Writing") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            return
        from memoryd.transfer.export_folder import write_folder

        with progress.reading(snapshot, "Writing") as file:
            count = write_folder(file, out, wanted)
    if as_json:
        print_json({"exported": count, "out": str(out)})
    else:
        say(f"Wrote {count} records to {out}")


def _inputs_at(path: Path) -> "list[Input]":
    from memoryd.transfer.imports.import_folder import Input, Unread, inputs_at, places_in_project

    if path == _STDIN:
        return [Input(path, "")]
    if path.is_dir() and (places := places_in_project(path)):
        warn(f"{path} is a project's root, so only these are read: {', '.join(map(str, places))}. Name any others.")
    found = inputs_at(path)
    unread = [one for one in found if isinstance(one, Unread)]
    for one in unread[:_MOST_NAMED]:
        warn(f"{one.path} is not read: {one.reason}")
    if unread[_MOST_NAMED:]:
        warn(f"{len(unread) - _MOST_NAMED} more files under {path} are not read")
    return [one for one in found if isinstance(one, Input)]


def _send(link: Connection, one: "Input", options: dict[str, Any]) -> "ImportReport":
    with (
        nullcontext(sys.stdin.buffer) if one.path == _STDIN else one.open(options.get("encoding")) as opened,
        progress.importing(opened, f"Reading {one.path.name[-30:]}") as (file, on_progress),
    ):
        return link.memory.import_(file, name=one.name, folder=one.folder, on_progress=on_progress, **options)


def _describe(path: Path, report: "ImportReport", *, dry_run: bool, project: str | None) -> None:
    if report.reason == "disabled":
        say(f"{path}: nothing imported, because memory is disabled")
        return
    counts = f"{report.imported} imported, {report.updated} updated, {report.skipped} already here"
    counts += f", in {project}" if project else ""
    say(f"{path}: {counts}{' (a dry run, so nothing was written)' * dry_run}")
    for fault in (*report.errors, *report.remarks):
        warn(f"{path}:{fault.line}: {fault.reason}")
    for conflict in report.conflicts:
        warn(f"{path}:{conflict.line}: conflict with {conflict.id}: {conflict.reason}")
    if report.unlisted:
        warn(f"{path}: and {report.unlisted} more errors, conflicts or remarks")
    if report.past_retention:
        warn(
            f"{path}: {report.past_retention} records are past retention, so compaction moves them to the archive. "
            "To keep such records live, set retention_days to 0, on the server if one runs, before importing."
        )


def _combined(reports: "dict[Path, ImportReport]") -> dict[str, Any]:
    """One reply for all files. With several, each error, conflict and remark names its file."""
    total: dict[str, Any] = {}
    for path, report in reports.items():
        for name, value in report.model_dump(mode="json").items():
            if isinstance(value, list) and len(reports) > 1:
                value = [{"file": str(path), **item} for item in value]
            total[name] = total[name] + value if name in total and not isinstance(value, str) else value
    return total | {"format": ", ".join(dict.fromkeys(report.format for report in reports.values()))}
