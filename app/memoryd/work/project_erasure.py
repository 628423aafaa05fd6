"""Take deleted text out of the project files in the state folder, and leave every other file as it is.

The change log does not say what a deleted record was, or which files quoted it. So each file is compared with what its
session's records give now.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memoryd.project import placing
from memoryd.project.layout import NOTES, RUN, RUNS, SUMMARY, owner_of, session_in_note, session_in_run
from memoryd.schemas.sessions import ProjectFile
from memoryd.system.disk import PARTIAL_SUFFIX

_NO_SESSION = ""
_IGNORE = ".gitignore"


class Found(NamedTuple):
    path: str
    role: str | None
    """Which of its session's files it is, wherever it has been moved."""
    digest: bytes


def survey(folder: Path) -> dict[str, list[Found]]:
    """The files, by the id of their session. One that names none, such as a half-written one, is due nowhere."""
    found = defaultdict(list)
    for parent, names in _walk(folder):
        inside = parent.relative_to(folder).as_posix()
        contents = {name: _read(parent / name) for name in names if name != _IGNORE}
        of_run = session_in_run(contents.get(RUN))
        for name, content in contents.items():
            session = of_run if inside.startswith(RUNS) else session_in_note(content)
            found[session or _NO_SESSION].append(Found(f"{inside}/{name}", _role(name, content), _digest(content)))
    return dict(found)


def is_outdated(files: Sequence[Found], due: Sequence[ProjectFile]) -> bool:
    return any(_corrections(files, due))


def mend(folder: Path, sessions: Sequence[str], due_for: Callable[[str], Sequence[ProjectFile]]) -> None:
    """Rewrite or remove the outdated files of these sessions. They are found again, since they may have moved."""
    root, found, gone = placing.Root(folder), survey(folder), []
    for session in sessions:
        for path, content in _corrections(found.get(session, ()), due_for(session)):
            if content is None:
                gone.append(path)
            else:
                root.write(path, content)
    placing.remove(folder, gone)


def prune(folder: Path) -> None:
    """Remove the folders that hold nothing any more, since they are named after tickets, projects and users."""
    for parent, names in _walk(folder):
        with suppress(OSError):
            if names == [_IGNORE] and not (parent / "runs").exists():
                (parent / _IGNORE).unlink()
            parent.rmdir()
    for half_written in folder.glob(f".*{PARTIAL_SUFFIX}"):
        half_written.unlink()
    for emptied in ((folder / NOTES).parent, folder, folder.parent):
        with suppress(OSError):
            emptied.rmdir()


def _corrections(files: Sequence[Found], due: Sequence[ProjectFile]) -> Iterator[tuple[str, str | None]]:
    """The path of each file that is not as it should be, with its right content if it should exist."""
    contents = {role: one.content for one in due if (role := _role(one.path.rpartition("/")[2], one.content))}
    for file in files:
        content = contents.get(file.role or "")
        if content is None or _digest(content) != file.digest:
            yield file.path, content


def _walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Innermost first, and only our folders: the state folder may be a home folder with `projects` of its own."""
    for name in (RUNS, NOTES):
        if (folder / name).is_dir() and (folder / name).resolve() == folder.resolve() / name:
            for parent, _, names in os.walk(folder / name, topdown=False, onerror=_fail):
                yield Path(parent), names


def _fail(error: OSError) -> None:
    raise error


def _read(path: Path) -> str:
    return "" if path.is_symlink() else path.read_bytes().decode("utf-8-sig", "surrogateescape")


def _role(name: str, content: str) -> str | None:
    if name.endswith(".md"):
        return owner_of(content)
    return name if name in (RUN, SUMMARY) else None


def _digest(content: str) -> bytes:
    return hashlib.blake2b(content.encode(errors="surrogateescape"), digest_size=16).digest()
