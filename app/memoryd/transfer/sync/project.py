"""One sync of one project, inside a write: take this store's edits as lines, merge, and make the records match."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from memoryd.schemas.records import Record
from memoryd.schemas.sync import SyncReport
from memoryd.store import rows, synced
from memoryd.store.rows import Stored
from memoryd.store.scopes import Scope
from memoryd.store.transaction import Writing
from memoryd.transfer.imports.identity import derived_id
from memoryd.transfer.sync.applying import Applier, Target
from memoryd.transfer.sync.folder import Folder
from memoryd.transfer.sync.lines import Deletion, Fields, Line, digest
from memoryd.transfer.sync.merge import Merged, records_of
from memoryd.transfer.sync.sharing import Outgoing, Sharing
from memoryd.transfer.sync.state import State, base_of


class ProjectSync:
    def __init__(self, tx: Writing, scope: Scope, sharing: Sharing, *, by: str, origin: str, redacts: bool) -> None:
        self._tx, self._scope, self._sharing, self._by, self._redacts = tx, scope, sharing, by, redacts
        self._origin = origin
        self._rows = {row.id: row for row in synced.all_rows(tx, scope.id)}
        linked = {row.seq for row in self._rows.values() if row.seq is not None}
        found = synced.records(tx, scope.id, without_kinds=sharing.kinds_left_out, besides=linked)
        self._stored = {one.seq: one for one in found}
        here = [row for row in self._rows.values() if row.seq in self._stored]
        self._seq_of = {row.id: row.seq for row in here if row.seq is not None}
        """For each shared id, the record that stands for it here."""
        self._states = {self._seq_of[row.id]: State.from_text(row.state) for row in here if row.state}
        self._shared_id = {self._stored[self._seq_of[row.id]].record.id: row.id for row in here if row.state}
        self._unreported = {row.seq for row in here if row.unreported}
        self._deleted = self._rows.keys() - self._seq_of.keys()
        self._untouched = {seq for seq, state in self._states.items() if state.body == digest(self._stored[seq].body)}
        self._outgoing = Outgoing()
        self.is_complete = True
        """False if the next sync has something left to do."""

    def run(self, folder: Folder, report: SyncReport) -> None:
        known = {line.text: line for state in self._states.values() for line in state.merged.lines}
        contents = folder.contents(known, self._sharing.refusal)
        theirs = [item for item in contents.items.values() if isinstance(item, Line)]
        self._deleted |= {item.id for item in contents.items.values() if isinstance(item, Deletion)}
        ours = self._own_lines({one for line in theirs for one in line.ids} | self._deleted)
        records = records_of(chain(ours, theirs), self._deleted)
        self._apply(records, report)
        lines = (line for record in records for line in record.lines if self._sharing.allows(line.fields))
        texts = {item.text for item in chain[Line | Deletion](lines, map(Deletion, self._deleted))}
        # A line that no other file has is ours, or its own store's file is missing. Either way, it must be here.
        mine = {text for text in texts if text in contents.own or text not in contents.others}
        report.sent = len(mine - contents.own)
        folder.replace_own(mine)

    def _own_lines(self, in_folder: Collection[str]) -> list[Line]:
        """All that this store knows, with its edits since the last sync."""
        for seq, one in self._stored.items():
            if seq in self._states:
                continue
            shared_id = self._id_to_share(one.record.id)
            is_live_or_known = one.record.archived_at is None or shared_id in in_folder
            if is_live_or_known and self._sharing.allows(self._outgoing(one.record)):
                self._shared_id[one.record.id], self._seq_of[shared_id] = shared_id, seq
        archived: dict[tuple[str, str | None], State] = {
            (one.record.kind, one.record.key): state
            for seq, state in self._states.items()
            if (one := self._stored[seq]).record.archived_at and one.record.key
        }
        found: list[Line] = []
        for seq in sorted(set(self._seq_of.values())):
            stored = self._stored[seq]
            if seq in self._untouched and not stored.record.relations:
                found += self._states[seq].merged.lines
                continue
            now = self._with_shared_relations(self._outgoing(stored.record))
            if state := self._states.get(seq):
                found += state.with_edits(self._with_unseen_relations(now, state), by=self._by).lines
            elif predecessor := archived.get((stored.record.kind, stored.record.key)):
                found += predecessor.merged.edited(now, by=self._by, also=[self._shared_id[stored.record.id]]).lines
            else:
                found += self._first_lines(stored, now)
        return found

    def _id_to_share(self, record_id: str) -> str:
        """An import gives a deleted record its old id again. In a store that knew of the deletion, it is new."""
        if record_id in self._rows:
            while record_id in self._deleted:
                record_id = derived_id(("", ""), f"again:{record_id}")  # the same in every store that imports it
        return record_id

    def _first_lines(self, stored: Stored, now: Fields) -> list[Line]:
        """By way of its history, so that a copy which another store once imported is known to be older."""
        record = stored.record
        earlier = rows.earlier_versions(self._tx, stored.seq) if record.version > 1 else ()
        first, *later = *(self._with_shared_relations(self._outgoing(one)) for one in earlier), now
        by = record.synced_from or self._by
        merged = Merged([Line(frozenset([self._shared_id[record.id]]), first, by, self._origin, None, {})])
        for fields in later:
            merged = merged.edited(fields, by=by)
        return merged.lines

    def _with_shared_relations(self, fields: Fields) -> Fields:
        """A relation to a record that stays home stays home too."""
        ids = self._shared_id
        return _with_relations(fields, (one | {"to": ids[one["to"]]} for one in _relations(fields) if one["to"] in ids))

    def _with_unseen_relations(self, fields: Fields, state: State) -> Fields:
        """An edit of the relations must not drop one whose record has yet to arrive."""
        if "relations" not in state.edited_in(fields):
            return fields
        unseen = (one for one in _relations(state.merged.fields) if one["to"] not in self._rows)
        return _with_relations(fields, chain(_relations(fields), unseen))

    def _apply(self, records: list[Merged], report: SyncReport) -> None:
        tx, deleted = self._tx, self._deleted
        ids = {record: sorted(record.ids - deleted) for record in records}
        home_of = {one: record for record in records for one in ids[record]}
        held: defaultdict[Merged | None, list[Stored]] = defaultdict(list)
        for seq, shared in self._ids_by_record().items():
            held[next((home_of[one] for one in shared if one in home_of), None)].append(self._stored[seq])
        local_id = self._local_ids(ids)
        to_local = {one: local_id[record] for one, record in home_of.items()}
        of_this_sync = {*self._shared_id, *to_local.values(), *deleted}
        targets = []
        due = [record for record in records if not self._is_as_it_was(record, held[record])]
        for record in sorted(due, key=lambda record: (record.first.time("created_at"), ids[record])):
            arrived = (one | {"to": to_local[one["to"]]} for one in _relations(record.fields) if one["to"] in to_local)
            targets.append(Target(local_id[record], record, _with_relations(record.fields, arrived), held[record]))
        applier = Applier(
            tx, self._scope, report, self._outgoing, by=self._by, redacts=self._redacts, shared=of_this_sync
        )
        results = applier.apply(targets, gone=held[None])
        self.is_complete = applier.is_complete

        self._shared_id = {local_id[record]: ids[record][0] for record in records}
        new = [synced.Row(one, None) for one in deleted]
        for target, stored in results:
            main, *others = ids[target.merged]
            unreported = target.id in applier.arrived or any(one.seq in self._unreported for one in target.held)
            state = State(target.merged, self._base(stored.record), digest(stored.body))
            new.append(synced.Row(main, stored.seq, state.to_text(), bool(target.merged.conflicts), unreported))
            new += [synced.Row(one, stored.seq) for one in others]
        # A removal has emptied the rows of its record.
        removed = {row.id for row in self._rows.values() if row.seq in applier.removed}
        if changed := [row for row in new if row != self._rows.get(row.id) or row.id in removed]:
            synced.save(tx, self._scope.id, changed)
            synced.outdate_fingerprints(tx, self._scope.id)

    def _is_as_it_was(self, record: Merged, held: list[Stored]) -> bool:
        """A relation depends on its other record too, so one that has any is always looked at."""
        return (
            len(held) == 1
            and held[0].seq in self._untouched
            and record.lines == self._states[held[0].seq].merged.lines
            and record.ids.isdisjoint(self._deleted)
            and not (held[0].record.relations or "relations" in record.fields)
        )

    def _ids_by_record(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for shared_id, seq in sorted(self._seq_of.items()):
            found[seq].append(shared_id)
        return found

    def _local_ids(self, ids: dict[Merged, list[str]]) -> dict[Merged, str]:
        """A record has the same id in every store, unless one that is no part of this sync has it here."""
        linked = set(self._seq_of.values())
        wanted = [main for main, *_ in ids.values() if main not in self._shared_id]
        taken = {one for one, seq in rows.seqs_of(self._tx, wanted).items() if seq not in linked}
        in_use = {shared: local for local, shared in self._shared_id.items()}
        scope = self._scope.user, self._scope.project
        return {
            record: in_use.get(main) or (derived_id(scope, f"sync:{main}") if main in taken else main)
            for record, (main, *_) in ids.items()
        }

    def _base(self, record: Record) -> dict[str, str]:
        return base_of(self._with_shared_relations(self._outgoing(record)))


def _relations(fields: Fields) -> list[dict[str, str]]:
    return list(fields.get("relations", ()))


def _with_relations(fields: Fields, relations: Iterable[dict[str, str]]) -> Fields:
    distinct = list({(one["type"], one["to"]): one for one in relations}.values())
    if distinct == fields.get("relations", []):
        return fields
    return {name: value for name, value in (fields | {"relations": distinct}).items() if value != []}
