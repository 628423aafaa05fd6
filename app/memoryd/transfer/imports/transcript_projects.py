"""Which project a transcript, or a folder of Claude Code's memory, belongs to.

Only the command looks at the disk for that. A server may be on another machine, and must not open a path because an
upload names it.
"""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from memoryd.errors import ConfigError, MemorydError
from memoryd.project.detection import as_name, checkout_at, project_of_remote
from memoryd.project.names import ProjectNames
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.transfer import Import
from memoryd.transfer.formats.detection import TRANSCRIPTS
from memoryd.transfer.formats.entries import Transcript
from memoryd.transfer.imports.import_folder import Input

_DASHED = re.compile(r"-|[A-Za-z]--")
_OTHER_HOME = re.compile(r"^(?:Users|home)-[^-]+-")
_TRANSCRIPTS_ASKED = 3


class Origin(NamedTuple):
    """What a transcript says of where and when it was recorded."""

    folder: str
    remote: str = ""
    started: str = ""
    first_edit: str = ""
    has_turns: bool = False
    format: str = ""


class Place(NamedTuple):
    project: str | None
    """None if it was recorded outside any."""
    root: str | None = None
    aliases: frozenset[str] = frozenset()


def as_path(folder: str) -> PurePath:
    """A transcript may come from another operating system."""
    return PureWindowsPath(folder) if re.match(r"[A-Za-z]:[\\/]|\\\\", folder) else PurePosixPath(folder)


def recorded_project(folder: str, remote: str) -> str | None:
    """By names alone."""
    return project_of_remote(remote) or as_name(as_path(folder).name)


def origins_of(inputs: Sequence[Input], options: Import) -> dict[Path, Origin]:
    """For those that are transcripts. A pipe is left out, since it can be read only once."""
    origins = {}
    for one in (one for one in inputs if one.path.is_file()):
        with suppress(MemorydError), one.previewed(options) as (reader, source):  # the import reports what is wrong
            if reader in TRANSCRIPTS:
                read = next(item for item in reader.read(source) if isinstance(item, Transcript))
                edited = next((file for _, turn in read.turns for file in turn.files), "")
                origin = Origin(read.folder, read.remote, read.started or "", edited, bool(read.turns), reader.name)
                origins[one.path] = origin
    return origins


def places_of(origins: dict[Path, Origin], names: ProjectNames) -> dict[Path, Place]:
    """Folders that exist come first, since a lost one may take their name."""
    places = {path: _detected(one, names) for path, one in origins.items() if _exists(one.folder)}
    known = {*names.stored.values(), *(place.project for place in places.values() if place.project)} - {GLOBAL}
    return places | {path: _guessed(one, names, known) for path, one in origins.items() if path not in places}


def project_called(folder_name: str, known: Collection[str]) -> str | None:
    """The one known project that ends in a folder's name, or else that name."""
    name = as_name(folder_name)
    alike = [one for one in known if one.rpartition("/")[2] == name]
    return alike[0] if len(alike) == 1 else name if name != GLOBAL else None


def projects_by_name(inputs: Sequence[Input], origins: dict[Path, Origin], names: ProjectNames) -> dict[Path, str]:
    """For an upload, whose folders are not on this disk: the project of each transcript, and of Claude Code's notes."""
    known = set(names.stored.values())
    projects = {
        path: names.of_remote(one.remote) or project_called(as_path(one.folder).name, known)
        for path, one in origins.items()
    }
    beside = {path.parent: project for path, project in projects.items()}
    for one in inputs:
        for folder in (above.parent for above in one.path.parents if _is_claudes_memory(above)):
            named = _OTHER_HOME.sub("", _DASHED.sub("", folder.name, count=1))
            projects[one.path] = beside.get(folder) or project_called(named, known)
    return {path: project for path, project in projects.items() if project}


def _is_claudes_memory(folder: Path) -> bool:
    return folder.name == "memory" and _DASHED.match(folder.parent.name) is not None


def claude_folder_of(note: Path) -> Path | None:
    """`.claude/projects/<name>`, for a file in its `memory`. A repository's copy of one speaks for no other project."""
    for memory in note.absolute().parents:
        if _is_claudes_memory(memory) and memory.parent.parent.name == "projects":
            return memory.parent if is_the_users(memory.parent) or not checkout_at(memory) else None
    return None


def is_the_users(claude_folder: Path) -> bool:
    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    return os.path.realpath(claude_folder.parent) == os.path.realpath(own / "projects")


def project_of_claude_folder(folder: Path, names: ProjectNames) -> str:
    """Its name is the working folder's path with dashes for all but letters and digits, so the disk must tell which."""
    drive, _, rest = folder.name.partition("-")
    reached, rest = _followed(Path(f"{drive}:/" if drive else "/"), rest.removeprefix("-") if drive else rest)
    if not rest:
        place = _detected(Origin(str(reached)), names)
        return place.project or (reached != Path.home() and as_name(reached.name)) or GLOBAL
    beside = [Input(one, one.name) for one in sorted(folder.glob("*.jsonl"))[:_TRANSCRIPTS_ASKED]]
    recorded = (one for one in origins_of(beside, Import()).values() if one.folder)
    name = _OTHER_HOME.sub("", f"{reached.name}-{rest}" if reached.name in ("home", "Users") else rest)
    return _guessed(next(recorded, Origin(str(reached / name))), names, set(names.stored.values())).project or GLOBAL


def _dashed(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", unicodedata.normalize("NFC", name))


def _followed(folder: Path, rest: str) -> tuple[Path, str]:
    """The folder that the most of `rest` leads to, and what is left of it."""
    reached = [(folder, rest)]
    with suppress(OSError):
        for child in sorted(folder.iterdir()) if rest else ():
            if f"{rest}-".startswith(f"{_dashed(child.name)}-") and child.is_dir():
                reached.append(_followed(child, rest[len(_dashed(child.name)) + 1 :]))
    # With `shop` there and `shop-admin` gone, the name must not pass for a folder within `shop`.
    likely = [(path, left) for path, left in reached if not (left and path != folder and (path / ".git").exists())]
    return min(likely, key=lambda one: len(one[1]))


def _exists(folder: str) -> bool:
    return Path(folder).is_absolute() and os.path.isdir(folder)  # noqa: PTH112, as Path.is_dir raises on a long name


def _detected(origin: Origin, names: ProjectNames, known: Collection[str] = ()) -> Place:
    """As the hooks do it: a session in a folder of repositories belongs to the first that it edits."""
    folder = Path(origin.folder)
    edited = (folder / origin.first_edit).parent
    for place in (folder, edited) if edited.is_relative_to(folder) else (folder,):
        with suppress(ConfigError):
            found = names.detect(place, also_known=known)
            if found.name != GLOBAL:
                top = checkout.root if (checkout := checkout_at(place)) else found.root
                # The transcript's own spelling of it, which may lead through a link.
                root = next((one for one in (place, *place.parents) if Path(os.path.realpath(one)) == top), folder)
                return Place(found.name, str(root), found.aliases)
    return Place(None)


def _guessed(origin: Origin, names: ProjectNames, known: Collection[str]) -> Place:
    """For a folder that is gone: by its remote, by a project around it, or by its name."""
    if name := names.of_remote(origin.remote):
        return Place(name)
    around = _detected(origin, names, known) if Path(origin.folder).is_absolute() else Place(None)
    if around.project:
        # A worktree that was kept inside its repository was a top of its own.
        return around._replace(root=None) if "worktrees" in origin.folder else around
    return Place(project_called(as_path(origin.folder).name, known))
