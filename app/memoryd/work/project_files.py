"""Decide where a session's project files may be written, and write them or hand them back."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TypeVar

from memoryd.errors import MemorydError, UnavailableError
from memoryd.project.layout import NOTES, RUNS
from memoryd.project.placing import place
from memoryd.records.core import Core
from memoryd.schemas.base import shown
from memoryd.schemas.records import DEFAULT_USER, SESSION_KIND
from memoryd.schemas.sessions import ROOT_NOT_ALLOWED, SessionWrite
from memoryd.store import changes, queries, rows, scopes
from memoryd.store.transaction import Reading
from memoryd.system.disk import PARTIAL_SUFFIX, make_private_folder
from memoryd.system.file_names import safe_name
from memoryd.work.project_pages import files_of
from memoryd.work.session_state import State

W = TypeVar("W", bound=SessionWrite)

_LEASE = "project-files"
_LEASE_WAIT_SECONDS = 30


class ProjectFiles:
    def __init__(self, core: Core, *, keys_made: Callable[[], bool]) -> None:
        self._store = core.store
        self._settings = core.settings
        self._own_folder = core.settings.state_dir / "projects"
        self._keeps_files = core.keeps_files
        self._keys_made = keys_made

    def warnings_for(self, project_root: str | None, user: str) -> list[str]:
        if project_root is None or self._allowed(project_root, user):
            return []
        return [
            f"{ROOT_NOT_ALLOWED} {shown(project_root)}, so it returns the project files in `files`. To have it write "
            "them, give an absolute path and list that folder, or one above it, in the project_roots setting."
        ]

    def deliver(self, result: W, record_ids: Sequence[str | None]) -> W:
        """The records are committed by now, so nothing that goes wrong here is an error."""
        try:
            # Read under the lease, so that of two racing writes the later state is the one left on disk.
            with self._turn() as held:
                with self._store.read() as tx:
                    state = State.load(tx, result.session_id, user=None)
                    records = [found.record for one in record_ids if one and (found := rows.by_id(tx, one))]
                    handoff = state.single("handoff")
                    files = files_of(state, [*records, *([handoff.record] if handoff else [])])
                folder = self._folder(state)
                if folder is None:
                    result.files, result.warnings = files, self.warnings_for(state.project_root, state.record.user)
                elif held:
                    result.written, result.files, result.warnings = place(folder, files)
                else:
                    result.files = files
                    result.warnings = [
                        "Another process is still writing project files. Write those in `files` yourself."
                    ]
        except (MemorydError, OSError) as error:
            result.warnings = [f"The record is saved, but its project files were not written: {error}"]
        return result

    def erase(self, since: int) -> None:
        """Files in the state folder must not outlive their records: write them anew wherever one was deleted."""
        if not self._own_folder.is_dir():
            return
        with self._store.lease(_LEASE, wait=_LEASE_WAIT_SECONDS) as held:
            if not held:
                raise UnavailableError("Another process is still writing project files; try again.", code="busy")
            with self._store.read() as tx:
                affected = changes.scopes_with_deletions(tx, since)
                owners = {
                    self._own_folder / safe_name(one.user) / safe_name(one.project): one.id
                    for one in scopes.matching(tx)
                }
            # The last compaction may have deleted an empty scope, so that its folder no longer maps to any.
            forgotten = not affected <= set(owners.values())
            for folder in [*self._own_folder.glob("*/*/")]:
                if owners[folder] in affected if folder in owners else forgotten:
                    _remove_project_files(folder)
                    if folder in owners:
                        with self._store.read() as tx:
                            self._write_again(tx, owners[folder], folder)
                    if not any(folder.parent.iterdir()):
                        folder.parent.rmdir()

    def _turn(self) -> AbstractContextManager[bool]:
        """Take the lease on project files, unless this server writes none."""
        writes = self._keeps_files or self._settings.project_roots or self._settings.default_project_root
        return self._store.lease(_LEASE, wait=_LEASE_WAIT_SECONDS) if writes else nullcontext(False)

    def _write_again(self, tx: Reading, scope_id: int, folder: Path) -> None:
        sessions = sorted(one.seq for one in queries.of_kind(tx, [scope_id], SESSION_KIND, archived_too=True))
        states = (State(tx, stored) for stored in rows.by_seqs(tx, sessions).values())
        paged = {
            one.seq: state
            for state in states
            if state.project_root is None
            for one in state.members()
            if one.kind in ("iteration", "phase", "handoff", "run")
        }
        for seq in sorted(paged):  # sessions interleave, and the latest phase or run must end up on top
            place(folder, files_of(paged[seq], queries.records(tx, [seq])))

    def _folder(self, state: State) -> Path | None:
        session = state.record
        if state.project_root is not None:
            return self._allowed(state.project_root, session.user)
        if (default := self._settings.default_project_root) and self._may_use_default(default, session.user):
            return default
        if not self._keeps_files:
            return None
        with suppress(MemorydError):  # placing the files fails too, and hands them back
            make_private_folder(self._own_folder)
        return self._own_folder / safe_name(session.user) / safe_name(session.project)

    def _may_use_default(self, default: Path, user: str) -> bool:
        """Once keys keep users apart, one must not put notes where another's agent reads them."""
        is_own = user == (self._settings.user or DEFAULT_USER)
        return is_own or not self._keys_made() or self._allowed(str(default), user) is not None

    def _allowed(self, project_root: str, user: str) -> Path | None:
        """The root with its links resolved, if the innermost listed folder around it is open to this user."""
        if not self._settings.project_roots or not Path(project_root).is_absolute():
            return None
        real = Path(os.path.realpath(project_root))
        listed = [(Path(os.path.realpath(root.path)), root.user) for root in self._settings.project_roots]
        around = [(len(folder.parts), owner in (None, user)) for folder, owner in listed if real.is_relative_to(folder)]
        return real if around and max(around)[1] else None


def _remove_project_files(folder: Path) -> None:
    """Remove only our files: the state folder may be a home folder with a `projects` folder of its own."""
    for name in (RUNS, NOTES):
        with suppress(FileNotFoundError):
            shutil.rmtree(folder / name)
    for half_written in folder.glob(f".*{PARTIAL_SUFFIX}"):
        half_written.unlink()
    for emptied in ((folder / NOTES).parent, folder):
        with suppress(OSError):
            emptied.rmdir()
