"""Find the records that the first release made from entries that are now known by something else.

It read engram's export as any JSON and took no `uuid` for an id. It counted marks such as `is_active`, and the entries
listed under a summary, as part of what an entry says. Importing such a file again must not double them.
"""

from typing import Any

from memoryd.records import details
from memoryd.schemas.records import Record
from memoryd.store import queries, rows, scopes
from memoryd.store.database import Store
from memoryd.transfer.formats import times
from memoryd.transfer.imports.identity import is_derived, name_for_id, name_for_text, stored_id, text_digest
from memoryd.transfer.imports.pages import Scope

# It left these in metadata. Each has the prefix that makes an entry's id of it.
_IDS = {"uuid": "", "sync_id": "engram:"}


class FormerRecords:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_own_id: dict[tuple[Scope, str], dict[str, str]] = {}
        self._scope_ids: dict[Scope, int | None] = {}

    def with_id_of(self, scope: Scope, fields: dict[str, Any]) -> str | None:
        """The record whose metadata holds what is now the entry's id."""
        metadata = fields.get("metadata")
        for name, prefix in _IDS.items() if isinstance(metadata, dict) else ():
            if name in fields["metadata"] and fields.get("id") == f"{prefix}{fields['metadata'][name]}":
                if (scope, name) not in self._by_own_id:
                    self._by_own_id[scope, name] = self._holding(scope, name)
                return self._by_own_id[scope, name].get(fields["id"])
        return None

    def with_text_of(self, scope: Scope, said: dict[str, Any]) -> str | None:
        """The record of an entry that had no id, and said just this."""
        record = self._named(scope, name_for_text(text_digest(said), 1))
        return record.id if record else None

    def in_row(self, scope: Scope, row: str, fields: dict[str, Any]) -> str | None:
        """The record of a numbered row. Another database has a row of that number too, so the two must agree."""
        record = self._named(scope, name_for_id(row))
        if record and details.text(record, "sync_id") is None:
            is_as_old = record.created_at == times.parsed(fields.get("created_at"))
            return record.id if is_as_old or record.content == fields.get("content") else None
        return None

    def _scope_id(self, scope: Scope) -> int | None:
        if scope not in self._scope_ids:
            with self._store.read() as tx:
                self._scope_ids[scope] = scopes.find(tx, *scope)
        return self._scope_ids[scope]

    def _named(self, scope: Scope, name: str) -> Record | None:
        if not self._scope_id(scope):
            return None
        with self._store.read() as tx:
            stored = rows.by_id(tx, stored_id(tx, scope, name))
        return stored.record if stored else None

    def _holding(self, scope: Scope, name: str) -> dict[str, str]:
        found, scope_id = {}, self._scope_id(scope)
        with self._store.read() as tx:
            for record in queries.with_metadata_key(tx, scope_id, name) if scope_id else ():
                own_id = f"{_IDS[name]}{details.text(record, name)}"
                if is_derived(record.id) and record.id != stored_id(tx, scope, name_for_id(own_id)):
                    found[own_id] = record.id
        return found
