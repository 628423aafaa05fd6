"""Sync a project with a folder, and tend what a sync leaves to a person."""

import getpass
import os
from contextlib import nullcontext, suppress
from pathlib import Path

from memoryd.capture.excerpts import opening_words
from memoryd.errors import ConflictError, InvalidInputError, UnavailableError
from memoryd.records.change import Changes
from memoryd.records.core import Core, Service, reads, writes
from memoryd.records.read import require
from memoryd.schemas.base import shown
from memoryd.schemas.records import DEFAULT_USER, Record, RecordFields
from memoryd.schemas.sync import (
    Acknowledge,
    Acknowledged,
    Arrival,
    Conflict,
    Settle,
    Side,
    SyncOptions,
    SyncReport,
    SyncScope,
    SyncStatus,
)
from memoryd.store import rows, scopes, synced
from memoryd.store.synced import SyncFolder
from memoryd.store.transaction import Reading, Writing
from memoryd.system import hook_files
from memoryd.system.file_names import safe_name
from memoryd.transfer.sync.applying import with_value
from memoryd.transfer.sync.folder import Folder, alike, is_a_projects_part, name_for, projects_in
from memoryd.transfer.sync.lines import digest, fields_of
from memoryd.transfer.sync.merge import Held
from memoryd.transfer.sync.project import ProjectSync
from memoryd.transfer.sync.sharing import Sharing, outgoing
from memoryd.transfer.sync.state import State, base_of
from memoryd.verbs import Call
from memoryd.verbs.sync import SyncVerbs

_WAIT_SECONDS = 120
_HEADLINE = 80
_RULE = 300


