"""What becomes of another tool's entries as they arrive, whatever their format.

What its source has deleted or replaced is not live. The rest does not age out for the time that it spent elsewhere.
Text that lookup will not find is named in the report.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from memoryd.records.lifetimes import Policy
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import RECORD_FIELDS, SESSION_KIND, Record
from memoryd.schemas.transfer import AT_SOURCE, DELETED, Import
from memoryd.store import rows, scopes
from memoryd.store.database import Store
from memoryd.system.clock import DAY, from_micros, to_micros
from memoryd.transfer.formats import field_values, prose, retirement, times
from memoryd.transfer.formats.entries import (
    Deletion,
    Found,
    Item,
    Passage,
    Remark,
    Revision,
    Tombstone,
    Transcript,
    some_of,
)
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.imports.first_release import FormerRecords
from memoryd.transfer.imports.identity import name_for_id, stored_id

_REVISED_AT = "revised_at"
# Nobody chose to keep these, and which of them is the latest decides what a session resumes from.
_WORK_LOGS = (EXCHANGE, SESSION_KIND, "scratch", "iteration", "handoff")
_SEARCHED = ("title", "content", "key", "tags", "paths")
_NO_PROSE = {"id", "user", "project", "created_at", "updated_at", "verified_at", "expires_at", "archived_at"}
_OUR_METADATA = (AT_SOURCE, "id", "list", "original_status", _REVISED_AT)
_MOST_GATHERED = 1_000

Fields = dict[str, Any]
Settled = Found | Passage | Transcript | Deletion | Remark | BadLine


class Arrivals:
    def __init__(self, store: Store, policy: Policy, options: Import) -> None:
        self._store, self._policy, self._options = store, policy, options
        with store.read() as tx:
            self._now = from_micros(tx.now)
            self._renamed = scopes.former_names(tx, options.user)
        self._unsearched: Counter[str] = Counter()
        self._first_unsearched = 0
        self._former = FormerRecords(store)
        self._deleted_at: dict[str, datetime] = {}
        self._elsewhere: dict[str, dict[str, int]] = {"user": {}, "project": {}}
        self.skipped = 0
        """Entries of which the store holds a later revision."""

    def settled(self, items: Iterable[Item]) -> Iterator[Settled]:
        """Remarks come last, one for each reason."""
        first_lines: dict[str, int] = {}
        counts: Counter[str] = Counter()
        for item in self._each(items):
            if isinstance(item, Remark) and (item.reason in counts or len(counts) < _MOST_GATHERED):
                first_lines.setdefault(item.reason, item.number)
                counts[item.reason] += 1
            else:
                yield item
        for reason, count in counts.items():
            yield Remark(first_lines[reason], f"{reason} ({count} in all)" if count > 1 else reason)
        if names := [name for name, _ in self._unsearched.most_common()]:
            yield Remark(
                self._first_unsearched, f"Kept with the records, but not searched by lookup: {some_of(names)}."
            )
        for part, first in self._elsewhere.items():
            if first:
                reason = f"Entries went to the {part} that they name: {some_of(list(first))}."
                yield Remark(min(first.values()), f"{reason} Name a {part} on the import to put them all in one.")

    def _each(self, items: Iterable[Item]) -> Iterator[Settled]:
        revisions: dict[str, Revision] = {}
        for item in items:
            if isinstance(item, Found) and "format_version" not in item.fields and not item.copy_of:
                yield from self._entry(item)
            elif isinstance(item, Tombstone):
                yield from self._deleted(*item)
            elif isinstance(item, Revision):
                earlier, later = sorted((revisions.get(item.fields["id"], item), item), key=self._time_of)
                revisions[item.fields["id"]] = later
                if earlier.fields.get("content") != later.fields.get("content"):
                    yield Remark(earlier.number, "It is not stored: the file has a later revision of it.")
            else:
                yield item
        for revision in revisions.values():
            yield from self._revised(revision)

    def _entry(self, found: Found, *, keep_deleted: bool = False) -> Iterator[Settled]:
        number, fields = found.number, found.fields
        said, own_id = found.known_by or fields, fields.get("id")
        known_by = retirement.unmarked(said)
        stored_as = found.stored_as or self._former.with_id_of(self._scope(fields), fields)
        if own_id is None and "key" not in fields and (found.whole or known_by != said):
            stored_as = self._former.with_text_of(self._scope(fields), found.whole or said)
        state = retirement.state_of(fields, self._now)
        is_gone = (state == DELETED and not keep_deleted) or (state and not _has_text(fields))
        if is_gone and isinstance(own_id, str):
            yield from self._deleted(number, own_id, fields, stored_as)
            return
        if self._was_deleted_later(fields):
            yield Remark(number, "It is not stored: an earlier line deletes it, at a later time.")
            return
        if state:
            yield Remark(number, f"It was {state} at its source, so it is in the archive.")
            fields = self._archived(fields, state)
        elif end := retirement.end_of(fields):
            fields = {"expires_at": end.isoformat()} | fields
        elif (age := self._age(fields)) and (span := self._policy.shortest_span(_kind(fields))):
            # As restoring a record does, this restarts its age and leaves its dates.
            fields = fields | {"verified_at": self._now.isoformat()}
            if age >= span:
                rule = f"Records of kind {some_of([_kind(fields)])} are archived after {span / DAY:g} days"
                yield Remark(number, f"{rule}. This one is older, so its age counts from this import.")
        self._account_for(number, fields)
        yield Found(number, fields, known_by=known_by, stored_as=stored_as)

    def _was_deleted_later(self, fields: Fields) -> bool:
        """A merge may leave the lines of a file in any order."""
        deleted = self._deleted_at.get(str(fields.get("id")))
        written = deleted and times.parsed(fields.get("updated_at") or fields.get("created_at"))
        return bool(deleted and written and written < deleted)

    def _account_for(self, number: int, fields: Fields) -> None:
        """Note what a lookup in the import's own scope will not find."""
        if names := _unsearched(fields):
            self._unsearched.update(names)
            self._first_unsearched = self._first_unsearched or number
        options = self._options
        for part, chosen, found_in in (
            ("user", options.user, (options.default_user,)),
            ("project", options.project, (options.default_project, GLOBAL)),
        ):
            if not chosen and isinstance(named := fields.get(part), str) and named not in found_in:
                self._elsewhere[part].setdefault(named, number)

    def _age(self, fields: Fields) -> int:
        """In microseconds. 0 for an entry that is to age as its source or its kind says."""
        if _kind(fields) in _WORK_LOGS or any(map(fields.get, ("expires_at", "verified_at", "archived_at"))):
            return 0
        written = times.parsed(fields.get("updated_at") or fields.get("created_at"))
        return max(to_micros(self._now) - to_micros(written), 0) if written else 0

    def _deleted(self, number: int, own_id: str, fields: Fields, stored_as: str | None = None) -> Iterator[Settled]:
        """Archive the record that an earlier import made from the entry. An import never deletes."""
        if at := retirement.deleted_at(fields):
            self._deleted_at[own_id] = at
        if stored := self._stored(own_id, fields, stored_as):
            yield Found(number, self._archived(_fields_of(stored) | {"id": own_id}, DELETED), stored_as=stored_as)
        else:
            yield Deletion(number, own_id)
            yield Remark(number, "It is a tombstone: the entry was deleted at its source.")

    def _revised(self, revision: Revision) -> Iterator[Settled]:
        """Its files may come in any order, so its time is kept with it, and a deletion leaves a record too."""
        number, fields = revision.number, revision.fields
        own_id, at = fields["id"], self._time_of(revision)
        # The tool names a project after its folder, which memoryd may know as `owner/name`.
        if str(fields.get("project")).casefold() == self._options.default_project.rpartition("/")[2].casefold():
            fields = fields | {"project": self._options.default_project}
        fields, stored_as = self._as_formerly_stored(fields, revision.former)
        stored = self._stored(own_id, fields, stored_as)
        if stored and (times.parsed(stored.metadata.get(_REVISED_AT)) or at) > at:
            self.skipped += 1
            return
        metadata = fields.get("metadata", {}) | ({_REVISED_AT: at.isoformat()} if times.parsed(revision.at) else {})
        if not _has_text(fields) and retirement.state_of(fields, self._now):
            fields = _fields_of(stored) | {"id": own_id} if stored else fields | {"title": own_id}
        yield from self._entry(Found(number, fields | {"metadata": metadata}, stored_as=stored_as), keep_deleted=True)

    def _as_formerly_stored(self, fields: Fields, former: tuple[str, str | None] | None) -> tuple[Fields, str | None]:
        """The record that the first release made from it, if any. That stays in the project where it was put."""
        if former:
            row, project = former
            for one in (fields, fields | {"project": project}):
                scope = self._scope(one)
                if record_id := self._former.with_id_of(scope, one) or self._former.in_row(scope, row, one):
                    return field_values.record(**one), record_id
        return fields, None

    def _time_of(self, revision: Revision) -> datetime:
        return times.parsed(revision.at) or self._now

    def _archived(self, fields: Fields, state: str) -> Fields:
        """The mark makes it differ from a live record of an earlier import."""
        marked = field_values.record(rest={AT_SOURCE: state}, **fields)
        return {"archived_at": self._now.isoformat()} | marked

    def _scope(self, fields: Fields) -> tuple[str, str]:
        options = self._options
        user = options.user or str(fields.get("user") or options.default_user)
        project = options.project or str(fields.get("project") or options.default_project)
        return user, self._renamed.get((user, project), project)

    def _stored(self, own_id: str, fields: Fields, stored_as: str | None) -> Record | None:
        with self._store.read() as tx:
            stored = rows.by_id(tx, stored_as or stored_id(tx, self._scope(fields), name_for_id(own_id)))
        return stored.record if stored else None


