"""`memory.keys`: the API keys of a server on this store."""

import hashlib
import os
import secrets
from contextlib import suppress
from typing import Unpack

from memoryd.errors import NotFoundError
from memoryd.records.core import Core
from memoryd.schemas import keywords as kw
from memoryd.schemas.base import shown
from memoryd.schemas.keys import ApiKey, CreatedKey, KeyList, NewKey
from memoryd.store import keys

_PREFIX = "memd_"


class Keys:
    def __init__(self, core: Core) -> None:
        self._store = core.store
        self._are_local = core.store.is_local
        # It outlasts the database, so that one rebuilt from the files or from an old backup does not open the server.
        self._marker = core.settings.state_dir / "keys_required"
        self._marked = os.access(self._marker, os.F_OK)
        self._may_mark = self._are_local or core.keeps_files

    def create(self, request: NewKey | None = None, /, **fields: Unpack[kw.Key]) -> CreatedKey:
        """Make a key, which only this reply shows. From the first one on, every request to a server needs a key."""
        new = request or NewKey.parse(fields)
        key = _PREFIX + secrets.token_urlsafe(32)
        made = self._store.write(lambda tx: keys.add(tx, new, _digest(key)))
        self._mark()
        return CreatedKey(**vars(made), key=key)

    def list(self) -> KeyList:
        """Oldest first, with those that were revoked."""
        with self._store.read() as tx:
            return KeyList(keys=keys.every(tx))

    def revoke(self, id: str) -> ApiKey:
        """End a key at once, in every process. Harmless to repeat."""
        if id.startswith(_PREFIX):
            raise NotFoundError("That is a key, not a key's id. List the keys to find its id.")
        revoked = self._store.write(lambda tx: keys.revoke(tx, id)) if id.isprintable() else None
        if revoked is None:
            raise NotFoundError(f"No key has the id {shown(id)}. List the keys to find ids.")
        return revoked

    def _any_made(self) -> bool:
        """For the HTTP door, like `_live`: neither takes a connection from the pool."""
        if not self._marked and self._store.keys.any_made():
            self._mark()
        return self._marked

    def _mark(self) -> None:
        self._marked = True
        if self._may_mark:
            with suppress(OSError):  # the database says the same, and the next start tries again
                self._marker.touch(mode=0o600)

    def _live(self, key: str) -> ApiKey | None:
        return self._store.keys.live(_digest(key)) if key.startswith(_PREFIX) else None


def _digest(key: str) -> bytes:
    """A key is 256 random bits, so a slow hash would protect nothing more."""
    return hashlib.sha256(key.encode()).digest()
