"""The verbs for API keys, which are the administrator's."""

from typing import Unpack

from memoryd.client.calls import Call, Group, Mode, Verb, by_id
from memoryd.schemas import keywords as kw
from memoryd.schemas.keys import ApiKey, CreatedKey, KeyList, NewKey


class KeyVerbs(Group[Mode]):
    @Verb
    def create(self, **fields: Unpack[kw.Key]) -> Call[CreatedKey]:
        """Make a key, which only this reply shows. If the reply is lost, a retry leaves one that nobody knows."""
        return Call(CreatedKey, "POST", "/v1/keys", NewKey.parse(fields))

    @Verb
    def list(self) -> Call[KeyList]:
        """Oldest first, with those that were revoked."""
        return Call(KeyList, "GET", "/v1/keys")

    @Verb
    def revoke(self, id: str) -> Call[ApiKey]:
        """End a key at once, in every process. Harmless to repeat."""
        return Call(ApiKey, "DELETE", by_id("keys", id))
