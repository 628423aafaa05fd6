"""Which records a session has. Every report needs them all, so those of busy sessions are kept in memory.

What is kept is never behind: each use checks it against the change log, in the user's own transaction.
"""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from memoryd.store import changes, queries
from memoryd.store.queries import Member
from memoryd.store.transaction import Reading, Writing
from memoryd.system.sized_cache import SizedCache

_KEPT_BYTES = 16 * 2**20
_BYTES_EACH = 400
_FEW_CHANGES = 100


class Members:
    """The live and archived records of one session. It never changes, so threads can share it."""

    def __init__(self, by_kind: Mapping[str, Sequence[Member]], by_seq: Mapping[int, Member], size: int) -> None:
        self._by_kind = by_kind
        self._by_seq = by_seq
        self.size = size
        """In bytes, roughly."""

    @classmethod
    def read(cls, tx: Reading, scope_id: int, session: str) -> "Members":
        return cls({}, {}, 0).replaced((), queries.members(tx, scope_id, session))

    def __len__(self) -> int:
        return len(self._by_seq)

    def of_kind(self, kind: str) -> Sequence[Member]:
        """Oldest first."""
        return self._by_kind.get(kind, ())

    def last(self, count: int, kinds: Iterable[str]) -> list[Member]:
        """Oldest first."""
        return nlargest(count, (one for kind in kinds for one in self.of_kind(kind)[-count:]))[::-1]

    def replaced(self, seqs: Collection[int], by: Sequence[Member]) -> "Members":
        """A copy in which `by` are all that is left of the records with these seqs."""
        by_seq = dict(self._by_seq)
        gone = {by_seq.pop(seq) for seq in seqs if seq in by_seq}
        if gone == set(by):
            return self
        by_seq.update((one.seq, one) for one in by)
        changed = {kind: [*self.of_kind(kind)] for kind in {one.kind for one in (*gone, *by)}}
        for one in gone:
            del changed[one.kind][bisect_left(changed[one.kind], one)]
        for one in sorted(by):
            insort(changed[one.kind], one)
        return Members({**self._by_kind, **changed}, by_seq, self.size + _size(by) - _size(gone))


class _Kept(NamedTuple):
    members: Members
    position: int
    """In the change log."""
    uncommitted: Collection[int]
    """The seqs that a write had changed when it read them. It may have been undone since."""


class MemberCache:
    def __init__(self) -> None:
        self._kept: SizedCache[tuple[int, int, str], _Kept] = SizedCache(_KEPT_BYTES)

    def read(self, tx: Reading, scope_id: int, session: str) -> Members:
        key, head = (tx.epoch, scope_id, session), changes.head(tx)
        pending = {one.seq for one in tx.pending if one.scope_id == scope_id} if isinstance(tx, Writing) else set()
        kept, touched = self._kept.get(key), None
        if kept and kept.position <= head:
            touched = changes.touched_in(tx, [scope_id], kept.position, limit=len(kept.members) + _FEW_CHANGES)
        if kept and touched is not None:
            seqs = {*touched, *pending, *kept.uncommitted}
            members = kept.members.replaced(seqs, queries.members_among(tx, scope_id, session, sorted(seqs)))
        else:
            members = Members.read(tx, scope_id, session)
        self._kept.put(key, _Kept(members, head, pending), members.size + _BYTES_EACH)
        self._kept.trim(spare=1)
        return members


def _size(members: Iterable[Member]) -> int:
    return sum(_BYTES_EACH + len(one.point) for one in members)