def _kind(fields: Fields) -> str:
    kind = fields.get("kind")
    return kind if isinstance(kind, str) else "note"


def _has_text(fields: Fields) -> bool:
    return bool(fields.get("content") or fields.get("title"))


def _fields_of(record: Record) -> Fields:
    return record.model_dump(mode="json", include={*RECORD_FIELDS, "user", "project"}, exclude_none=True)


def _unsearched(fields: Fields) -> list[str]:
    """The fields with text that is in no searched field of the record."""
    texts = list(_texts_outside_the_index(fields))
    if not texts:
        return []
    searched = "\n".join(filter(None, (field_values.prose(fields.get(name)) for name in _SEARCHED)))
    labels = [fields.get(name) for name in ("kind", "category", "status", "project")]
    return sorted({name for name, text in texts if text not in labels and not prose.holds(searched, text)})


def _texts_outside_the_index(fields: Fields) -> Iterator[tuple[str, str]]:
    """A label in a field that is meant for one does not count."""
    metadata = fields.get("metadata")
    for name, value in metadata.items() if isinstance(metadata, dict) else ():
        became_relations = name == "dependencies" and "relations" in fields
        holds_a_label = name in _OUR_METADATA or retirement.is_a_mark(name) or became_relations
        for key, text in prose.texts_in(value, name):
            if prose.is_prose(key, text) if holds_a_label else not prose.is_bookkeeping(key, text):
                yield f"metadata.{name}", text
    for name, value in fields.items():
        is_searched = name in _SEARCHED and field_values.prose(value) is not None
        if is_searched or name == "metadata" or (name in _NO_PROSE and not isinstance(value, list | dict)):
            continue
        for key, text in prose.texts_in(value, name):
            is_a_label = not isinstance(value, list | dict) or (
                name in ("links", "relations") and key in ("url", "type", "to")
            )
            if (key != "to" and prose.is_prose(key, text)) if is_a_label else not prose.is_bookkeeping(key, text):
                yield name, text
