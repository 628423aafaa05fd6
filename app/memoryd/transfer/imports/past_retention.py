"""Count the imported records that the next compaction will archive."""

from collections import Counter

from memoryd.records.lifetimes import Policy
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import Record
from memoryd.store import scopes, threads
from memoryd.store.transaction import Reading
from memoryd.system.clock import to_micros

_Thread = tuple[str, str, str]


class PastRetention:
    """An old message counts only if its thread has no recent one, which may come later in the file."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._certain = 0
        self._old_turns = Counter[_Thread]()
        self._in_use: set[_Thread] = set()  # a dry run leaves none of them in the store

    def note(self, record: Record, now: int) -> None:
        is_due = self._policy.is_past_retention(record, now)
        if record.kind != MESSAGE or not record.session or record.expires_at:
            self._certain += is_due
        elif is_due:
            self._old_turns[record.user, record.project, record.session] += 1
        elif not record.archived_at and to_micros(record.created_at) > self._policy.threads_in_use_since(now):
            self._in_use.add((record.user, record.project, record.session))

    def count(self, tx: Reading) -> int:
        idle = (thread for thread in self._old_turns.keys() - self._in_use if not self._is_in_use(tx, *thread))
        return self._certain + sum(self._old_turns[thread] for thread in idle)

    def _is_in_use(self, tx: Reading, user: str, project: str, session: str) -> bool:
        scope_id, since = scopes.find(tx, user, project), self._policy.threads_in_use_since(tx.now)
        return scope_id is not None and threads.has_turn_since(tx, scope_id, session, since)
