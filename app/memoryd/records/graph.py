"""Walk the relations around a record, in both directions."""

from memoryd.records.reads import require
from memoryd.retention.policy import Policy
from memoryd.schemas.queries import View
from memoryd.schemas.tasks import Edge, Neighbour, Related, RelatedRequest
from memoryd.store import scopes, work
from memoryd.store.transaction import Reading


def related(tx: Reading, policy: Policy, record_id: str, request: RelatedRequest) -> Related:
    """The walk sees what a read of the record's own project sees, and never passes through anything else."""
    root = require(tx, record_id, user=request.user).record
    scope_ids = scopes.visible(tx, View(user=root.user, project=root.project))
    reached = {root.id: (root, 0)}
    frontier, truncated = [root], False
    for distance in range(1, request.depth + 1):
        targets = {relation.to for record in frontier for relation in record.relations} - reached.keys()
        found = work.linked(tx, scope_ids, ids=sorted(targets), pointing_at=[record.id for record in frontier])
        fresh = [seq for seq, found_id in found if found_id not in reached]
        room = request.limit + 1 - len(reached)
        truncated |= len(fresh) > room
        frontier = work.records(tx, fresh[:room])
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
