"""What another tool's entry may do to the record that an earlier import made under its id or key."""

import re
from datetime import time
from itertools import islice

from memoryd.records.lifetimes import Policy
from memoryd.schemas.records import Record
from memoryd.schemas.transfer import AT_SOURCE, DELETED, Entry, Import
from memoryd.store import rows
from memoryd.store.rows import Stored
from memoryd.store.staging import Staging
from memoryd.store.transaction import Reading
from memoryd.system.clock import to_micros
from memoryd.transfer.formats import retirement, statuses
from memoryd.transfer.imports.identity import Identities
from memoryd.transfer.imports.pages import digest

IMPORTED_FROM = "imported_from"
"""Holds the hashes of a file's name and folder. Like `origin`, it is stored with a version, and is in no reply."""

_UNIQUE_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|^(?=.*\d)[0-9a-z]{16,}$", re.IGNORECASE)
_MOST_COMPARED = 200


class Reimport:
    def __init__(
        self, options: Import, policy: Policy, staging: Staging, identities: Identities, *, has_local_ids: bool
    ) -> None:
        self.on_conflict = options.on_conflict
        self._policy, self._staging, self._identities = policy, staging, identities
        self._has_local_ids = has_local_ids
        name = (options.name or "").replace("\\", "/")
        folder, _, file = name.removesuffix(".gz").rpartition("/")
        parts = {"name": file.rsplit(".", 1)[0], "folder": options.folder or folder}
        self._file = {part: digest(text) for part, text in parts.items() if text}
        self._editions: dict[str, bool] = {}

    def provenance(self, entry: Entry) -> dict[str, dict[str, str]]:
        """To store with the entry, if a later import may need it."""
        is_needed = self._file and (entry.archived_at or self._is_known_locally(entry))
        return {IMPORTED_FROM: self._file} if is_needed else {}

    def is_of_another_file(self, tx: Reading, stored: Stored, entry: Entry) -> bool:
        """Whether the record only happens to have the entry's id or key, as two tables may each have a `D-1`."""
        theirs = _file_of(stored) if self._is_known_locally(entry) else {}
        if all(self._file.get(part, one) == one for part, one in theirs.items()):
            return False
        created = stored.record.created_at
        if entry.created_at == created and created.time() != time():  # a date alone shows too little
            return False
        if (file := digest(theirs)) not in self._editions:
            self._editions[file] = self._is_an_edition_of(tx, theirs)
        return not self._editions[file]

    def brings_back(self, stored: Stored, incoming: Record, entry: Entry) -> bool:
        """Whether the reason why an unedited record is in the archive no longer holds."""
        record = stored.record
        if record.archived_at is None or entry.archived_at or not stored.imported or self.on_conflict == "keep":
            return False
        if AT_SOURCE in record.metadata:
            return self._is_later_than_its_retirement(stored, entry)
        if statuses.is_retired(record.status) or statuses.is_retired(incoming.status):
            return not statuses.is_retired(incoming.status)
        was_due, archived_at = self._policy.archived_from(record), to_micros(record.archived_at)
        if was_due is None or was_due > archived_at:
            return False  # it did not age out
        # An import restarts a record's age only once.
        age = {"updated_at": record.updated_at, "verified_at": record.verified_at or incoming.verified_at}
        due = self._policy.archived_from(incoming.model_copy(update=age))
        return due is None or due > archived_at

    def _is_later_than_its_retirement(self, stored: Stored, entry: Entry) -> bool:
        """An export from before a deletion has the entry as live too."""
        record = stored.record
        if "folder" in self._file and _file_of(stored) == self._file:
            return True
        if entry.updated_at:
            return entry.updated_at > record.updated_at
        # People go back to a status, or to a branch of a chat. Tools seldom take back a mark.
        return record.metadata[AT_SOURCE] != DELETED and not any(map(retirement.is_a_mark, record.metadata))

    def _is_known_locally(self, entry: Entry) -> bool:
        if not self._has_local_ids or entry.format_version is not None:
            return False
        return not _UNIQUE_ID.search(entry.id) if entry.id else entry.key is not None

    def _is_an_edition_of(self, tx: Reading, file: dict[str, str]) -> bool:
        """A file that was moved or renamed still has most of the texts that it had, under the same ids."""
        balance = 0
        for staged in islice(self._staging, _MOST_COMPARED):
            entry = Entry.model_validate_json(staged.payload)
            stored = rows.by_id(tx, self._identities.record_id(tx, staged.name, entry))
            # A deleted entry has been given the text of its record.
            if stored and _file_of(stored) == file and entry.metadata.get(AT_SOURCE) != DELETED:
                balance += 1 if (stored.record.title, stored.record.content) == (entry.title, entry.content) else -1
        return balance > 0


def _file_of(stored: Stored) -> dict[str, str]:
    file = stored.as_version().extra.get(IMPORTED_FROM)
    return file if isinstance(file, dict) else {}
