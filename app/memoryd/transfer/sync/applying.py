"""Make a project's records say what the merged lines say."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from memoryd.records import dedup
from memoryd.records.change import key_holder
from memoryd.records.core import fields_without_secrets
from memoryd.records.succession import break_cycle
from memoryd.schemas.base import shown
from memoryd.schemas.records import RECORD_FIELDS, Record, same_json
from memoryd.schemas.sync import Problem, SyncReport
from memoryd.store import dedup_keys, rows
from memoryd.store.rows import Addition, Stored
from memoryd.store.scopes import Scope
from memoryd.store.transaction import Writing, chunks
from memoryd.store.versions import Version, made_here
from memoryd.transfer.sync.lines import Fields, fields_of
from memoryd.transfer.sync.merge import Held, Merged
from memoryd.transfer.sync.sharing import Outgoing, steers_agents


class Target(NamedTuple):
    id: str
    """In this store."""
    merged: Merged
    fields: Fields
    """With relations by their ids in this store."""
    held: list[Stored]
    """The records that have stood for it so far."""


class Applier:
    def __init__(
        self,
        tx: Writing,
        scope: Scope,
        report: SyncReport,
        outgoing: Outgoing,
        *,
        by: str,
        redacts: bool,
        shared: Collection[str],
    ) -> None:
        """`shared` is the ids whose relations the lines decide. A relation to any other record is left alone."""
        self._tx, self._scope, self._report, self._outgoing = tx, scope, report, outgoing
        self._by, self._redacts, self._shared = by, redacts, shared
        self.arrived: set[str] = set()
        """The ids of the rules and pinned records that are new or say something else."""
        self.removed: set[int] = set()
        self.is_complete = True

    def apply(self, targets: Sequence[Target], *, gone: Sequence[Stored]) -> list[tuple[Target, Stored]]:
        tx, linked = self._tx, {one.seq for target in targets for one in target.held}
        self._report.deleted = len(gone)
        self._remove(gone)
        done: list[tuple[Target, Stored]] = []
        changes: list[tuple[Target, Stored | None, list[Version]]] = []
        for target in targets:
            kept = next((one for one in target.held if one.record.id == target.id), None)
            versions = self._versions(target, kept)
            if versions and self._is_blocked(target, versions[-1].record, linked):
                done += [(target, one) for one in target.held[:1]]
            elif versions:
                changes.append((target, kept, versions))
            elif kept:
                done.append((target, kept))
        staying = {one.seq for _, one in done} | {kept.seq for _, kept, _ in changes if kept}
        self._remove(merged := [one for target in targets for one in target.held if one.seq not in staying])
        self._report.merged = len(merged)
        # Two records may have swapped keys.
        for _, kept, versions in changes:
            if kept and kept.record.key and _name(kept.record) != _name(versions[-1].record):
                rows.replace(tx, kept, kept.record.model_copy(update={"key": None}))
        written = [(target, self._update(kept, versions)) for target, kept, versions in changes if kept]
        written += self._add([(target, versions) for target, kept, versions in changes if kept is None])
        before = len(tx.pending)
        for _, stored in written:
            if stored.record.relations and (current := rows.record_at(tx, stored.seq)):
                break_cycle(tx, current)  # what it takes away travels as this store's edit
        self.is_complete &= len(tx.pending) == before
        return done + written

    def _versions(self, target: Target, kept: Stored | None) -> list[Version]:
        """The versions to store, ending with the current one. None if `kept` is right as it is."""
        former = kept or next(iter(target.held), None)
        record = self._record(target, former.record if former else None)
        losers = self._losers(target, record, former)
        is_same = former is not None and record.says_the_same_as(former.record)
        if steers_agents(target.fields) and not (former and _steers_alike(former.record, record)):
            self.arrived.add(target.id)
        if kept and is_same and not losers:
            state = kept.record.model_copy(
                update={name: getattr(record, name) for name in ("verified_at", "archived_at")}
            )
            return [] if state == kept.record else [kept.as_version()._replace(record=state)]
        versions = [] if former is None else [former.as_version()]
        if former and not kept:  # it takes another store's id, and its history comes along
            versions[:0] = (Version(one, {}) for one in rows.earlier_versions(self._tx, former.seq))
            versions = [one._replace(record=one.record.model_copy(update={"id": target.id})) for one in versions]
        for one in (*losers, record):
            parent = versions[-1] if versions else None
            numbered = one.model_copy(update={"version": parent.record.version + 1}) if parent else one
            versions.append(made_here(numbered, self._tx.origin, parent))
        return versions[1:] if kept else versions

    def _record(self, target: Target, local: Record | None) -> Record:
        """A field that the folder has only in redacted form, or not at all, keeps its text here."""
        fields = {name: value for name, value in target.fields.items() if name in RECORD_FIELDS}
        fields = fields_without_secrets(fields) if self._redacts else fields
        maker = target.merged.first.by
        values: dict[str, Any] = {
            "id": target.id,
            "version": 1,
            "user": self._scope.user,
            "project": self._scope.project,
        }
        values["synced_from"] = None if maker == self._by else maker
        if local is None:
            return Record.model_validate(fields | values)
        sent, own = self._outgoing(local), fields_of(local)
        fields |= {name: own[name] for name in sent.keys() & fields.keys() if same_json(sent[name], fields[name])}
        fields = {name: own[name] for name in own.keys() - sent.keys()} | fields
        if home := [one for one in own.get("relations", ()) if one["to"] not in self._shared]:
            relations = [*(one for one in fields.get("relations", ()) if one not in home), *home]
            is_unchanged = sorted(map(str, relations)) == sorted(map(str, own["relations"]))
            fields["relations"] = own["relations"] if is_unchanged else relations
        record = Record.model_validate(fields | values)
        # The archive is each store's own, but news brings a record back from it.
        is_archived = all(one.record.archived_at for one in target.held)
        if is_archived and record.says_the_same_as(local) and record.touched_at <= local.touched_at:
            record.archived_at = local.archived_at
        return record

    def _losers(self, target: Target, record: Record, former: Stored | None) -> list[Record]:
        """A version for each value that lost a conflict, unless the history has it."""
        if not target.merged.conflicts:
            return []
        history = [*rows.earlier_versions(self._tx, former.seq), former.record] if former else []
        seen = [*map(self._outgoing, history)]
        found = []
        for part, (_, *losers) in target.merged.conflicts.items():
            for loser in losers:
                if not any(same_json(value_at(fields, part), loser.of(part)) for fields in seen):
                    seen.append(fields := self._with_loser(fields_of(record), loser, target.merged))
                    fields = fields_without_secrets(fields) if self._redacts else fields
                    found.append(Record.model_validate(fields | record.model_dump(include=_PLACE)))
        return found

    def _with_loser(self, fields: Fields, loser: Held, merged: Merged) -> Fields:
        """With every contested value of that side."""
        for part in merged.conflicts:
            fields = with_value(fields, part, loser.of(part))
        return fields | {"updated_at": loser.line.fields["updated_at"]}

    def _is_blocked(self, target: Target, record: Record, linked: Collection[int]) -> bool:
        holder = key_holder(self._tx, record) if record.archived_at is None else None
        if holder is None or holder.seq in linked:
            return False
        reason = (
            f"The key {shown(record.key or '')} is held here by {holder.record.id}, which is not shared. Change it."
        )
        self._report.problems.append(Problem(file="", reason=reason))
        self.arrived.discard(target.id)
        self.is_complete = False
        return True

    def _update(self, kept: Stored, versions: list[Version]) -> Stored:
        *between, last = versions
        if dedup.is_rewritten(kept.record, last.record):
            dedup_keys.release(self._tx, kept.record.id)
        self._report.updated += 1
        return rows.replace(self._tx, kept, last, between=between)

    def _add(self, new: Sequence[tuple[Target, list[Version]]]) -> Iterator[tuple[Target, Stored]]:
        self._report.added = sum(not target.held for target, _ in new)
        for some in chunks(new):
            additions = [Addition(last, self._tx.analyze(last.record), earlier=earlier) for _, (*earlier, last) in some]
            yield from zip((target for target, _ in some), rows.add_all(self._tx, additions), strict=True)

    def _remove(self, records: Sequence[Stored]) -> None:
        rows.remove(self._tx, [rows.handle(one) for one in records])
        self.removed.update(one.seq for one in records)


_PLACE = {"id", "version", "user", "project", "synced_from"}
# What a context shows of a record, and what decides where and until when it is shown.
_STEERING = ("kind", "title", "content", "key", "status", "severity", "assignee", "pinned", "paths", "expires_at")


def value_at(fields: Fields, part: str) -> Any:
    name, _, entry = part.partition(".")
    return fields.get(name, {}).get(entry) if name == "metadata" else fields.get(part)


def with_value(fields: Fields, part: str, value: Any) -> Fields:
    """None removes it."""
    name, _, entry = part.partition(".")
    within, key = (fields.get(name, {}), entry) if name == "metadata" else (fields, part)
    changed = {one: item for one, item in (within | {key: value}).items() if one != key or value is not None}
    return fields | {name: changed} if name == "metadata" else changed


def _name(record: Record) -> tuple[str, str | None]:
    return record.kind, record.key


def _steers_alike(before: Record, after: Record) -> bool:
    return all(getattr(before, name) == getattr(after, name) for name in _STEERING)
