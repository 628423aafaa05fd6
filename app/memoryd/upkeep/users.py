"""Listing users, and deleting one with all that is theirs.

One commit takes the user out of every read and ends their keys. Compaction then erases the database and the files
that follow it. What compaction never reads, such as set-aside copies, is cleaned here, in steps that can be repeated.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from memoryd.config import background
from memoryd.errors import MemorydError, StorageError, UnavailableError
from memoryd.records.core import Core, Service, handles, reads
from memoryd.records.idempotency import forget_receipts, idempotency_key_of, idempotent_in_steps
from memoryd.records.name_cursors import cursor_after, names_in
from memoryd.schemas.users import DeletedUser, DeleteUser, User, UserPage, UsersRequest
from memoryd.store import keys, users
from memoryd.store.database import Store
from memoryd.store.sqlite import db_file
from memoryd.store.transaction import Reading, Writing
from memoryd.system import hook_files
from memoryd.upkeep import backups, user_files
from memoryd.upkeep.keys import Keys
from memoryd.upkeep.mirror import Mirror
from memoryd.verbs import Call
from memoryd.verbs.users import UserVerbs

log = logging.getLogger("memoryd.records")

_LEASE = "users@files"
_LEASE_WAIT_SECONDS = 600

_Step = tuple[Path, Callable[[], object]]
"""A file or folder, and the function that takes a user out of it."""


class Users(Service):
    def __init__(self, core: Core, keys: Keys, mirror: Mirror) -> None:
        super().__init__(core)
        self._store, self._state_dir = core.store, core.settings.state_dir.resolve()
        self._keys, self._mirror = keys, mirror

    @reads(UserVerbs.list)
    def page(self, tx: Reading, call: Call[UsersRequest]) -> UserPage:
        project, limit = call.request.project, call.request.limit
        [after] = names_in(call.request.cursor, count=1)
        names = users.names_after(tx, after, project=project, limit=limit + 1)
        counts = defaultdict(list)
        for count in users.counts_of(tx, names[:limit], project=project):
            counts[count.user].append(count)
        return UserPage(
            users=[_summed(name, counts[name]) for name in names[:limit]],
            next_cursor=cursor_after(names[limit - 1]) if len(names) > limit else None,
        )

    @handles(UserVerbs.delete)
    def delete(self, call: Call[DeleteUser]) -> DeletedUser:
        assert call.user is not None, "a call checks the user in its path"
        if call.request.dry_run:
            with self._store.read() as tx:
                return _holdings(tx, call.user)
        return idempotent_in_steps(self._store, idempotency_key_of(call), DeletedUser, partial(self._delete, call.user))

    def _delete(self, user: str) -> DeletedUser:
        with self._store.read() as tx:
            sessions = users.sessions_of(tx, user)
        # First, because only the records say which sessions were the user's.
        hooks = hook_files.folder_in(self._state_dir)
        faults = self._attempt((hooks, partial(user_files.remove_hook_state, hooks, user, sessions)))
        names = hook_files.project_names_in(self._state_dir, user)
        faults += self._attempt((names, partial(names.unlink, missing_ok=True)))
        deleted = self._delete_from(self._store, user)
        with self._store.lease(_LEASE, wait=_LEASE_WAIT_SECONDS) as held:
            if not held:
                raise UnavailableError("Another user's files are still being deleted; try again.", code="busy")
            faults += self._attempt(*self._file_steps(user))
        return deleted.model_copy(update={"not_erased": faults})

    def _delete_from(self, store: Store, user: str) -> DeletedUser:
        def work(tx: Writing) -> tuple[DeletedUser, dict[str, int], list[int]]:
            held = _holdings(tx, user)
            forget_receipts(tx, user)
            ended = keys.forget_user(tx, user)
            left = users.detach_all(tx, user)
            users.ask_for_erasure(tx)
            return held, ended, left

        held, ended, left = store.write_at_length(work)
        self._keys.note_revoked(ended)
        try:
            store.remove_detached(left)
        except MemorydError as error:  # the deletion itself is committed
            log.warning("The rows of a deleted user stay until the next compaction: %s", error)
        return held

    def _file_steps(self, user: str) -> Iterator[_Step]:
        state_dir = self._state_dir
        yield state_dir / "files", partial(self._mirror.forget, user)
        for folder in sorted([*state_dir.glob("files-set-aside-*"), *state_dir.glob("set-aside-*/files")]):
            yield folder, partial(user_files.remove_jsonl, folder, user)
        for folder in sorted(state_dir.glob("set-aside-*/projects")):
            yield folder, partial(user_files.remove_project_files, folder, user)
        for database in backups.set_aside_databases(self._core.settings):
            yield database, partial(self._delete_from_file, database, user)
        if (live := backups.own_database(self._core.settings)) is not None:
            yield backups.staging_folder(live), partial(backups.discard_staging, live)
        yield background.log_file(state_dir), partial(user_files.remove_lines, background.log_file(state_dir), user)

    def _delete_from_file(self, database: Path, user: str) -> None:
        """No compaction will come to a database that was set aside, so it is erased at once."""
        if not any(user_files.mentions(part, user) for part in db_file.parts_of(database)):
            return
        if db_file.damage_in(database):
            raise StorageError("It is damaged.", code="database_damaged")
        with backups.open_file(database) as store:
            self._delete_from(store, user)
            store.remove_detached()
            store.write(partial(users.drop_empty_scopes, user=user))
            store.erase_deleted()

    def _attempt(self, *steps: _Step) -> list[str]:
        """One place that cannot be cleaned must not spare the others. No fault is quoted: it may name the user."""
        faults = []
        for path, step in steps:
            try:
                step()
            except (OSError, MemorydError) as error:
                is_inside = path.is_relative_to(self._state_dir)
                place = path.relative_to(self._state_dir if is_inside else path.parents[1]).as_posix()
                faults.append(f"{place}: {error.strerror if isinstance(error, OSError) else error.code}")
        return faults


def _summed(user: str, counts: list[users.ScopeCount]) -> User:
    return User(
        user=user,
        projects=len(counts),
        records=sum(count.live for count in counts),
        archived=sum(count.archived for count in counts),
    )


def _holdings(tx: Reading, user: str) -> DeletedUser:
    return DeletedUser(
        records=sum(count.live + count.archived for count in users.counts_of(tx, [user])),
        keys=len(keys.of_user(tx, user)),
        grants=sum(grant.user == user for key in keys.granted_by(tx, user) for grant in key.shared),
        not_erased=[],
    )
