"""Which record an imported entry is. An entry can only ever name a record of its own target scope."""

import hashlib
import json
import uuid

from memoryd.formats.jsonl import Found
from memoryd.schemas.records import GLOBAL, Relation
from memoryd.schemas.transfer import Entry, EntryVersion, Import
from memoryd.store import rows
from memoryd.store.staging import Staging
from memoryd.store.transaction import Reading


def name_for_id(own_id: str) -> str:
    return f"id:{json.dumps(own_id)}"


class Identities:
    def __init__(self, options: Import, staging: Staging) -> None:
        self._options = options
        self._staging = staging

    def name(self, entry: Entry, found: Found) -> str:
        """What tells an entry from the others in its file. Of several lines with one name, the last wins."""
        if entry.id is not None:
            return name_for_id(entry.id)
        if entry.key is not None:
            return f"key:{json.dumps([*self.scope(entry), entry.kind, entry.key])}"
        digest = hashlib.sha256(json.dumps(found.fields, sort_keys=True).encode()).hexdigest()[:32]
        return f"text:{digest}:{self._staging.occurrence(digest)}"

    def scope(self, entry: EntryVersion) -> tuple[str, str]:
        options, named = self._options, entry.model_fields_set
        return (
            options.user or (entry.user if "user" in named else options.default_user),
            options.project or (entry.project if "project" in named else options.default_project),
        )

    def record_id(self, tx: Reading, name: str, entry: Entry) -> str:
        scope = self.scope(entry)
        if entry.id is not None and self._may_keep_id(entry):
            holder = rows.by_id(tx, entry.id)
            if holder is None or (holder.record.user, holder.record.project) == scope:
                return entry.id
        return _derived(scope, name)

    def follow(self, tx: Reading, entry: Entry, relation: Relation) -> Relation:
        """The relation, pointing at the id that its target has in this store."""
        name = name_for_id(relation.to)
        if staged := self._staging.get(name):
            target = self.record_id(tx, name, Entry.model_validate_json(staged.payload))
        else:
            target = self._outside_the_file(tx, entry, relation.to)
        return relation if target == relation.to else Relation(type=relation.type, to=target)

    def _outside_the_file(self, tx: Reading, entry: Entry, target: str) -> str:
        """The target may be in the store already, or in a file that is imported before or after this one."""
        user, project = scope = self.scope(entry)
        holder = rows.by_id(tx, target)
        if holder and holder.record.user == user and holder.record.project in (project, GLOBAL):
            return target
        derived = _derived(scope, name_for_id(target))
        moved = entry.format_version is not None and not self._may_keep_id(entry)
        return derived if moved or rows.by_id(tx, derived) else target

    def _may_keep_id(self, entry: Entry) -> bool:
        usable = entry.format_version is not None and (entry.id or "").isprintable() and "/" not in (entry.id or "")
        return usable and self.scope(entry) == (entry.user, entry.project)


def _derived(scope: tuple[str, str], name: str) -> str:
    """A version 8 UUID made from a hash."""
    digest = bytearray(hashlib.sha256(json.dumps([*scope, name]).encode()).digest()[:16])
    digest[6] = digest[6] & 0x0F | 0x80
    digest[8] = digest[8] & 0x3F | 0x80
    return str(uuid.UUID(bytes=bytes(digest)))
