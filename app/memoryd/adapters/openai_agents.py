"""The OpenAI Agents SDK's conversation history, `Session`, kept in memoryd.

An item is a `message` of the thread. It is kept whole in `metadata`, and what was said is in `content`. A message that
was added to the thread by other means is an item too.
"""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, cast

from memoryd.adapters.base import Backend, Records, batches, checksum, fitted_key, needs_extra, text_was_edited
from memoryd.errors import InvalidInputError, NotFoundError
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import Record
from memoryd.schemas.threads import ASSISTANTS
from memoryd.schemas.values import MAX_CONTENT, MAX_ITEMS, fits_in_metadata
from memoryd.system.json_text import parse_json
from memoryd.system.text import made_storable

with needs_extra("openai-agents"):
    from agents import SessionABC, SessionSettings, TResponseInputItem
    from agents.memory import await_session_mutation

__all__ = ["MemorydSession"]

_SOURCE = "openai-agents"
_ROLES = ("user", "assistant", "system", "developer")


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
        thread = {"session": self._thread}
        await await_session_mutation(asyncio.to_thread(self._records.clear, thread, **thread))

    def _newest_first(self, expected: int) -> Iterator[tuple[Record, TResponseInputItem]]:
        """With the archive: a conversation that is taken up again after a year still has its beginning."""
        for archived in (False, True):
            for record in self._records.each(session=self._thread, archived=archived, expected=expected):
                if (item := _item(record)) is not None:
                    yield record, item

    def _last(self, limit: int | None) -> list[TResponseInputItem]:
        # By id, because compaction may move a record to the archive between the two listings.
        items = {record.id: item for record, item in islice(self._newest_first(limit or MAX_ITEMS), limit)}
        return [*reversed(items.values())]

    def _add(self, items: list[TResponseInputItem]) -> None:
        common = self._records.fields | {"session": self._thread, "source": _SOURCE}
        for some in batches([common | _message(dict(item)) for item in items]):
            self._memory.add_batch(some)

    def _pop(self) -> TResponseInputItem | None:
        """Of the callers that see the same last item, one deletes it. The others look again."""
        while last := next(self._newest_first(1), None):
            record, item = last
            with suppress(NotFoundError):
                self._memory.delete(record.id, user=record.user)
                return item
        return None


def _message(item: dict[str, Any]) -> dict[str, Any]:
    try:
        metadata: dict[str, Any] = {"item": fits_in_metadata(item)}
    except ValueError:  # such as a NUL in a tool's output, which must not cost the turn
        metadata = {"item_json": json.dumps(item)}
    role = item.get("role") or ("tool" if str(item.get("type")).endswith("_output") else "assistant")
    content = _said(item)
    return {"author": role, "content": content, "metadata": metadata | checksum(content)}


def _said(item: dict[str, Any]) -> str:
    """Tool calls, their output and reasoning have no role. They get no text, so that no search finds them."""
    content = item.get("content") if "role" in item else None
    if isinstance(content, list):
        content = "\n".join(filter(None, map(_text_in, content)))
    return made_storable(content)[:MAX_CONTENT] if isinstance(content, str) else ""


def _text_in(part: Any) -> str:
    text = (part.get("text") or part.get("refusal")) if isinstance(part, dict) else None
    return text if isinstance(text, str) else ""


def _item(record: Record) -> TResponseInputItem | None:
    """With the edits made through memoryd. None for a message that has neither an item nor text."""
    item, role = _stored_item(record), _role(record)
    if item is None:
        item = {"role": role, "content": record.content} if record.content.strip() else None
    elif "role" in item and record.author in _ROLES and role != item["role"]:
        item = {"role": role, "content": record.content}
    elif text_was_edited(record) and record.content != _said(item):
        item = _saying(item, record.content)
    return cast(TResponseInputItem | None, item)


def _stored_item(record: Record) -> dict[str, Any] | None:
    """Another writer's metadata may have an `item` of its own."""
    if record.source != _SOURCE:
        return None
    item = record.metadata.get("item", record.metadata.get("item_json"))
    with suppress(ValueError):
        if isinstance(item := parse_json(item), dict):
            return item
    return None


def _role(record: Record) -> str:
    """An author may be a person's name, so the user is whoever has no other role."""
    author = (record.author or "").casefold()
    return author if author in _ROLES else "assistant" if author in ASSISTANTS else "user"


def _saying(item: dict[str, Any], text: str) -> dict[str, Any]:
    """A call has no place for text, and must stay, since its output answers it."""
    if "role" not in item:
        return item | {"output": text} if isinstance(item.get("output"), str) else item
    if not isinstance(parts := item.get("content"), list):
        return item | {"content": text}
    part = {"type": "output_text", "annotations": []} if item["role"] == "assistant" else {"type": "input_text"}
    return item | {"content": [part | {"text": text}, *(one for one in parts if not _text_in(one))]}
