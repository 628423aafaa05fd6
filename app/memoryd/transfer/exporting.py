"""Export: one consistent snapshot, written to a temporary file that the caller then reads at its own pace."""

from contextlib import closing
from pathlib import Path
from typing import IO

from memoryd.schemas.transfer import Export
from memoryd.store import scans
from memoryd.store.database import Store
from memoryd.system.disk import spooling
from memoryd.transfer.formats.exports import converted
from memoryd.transfer.formats.json import jsonl


def export(store: Store, request: Export, *, spool_in: Path) -> IO[bytes]:
    """Spooled, so that a slow reader holds no transaction open and the size is known before the first byte."""
    with spooling(spool_in) as spool, store.read() as tx, closing(scans.texts_in(tx, request)) as texts:
        for part in converted((jsonl.record_line(text.body, text.history) for text in texts), request.format):
            spool.write(part)  # one by one, which is when a spool moves from memory to disk
    return spool
