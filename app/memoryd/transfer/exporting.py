"""Export: one consistent snapshot, written to a temporary file that the caller then reads at its own pace."""

from contextlib import closing
from itertools import chain, starmap
from typing import IO

from memoryd.records.core import Service, handles
from memoryd.schemas.transfer import Export
from memoryd.store import scans
from memoryd.system.disk import spooling
from memoryd.transfer.formats.exports import converted
from memoryd.transfer.formats.json import native
from memoryd.verbs import Call, Verbs


class Exports(Service):
    @handles(Verbs.export)
    def export(self, call: Call[Export]) -> IO[bytes]:
        """Spooled, so that a slow reader holds no transaction open and the size is known before the first byte."""
        with (
            spooling(self._core.settings.state_dir) as spool,
            self._core.store.read() as tx,
            closing(scans.texts_in(tx, call.request)) as texts,
        ):
            lines = chain.from_iterable(starmap(native.record_line, texts))
            for part in converted(lines, call.request.format):
                spool.write(part)  # a spool checks its size, and moves to disk, only between writes
        return spool
