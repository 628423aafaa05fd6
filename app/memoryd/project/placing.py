"""Write a session's files into a project without losing what is already there.

The server proposes the paths. Only the writer can see the folder, which other stores and tools may share, so it is
here that a taken number is skipped and older files are moved aside.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from memoryd.project.layout import NOTES, RUN, RUNS, SUMMARY, owner_of, session_in_run
from memoryd.schemas.sessions import ROOT_NOT_ALLOWED, ProjectFile, SessionWrite
from memoryd.system.disk import replacing

W = TypeVar("W", bound=SessionWrite)

KEPT = {"iter": 20, "session": 10}

_ARCHIVE = f"{NOTES}/archive"
_NUMBERED = re.compile(
    rf"(?P<folder>{re.escape(NOTES)}/(?:iterations|sessions))/(?P<stem>iter|session)-(?P<number>\d{{1,9}})\.md"
)
_PHASE = re.compile(rf"{re.escape(NOTES)}/phases/(?P<stem>[^/]+)\.md")

_LONGEST_READ = 2**24


class Placed(NamedTuple):
    written: list[str]
    failed: list[ProjectFile]
    warnings: list[str]


class Root:
    """Every path is checked at every use, so that no name and no symbolic link leads anywhere else."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def locate(self, relative: str) -> Path:
        parts = relative.split("/")
        inside = relative.startswith((f"{RUNS}/", f"{NOTES}/"))
        if not inside or any(part in ("", ".", "..") or "\\" in part or ":" in part or "\0" in part for part in parts):
            raise OutOfBoundsError(f"it is outside {RUNS}/ and {NOTES}/")
        if any(part.startswith(".") for part in parts[1:-1]):
            raise OutOfBoundsError("it is in a hidden folder")
        path = self._folder.joinpath(*parts)
        # `resolve` also sees through a Windows junction, which `is_symlink` does not.
        if any(step.is_symlink() for step in (path, *path.parents[: len(parts) - 1])) or path.resolve() != path:
            raise OutOfBoundsError("its path passes through a symbolic link")
        return path

    def read(self, relative: str) -> str | None:
        path = self.locate(relative)
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(_LONGEST_READ).decode("utf-8-sig", "surrogateescape")

    def names(self, folder: str) -> list[str]:
        path = self.locate(folder)
        return os.listdir(path) if path.is_dir() else []  # noqa: PTH208 - making a Path of each costs ten times more

    def write(self, relative: str, content: str) -> None:
        path = self.locate(relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, private=False) as file:
            file.write(content.encode(errors="surrogateescape"))

    def move(self, source: str, target: str) -> None:
        destination = self.locate(target)
        destination.parent.mkdir(parents=True, exist_ok=True)
        self.locate(source).replace(destination)


def place(folder: Path, files: Sequence[ProjectFile]) -> Placed:
    root, result = Root(folder), Placed([], [], [])
    for _, some in groupby(files, key=_unit):
        group = list(some)
        try:
            result.written.extend(
                _place_run(root, group) if group[0].path.startswith(RUNS) else [_place_note(root, group[0])]
            )
        except (OSError, RuntimeError) as error:
            result.failed.extend(group)
            result.warnings.append(
                f"Could not write {_unit(group[0])} under {folder}: {getattr(error, 'strerror', None) or error}. "
                "The record is saved. Mend the folder, and write the files in `files` there yourself."
            )
    return result


def remove(folder: Path, paths: Collection[str]) -> None:
    """Delete files, and move the latest of those that they had displaced back into their places."""
    root = Root(folder)
    for path in paths:
        (folder / path).unlink(missing_ok=True)
    for notes, stem in {(found["folder"], found["stem"]) for path in paths if (found := _NUMBERED.fullmatch(path))}:
        live, archived = _numbers(root, notes, stem), _numbers(root, _ARCHIVE, stem)
        for number in sorted(archived.keys() - live.keys(), reverse=True)[: max(KEPT[stem] - len(live), 0)]:
            root.move(archived[number], f"{notes}/{stem}-{number:03}.md")
    for path in paths:
        if (found := _PHASE.fullmatch(path)) and (earlier := _numbers(root, _ARCHIVE, f"phase-{found['stem']}")):
            root.move(earlier[max(earlier)], path)
        elif path.startswith(f"{RUNS}/") and path.endswith(f"/{RUN}"):
            _raise_latest_run(root, path.rpartition("/")[0])


def write_returned(result: W, root: Path) -> W:
    """Write the files that a server handed back, under a root that the caller named."""
    if not result.files:
        return result
    written, failed, warnings = place(root, result.files)
    return result.model_copy(update={"written": [*result.written, *written], "files": failed, "warnings": warnings})


def without_root_warning(warnings: Sequence[str]) -> list[str]:
    """Drop the warning that the server may not write the files, for a caller that writes them itself."""
    return [warning for warning in warnings if not warning.startswith(ROOT_NOT_ALLOWED)]


def _unit(file: ProjectFile) -> str:
    """The files of one run move together."""
    return file.path.rpartition("/")[0] if file.path.startswith(RUNS) else file.path


