"""Take many records out of every read in one short write, and remove their rows afterwards.

A scope is detached by taking its user away. Its names pass to a new scope, the heir, along with whatever is to stay.
What is left can no longer be reached by name, and reads that go by id or over the whole store leave it out.
"""

from collections.abc import Sequence

from sqlalchemy import bindparam, or_, update

from memoryd.store import file_states, postings, rows, scans, scopes
from memoryd.store.file_states import FileState
from memoryd.store.scope_sets import is_listed, listed
from memoryd.store.scopes import Scope
from memoryd.store.tables import CHANGES, COUNTERS, NOTICES, RECORDS, RELATIONS, SYNC_FOLDERS, SYNCED, VECTORS, VERSIONS
from memoryd.store.transaction import Partition, Pending, Prepared, Writing

STEP_RECORDS = 50

_TO_BE_REWRITTEN = FileState("detached", 0, untidy=True)
# Listeners still learn of all that happened, but for the writing of the records that are now cleared.
_STILL_NEWS = or_(*(CHANGES.c.op == op for op in ("delete", "publish", "retract")), is_listed(CHANGES.c.seq, "kept"))
_HAND_ON = [
    *(
        update(table).where(table.c.scope_id == bindparam("scope"))
        for table in (COUNTERS, NOTICES, SYNCED, SYNC_FOLDERS)
    ),
    update(CHANGES).where(CHANGES.c.scope_id == bindparam("scope"), _STILL_NEWS),
]
_MOVE = [update(table).where(is_listed(table.c.seq, "kept")) for table in (RECORDS, VERSIONS, RELATIONS, VECTORS)]
_TO_HEIR = [Prepared(statement.values(scope_id=bindparam("heir"))) for statement in (*_HAND_ON, *_MOVE)]
_SOME = Prepared(
    rows.ANY_HANDLES.where(RECORDS.c.scope_id == bindparam("scope"))
    .order_by(RECORDS.c.archived, RECORDS.c.seq)
    .limit(bindparam("limit"))
)


def detach(tx: Writing, scope: Scope, *, keeping: Sequence[int]) -> None:
    """Hide a scope's records, but for those whose seqs are in `keeping`. No change to the scope may be pending."""
    heir = scopes.detach(tx, scope)
    for statement in _TO_HEIR:
        tx.rows(statement, scope=scope.id, heir=heir, kept=listed(keeping))
    file_states.save(tx, {Partition(heir, archived): _TO_BE_REWRITTEN for archived in (False, True)})
    archived = scans.is_archived(tx, keeping)
    for seq, tokens in postings.tokens_by_record(tx, keeping):
        indexed = Partition(heir, archived[seq]), tokens
        tx.pending.append(Pending("index", heir, seq, "", archived[seq], tx.now, 0, indexed=indexed))


def remove_some(tx: Writing, scope_ids: Sequence[int]) -> int:
    """Remove a few records of these detached scopes, and each scope with its last. Returns how many scopes went."""
    room = STEP_RECORDS
    for gone, scope_id in enumerate(scope_ids):
        handles = [rows.Handle(*row) for row in tx.rows(_SOME, scope=scope_id, limit=room)]
        rows.remove_detached(tx, handles)
        if len(handles) == room:
            return gone
        scopes.drop(tx, scope_id)
        room -= len(handles) + 1
    return len(scope_ids)
