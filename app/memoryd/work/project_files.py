"""Decide where a session's project files may be written, and write them or hand them back."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from memoryd.errors import MemorydError, NotFoundError, UnavailableError
from memoryd.project.placing import place
from memoryd.records.core import Core
from memoryd.schemas.base import shown
from memoryd.schemas.records import DEFAULT_USER, Record
from memoryd.schemas.sessions import ROOT_NOT_ALLOWED, ProjectFile, SessionWrite
from memoryd.store import changes, rows, scopes
from memoryd.store.scopes import Scope
from memoryd.system.disk import make_private_folder
from memoryd.system.file_names import safe_name
from memoryd.work import project_erasure
from memoryd.work.project_pages import every_file_of, files_of
from memoryd.work.session_members import MemberCache
from memoryd.work.session_state import State

W = TypeVar("W", bound=SessionWrite)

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

    def deliver(self, result: W, record_ids: Sequence[str | None], cache: MemberCache) -> W:
        """The records are committed by now, so nothing that goes wrong here is an error."""
        try:
            with self._store.read() as tx:
                state = State.load(tx, result.session_id, user=None)
            folder = self._folder(state)
            # Read under the lease, so that of two racing writes the later state is the one left on disk.
            with nullcontext(False) if folder is None else self._turn(folder) as held:
                with self._store.read() as tx:
                    state = State.load(tx, result.session_id, user=None, cache=cache)
                    records = [found.record for one in record_ids if one and (found := rows.by_id(tx, one))]
                    handoff = state.single("handoff")
                    files = files_of(state, [*records, *([handoff.record] if handoff else [])])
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
        """Files in the state folder must not outlive their records: check them wherever one was deleted."""
        if not self._own_folder.is_dir():
            return
        with self._store.read() as tx:
            affected = [scopes.get(tx, scope_id) for scope_id in changes.scopes_with_deletions(tx, since)]
            folders = {self._own_folder_of(one) for one in affected if one}
            # The last compaction may have deleted an empty scope, so that its folder no longer maps to any.
            if None in affected:
                folders |= {*self._own_folder.glob("*/*/")} - {*map(self._own_folder_of, scopes.matching(tx))}
        for folder in sorted(folders):
            self._erase_in(folder)

    def _erase_in(self, folder: Path) -> None:
        # Under the lease even if there is no folder yet: a write that began before the deletion may be making it.
        with self._awaited_turn(folder):
            found = project_erasure.survey(folder)
        # The long part holds up nobody. Whatever is written meanwhile is made from what the deletion left.
        outdated = [
            session
            for session, files in found.items()
            if project_erasure.is_outdated(files, self._due_in(folder, session))
        ]
        for session in outdated:
            self._write_where_it_moved(session, folder)
        with self._awaited_turn(folder):
            if outdated:
                project_erasure.mend(folder, outdated, partial(self._due_in, folder))
            project_erasure.prune(folder)

    def _write_where_it_moved(self, session_id: str, former: Path) -> None:
        """The files of a session whose project was renamed go to the folder of the new name."""
        try:
            with self._store.read() as tx:
                folder = self._own_folder_of(State.load(tx, session_id, user=None).record)
        except NotFoundError:
            return
        if folder != former:
            with self._awaited_turn(folder):
                place(folder, self._due_in(folder, session_id))

    def _due_in(self, folder: Path, session_id: str) -> list[ProjectFile]:
        with self._store.read() as tx, suppress(NotFoundError):
            state = State.load(tx, session_id, user=None)
            if self._own_folder_of(state.record) == folder:
                return every_file_of(state)
        return []

    def _turn(self, folder: Path) -> AbstractContextManager[bool]:
        """Each folder has its own lease, so that nobody waits for another project's files."""
        digest = hashlib.sha256(os.fsencode(os.path.realpath(folder).casefold())).hexdigest()[:16]
        return self._store.lease(f"project-files@{digest}", wait=_LEASE_WAIT_SECONDS)

    @contextmanager
    def _awaited_turn(self, folder: Path) -> Iterator[None]:
        with self._turn(folder) as held:
            if not held:
                raise UnavailableError("Another process is still writing project files; try again.", code="busy")
            yield

    def _own_folder_of(self, owner: Scope | Record) -> Path:
        return self._own_folder / safe_name(owner.user) / safe_name(owner.project)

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
        return self._own_folder_of(session)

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
