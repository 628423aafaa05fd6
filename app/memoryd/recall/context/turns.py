"""Find the turns of the caller's thread. The live ones come from the catalog, so only those that are shown are read."""

from dataclasses import replace

import numpy as np

from memoryd.recall.catalog import conversation_of
from memoryd.recall.lookup import Search
from memoryd.schemas.kinds import MESSAGE
from memoryd.store import scopes, selection, threads
from memoryd.store.selection import Selection
from memoryd.store.transaction import Reading


def turns_of(tx: Reading, search: Search, chosen: Selection, current_session: str | None) -> list[int]:
    """The seqs of those that pass the filters, newest first."""
    filters = chosen.filters
    session = current_session or filters.session
    if not session or filters.term == "long" or (filters.kinds and MESSAGE not in filters.kinds):
        return []
    # A thread that is taken up again has its earlier turns in the archive until the next compaction.
    partitions = {filters.archived, filters.archived or current_session is not None}
    if (scope_id := _scope_of(tx, chosen, session, partitions)) is None:
        return []
    if filters.session == session:  # every turn passes that
        chosen = replace(chosen, filters=filters.model_copy(update={"session": None}))
    times, seqs = np.hstack(
        [
            _archived(tx, chosen, scope_id, session) if archived else _live(tx, search, chosen, scope_id, session)
            for archived in partitions
        ]
    )
    return list(seqs[np.lexsort([seqs, times])][::-1].tolist())


def _scope_of(tx: Reading, chosen: Selection, session: str, partitions: set[bool]) -> int | None:
    """Several projects may have a thread of this name: the request's own counts, or else the latest."""
    own = scopes.find(tx, chosen.filters.user, chosen.filters.project)
    ends = [
        (scope_id == own, last, scope_id)
        for scope_id in scopes.visible(tx, chosen.filters)
        for archived in partitions
        if (last := threads.last_turn(tx, scope_id, session, archived=archived))
    ]
    return max(ends)[2] if ends else None


def _live(tx: Reading, search: Search, chosen: Selection, scope_id: int, session: str) -> np.ndarray:
    """Two rows: when each was said, and its seq."""
    corpus = search.corpus(tx, [scope_id], archived=False)
    if not corpus.size:
        return np.empty((2, 0), np.int64)
    rows = np.flatnonzero(corpus.column("conversation") == conversation_of(scope_id, session))
    if chosen.field_tests:
        seqs = corpus.column("seq")[rows]
        rows = rows[search.fields.passing(tx, [scope_id], chosen.field_tests, seqs, archived=False)]
    return np.vstack([corpus.column("created_at")[rows], corpus.column("seq")[rows]])


def _archived(tx: Reading, chosen: Selection, scope_id: int, session: str) -> np.ndarray:
    places = threads.turns(tx, scope_id, session, archived=True)
    if chosen.field_tests:
        archive = replace(chosen, filters=chosen.filters.model_copy(update={"archived": True}))
        passing = selection.among(tx, archive, [place.seq for place in places])
        places = [place for place in places if place.seq in passing]
    return np.array(places, np.int64).reshape(-1, 2).T
