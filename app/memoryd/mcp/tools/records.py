"""Tools that write, read and delete one record."""

from memoryd.errors import InvalidInputError
from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import Json, brief, whole
from memoryd.mcp.tools.base import Object, Relations, Tags, Texts, Tool
from memoryd.schemas.values import Count, Key, OptionalKey, PrNumber

PAGE = 16_000
_SIMILAR_ROOM = 300
_SIMILAR_FIELDS = {"id", "project", "kind", "key", "title", "content", "updated_at", "strength"}
_OTHER_FIELD_ROOM = 4_000


class Upsert(Tool):
    """Save something worth knowing in a later conversation: a decision, preference, fix or fact. One per call,
    understandable alone. Repeats are dropped. The reply lists similar records: forget or supersede any that this
    outdates."""

    name = "memory_upsert"
    effect = "writes"

    project: str | None = None
    content: str
    key: OptionalKey = None
    """Name for a fact that may change. The same key and kind again replaces it."""
    kind: str = "fact"
    """fact (default), decision, preference, rule and learning are kept for good; note and incident expire"""
    title: str | None = None
    tags: Tags = None
    paths: Texts = None
    """Files it concerns"""
    relations: Relations = None
    """type supersedes hides the record whose id is in to"""
    session: str | None = None
    phase: str | None = None
    author: str | None = None
    source: str | None = None
    severity: str | None = None
    fingerprint: str | None = None
    sha: str | None = None
    pr_number: PrNumber = None
    pinned: bool | None = None
    metadata: Object = None
    expires_at: str | None = None
    """RFC 3339. For what will stop being true."""
    expected_version: Count | None = None

    def run(self, caller: Caller) -> Json:
        if self.key is None and self.expected_version is not None:
            raise InvalidInputError.at("expected_version", "does not apply without a key")
        fields = caller.scoped(self.given() | {"similar": True})
        saved = caller.memory.add(**fields) if self.key is None else caller.memory.upsert(**fields)
        similar, saved.similar = saved.similar, None
        shown = [brief(one, room=_SIMILAR_ROOM, only=_SIMILAR_FIELDS) for one in similar or ()]
        return whole(saved) | ({"similar": shown} if shown else {})


class Get(Tool):
    """Read one record in full by its id, as when a result was truncated."""

    name = "memory_get"
    effect = "reads"

    id: Key
    offset: Count = 0
    """next_offset of the last reply"""

    def run(self, caller: Caller) -> Json:
        record = caller.memory.get(**caller.owned(self.given(without=("offset",))))
        end = self.offset + PAGE
        page = record.model_copy(update={"content": record.content[self.offset : end]})
        more = {"next_offset": end} if end < len(record.content) else {}
        return brief(page, room=_OTHER_FIELD_ROOM, keep=("content",)) | more


class Forget(Tool):
    """Delete a record and its history, when it is wrong or the user asks. To replace one, use
    memory_upsert with its key or a supersedes relation."""

    name = "memory_forget"
    effect = "destroys"

    id: Key

    def run(self, caller: Caller) -> Json:
        return brief(caller.memory.delete(**caller.owned(self.given())))
