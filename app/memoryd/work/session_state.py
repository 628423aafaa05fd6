"""A session as it is stored: one record of kind `session`, and the records whose `session` is that record's key.

A session that hooks captured has no record of its own. Its first exchange stands for it, so it leaves no trace once its
exchanges are deleted or archived.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from memoryd.capture.exchanges import asked_and_reply
from memoryd.errors import NotFoundError
from memoryd.records import details
from memoryd.schemas.base import shown
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.records import CLOSED, FINALIZED, OPEN, SESSION_KIND, Record
from memoryd.schemas.sessions import Session, SessionStatus
from memoryd.schemas.values import MAX_ITEMS
from memoryd.store import queries, rows
from memoryd.store.queries import Member
from memoryd.store.transaction import Reading, Writing
from memoryd.system.clock import DAY, from_micros, to_micros
from memoryd.work.session_members import MemberCache, Members

IDLE = DAY


class State:
    """One session, as of one transaction."""

    def __init__(self, tx: Reading, stored: rows.Stored, cache: MemberCache | None = None) -> None:
        self.tx = tx
        self._cache = cache
        self._members: tuple[int, Members] | None = None
        self.stored = stored
        self.record = record = stored.record
        # The same as the id, until an import into another scope gives the record a new one.
        self.name = record.key or record.id
        self.task = record.content or None
        self.is_captured = record.kind == EXCHANGE
        if self.is_captured:
            asked, reply = asked_and_reply(record.content)
            self.name, self.task = record.session or record.id, asked or reply
        self.ticket, self.feature = details.text(record, "ticket"), details.text(record, "feature")
        self.project_root = details.text(record, "project_root")

    @classmethod
    def load(cls, tx: Reading, session_id: str, *, user: str | None, cache: MemberCache | None = None) -> "State":
        stored = rows.by_id(tx, session_id) if session_id.isprintable() else None
        if (
            stored is None
            or stored.record.kind not in (SESSION_KIND, EXCHANGE)
            or user not in (None, stored.record.user)
        ):
            raise NotFoundError(f"No session has the id {shown(session_id)}. List the sessions, or start one.")
        return cls(tx, stored, cache)

    @cached_property
    def _activity(self) -> tuple[int, int]:
        return queries.activity(self.tx, self.stored.scope_id, self.name)

    @property
    def iterations(self) -> int:
        return len(self._exchanges) if self.is_captured else self._activity[1]

    @cached_property
    def _exchanges(self) -> list[queries.Summary]:
        return queries.of_session(self.tx, self.stored.scope_id, self.name, [EXCHANGE])

    @property
    def active_at(self) -> int:
        closed = self.record.status == CLOSED  # an automatic close is not activity
        return max(self._activity[0], to_micros(self.record.created_at if closed else self.record.touched_at))

    @property
    def status(self) -> SessionStatus:
        """An idle session reads as closed at once, though only compaction stores that."""
        if self.record.status == FINALIZED:
            return "finalized"
        is_open = self.is_captured or self.record.status == OPEN
        return "open" if is_open and self.tx.now - self.active_at < IDLE else "closed"

    def members(self) -> Members:
        """As they stand now, with this transaction's own writes."""
        writes = len(self.tx.pending) if isinstance(self.tx, Writing) else 0
        if self._members is None or self._members[0] != writes:
            read = self._cache.read if self._cache else Members.read
            self._members = writes, read(self.tx, self.stored.scope_id, self.name)
        return self._members[1]

    def highest_iteration(self) -> int:
        """A caller's own records may count iterations in another way, so only these two kinds count."""
        members = self.members()
        return max(
            map(attrgetter("iteration"), (*members.of_kind("iteration"), *members.of_kind("handoff"))), default=0
        )

    def in_this_phase(self, kind: str) -> Sequence[Member]:
        """Those since the last phase change, oldest first."""
        found, phases = self.members().of_kind(kind), self.members().of_kind("phase")
        return found[bisect_left(found, phases[-1]) :] if phases else found

    def points(self, kind: str) -> list[str]:
        """The session's decisions or learnings, oldest first."""
        return [one.point for one in self.members().of_kind(kind)]

    def latest(self, *kinds: str, count: int = 1) -> list[Record]:
        """Oldest first."""
        return self.records(self.members().last(count, kinds))

    def records(self, members: Sequence[Member]) -> list[Record]:
        return queries.records(self.tx, [one.seq for one in members])

    def single(self, kind: str) -> rows.Stored | None:
        """The session's handoff or its run, even from the archive."""
        seq = next((one.seq for one in reversed(self.members().of_kind(kind)) if one.key == self.name), None)
        return None if seq is None else rows.by_seqs(self.tx, [seq])[seq]

    def report(self) -> Session:
        record = self.record
        exchanges = queries.records(self.tx, [one.seq for one in self._exchanges]) if self.is_captured else []
        latest = max(exchanges, key=lambda one: one.created_at, default=record)
        return Session(
            session_id=record.id,
            user=record.user,
            project=record.project,
            status=self.status,
            phase=record.phase,
            iterations=self.iterations,
            task=self.task,
            ticket=self.ticket,
            feature=self.feature,
            project_root=self.project_root,
            paths=list(dict.fromkeys(path for one in exchanges for path in one.paths))[:MAX_ITEMS] or record.paths,
            started_at=record.created_at,
            active_at=from_micros(self.active_at),
            host=record.source if self.is_captured else None,
            branch=details.text(latest, "branch"),
        )


def files_modified(run: Record | None) -> list[str]:
    """Those beyond what `paths` may hold are in the metadata."""
    return [*run.paths, *details.texts(run, "more_files")] if run else []
