"""Renaming a project, and merging one into another. A rename is a merge into a name that holds nothing."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from memoryd.errors import ConflictError, InvalidInputError, NotFoundError
from memoryd.records import dedup
from memoryd.records.change import Changes
from memoryd.records.core import Core, Service, handles
from memoryd.records.idempotency import idempotency_key_of, idempotent
from memoryd.schemas.base import shown, suggestion
from memoryd.schemas.keys import ApiKey
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.projects import KeyClash, MergeProject, MovedProject, RenameProject
from memoryd.schemas.records import Record
from memoryd.store import keys, moves, rows, scopes, synced
from memoryd.store.scopes import Scope
from memoryd.store.transaction import Reading, Writing
from memoryd.verbs import Call, Verbs

_KEY_START = 180  # with a project's name and a number, it is still a valid key
_MOST_NAMED = 5
_PLACE_AND_AGE = {"id", "version", "project", "created_at", "updated_at", "verified_at", "synced_from"}

Move = RenameProject | MergeProject


class _Plan(NamedTuple):
    source: Scope
    report: MovedProject
    yielding: dict[int, tuple[str, bool]]
    """By seq, for each record that gives up its key: its project, and whether it says the same as the other."""


class ProjectMoves(Service):
    def __init__(self, core: Core, changes: Changes) -> None:
        super().__init__(core)
        self._changes = changes

    @handles(Verbs.rename_project)
    def rename(self, call: Call[RenameProject]) -> MovedProject:
        return self._run(call)

    @handles(Verbs.merge_project)
    def merge(self, call: Call[MergeProject]) -> MovedProject:
        return self._run(call)

    def _run(self, call: Call[RenameProject] | Call[MergeProject]) -> MovedProject:
        work = partial(self._move, request=call.request)
        return self._core.store.write_at_length(idempotent(idempotency_key_of(call), MovedProject, work))

    def _move(self, tx: Writing, request: Move) -> MovedProject:
        source, report, yielding = _plan(tx, request)
        if request.dry_run or source.project == report.to:
            return report
        moves.move(tx, source, report.to, yielding=yielding, dedup_key=dedup.dedup_key)
        for seq, (project, is_the_same) in yielding.items():
            one = rows.by_seqs(tx, [seq])[seq]
            if is_the_same:
                rows.replace(tx, one, one.record.model_copy(update={"archived_at": tx.moment}))
            else:
                self._changes.revise(tx, one, {"key": _free_key(tx, one.record, project)})
        return report


def _plan(tx: Reading, request: Move) -> _Plan:
    user, renames = request.user, isinstance(request, RenameProject)
    field, name = ("to", request.to) if isinstance(request, RenameProject) else ("into", request.into)
    if GLOBAL in (request.project, name):
        reason = "must not be global, which every project reads"
        raise InvalidInputError.at("project" if request.project == GLOBAL else field, reason)
    source = _require(tx, user, scopes.present_name(tx, user, request.project))
    if not renames:  # a rename takes a former name back into use
        name = scopes.present_name(tx, user, name)
    target = scopes.named(tx, user, name)
    target_id = target.id if target else None
    report = MovedProject(user=user, project=request.project, to=name, records=0, dry_run=request.dry_run)
    if target == source:
        if request.project == name and name == getattr(request, field):
            raise InvalidInputError.at(field, "must name another project")
        return _Plan(source, report, {})
    if source.project != request.project and not renames:
        raise scopes.Renamed(user, request.project, source.project)
    joins = moves.record_count(tx, target_id) > 0
    if renames and joins:
        raise ConflictError(f"The project {shown(name)} has records already. To join the two, merge them.")
    _require_no_wider_key(tx, source, name, joins=joins)
    report.project, report.records = source.project, moves.record_count(tx, source.id)
    if not (renames or joins):
        report.warnings.append(f"The project {shown(name)} holds no records, so this is a rename.")
    report.warnings += _sync_warnings(tx, source.id, target_id)
    if both := moves.sessions_in_both(tx, source.id, target_id):
        names = ", ".join(map(shown, both[:_MOST_NAMED])) + ", and more" * (len(both) > _MOST_NAMED)
        report.warnings.append(f"A session or thread that is in both projects becomes one: {names}.")
    yielding = {}
    for pair in moves.key_clashes(tx, source.id, target_id):
        found = rows.by_seqs(tx, pair)
        other, kept = sorted((found[seq] for seq in pair), key=lambda one: one.record.updated_at)
        is_the_same = _said(kept.record) == _said(other.record)
        yielding[other.seq] = other.record.project, is_the_same
        report.clashes.append(KeyClash(kept=kept.record.id, other=other.record.id, archived=is_the_same))
    return _Plan(source, report, yielding)


def _require(tx: Reading, user: str, project: str) -> Scope:
    scope = scopes.named(tx, user, project)
    if scope is None or not (moves.record_count(tx, scope.id) or synced.folders(tx, scope.id)):
        others = [one.project for one in scopes.matching(tx, user=user) if one.project != project]
        hint = suggestion(project, others) or "."
        raise NotFoundError(f"The user {shown(user)} has no records in a project {shown(project)}{hint}")
    return scope


def _require_no_wider_key(tx: Reading, source: Scope, name: str, *, joins: bool) -> None:
    """A key keeps the name that it was made with, and reaches wherever that leads."""

    def gains(project: str) -> bool:
        before = scopes.present_name(tx, source.user, project)
        return joins if before == source.project else name in (project, before)

    live = (key for key in keys.every(tx) if key.revoked_at is None)
    if wider := [key.id for key in live if any(map(gains, _projects_named_by(key, source.user)))]:
        raise ConflictError(
            f"API keys that are limited to one of these projects, or have a grant to it, would reach the other's "
            f"records. Revoke them first, and make new ones afterwards: {', '.join(wider)}."
        )


def _projects_named_by(key: ApiKey, user: str) -> Iterator[str]:
    if key.user in (None, user):
        if key.project is None:
            return
        yield key.project
    yield from (grant.project for grant in key.shared if grant.user == user)


def _sync_warnings(tx: Reading, source: int, target: int | None) -> Iterator[str]:
    ours, theirs = ({(one.writer, one.path): one.name for one in synced.folders(tx, at)} for at in (source, target))
    for scope_id, own, others in ((source, ours, theirs), (target, theirs, ours)):
        if set(others.items()) - set(own.items()) and moves.record_count(tx, scope_id):
            yield "The next sync shares the records of both projects with the folders of either."
            break
    for left, kept in sorted({(name, theirs[at]) for at, name in ours.items() if theirs.get(at, name) != name}):
        yield f"In the sync folder, {shown(kept)} goes on and {shown(left)} does not. Ask the others to merge them too."


def _said(record: Record) -> str:
    return record.model_dump_json(exclude=_PLACE_AND_AGE)


def _free_key(tx: Reading, record: Record, former: str) -> str:
    """`deploy` from the project `shop` becomes `deploy@shop`."""
    first = f"{(record.key or '')[:_KEY_START]}@{former}"
    choices = (first if number == 1 else f"{first}~{number}" for number in count(1))
    holder = partial(rows.by_key, tx, user=record.user, project=record.project, kind=record.kind)
    return next(key for key in choices if holder(key=key) is None)