class Syncs(Service):
    def __init__(self, core: Core, changes: Changes) -> None:
        super().__init__(core)
        self._changes = changes
        # With the folder, since a copy of a store has its id.
        self._writer = digest(core.store.id, ascii(str(core.settings.state_dir.resolve())))

    def folders(self, scope: SyncScope) -> list[Path]:
        """Those that this project has been synced with from this machine."""
        return [Path(one.path) for one in self._folders(scope)]

    def folders_for_hooks(self, scope: SyncScope) -> list[Path]:
        """Not one that has become a link, nor one without the project's part.

        That may be an older branch, or another repository that was cloned to the same place.
        """
        roots = (Path(one.path) for one in self._folders(scope) if Path(one.path, one.name).is_dir())
        return [root for root in roots if root.resolve() == root]

    def _folders(self, scope: SyncScope) -> list[SyncFolder]:
        with self._core.store.read() as tx:
            return [one for one in synced.folders(tx, _scope_id(tx, scope)) if one.writer == self._writer]

    def forget(self, root: Path, scope: SyncScope) -> bool:
        def work(tx: Writing) -> bool:
            scope_id = _scope_id(tx, scope)
            if scope_id and (known := self._known(tx, scope_id, root.resolve())):
                synced.drop_folder(tx, scope_id, known)
                return True
            return False

        return self._core.store.write(work)

    def run(self, root: Path, options: SyncOptions) -> SyncReport:
        root, store = _checked(root), self._core.store
        if not self._core.settings.enabled:
            raise InvalidInputError.at("enabled", "is false, so nothing is synced")
        with store.lease(f"sync@{digest(ascii(str(root)))}", wait=_WAIT_SECONDS) as held:
            if not held:
                raise UnavailableError(f"Another sync with {root} is still running; try again.", code="busy")
            with store.read() as tx:
                options.project = scopes.present_name(tx, options.user, options.project)
                scope_id = scopes.find(tx, options.user, options.project)
                known, present = self._known(tx, scope_id, root), projects_in(root)
                wanted = self._wanted(root, options, known, _name_in_folder(tx, options, known, present))
                left = _names_left(tx, options, known, wanted) & set(present)
                own_file = f"{safe_name(_person(options.user))[:40]}-{self._writer}"
                folder = Folder(root, wanted.name, own_file)
                report = SyncReport(folder=str(root), project=options.project, dry_run=options.dry_run)
                report.other_projects = [] if wanted.name in present else alike(wanted.name, present)
                is_whole = folder.exists and not folder.problems
                if scope_id and is_whole and known == _with_fingerprint(wanted, tx, scope_id, folder):
                    return _with_waiting(report, tx, scope_id)
            store.write_at_length(lambda tx: self._merge(tx, options, wanted, folder, report))
            if not options.dry_run:
                hook_files.sync_mark_in(self._core.settings.state_dir).touch(mode=0o600)
                folder.save()
                for name in left:  # no deletion would reach the file there
                    Folder(root, name, own_file).remove_own()
        return report

    def _merge(self, tx: Writing, options: SyncOptions, wanted: SyncFolder, folder: Folder, report: SyncReport) -> None:
        with tx.undone() if options.dry_run else nullcontext():
            scope = scopes.get(tx, scopes.ensure(tx, options.user, options.project))
            assert scope is not None
            sharing, redacts = Sharing(wanted.include.split()), self._core.settings.redact_secrets
            sync = ProjectSync(tx, scope, sharing, by=_person(options.user), origin=self._writer, redacts=redacts)
            sync.run(folder, report)
            report.problems += folder.problems
            # A problem is named again at every sync, until it is gone.
            is_done = sync.is_complete and not report.problems
            synced.save_folder(tx, scope.id, _with_fingerprint(wanted, tx, scope.id, folder) if is_done else wanted)
            _with_waiting(report, tx, scope.id)

    def _known(self, tx: Reading, scope_id: int | None, root: Path) -> SyncFolder | None:
        return next((one for one in synced.folders(tx, scope_id) if one[:2] == (self._writer, str(root))), None)

    def _wanted(self, root: Path, options: SyncOptions, known: SyncFolder | None, name: str) -> SyncFolder:
        include = known.include if known and options.include is None else " ".join(sorted({*(options.include or ())}))
        return SyncFolder(self._writer, str(root), name, include, "")

    @reads(SyncVerbs.status)
    def status(self, tx: Reading, call: Call[SyncScope]) -> SyncStatus:
        scope_id = scopes.find(tx, call.request.user, call.request.project)
        conflicts, arrivals = _waiting(tx, scope_id) if scope_id else ([], [])
        return SyncStatus(synced=bool(synced.folders(tx, scope_id)), conflicts=conflicts, arrivals=arrivals)

    @writes(SyncVerbs.acknowledge)
    def acknowledge(self, tx: Writing, call: Call[Acknowledge]) -> Acknowledged:
        if (scope_id := scopes.find(tx, call.request.user, call.request.project)) is None:
            return Acknowledged(ids=[])
        ids = [one.id for one in _waiting(tx, scope_id)[1] if call.request.ids is None or one.id in call.request.ids]
        seqs = set(rows.seqs_of(tx, ids).values())
        told = [row._replace(unreported=False) for row in synced.waiting(tx, scope_id) if row.seq in seqs]
        synced.save(tx, scope_id, told)
        return Acknowledged(ids=ids)

    @writes(SyncVerbs.settle)
    def settle(self, tx: Writing, call: Call[Settle]) -> Record:
        stored = require(tx, call.id, user=call.user)
        row = synced.of_record(tx, stored.seq)
        if row is None or row.state is None or not row.conflicted:
            if call.request.take:
                raise ConflictError("This record has no sync conflict any more.", record=stored.record)
            return self._core.policy.marked(stored.record, tx.now)
        state, fields = State.from_text(row.state), fields_of(stored.record)
        for part in call.request.take:
            if part not in state.merged.conflicts:
                raise InvalidInputError.at("take", f"names {shown(part)}, which is not in conflict")
            fields = with_value(fields, part, state.merged.conflicts[part][1].of(part))
        taken = RecordFields.parse(fields)
        names = {part.partition(".")[0] for part in call.request.take}
        record = self._changes.revise(tx, stored, {name: getattr(taken, name) for name in names}).record
        # Relations are left for the next sync, which knows which of them are shared.
        now = {name: value for name, value in outgoing(record).items() if name != "relations"}
        relations = {name: value for name, value in state.base.items() if name == "relations"}
        without = State(state.merged, {name: value for name, value in state.base.items() if name != "relations"})
        settled = State(without.with_edits(now, by=_person(record.user), settling=True), base_of(now) | relations)
        synced.save(tx, stored.scope_id, [row._replace(state=settled.to_text(), conflicted=False)])
        synced.outdate_fingerprints(tx, stored.scope_id)
        return self._core.policy.marked(record, tx.now)


