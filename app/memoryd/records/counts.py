"""Counting records: in all, and by project."""

from collections.abc import Callable
from itertools import groupby

from memoryd.records.core import Core, Service, reads
from memoryd.records.name_cursors import cursor_after, names_in
from memoryd.schemas.queries import Extent, StatsRequest
from memoryd.schemas.reports import Counts, Project, Projects, ProjectsRequest, Stats
from memoryd.store import meta, scans, scopes, users
from memoryd.store.transaction import Reading
from memoryd.system.clock import from_micros
from memoryd.verbs import Call, Verbs


class Counting(Service):
    def __init__(self, core: Core, *, pending_embeddings: Callable[[Reading, Extent], int] | None) -> None:
        super().__init__(core)
        self._policy = core.policy
        self._pending_embeddings = pending_embeddings

    @reads(Verbs.stats)
    def stats(self, tx: Reading, call: Call[StatsRequest]) -> Stats:
        extent, last_compaction = call.request, meta.number(tx, meta.COMPACTED_AT)
        return Stats(
            **_summed(scans.count_by_kind(tx, extent)).model_dump(),
            stale=scans.count_stale(tx, extent, self._policy.stale_ages),
            pending_embeddings=self._pending_embeddings(tx, extent) if self._pending_embeddings else 0,
            compacted_at=from_micros(last_compaction) if last_compaction else None,
            by_day=scans.count_by_day(tx, extent) if extent.by_day else None,
            sessions=scans.count_sessions(tx, extent) if extent.sessions else None,
        )

    @reads(Verbs.projects)
    def projects(self, tx: Reading, call: Call[ProjectsRequest]) -> Projects:
        request, only, next_cursor = call.request, None, None
        if (limit := request.limit) or request.cursor:
            found = users.scopes_after(tx, request, *names_in(request.cursor, count=2), limit=limit and limit + 1)
            page = found[:limit]
            only = [scope.id for scope in page]
            next_cursor = cursor_after(page[-1].user, page[-1].project) if len(found) > len(page) else None
        by_scope = groupby(scans.count_by_kind(tx, request, only=only), key=lambda count: (count.user, count.project))
        former = _former_names(tx, request)
        renamed = {name: present for (user, present), names in former.items() if user == request.user for name in names}
        return Projects(
            projects=[
                Project(user=at[0], project=at[1], former_names=former.get(at), **_summed([*counts]).model_dump())
                for at, counts in by_scope
            ],
            next_cursor=next_cursor,
            renamed=renamed or None,
        )


def _former_names(tx: Reading, extent: Extent) -> dict[tuple[str, str], list[str]]:
    """By user and present name."""
    found: dict[tuple[str, str], list[str]] = {}
    for (user, name), present in sorted(scopes.former_names(tx, extent.user).items()):
        found.setdefault((user, present), []).append(name)
    return {at: names for at, names in found.items() if extent.project in (None, at[1], *names)}


def _summed(counts: list[scans.KindCount]) -> Counts:
    kinds: dict[str, int] = {}
    for count in sorted(counts, key=lambda count: count.kind):
        if not count.archived:
            kinds[count.kind] = kinds.get(count.kind, 0) + count.records
    archived = sum(count.records for count in counts if count.archived)
    return Counts(records=sum(kinds.values()), archived=archived, kinds=kinds)
