"""The `files` folder: where each scope's files go, and which store the folder belongs to."""

import json
import logging
from datetime import datetime
from pathlib import Path

from memoryd.errors import StorageError
from memoryd.store.scopes import Scope
from memoryd.system.disk import make_private_folder, replacing, unused_name
from memoryd.system.file_names import safe_name

log = logging.getLogger("memoryd.files.folder")

LIVE_FILE = "memory.jsonl"
ARCHIVE_FILE = "memory-archived.jsonl"
MARKER = ".store.json"


class Folder:
    def __init__(self, root: Path, store_id: str) -> None:
        self.root = root
        self._store_id = store_id
        self._has_moved_one = False

    def file(self, scope: Scope, *, archived: bool) -> Path:
        return self.root / safe_name(scope.user) / safe_name(scope.project) / (ARCHIVE_FILE if archived else LIVE_FILE)

    def adopt(self, *, position: int, moment: datetime) -> bool:
        """Make the folder this store's. True if it was not, and so has to be filled.

        A folder from another store, or from a later state of this one (the database was restored from a
        backup), may hold the only copy of some records. It is moved aside, never rewritten.
        """
        if self.is_ours(position):
            return False
        if self.root.is_dir() and any(self.root.glob("*/*/*.jsonl")):
            self._move_aside(moment)
        make_private_folder(self.root)
        return True

    def is_ours(self, position: int) -> bool:
        try:
            marker = json.loads((self.root / MARKER).read_bytes())
            return bool(marker["store_id"] == self._store_id and marker["position"] <= position)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return False

    def aside(self, moment: datetime) -> Path:
        """A free name for a folder of files that must not be rewritten."""
        return unused_name(self.root.with_name(f"{self.root.name}-set-aside"), moment)

    def mark(self, position: int) -> None:
        with replacing(self.root / MARKER) as file:
            file.write(json.dumps({"store_id": self._store_id, "position": position}).encode() + b"\n")

    def _move_aside(self, moment: datetime) -> None:
        if self._has_moved_one:  # or two stores would take turns at it for ever
            raise StorageError(
                f"Another database keeps writing its files to {self.root}. Give each store its own state_dir, and "
                "restart. The records are safe in the database.",
                code="files_unwritable",
            )
        aside = self.root.rename(self.aside(moment))
        self._has_moved_one = True
        log.warning(
            "The folder %s was not written by this database, so it was moved to %s. "
            'To bring its records in, run: memoryd import "%s"',
            self.root,
            aside,
            aside,
        )
