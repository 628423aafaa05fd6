"""Reading records: by id, by page and by relation."""

import base64
import struct

from memoryd.errors import InvalidInputError, NotFoundError
from memoryd.records.core import Core, Service, handles, reads
from memoryd.records.lifetimes import Policy
from memoryd.schemas.base import shown
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Filters, View
from memoryd.schemas.records import History, HistoryRequest, Record
from memoryd.schemas.reports import PolicyReport
from memoryd.schemas.tasks import Edge, Neighbour, Related, RelatedRequest
from memoryd.store import queries, rows, scopes
from memoryd.store.selection import Place
from memoryd.store.transaction import Reading
from memoryd.verbs import Call, Verbs

PAGE_CHARACTERS = 16 * 2**20

_CURSOR = struct.Struct(">qq")


class Reads(Service):
    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._policy = core.policy

    @reads(Verbs.get)
    def get(self, tx: Reading, call: Call[None]) -> Record:
        return as_read(tx, self._policy, require(tx, call.id, user=call.user).record)

    @reads(Verbs.history)
    def history(self, tx: Reading, call: Call[HistoryRequest]) -> History:
        stored, limit = require(tx, call.id, user=call.user), call.request.limit
        below = place_of(call.request.cursor).seq if call.request.cursor else stored.record.version + 1
        versions: list[Record] = []
        size = 0
        for record, characters in rows.versions_below(tx, stored, below):
            if limit and (len(versions) == limit or size >= PAGE_CHARACTERS):
                return History(versions=versions[::-1], next_cursor=cursor_of(Place(0, versions[-1].version)))
            versions.append(as_read(tx, self._policy, record) if record is stored.record else record)
            size += characters
        return History(versions=versions[::-1])

    @reads(Verbs.related)
    def related(self, tx: Reading, call: Call[RelatedRequest]) -> Related:
        return _neighbourhood(tx, self._policy, require(tx, call.id, user=call.user).record, call.request)

    @handles(Verbs.policy)
    def policy(self, _: Call[None]) -> PolicyReport:
        return self._policy.report()


def as_read(tx: Reading, policy: Policy, record: Record, found_by: Filters | None = None) -> Record:
    """With the fields that are worked out at each read. A project may have its own successor to a `global` record."""
    is_own_global = found_by is not None and (record.user, record.project) == (found_by.user, GLOBAL)
    seen_from = found_by.project if found_by and is_own_global else record.project
    if (found_by is None or found_by.include_superseded) and (successor := queries.successor_of(tx, record, seen_from)):
        record = record.model_copy(update={"superseded_by": successor})
    return policy.marked(record, tx.now)


def require(tx: Reading, record_id: str, *, user: str | None) -> rows.Stored:
    """The record with this id. Another user's record gives the same error as an unknown id."""
    stored = rows.by_id(tx, record_id) if record_id.isprintable() else None
    if stored is None or user not in (None, stored.record.user):
        raise NotFoundError(f"No record has the id {shown(record_id)}. List or look up records to find ids.")
    return stored


def cursor_of(place: Place) -> str:
    return base64.urlsafe_b64encode(_CURSOR.pack(*place)).decode().rstrip("=")


def place_of(cursor: str) -> Place:
    try:
        return Place(*_CURSOR.unpack(base64.b64decode(cursor + "==", altchars=b"-_", validate=True)))
    except (ValueError, struct.error):
        raise InvalidInputError.at("cursor", "is not a next_cursor from an earlier page") from None


def _neighbourhood(tx: Reading, policy: Policy, root: Record, request: RelatedRequest) -> Related:
    """The walk sees what a read of the record's own project sees, and never passes through anything else."""
    scope_ids = scopes.visible(tx, View(user=root.user, project=root.project))
    reached = {root.id: (root, 0)}
    frontier, truncated = [root], False
    for distance in range(1, request.depth + 1):
        targets = {relation.to for record in frontier for relation in record.relations} - reached.keys()
        sources = [record.id for record in frontier]
        # Enough for the root, the limit, and one that shows there are more.
        found = queries.linked(tx, scope_ids, ids=sorted(targets), pointing_at=sources, limit=request.limit + 2)
        fresh = [seq for seq, found_id in found if found_id not in reached]
        room = request.limit + 1 - len(reached)
        truncated |= len(fresh) > room
        frontier = queries.records(tx, fresh[:room])
        reached |= {record.id: (record, distance) for record in frontier}
    edges = dict.fromkeys(
        (record.id, relation.type, relation.to)
        for record, _ in reached.values()
        for relation in record.relations
        if relation.to in reached
    )
    return Related(
        records=[
            Neighbour(**vars(policy.marked(record, tx.now)), distance=distance)
            for record, distance in reached.values()
            if distance
        ],
        relations=[Edge(source=source, type=type_, to=to) for source, type_, to in edges],
        truncated=truncated,
    )
