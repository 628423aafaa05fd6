"""A temporary file that stays in memory while it is small."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile


class Spool(SpooledTemporaryFile[bytes]):
    def __init__(self, folder: Path | None = None) -> None:
        # An export must still work when the state folder has been removed: it is the last chance to save the records.
        is_there = folder and os.access(folder, os.F_OK)
        super().__init__(max_size=2**20, dir=str(folder) if is_there else None)

    def __iter__(self) -> Iterator[bytes]:
        """The inherited iterator does not keep the file alive, so `for line in export()` would find it closed."""
        return iter(self.readline, b"")
