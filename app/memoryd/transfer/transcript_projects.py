"""Which project a transcript belongs to.

Only the command looks at the disk for that. A server may be on another machine, and must not open a path because an
upload names it.
"""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from memoryd.errors import ConfigError, MemorydError
from memoryd.project.detection import GLOBAL, as_name, checkout_at, detect_project, project_of_remote
from memoryd.transfer.formats.detection import TRANSCRIPTS, format_of
from memoryd.transfer.formats.entries import Transcript
from memoryd.transfer.formats.source import Source
from memoryd.transfer.import_folder import Input


class Origin(NamedTuple):
    """What a transcript says of where and when it was recorded."""

    format: str
    folder: str
    remote: str
    started: str
    first_edit: str
    has_turns: bool


class Place(NamedTuple):
    project: str | None
    """None if it was recorded outside any."""
    root: str | None = None


def as_path(folder: str) -> PurePath:
    """A transcript may come from another operating system."""
    return PureWindowsPath(folder) if re.match(r"[A-Za-z]:[\\/]|\\\\", folder) else PurePosixPath(folder)


def recorded_project(folder: str, remote: str) -> str | None:
    """By names alone."""
    return project_of_remote(remote) or as_name(as_path(folder).name)


def origins_of(inputs: Sequence[Input], *, format: str | None, encoding: str | None) -> dict[Path, Origin]:
    """For those that are transcripts. A pipe is left out, since it can be read only once."""
    origins = {}
    for one in (one for one in inputs if one.path.is_file()):
        with suppress(MemorydError), one.open(encoding) as file:  # the import reports what is wrong with it
            source = Source(file, one.name, encoding)
            if (reader := format_of(source, format)) in TRANSCRIPTS:
                read = next(item for item in reader.read(source) if isinstance(item, Transcript))
                edited = next((file for _, turn in read.turns for file in turn.files), "")
                origin = Origin(reader.name, read.folder, read.remote, read.started or "", edited, bool(read.turns))
                origins[one.path] = origin
    return origins


def places_of(origins: dict[Path, Origin], known: Collection[str]) -> dict[Path, Place]:
    """`known` names the stored projects. Folders that exist come first, since a lost one may take their name."""
    places = {path: _detected(one, known) for path, one in origins.items() if _exists(one.folder)}
    names = {*known, *(place.project for place in places.values() if place.project)} - {GLOBAL}
    return places | {path: _guessed(one, names) for path, one in origins.items() if path not in places}


def _exists(folder: str) -> bool:
    return Path(folder).is_absolute() and os.path.isdir(folder)  # noqa: PTH112, as Path.is_dir raises on a long name


def _detected(origin: Origin, known: Collection[str]) -> Place:
    """As the hooks do it: a session in a folder of repositories belongs to the first that it edits."""
    folder = Path(origin.folder)
    edited = (folder / origin.first_edit).parent
    for place in (folder, edited) if edited.is_relative_to(folder) else (folder,):
        with suppress(ConfigError):
            found = detect_project(given=None, cwd=place, known=lambda: known)
            if found.name != GLOBAL:
                top = checkout.root if (checkout := checkout_at(place)) else found.root
                # The transcript's own spelling of it, which may lead through a link.
                root = next((one for one in (place, *place.parents) if Path(os.path.realpath(one)) == top), folder)
                return Place(found.name, str(root))
    return Place(None)


def _guessed(origin: Origin, known: Collection[str]) -> Place:
    """For a folder that is gone: by its remote, by a project around it, or by its name."""
    if name := project_of_remote(origin.remote):
        return Place(name)
    around = _detected(origin, known) if Path(origin.folder).is_absolute() else Place(None)
    if around.project:
        # A worktree that was kept inside its repository was a top of its own.
        return Place(around.project) if "worktrees" in origin.folder else around
    name = recorded_project(origin.folder, "")
    alike = [one for one in known if one.rpartition("/")[2] == name]
    return Place(alike[0] if len(alike) == 1 else name if name != GLOBAL else None)