def _place_note(root: Root, file: ProjectFile) -> str:
    if found := _NUMBERED.fullmatch(file.path):
        return _place_numbered(root, file, found["folder"], found["stem"], int(found["number"]))
    if not (found := _PHASE.fullmatch(file.path)):
        raise OutOfBoundsError("it is not one of a session's files")
    there = root.read(file.path)
    if there is not None and owner_of(there) != owner_of(file.content):
        number = max(_numbers(root, _ARCHIVE, f"phase-{found['stem']}"), default=0) + 1
        root.move(file.path, f"{_ARCHIVE}/phase-{found['stem']}-{number:03}.md")
    root.write(file.path, file.content)
    return file.path


def _place_numbered(root: Root, file: ProjectFile, folder: str, stem: str, proposed: int) -> str:
    live, owner = _numbers(root, folder, stem), owner_of(file.content)
    archived = _archived_from(root, stem, proposed, live, owner)
    # An earlier copy of this file has the proposed number, or a higher one if that was taken.
    above = sorted((number, path) for number, path in [*live.items(), *archived.items()] if number >= proposed)
    path = next((path for _, path in above if owner and owner_of(root.read(path) or "") == owner), None)
    if path is None:
        # Ids sort by time. If the next file is of a later record that was written first, the proposed number is free.
        overtaken = above and above[0][0] > proposed and (owner_of(root.read(above[0][1]) or "") or "") > (owner or "")
        number = above[-1][0] + 1 if above and not overtaken else proposed
        path = live[number] = f"{folder}/{stem}-{number:03}.md"
    root.write(path, file.content)
    for number in sorted(live)[: -KEPT[stem]]:
        name = live[number].rpartition("/")[2]
        root.move(live[number], moved := next(_free_names(root, f"{_ARCHIVE}/{name}")))
        path = moved if live[number] == path else path
    return path


def _archived_from(root: Root, stem: str, proposed: int, live: dict[int, str], owner: str | None) -> dict[int, str]:
    """The archived files that bear on a proposed number. The archive only grows, so it is listed as a last resort."""
    path = f"{_ARCHIVE}/{stem}-{proposed:03}.md"
    if owner and owner_of(root.read(live.get(proposed, path)) or "") == owner:
        return {} if proposed in live else {proposed: path}
    # The lowest numbers are the ones moved out of a full folder, so the archive has none above its own.
    if len(live) >= KEPT[stem] and proposed == max(live) + 1 and not root.locate(path).exists():
        return {}
    return _numbers(root, _ARCHIVE, stem)


def _numbers(root: Root, folder: str, stem: str) -> dict[int, str]:
    matches = map(re.compile(rf"{re.escape(stem)}-([0-9]{{1,9}})\.md").fullmatch, root.names(folder))
    return {int(found[1]): f"{folder}/{found[0]}" for found in matches if found}


def _run_numbers(root: Root, folder: str) -> list[int]:
    return sorted(int(name) for name in root.names(f"{folder}/runs") if re.fullmatch("[0-9]{1,9}", name))


def _free_names(root: Root, path: str) -> Iterator[str]:
    names = (path if copy == 1 else f"{path.removesuffix('.md')}.{copy}.md" for copy in range(1, 10**6))
    return (name for name in names if not root.locate(name).exists())


def _place_run(root: Root, files: Sequence[ProjectFile]) -> list[str]:
    folder = _unit(files[0])
    contents = {file.path.rpartition("/")[2]: file.content for file in files}
    if contents.keys() != {".gitignore", SUMMARY, RUN}:
        raise OutOfBoundsError("these are not a run's files")
    ignored = root.read(f"{folder}/.gitignore") or ""
    # First, so that the prompt is never there to be committed. For git, a line ends only at a line feed.
    if RUN not in re.split(r"\r?\n", ignored):
        root.write(f"{folder}/.gitignore", (ignored.rstrip("\n") + "\n").lstrip("\n") + contents[".gitignore"])
    numbers = _run_numbers(root, folder)
    session = session_in_run(contents[RUN])
    homes = [folder]
    if not _is_new_beside(contents[RUN], root.read(f"{folder}/{RUN}")):
        homes += [f"{folder}/runs/{number:03}" for number in reversed(numbers)]
    home = next((one for one in homes if session and session_in_run(root.read(f"{one}/{RUN}")) == session), None)
    if home is None:
        home, aside = folder, f"{folder}/runs/{max(numbers, default=0) + 1:03}"
        for name in (SUMMARY, RUN):
            if root.locate(f"{folder}/{name}").is_file():
                root.move(f"{folder}/{name}", f"{aside}/{name}")
    for name in (RUN, SUMMARY):
        root.write(f"{home}/{name}", contents[name])
    return [f"{folder}/.gitignore", f"{home}/{SUMMARY}", f"{home}/{RUN}"]


def _is_new_beside(run: str, on_top: str | None) -> bool:
    """A run that was never amended, and ended after the one on top, has no copy among the earlier ones."""
    try:
        ours, theirs = json.loads(run), json.loads(on_top or "{}")
        is_later = datetime.fromisoformat(ours["completed_at"]) > datetime.fromisoformat(theirs["completed_at"])
        return bool(is_later and ours["updated_at"] == ours["completed_at"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return False


def _raise_latest_run(root: Root, folder: str) -> None:
    homes = (f"{folder}/runs/{number:03}" for number in reversed(_run_numbers(root, folder)))
    if home := next((one for one in homes if root.locate(f"{one}/{RUN}").is_file()), None):
        for name in (SUMMARY, RUN):
            if root.locate(f"{home}/{name}").is_file():
                root.move(f"{home}/{name}", f"{folder}/{name}")


class OutOfBoundsError(OSError):
    pass
