"""Keep `memory.jsonl` and `memory-archived.jsonl` in step with the database, by following the change log.

Each version has a line of its own, so an edit appends only itself. Read on its own with "the last line for an id
wins", each file gives exactly the records of its partition.
A file that is not as we left it, after a crash or an edit, is written again from the database.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from memoryd.errors import StorageError, UnavailableError
from memoryd.store import changes, file_states, meta, scans, scopes
from memoryd.store.changes import Change
from memoryd.store.database import Store
from memoryd.store.file_states import NO_FILE, FileState
from memoryd.store.scans import EVERY_VERSION
from memoryd.store.scopes import Scope
from memoryd.store.transaction import Partition, Reading, Writing
from memoryd.system.disk import PARTIAL_SUFFIX, make_private_folder, replacing
from memoryd.transfer.formats.json import native
from memoryd.upkeep import mirror_check, user_files
from memoryd.upkeep.mirror_folder import Folder

_LEASE = "files"
_POSITION = "files_position"
_BATCH = 1_000
_SLACK_BYTES = 8 * 2**20
_AUDITED_AT_A_TIME = 50


@dataclass
class _Lines:
    """What one file gains from a batch of changes."""

    departed: dict[int, str] = field(default_factory=dict)
    """The ids, by seq, of the records that have left it."""
    versions: dict[int, range] = field(default_factory=dict)
    """The versions to write, by seq."""
    outdate_others: bool = False


class Mirror:
    def __init__(self, store: Store, root: Path, *, on: bool = True) -> None:
        self._store = store
        self._on = on
        self._folder = Folder(root, store.id)
        self._audited_up_to = 0

    def follow(self, *, wait: float = 0) -> None:
        """Append what has changed, and check the next few scopes' files. Skipped while another process is at it."""
        if not self._on:
            return
        with self._turn(wait) as ours:
            if ours:
                position = self._catch_up()
                with self._store.read() as tx:
                    some = scopes.after(tx, self._audited_up_to, limit=_AUDITED_AT_A_TIME)
                self._audited_up_to = some[-1].id if len(some) == _AUDITED_AT_A_TIME else 0
                self._rewrite_where(some, _is_damaged, position)

    def lag(self, tx: Reading) -> int:
        return changes.head(tx) - meta.number(tx, _POSITION)

    def tidy(self) -> int:
        """Rewrite the files that hold outdated or deleted text, and count them. Forget empty scopes."""
        if not self._on:
            self._forget_empty()
            return 0
        with self._awaited_turn():
            position = self._catch_up()
            rewritten = 0
            for some in self._all_scopes():
                rewritten += self._rewrite_where(some, _is_untidy, position)
            self._forget_empty()
            for partial_file in self._folder.root.rglob(f".*{PARTIAL_SUFFIX}"):
                partial_file.unlink()
            return rewritten

    def forget(self, user: str) -> None:
        """Remove a deleted user's files, also those that no scope accounts for, or that were kept in the past."""
        if self._folder.root.is_dir():
            with self._awaited_turn():
                if self._on:
                    self._catch_up()  # or it would make the files again, to list the deletions
                user_files.remove_jsonl(self._folder.root, user)

    def differences(self) -> list[mirror_check.Difference] | None:
        """Read every file, and change nothing. None if the folder is not this store's."""
        with self._awaited_turn(), self._store.read() as tx:
            position = meta.number(tx, _POSITION)
            if position < changes.floor(tx) or not self._folder.is_ours(position):
                return None
            return list(mirror_check.differences(tx, self._folder, position))

    def mend(self, differences: Sequence[mirror_check.Difference]) -> None:
        """Write files again. One that holds anything the database does not is set aside first."""
        with self._awaited_turn():
            with self._store.read() as tx:
                position, aside = meta.number(tx, _POSITION), self._folder.aside(tx.moment)
            for path, partition, _, unknown, unreadable in differences:
                if (unknown or unreadable or partition is None) and path.exists():
                    make_private_folder(aside)
                    make_private_folder((kept := aside / path.relative_to(self._folder.root)).parent)
                    path.rename(kept)
                if partition is not None:
                    self._store.write(
                        partial(file_states.save, states={partition: self._rewrite(partition, path, position)})
                    )

    @contextmanager
    def _awaited_turn(self) -> Iterator[None]:
        with self._turn(wait=600) as ours:
            if not ours:
                raise UnavailableError("Another process is still writing the JSONL files; try again.", code="busy")
            yield

    @contextmanager
    def _turn(self, wait: float) -> Iterator[bool]:
        try:
            with self._store.lease(_LEASE, wait=wait) as held:
                yield held
        except OSError as error:
            raise StorageError(
                f"Cannot write the JSONL files under {self._folder.root}: {error.strerror}. The records are safe "
                "in the database, and the files catch up once this is mended.",
                code="files_unwritable",
            ) from error

    def _catch_up(self) -> int:
        """Returns the position in the change log that the files have reached."""
        with self._store.read() as tx:
            position, head, moment = meta.number(tx, _POSITION), changes.head(tx), tx.moment
        if self._folder.adopt(position=position, moment=moment):
            # Write the marker first, so that after a crash the folder is repaired and not taken for another store's.
            self._folder.mark(position)
            position = self._start_afresh(head)
        while position < head:
            with self._store.read() as tx:
                batch = changes.after(tx, position, limit=_BATCH)
            if batch:
                position = self._advance(batch[-1].position, self._append(batch) | self._after_moves(batch))
            else:
                position = self._start_afresh(head)
        return position

    def _start_afresh(self, head: int) -> int:
        for some in self._all_scopes():
            self._rewrite_where(some, lambda state, path: True, head)
        return self._advance(head, {})

    def _advance(self, position: int, states: dict[Partition, FileState]) -> int:
        def save(tx: Writing) -> None:
            file_states.save(tx, states)
            meta.put(tx, _POSITION, position)

        self._store.write(save)
        self._folder.mark(position)
        return position

    def _append(self, batch: list[Change]) -> dict[Partition, FileState]:
        with self._store.read() as tx:
            lines = _lines_for(batch, scans.is_archived(tx, list({change.seq for change in batch})))
            known = {scope_id: scopes.get(tx, scope_id) for scope_id in {partition.scope_id for partition in lines}}
            before = file_states.load(tx, list(known))
        states = {}
        # The archive first, so that a record being archived is always in at least one file.
        for partition in sorted(lines, key=lambda partition: not partition.archived):
            if (scope := known[partition.scope_id]) is None:
                continue
            path, state = self._folder.file(scope, archived=partition.archived), before.get(partition, NO_FILE)
            if _is_damaged(state, path) or _is_bloated(state, path):
                states[partition] = self._rewrite(partition, path, batch[-1].position)
                continue
            if not state.stamp:
                make_private_folder(path.parent)
                path.touch(mode=0o600)
            with path.open("ab") as file, self._store.read() as tx:
                file.writelines(map(native.deletion_line, lines[partition].departed.values()))
                file.writelines(map(native.version_line, scans.bodies(tx, lines[partition].versions)))
            untidy = state.untidy or lines[partition].outdate_others
            states[partition] = FileState(_stamp(path), state.tidy_size if untidy else path.stat().st_size, untidy)
        return states

    def _after_moves(self, batch: list[Change]) -> dict[Partition, FileState]:
        """Write the files of a project that was renamed or merged into, and then remove those of its former name."""
        with self._store.read() as tx:
            moved = [scopes.get(tx, change.scope_id) for change in batch if change.op == "move"]
        states = {}
        for scope in filter(None, moved):
            partitions = [Partition(scope.id, archived) for archived in (True, False)]
            for one in partitions:
                states[one] = self._rewrite(one, self._folder.file(scope, archived=one.archived), batch[-1].position)
            if not any(states[one].tidy_size for one in partitions):
                self._remove_files(scope)
                states |= dict.fromkeys(partitions, NO_FILE)
        return states

    def _rewrite_where(self, some: Sequence[Scope], needed: Callable[[FileState, Path], bool], position: int) -> int:
        with self._store.read() as tx:
            before = file_states.load(tx, [scope.id for scope in some])
        states = {}
        for scope in some:
            for partition in (Partition(scope.id, archived=True), Partition(scope.id, archived=False)):
                path = self._folder.file(scope, archived=partition.archived)
                if needed(before.get(partition, NO_FILE), path):
                    states[partition] = self._rewrite(partition, path, position)
        if states:
            self._store.write(partial(file_states.save, states=states))
        return len(states)

    def _rewrite(self, partition: Partition, path: Path, position: int) -> FileState:
        with closing(self._all_lines(partition, position)) as lines:
            if (first := next(lines, b"")) or path.exists():
                make_private_folder(path.parent)
                with replacing(path) as file:
                    file.writelines(chain([first], lines))
        return FileState(_stamp(path), path.stat().st_size, untidy=False) if path.exists() else NO_FILE

    def _all_lines(self, partition: Partition, position: int) -> Generator[bytes]:
        """Records and versions made after `position` are left to the log, or the file would hold them twice."""
        after = 0
        while True:
            with self._store.read() as tx:
                too_new = changes.first_added_after(tx, partition.scope_id, position)
                page = scans.seqs_after(tx, partition, after, limit=_BATCH)
                if not (page := [seq for seq in page if too_new is None or seq < too_new]):
                    return
                edits = changes.first_edits_after(tx, partition.scope_id, position)
                wanted = {seq: range(edits[seq]) if seq in edits else EVERY_VERSION for seq in page}
                yield from map(native.version_line, scans.bodies(tx, wanted))
            after = page[-1]

    def _all_scopes(self) -> Iterator[list[Scope]]:
        after = 0
        while True:
            with self._store.read() as tx:
                some = scopes.after(tx, after, limit=_BATCH)
            if not some:
                return
            yield some
            after = some[-1].id

    def _forget_empty(self) -> None:
        with self._store.read() as tx:
            empty = scopes.empty(tx)
        for scope in empty:
            self._remove_files(scope)
            self._store.write(partial(scopes.drop_if_empty, scope_id=scope.id))

    def _remove_files(self, scope: Scope) -> None:
        for archived in (True, False):
            (path := self._folder.file(scope, archived=archived)).unlink(missing_ok=True)
        with suppress(OSError):  # a folder stays if anything else is in it
            path.parent.rmdir()
            path.parent.parent.rmdir()


