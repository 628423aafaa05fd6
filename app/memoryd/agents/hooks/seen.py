"""What the hooks of one session know of each other's runs, in small files in `hooks/` in the state folder."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memoryd.errors import StorageError
from memoryd.system import hook_files
from memoryd.system.disk import PARTIAL_SUFFIX, make_private_folder

KEPT_SECONDS = 14 * 86_400

_SUFFIXES = (*hook_files.SUFFIXES, PARTIAL_SUFFIX)


class LineFile:
    """Lines in a private file. They are appended, because the hooks of parallel tool calls run at the same time."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def lines(self) -> list[str]:
        try:
            return self.path.read_bytes().decode(errors="replace").split("\n")[:-1]
        except OSError:
            return []

    def add(self, lines: Iterable[str]) -> None:
        # In a read-only home, with a server elsewhere, being told twice is better than not being told.
        with suppress(OSError, StorageError):
            if data := "".join(f"{line}\n" for line in lines).encode(errors="replace"):
                _make_folder(self.path.parent)
                with open(self.path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(data)

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def written_at(self) -> float | None:
        try:
            return self.path.stat().st_mtime
        except OSError:
            return None


class Seen:
    def __init__(self, state_dir: Path, session: str, agent: str = "") -> None:
        self._folder = hook_files.folder_in(state_dir)
        self._name = hook_files.stem_of(session)
        # A subagent has a context of its own, but its edits are the session's.
        self.told = LineFile(self._folder / f"{hook_files.stem_of(session + agent)}.ids")
        """What is in the agent's context: the ids of records, and the marks of `reminders`."""
        self.turn = self._file(".turn")
        """The turn in progress, until it is stored."""
        self.given = self._file(".given")
        """The records that the agent was given since the session's last exchange was stored."""
        self.keys = self._file(".keys")
        """Those of the session's exchanges so far, and the marks of its replies and private words."""
        self.files = self._file(".files")
        """Those edited so far."""
        self.folder = self._file(".folder")
        """The repositories that were worked in, the current one last, if the session was started outside any."""
        self.off = self._file(".off")
        """Not empty once the session has been in a project for which capture is off."""
        self.sync = self._file(".sync")
        """There once the session has started a sync. It holds whatever faults that printed."""

    def other_turns(self) -> list[tuple[LineFile, LineFile]]:
        """The `turn` and the `given` of each other session that has a turn in progress."""
        paths = (path for path in self._folder.glob("*.turn") if path != self.turn.path)
        return [(LineFile(path), LineFile(path.with_suffix(self.given.path.suffix))) for path in paths]

    def claim_warning(self) -> bool:
        """True the first time only."""
        _make_folder(self._folder)
        try:
            self._file(".warned").path.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def prune(self) -> None:
        """Remove the files of sessions that have long been quiet."""
        # Only ours: the state folder may be a project, with a `hooks` of its own.
        for path in (one for one in self._folder.glob("*") if one.suffix in _SUFFIXES):
            with suppress(OSError):  # another session is pruning too
                if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                    path.unlink()

    def _file(self, suffix: str) -> LineFile:
        return LineFile(self._folder / (self._name + suffix))


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _make_folder(folder: Path) -> None:
    make_private_folder(folder.parent)  # first, because a parent made on the way would not be private
    make_private_folder(folder)
