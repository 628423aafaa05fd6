"""`memory.events`: follow what happens, and publish an agent's own events."""

import json
from typing import Any, Unpack

from memoryd.records.core import Core
from memoryd.records.idempotency import attempt, once
from memoryd.schemas import keywords as kw
from memoryd.schemas.events import Event, EventPage, EventsRequest, NewEvent, Published
from memoryd.store import changes, events
from memoryd.store.transaction import Writing
from memoryd.system.clock import from_micros

_CHANGES_AT_A_TIME = 1_000
_TYPES = {
    "add": "memory_write",
    "update": "memory_write",
    "verify": "memory_verify",
    "archive": "memory_archive",
    "restore": "memory_restore",
    "delete": "memory_delete",
}


class Events:
    def __init__(self, core: Core) -> None:
        self._core = core

    def publish(
        self, type: str | NewEvent, *, idempotency_key: str | None = None, **fields: Unpack[kw.Event]
    ) -> Published:
        """Tell listeners of an `agent_invoke` or a `skill_invoke`. It is not a record, and lasts as long as the log."""
        event = self._core.redacted(self._core.scoped(NewEvent, type, fields, first="type"))
        if not self._core.settings.enabled:
            return Published(published=False, reason="disabled")

        def write(tx: Writing) -> Published:
            events.publish(tx, event)
            return Published(published=True)

        return self._core.store.write(
            once(attempt(idempotency_key, "publish", event, user=event.user), Published, write)
        )

    def list(self, request: EventsRequest | None = None, /, **fields: Unpack[kw.Events]) -> EventPage:
        """The events that follow `after`. A `reset` event says that some of them are no longer kept."""
        request = self._core.scoped(EventsRequest, request, fields)
        with self._core.store.read() as tx:
            head, floor = changes.head(tx), changes.floor(tx)
            after = head if request.after is None else request.after or floor
            if not floor <= after <= head:
                reset = Event(id=head, type="reset", at=tx.moment, user=request.user)
                return EventPage(events=[reset], position=head, more=False)
            up_to = min(after + _CHANGES_AT_A_TIME, head)
            found = events.between(tx, request, after=after, up_to=up_to) if up_to > after else ()
        shown = [_event(row, request.user) for row in found if row.op in _TYPES or row.notice is not None]
        return EventPage(events=shown, position=up_to, more=up_to < head)


def _event(row: Any, user: str) -> Event:
    event = Event(
        id=row.position, type=row.event or _TYPES[row.op], at=from_micros(row.at), user=user, project=row.project
    )
    if row.op == "publish":
        return event.model_copy(update=json.loads(row.notice))
    event.record_id, event.version = row.record_id, row.version or None
    event.kind, event.key, event.session = row.kind, row.key, row.session
    if row.event and row.kind:
        event.data = {name: value for name in ("phase", "status", "assignee") if (value := getattr(row, name))}
    return event
