"""The file `keys_required`, which outlasts the database.

While it exists the server stays closed. Each of its lines is a revoked key's id and the time, so that an older
database, however it came back, brings no such key with it.
"""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memoryd.store import keys
from memoryd.store.database import Store
from memoryd.system.disk import sync

_LINE = re.compile(r"(\S+)[ \t]+(\d{1,17})\b")


def marker_in(state_dir: Path) -> Path:
    return state_dir / "keys_required"


def read(state_dir: Path) -> dict[str, int]:
    try:
        text = marker_in(state_dir).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return {}
    return {key_id: int(at) for key_id, at in _LINE.findall(text)}


def note(state_dir: Path, revoked: Mapping[str, int]) -> None:
    if new := sorted(revoked.keys() - read(state_dir).keys()):
        with open(marker_in(state_dir), "ab", opener=partial(os.open, mode=0o600)) as file:
            # The line break comes first, in case a crash cut the last line short.
            file.write("".join(f"\n{key_id} {revoked[key_id]}" for key_id in new).encode())
            file.flush()
            sync(file.fileno())


def enforce(store: Store, revoked: Mapping[str, int]) -> None:
    """Revoke those of the keys that work in this store."""
    if not revoked:
        return
    with store.read() as tx:
        working = [key.id for key in keys.every(tx) if key.id in revoked and key.revoked_at is None]
    if working:
        store.write(lambda tx: [keys.revoke(tx, key_id, at=revoked[key_id]) for key_id in working])
