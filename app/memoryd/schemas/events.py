"""Events: what happened, from the change log."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from memoryd.schemas.base import NotStored, Reply, Request, omitted_when_absent
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import DEFAULT_USER
from memoryd.schemas.values import Count, JsonObject, Name, OptionalKey, OptionalText

MAX_EVENT_DATA = 16_000


def _small(data: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(data, ensure_ascii=False)) > MAX_EVENT_DATA:
        raise ValueError(f"is over {MAX_EVENT_DATA} characters as JSON; store a record instead")
    return data


class NewEvent(Request):
    type: Literal["agent_invoke", "skill_invoke"]
    user: Name = DEFAULT_USER
    project: Name = GLOBAL
    session: OptionalKey = None
    name: OptionalText = None
    """The agent or the skill."""
    data: Annotated[JsonObject, AfterValidator(_small)] = Field(default_factory=dict)


class Published(Reply):
    published: bool
    reason: NotStored | None = omitted_when_absent()


class EventsRequest(Request):
    user: Name = DEFAULT_USER
    project: Name | None = None
    """Omitted, all of the user's projects."""
    include_global: bool = True
    after: Count | None = None
    """Start after this event id; 0 is the oldest kept. Omitted, start now."""


class Event(Reply):
    id: int
    type: str
    at: datetime
    user: str
    project: str | None = omitted_when_absent()
    record_id: str | None = omitted_when_absent()
    version: int | None = omitted_when_absent()
    kind: str | None = omitted_when_absent()
    key: str | None = None
    session: str | None = omitted_when_absent()
    name: str | None = omitted_when_absent()
    data: dict[str, Any] | None = omitted_when_absent()


class EventPage(Reply):
    events: list[Event]
    position: int
    """Pass this as `after` to go on."""
    more: bool


class News(NamedTuple):
    """Enough to tell which listeners need to read the log."""

    floor: int
    head: int
    latest: dict[str, int]
    """By user, the position of the last change."""
    keys: tuple[int, ...]
    """Differs whenever a key is made or revoked."""

    def concerns(self, user: str, position: int) -> bool:
        return not self.floor <= position <= self.head or self.latest.get(user, 0) > position
