"""Take one user out of files. Only what memoryd wrote is removed: the state folder may be someone's home as well."""

import json
import mmap
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from memoryd.project import placing
from memoryd.system import hook_files
from memoryd.system.disk import PARTIAL_SUFFIX
from memoryd.system.file_names import safe_name
from memoryd.upkeep.mirror_folder import ARCHIVE_FILE, LIVE_FILE
from memoryd.work import project_erasure


def remove_jsonl(root: Path, user: str) -> None:
    """`root` is `files`, or a copy of it. Raises if anything else is in the user's folder."""
    for project in _projects_in(own := root / safe_name(user)):
        for path in (project / LIVE_FILE, project / ARCHIVE_FILE, *project.glob(f".*{PARTIAL_SUFFIX}")):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            project.rmdir()
    _remove_emptied(own)


def remove_project_files(root: Path, user: str) -> None:
    """`root` is a copy of `projects`. Raises if anything else is in the user's folder."""
    for project in _projects_in(own := root / safe_name(user)):
        placing.remove(project, [file.path for files in project_erasure.survey(project).values() for file in files])
        project_erasure.prune(project)
    _remove_emptied(own)


def remove_hook_state(folder: Path, user: str, sessions: Collection[str]) -> None:
    """A turn that was left in progress holds a prompt, which the user's next session would store."""
    turns = {path.stem: _users_in(path) for path in folder.glob("*.turn")}
    # Any caller may put any session id on a record, so a turn has the last word on whose session it is.
    stems = {stem for stem in map(hook_files.stem_of, sessions) if not turns.get(stem)}
    stems |= {stem for stem, users in turns.items() if user in users}
    for path in folder.glob("*"):
        if path.stem in stems and path.suffix in hook_files.SUFFIXES:
            path.unlink(missing_ok=True)


def remove_lines(log: Path, user: str) -> None:
    """In place, because a running server has the file open."""
    names = b"|".join(map(re.escape, {*_spellings(user), safe_name(user).encode()}))
    naming = re.compile(rb"(?<![\w-])(?:%b)(?![\w-])" % names)
    with suppress(FileNotFoundError), log.open("r+b") as file:
        lines = file.readlines()
        if len(kept := [line for line in lines if not naming.search(line)]) < len(lines):
            file.seek(0)
            file.writelines(kept)
            file.truncate()


def mentions(path: Path, user: str) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(name) >= 0 for name in _spellings(user))


def _spellings(user: str) -> set[bytes]:
    """As it is, and as JSON escapes it."""
    return {user.encode(), *(json.dumps(user, ensure_ascii=only)[1:-1].encode() for only in (True, False))}


def _projects_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_dir()] if folder.is_dir() else []


def _remove_emptied(folder: Path) -> None:
    with suppress(FileNotFoundError):
        folder.rmdir()


def _users_in(turn: Path) -> set[str]:
    users = set()
    with suppress(FileNotFoundError):  # the turn has just ended
        for line in turn.read_bytes().split(b"\n"):
            with suppress(ValueError, LookupError, TypeError):  # a line with no scope, or one that was cut short
                users.add(json.loads(line)["scope"][0])
    return users
