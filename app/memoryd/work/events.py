"""Follow what happens, and publish an agent's own events."""

import json
from typing import Any

from memoryd.records.core import Service, reads, writes
from memoryd.schemas.events import Event, EventPage, EventsRequest, NewEvent, Published
from memoryd.store import changes, events
from memoryd.store.transaction import Reading, Writing
from memoryd.system.clock import from_micros
from memoryd.verbs import Call
from memoryd.verbs.work import EventVerbs

_CHANGES_AT_A_TIME = 1_000
_TYPES = {
    "add": "memory_write",
    "update": "memory_write",
    "verify": "memory_verify",
    "archive": "memory_archive",
    "restore": "memory_restore",
    "delete": "memory_delete",
}


class Events(Service):
    @writes(EventVerbs.publish)
    def publish(self, tx: Writing, call: Call[NewEvent]) -> Published:
        events.publish(tx, call.request)
        return Published(published=True)

    @reads(EventVerbs.list)
    def list(self, tx: Reading, call: Call[EventsRequest]) -> EventPage:
        request, head, floor = call.request, changes.head(tx), changes.floor(tx)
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
