"""The API keys of a server on this store."""

import hashlib
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress

from memoryd.errors import NotFoundError
from memoryd.records.core import Core, Service, handles, reads
from memoryd.schemas.base import shown
from memoryd.schemas.keys import Access, ApiKey, CreatedKey, KeyList, NewKey
from memoryd.store import keys
from memoryd.store.transaction import Reading
from memoryd.system.clock import to_micros
from memoryd.upkeep import revocations
from memoryd.verbs import Call, Verbs
from memoryd.verbs.store import KeyVerbs

_PREFIX = "memd_"


class Keys(Service):
    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._store = core.store
        self.are_local = core.store.is_local
        self._state_dir = core.settings.state_dir
        self._marker = revocations.marker_in(self._state_dir)
        self._marked = os.access(self._marker, os.F_OK)
        self._may_mark = self.are_local or core.keeps_files
        if self._marked:
            revocations.enforce(self._store, revocations.read(self._state_dir))

    @handles(KeyVerbs.create)
    def create(self, call: Call[NewKey]) -> CreatedKey:
        key = _PREFIX + secrets.token_urlsafe(32)
        made = self._store.write(lambda tx: keys.add(tx, call.request, _digest(key)))
        self._mark()
        return CreatedKey(**vars(made), key=key)

    @reads(KeyVerbs.list)
    def list(self, tx: Reading, _: Call[None]) -> KeyList:
        return KeyList(keys=keys.every(tx))

    @handles(KeyVerbs.revoke)
    def revoke(self, call: Call[None]) -> ApiKey:
        if call.id.startswith(_PREFIX):
            raise NotFoundError("That is a key, not a key's id. List the keys to find its id.")
        revoked = self._store.write(lambda tx: keys.revoke(tx, call.id, at=tx.now)) if call.id.isprintable() else None
        if revoked is None:
            raise NotFoundError(f"No key has the id {shown(call.id)}. List the keys to find ids.")
        if revoked.revoked_at:
            self.note_revoked({revoked.id: to_micros(revoked.revoked_at)})
        return revoked

    def note_revoked(self, times: Mapping[str, int]) -> None:
        if self._may_mark and self.any_made():  # the file would close a server that is open
            with suppress(OSError):  # the keys are revoked all the same, and a restore also asks the database
                revocations.note(self._state_dir, times)

    @handles(Verbs.access)
    def access(self, _: Call[None]) -> Access:
        """Whoever can open the store is its administrator."""
        return Access.of_administrator(keys_required=bool(self._core.settings.api_key) or self.any_made())

    def any_made(self) -> bool:
        """The server asks this, or `live`, at each request. Neither takes a connection from the pool."""
        if not self._marked and self._store.keys.any_made():
            self._mark()
        return self._marked

    def _mark(self) -> None:
        self._marked = True
        if self._may_mark:
            with suppress(OSError):  # the database says the same, and the next start tries again
                self._marker.touch(mode=0o600)

    def live(self, key: str) -> ApiKey | None:
        return self._store.keys.live(_digest(key)) if key.startswith(_PREFIX) else None


def _digest(key: str) -> bytes:
    """A key is 256 random bits, so a slow hash would protect nothing more."""
    return hashlib.sha256(key.encode()).digest()
