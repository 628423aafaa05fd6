"""Threads: the messages that share a session in one project."""

from datetime import datetime

from pydantic import Field

from memoryd.schemas.base import Reply
from memoryd.schemas.queries import View
from memoryd.schemas.values import MAX_ITEMS, OptionalText

ASSISTANTS = frozenset(
    {"assistant", "ai", "model", "bot", "chatbot", "agent", "claude", "chatgpt", "gpt", "gemini", "copilot"}
)
"""The authors that stand for a model, in lower case."""


class ThreadsRequest(View):
    archived: bool = False
    """List the threads in the archive instead of the live ones."""
    limit: int = Field(default=50, ge=1, le=MAX_ITEMS)
    cursor: OptionalText = None
    """The `next_cursor` of the page before."""


class Thread(Reply):
    session: str
    project: str
    title: str
    """The first message's title, or else how the user's first turn begins. Empty if none of the first has text."""
    messages: int
    first_at: datetime
    last_at: datetime


class ThreadPage(Reply):
    threads: list[Thread]
    """The one with the latest message first."""
    next_cursor: str | None