def _scope_id(tx: Reading, scope: SyncScope) -> int | None:
    return scopes.find(tx, scope.user, scopes.present_name(tx, scope.user, scope.project))


def _name_in_folder(tx: Reading, options: SyncOptions, known: SyncFolder | None, present: list[str]) -> str:
    """A rename is this store's own affair, so in a folder the project keeps the name that the others know."""
    if options.name:
        return name_for(options.name, present)
    if known:
        return known.name
    projects = options.project, *scopes.former_names_of(tx, options.user, options.project)
    names = [name_for(project, present) for project in projects]
    return next((name for name in names if name in present), names[0])


def _names_left(tx: Reading, options: SyncOptions, known: SyncFolder | None, wanted: SyncFolder) -> set[str]:
    """Those that the project may have had in the folder, before a merge or before it was given another there."""
    former = scopes.former_names_of(tx, options.user, options.project)
    names = [*(name_for(project, ()) for project in former), (known or wanted).name]
    return {name for name in names if name.casefold() != wanted.name.casefold()}


def conflicts_in(tx: Reading, scope_id: int) -> list[Conflict]:
    return _waiting(tx, scope_id)[0]


def _checked(root: Path) -> Path:
    root = root.resolve()
    if not str(root).isprintable():
        raise InvalidInputError.at("folder", "has a name that is not printable text")
    if os.path.lexists(root) and not root.is_dir():
        raise InvalidInputError.at(str(root), "is a file; name a folder")
    if is_a_projects_part(root):
        raise InvalidInputError.at(str(root), "is one project's part of a sync folder; name the folder above it")
    return root


def _person(user: str) -> str:
    """Most people never choose a user, and `default` would not say whose a record is."""
    with suppress(OSError, KeyError):
        return getpass.getuser() if user == DEFAULT_USER else user
    return user


def _with_fingerprint(wanted: SyncFolder, tx: Reading, scope_id: int, folder: Folder) -> SyncFolder:
    records = synced.records_digest(tx, scope_id, without_kinds=Sharing(wanted.include.split()).kinds_left_out)
    return wanted._replace(fingerprint=records + folder.digest)


def _with_waiting(report: SyncReport, tx: Reading, scope_id: int) -> SyncReport:
    report.conflicts, report.arrivals = _waiting(tx, scope_id)
    return report


def _waiting(tx: Reading, scope_id: int) -> tuple[list[Conflict], list[Arrival]]:
    conflicts, arrivals = [], []
    for row in synced.waiting(tx, scope_id):
        if row.seq is None or row.state is None or (record := rows.record_at(tx, row.seq)) is None:
            continue
        state, text = State.from_text(row.state), ": ".join(filter(None, (record.title, record.content)))
        edited = state.edited_in(outgoing(record))  # which settles it, as the next sync will find
        for part, (kept, *others) in state.merged.conflicts.items():
            if part.partition(".")[0] not in edited:
                sides = {"kept": _side(kept, part), "others": [_side(one, part) for one in others]}
                conflicts.append(Conflict(id=record.id, headline=opening_words(text, _HEADLINE), field=part, **sides))
        if row.unreported:
            line = state.merged.lines[0]
            about = record.model_dump(include={"id", "kind", "pinned"})
            arrivals.append(Arrival(**about, by=line.edited_by or line.by, text=opening_words(text, _RULE)))
    return conflicts, arrivals


def _side(held: Held, part: str) -> Side:
    line = held.line
    return Side(value=held.of(part), by=line.edited_by or line.by, at=line.fields["updated_at"])
