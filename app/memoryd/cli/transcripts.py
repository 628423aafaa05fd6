"""What `memoryd import` does for transcripts and Claude Code's memory: each goes to its own project."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memoryd.cli.connection import Connection
from memoryd.cli.options import given
from memoryd.schemas.transfer import ImportReport, LineFault
from memoryd.transfer.imports.import_folder import Input
from memoryd.transfer.imports.transcript_projects import (
    Origin,
    claude_folder_of,
    is_the_users,
    places_of,
    project_of_claude_folder,
)


def plan(
    link: Connection, inputs: Sequence[Input], origins: dict[Path, Origin], *, user: str | None, project: str | None
) -> tuple[dict[Path, dict[str, Any]], dict[Path, ImportReport]]:
    """The import options that are particular to a file, and a report for each file that is not to be sent."""
    claude_folders = {one.path: folder for one in inputs if (folder := claude_folder_of(one.path))}
    if not origins and not claude_folders:
        return {}, {}
    names, excepted = link.names(user), link.settings.capture_except
    options: dict[Path, dict[str, Any]] = {}
    passed_over = {}
    for path, (found, root, aliases) in places_of(origins, names).items():
        target = project or link.settings.project or found
        if not origins[path].has_turns:
            passed_over[path] = ImportReport(format=origins[path].format)
        elif target is None:
            passed_over[path] = _remarked(origins[path], "It was recorded outside any project.")
        elif project is None and names.overlap({target, found or target, *aliases}, excepted):
            passed_over[path] = _remarked(origins[path], f"Capture is turned off for {found or target}.")
        else:
            options[path] = given(project=target, root=root)
    # Claude Code keeps a project's notes in `memory`, beside its transcripts.
    beside = {path.parent / "memory": one["project"] for path, one in options.items()}
    notes = {one.path: {"default_project": beside[one.path.parent]} for one in inputs if one.path.parent in beside}
    projects = {
        folder: project or link.settings.project or project_of_claude_folder(folder, names)
        for folder in set(claude_folders.values())
    }
    for path, folder in claude_folders.items():
        notes[path] = given(default_project=projects[folder], author="user" if is_the_users(folder) else None)
    return notes | options, passed_over


def _remarked(origin: Origin, why: str) -> ImportReport:
    remark = LineFault(line=1, reason=f"{why} To import it, name one with --project.")
    return ImportReport(format=origin.format, remarks=[remark])
