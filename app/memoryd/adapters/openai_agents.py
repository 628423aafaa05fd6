"""The OpenAI Agents SDK's conversation history, `Session`, kept in memoryd.

An item is a `message` of the thread. It is kept whole in `metadata`, and what was said is in `content`.
"""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, cast

from memoryd.adapters.base import Backend, Records, batches, fitted_key, needs_extra
from memoryd.errors import InvalidInputError, NotFoundError
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import Record
from memoryd.schemas.values import MAX_CONTENT, MAX_ITEMS, fits_in_metadata

with needs_extra("openai-agents"):
    from agents import SessionABC, SessionSettings, TResponseInputItem
    from agents.memory import await_session_mutation

__all__ = ["MemorydSession"]

_SOURCE = "openai-agents"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class MemorydSession(SessionABC):
    """A session for `Runner.run(session=...)`, in one user's project. Those default as they do for `memory`."""

    def __init__(
        self,
        session_id: str,
        memory: Backend,
        *,
        user: str | None = None,
        project: str | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        if not session_id.strip():  # as a filter, it would stand for every thread
            raise InvalidInputError.at("session_id", "must not be blank")
        self.session_id = session_id
        self.session_settings = SessionSettings().resolve(session_settings)
        self._memory = memory
        self._records = Records(memory, MESSAGE, user, project)
        self._thread = fitted_key(session_id)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The last `limit` items, oldest first. A negative limit is none, as it is for `SQLiteSession`."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return await asyncio.to_thread(self._last, None if limit is None or limit < 0 else limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await await_session_mutation(asyncio.to_thread(self._add, items))

    async def pop_item(self) -> TResponseInputItem | None:
        return await await_session_mutation(asyncio.to_thread(self._pop))

    async def clear_session(self) -> None:
        await await_session_mutation(asyncio.to_thread(self._records.clear, {"source": _SOURCE}, session=self._thread))

    def _newest_first(self, expected: int) -> Iterator[Record]:
        """With the archive: a conversation that is taken up again after a year still has its beginning."""
        for archived in (False, True):
            yield from self._records.each(
                session=self._thread, where={"source": _SOURCE}, archived=archived, expected=expected
            )

    def _last(self, limit: int | None) -> list[TResponseInputItem]:
        # By id, because compaction may move a record to the archive between the two listings.
        items = {record.id: _item(record) for record in islice(self._newest_first(limit or MAX_ITEMS), limit)}
        return [*reversed(items.values())]

    def _add(self, items: list[TResponseInputItem]) -> None:
        common = self._records.fields | {"session": self._thread, "source": _SOURCE}
        for some in batches([common | _message(dict(item)) for item in items]):
            self._memory.add_batch(some)

    def _pop(self) -> TResponseInputItem | None:
        """Of the callers that see the same last item, one deletes it. The others look again."""
        while last := next(self._newest_first(1), None):
            with suppress(NotFoundError):
                self._memory.delete(last.id)
                return _item(last)
        return None


def _message(item: dict[str, Any]) -> dict[str, Any]:
    try:
        metadata = {"item": fits_in_metadata(item)}
    except ValueError:  # such as a NUL in a tool's output, which must not cost the turn
        metadata = {"item_json": json.dumps(item)}
    role = item.get("role") or ("tool" if str(item.get("type")).endswith("_output") else "assistant")
    return {"author": role, "content": _UNSTORABLE.sub("\ufffd", _said(item))[:MAX_CONTENT], "metadata": metadata}


def _said(item: dict[str, Any]) -> str:
    """Tool calls, their output and reasoning have no role. They get no text, so that no search finds them."""
    content = item.get("content") if "role" in item else None
    if isinstance(content, list):
        texts = (part.get("text") or part.get("refusal") for part in content if isinstance(part, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _item(record: Record) -> TResponseInputItem:
    stored = record.metadata
    return cast(TResponseInputItem, stored["item"] if "item" in stored else json.loads(stored["item_json"]))
