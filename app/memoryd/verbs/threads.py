"""The verbs about threads, and their keywords."""

from typing import Unpack

from memoryd.schemas.threads import ThreadPage, ThreadsRequest
from memoryd.verbs.base import Group, Mode, Reach, verb
from memoryd.verbs.records import ViewFields


class ThreadsFields(ViewFields, total=False):
    archived: bool | None
    limit: int | None
    cursor: str | None


class ThreadVerbs(Group[Mode]):
    _prefix, _tag = "threads.", "threads"

    @verb("GET /v1/threads", ThreadsRequest, Reach.VIEW, operation="list_threads")
    def list(self, request: ThreadsRequest | None = None, /, **fields: Unpack[ThreadsFields]) -> ThreadPage:
        """A user's conversations, the latest first. A thread is the messages that share a `session` in one project."""
