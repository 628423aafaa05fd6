"""Watch the change log once for all event listeners, and wake only those that have something to read."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from memoryd.errors import MemorydError
from memoryd.schemas.events import News
from memoryd.system.threads import in_thread

_POLL_SECONDS = 0.1


@dataclass(eq=False)
class Cursor:
    user: str
    position: int
    """The watch moves it past the changes of other users."""
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class LogWatch:
    def __init__(self, news_after: Callable[[int], News], *, stopping: Callable[[], bool]) -> None:
        self._news_after = news_after
        self._stopping = stopping
        self._waiting: set[Cursor] = set()
        self._polling: asyncio.Task[None] | None = None
        self._keys: object = None

    async def wait(self, cursor: Cursor, seconds: float) -> bool:
        """False if the time passed with no reason to read the log, or to check the listener's key."""
        cursor.woken.clear()
        self._waiting.add(cursor)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await cursor.woken.wait()
            return cursor.woken.is_set()
        finally:
            self._waiting.discard(cursor)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if not (positions := {cursor: cursor.position for cursor in self._waiting}):
                return
            news = None
            with suppress(MemorydError):  # each listener then meets the fault itself
                news = await in_thread(partial(self._news_after, min(positions.values())), writes=False)
            concerns_all = news is None or news.keys != self._keys or self._stopping()
            self._keys = news and news.keys
            for cursor, position in positions.items():
                if concerns_all or news is None or news.concerns(cursor.user, position):
                    cursor.woken.set()
                elif cursor in self._waiting and cursor.position == position:
                    cursor.position = news.head
