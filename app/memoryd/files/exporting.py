"""Export: one consistent snapshot, written to a temporary file that the caller then reads at its own pace."""

from pathlib import Path
from typing import IO

from memoryd.disk import spooling
from memoryd.formats import jsonl
from memoryd.schemas.transfer import Export
from memoryd.store import bulk
from memoryd.store.database import Store


def export(store: Store, request: Export, *, spool_in: Path) -> IO[bytes]:
    """Spooled, so that a slow reader holds no transaction open and the size is known before the first byte."""
    with spooling(spool_in) as spool, store.read() as tx:
        for text in bulk.texts_in(tx, request):
            spool.write(jsonl.record_line(text.body, text.history))
    return spool
