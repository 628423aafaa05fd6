"""A session as it is stored: one record of kind `session`, and the records whose `session` is that record's key.

A session that hooks captured has no record of its own. Its first exchange stands for it, so it leaves no trace once its
exchanges are deleted or archived.
"""

from functools import cached_property

from memoryd.capture.exchanges import asked_and_reply
from memoryd.errors import NotFoundError
from memoryd.records import details
from memoryd.schemas.base import shown
from memoryd.schemas.records import CLOSED, EXCHANGE, FINALIZED, OPEN, SESSION_KIND, Record
from memoryd.schemas.sessions import Session, SessionStatus
from memoryd.schemas.values import MAX_ITEMS
from memoryd.store import queries, rows
from memoryd.store.transaction import Reading
from memoryd.system.clock import DAY, from_micros, to_micros

IDLE = DAY


class State:
    """One session, as of one transaction."""

    def __init__(self, tx: Reading, stored: rows.Stored) -> None:
        self.tx = tx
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
    def load(cls, tx: Reading, session_id: str, *, user: str | None) -> "State":
        stored = rows.by_id(tx, session_id) if session_id.isprintable() else None
        if (
            stored is None
            or stored.record.kind not in (SESSION_KIND, EXCHANGE)
            or user not in (None, stored.record.user)
        ):
            raise NotFoundError(f"No session has the id {shown(session_id)}. List the sessions, or start one.")
        return cls(tx, stored)

    @cached_property
    def _activity(self) -> tuple[int, int]:
        return queries.activity(self.tx, self.stored.scope_id, self.name)

    @property
    def iterations(self) -> int:
        return len(self._exchanges) if self.is_captured else self._activity[1]

    @cached_property
    def _exchanges(self) -> list[queries.Summary]:
        return [one for one in queries.of_session(self.tx, self.stored.scope_id, self.name) if one.kind == EXCHANGE]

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

    def members(self) -> list[queries.Summary]:
        return queries.of_session(self.tx, self.stored.scope_id, self.name, archived_too=True)

    def records(self, *kinds: str, in_this_phase: bool = False, last: int | None = None) -> list[Record]:
        """Oldest first. `in_this_phase` is since the last phase change."""
        members = self.members()
        start = max((at for at, one in enumerate(members, 1) if in_this_phase and one.kind == "phase"), default=0)
        seqs = [one.seq for one in members[start:] if one.kind in kinds]
        return queries.records(self.tx, seqs[-last:] if last else seqs)

    def single(self, kind: str) -> rows.Stored | None:
        """The session's handoff or its run, even from the archive."""
        seq = next((one.seq for one in reversed(self.members()) if (one.kind, one.key) == (kind, self.name)), None)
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