def _lines_for(batch: list[Change], archived: dict[int, bool]) -> dict[Partition, _Lines]:
    """`archived` says where each record is now, and lacks those that have been deleted."""
    lines: dict[Partition, _Lines] = defaultdict(_Lines)
    for change in batch:
        if change.op in ("publish", "retract", "move"):
            continue
        source = Partition(change.scope_id, bool(change.was_archived))
        target = Partition(change.scope_id, archived[change.seq]) if change.seq in archived else None
        if target != source:
            lines[source].departed[change.seq] = change.record_id
            lines[source].outdate_others = True
        if target is None:
            continue
        wanted = range(0 if change.op == "add" else change.version, change.version + 1)
        if target != source or change.op in ("archive", "restore"):
            wanted = EVERY_VERSION
        so_far = lines[target].versions.get(change.seq, wanted)
        lines[target].versions[change.seq] = range(min(so_far.start, wanted.start), max(so_far.stop, wanted.stop))
        lines[target].outdate_others |= target != source or change.op not in ("add", "update")
    return lines


def _is_damaged(state: FileState, path: Path) -> bool:
    return state.stamp != _stamp(path)


def _is_untidy(state: FileState, path: Path) -> bool:
    return state.untidy or _is_damaged(state, path)


def _is_bloated(state: FileState, path: Path) -> bool:
    """Each verifying, archiving or restoring appends a record again, which could fill the disk between compactions."""
    return state.untidy and path.stat().st_size > 2 * state.tidy_size + _SLACK_BYTES


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}"
