"""Which record an imported entry is. An entry can only ever name a record of its own target scope."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any

from memoryd.capture.given import with_given_ids
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import Relation
from memoryd.schemas.transfer import Entry, EntryVersion, Import
from memoryd.store import rows, scopes
from memoryd.store.staging import Staged, Staging
from memoryd.store.transaction import Reading
from memoryd.transfer.formats.entries import Found

_canonical = json.JSONEncoder(sort_keys=True).encode


def name_for_id(own_id: str) -> str:
    return f"id:{json.dumps(own_id)}"


def name_for_text(digest: str, occurrence: int) -> str:
    return f"text:{digest}:{occurrence}"


def text_digest(said: dict[str, Any]) -> str:
    return hashlib.sha256(_canonical(said).encode()).hexdigest()[:32]


class Identities:
    def __init__(self, options: Import, staging: Staging, renamed: Mapping[tuple[str, str], str]) -> None:
        """`renamed` gives the present name of a project by its user and a former name."""
        self._renamed = renamed
        self._with_former_names = {(user, present) for (user, _), present in renamed.items()}
        self._options = options
        self._staging = staging
        self._is_confined = options.is_confined
        self._stored_as: dict[tuple[str, str, str], str] = {}

    def staged(self, entry: Entry, found: Found) -> Staged:
        key = json.dumps([entry.kind, entry.key]) if entry.key is not None and entry.archived_at is None else None
        payload = entry.model_dump_json(exclude_unset=True, exclude={"history"})
        version = entry.version if entry.format_version is not None and entry.id is not None else 0
        staged = Staged(*self.scope(entry), self._name(entry, found), key, found.number, payload, version)
        if found.stored_as:
            self._stored_as[staged.user, staged.project, staged.name] = found.stored_as
        return staged

    def history(self, staged: Staged, versions: range) -> Iterator[EntryVersion]:
        """An entry's earlier versions, oldest first. They stay on disk until they are needed."""
        return map(Entry.model_validate_json, self._staging.history(staged, versions))

    def shares_its_key(self, staged: Staged) -> bool:
        """Whether another entry of the file wants the same key, so that the key cannot say which record is meant."""
        return self._staging.shares_its_key(staged)

    def _name(self, entry: Entry, found: Found) -> str:
        """What identifies an entry within its file. Of several lines with one name, the last wins."""
        if entry.id is not None:
            return name_for_id(entry.id)
        if entry.key is not None:
            return f"key:{json.dumps([*self.scope(entry), entry.kind, entry.key])}"
        digest = text_digest(found.known_by or found.fields)
        first = name_for_text(digest, 1)
        return name_for_text(digest, self._staging.repeat(digest)) if self._staging.has(first) else first

    def scope(self, entry: EntryVersion) -> tuple[str, str]:
        options, named = self._options, entry.model_fields_set
        return self._at_present(
            options.user or (entry.user if "user" in named else options.default_user),
            options.project or (entry.project if "project" in named else options.default_project),
        )

    def _at_present(self, user: str, project: str) -> tuple[str, str]:
        return user, self._renamed.get((user, project), project)

    def check_target(self, entry: Entry) -> None:
        if self._is_confined:
            self._options.check_target(*self.scope(entry))

    def record_id(self, tx: Reading, name: str, entry: Entry) -> str:
        scope = self.scope(entry)
        first = next(one for one in self.choices(name, entry) if _scope_of(tx, one) in (None, scope))
        return stored_id(tx, scope, name) if self.was_renamed(entry) and first == derived_id(scope, name) else first

    def was_renamed(self, entry: Entry) -> bool:
        """Whether the entry's project has had another name, from which its id may have been derived."""
        return bool(self._with_former_names) and self.scope(entry) in self._with_former_names

    def choices(self, name: str, entry: Entry) -> Iterator[str]:
        """The ids that an entry may have. It takes the first that no other scope holds."""
        if self._stored_as and (former := self._stored_as.get((*self.scope(entry), name))):
            yield former
        if entry.id is not None and self._may_keep_id(entry):
            yield entry.id
        # A derived id is predictable, so another scope may already have imported a record under it.
        for turn in count():
            yield derived_id(self.scope(entry), f"{turn}:{name}" if turn else name)

    def follow(self, tx: Reading, entry: Entry, relation: Relation) -> Relation:
        """The relation, pointing at the id that its target has in this store."""
        target = self._id_here(tx, entry, relation.to)
        return relation if target == relation.to else Relation(type=relation.type, to=target)

    def follow_given(self, tx: Reading, entry: Entry, fields: EntryVersion) -> dict[str, Any]:
        """The metadata, in which an exchange names the records that its agent was given. Only a move changes ids."""
        is_moved = self._options.user is not None or self._options.project is not None
        if fields.kind != EXCHANGE or not is_moved:
            return fields.metadata
        return with_given_ids(fields.metadata, partial(self._id_here, tx, entry))

    def _id_here(self, tx: Reading, entry: Entry, target: str) -> str:
        if staged := self._staging.nearest(name_for_id(target), *self.scope(entry)):
            return self._in_the_file(tx, staged)
        return self._outside_the_file(tx, entry, target)

    def _in_the_file(self, tx: Reading, staged: Staged) -> str:
        """An entry that is new by its id, but whose key is taken, stands for the record that has the key."""
        entry = Entry.model_validate_json(staged.payload)
        own = self.record_id(tx, staged.name, entry)
        if staged.key is None or entry.key is None or rows.by_id(tx, own) or self.shares_its_key(staged):
            return own
        holder = rows.by_key(tx, user=staged.user, project=staged.project, kind=entry.kind, key=entry.key)
        return holder.record.id if holder else own

    def _outside_the_file(self, tx: Reading, entry: Entry, target: str) -> str:
        """The target may be in the store already, or in a file that is imported before or after this one."""
        user, project = scope = self.scope(entry)
        holder = rows.by_id(tx, target)
        if holder and holder.record.user == user and holder.record.project in (project, GLOBAL):
            return target
        here, shared = (stored_id(tx, place, name_for_id(target)) for place in (scope, (user, GLOBAL)))
        moved = entry.format_version is not None and not self._may_keep_id(entry)
        return next((derived for derived in (here, shared) if rows.by_id(tx, derived)), here if moved else target)

    def _may_keep_id(self, entry: Entry) -> bool:
        usable = entry.format_version is not None and _fits_in_a_url(entry.id or "")
        return usable and self.scope(entry) == self._at_present(entry.user, entry.project)


def _scope_of(tx: Reading, record_id: str) -> tuple[str, str] | None:
    holder = rows.by_id(tx, record_id)
    return (holder.record.user, holder.record.project) if holder else None


def _fits_in_a_url(own_id: str) -> bool:
    return own_id.isprintable() and "/" not in own_id and own_id not in (".", "..")


def is_derived(record_id: str) -> bool:
    """Whether an import made the id. Those of records that were written here are of another UUID version."""
    return record_id[13:15] == "-8"


def stored_id(tx: Reading, scope: tuple[str, str], name: str) -> str:
    """The derived id, unless the record was imported under a former name of its project, and so has another."""
    user, project = scope
    if not (former := scopes.former_names_of(tx, user, project)):
        return derived_id(scope, name)
    ids = [derived_id((user, one), name) for one in (project, *former)]
    return next((one for one in ids if _scope_of(tx, one) == scope), ids[0])


def derived_id(scope: tuple[str, str], name: str) -> str:
    """A version 8 UUID made from a hash."""
    digest = bytearray(hashlib.sha256(json.dumps([*scope, name]).encode()).digest()[:16])
    digest[6] = digest[6] & 0x0F | 0x80
    digest[8] = digest[8] & 0x3F | 0x80
    text = digest.hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
