"""What one session has been told: the ids of the records, and whether the user has heard of a failure."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memoryd.errors import StorageError
from memoryd.system.disk import PARTIAL_SUFFIX, make_private_folder, replacing

KEPT_SECONDS = 14 * 86_400
MOST_IDS = 1_000

_PLAIN_ID = re.compile("[0-9a-f-]{36}")


class Seen:
    def __init__(self, state_dir: Path, session: str) -> None:
        self._state_dir = state_dir
        self._folder = state_dir / "hooks"
        name = session if _PLAIN_ID.fullmatch(session) else _digest(session)
        self._ids = self._folder / f"{name}.ids"
        self._warned = self._folder / f"{name}.warned"

    def injected(self) -> list[str]:
        try:
            return self._ids.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
        except OSError:
            return []

    def add(self, ids: Iterable[str]) -> None:
        kept = list(dict.fromkeys([*self.injected(), *ids]))[-MOST_IDS:]
        # In a read-only home, with a server elsewhere, being told twice is better than not being told.
        with suppress(OSError, StorageError):
            self._make_folder()
            with replacing(self._ids) as file:
                file.write("".join(f"{one}\n" for one in kept).encode())

    def reset(self) -> None:
        with suppress(OSError):
            self._ids.unlink()

    def claim_warning(self) -> bool:
        """True the first time only."""
        self._make_folder()
        try:
            self._warned.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def prune(self) -> None:
        """Remove the files of sessions that have long been quiet."""
        # Only ours: the state folder may be a project, with a `hooks` of its own.
        for path in (one for one in self._folder.glob("*") if one.suffix in (".ids", ".warned", PARTIAL_SUFFIX)):
            with suppress(OSError):  # another session is pruning too
                if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                    path.unlink()

    def _make_folder(self) -> None:
        make_private_folder(self._state_dir)  # first, because a parent made on the way would not be private
        make_private_folder(self._folder)


def _digest(session: str) -> str:
    import hashlib  # it loads OpenSSL, and Claude Code's ids are safe as file names without it

    return hashlib.sha256(session.encode()).hexdigest()[:32]
