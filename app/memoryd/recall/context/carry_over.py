"""What earlier phases, iterations and sessions left for an agent that stands at some point of its work."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from memoryd.recall.text import analyzer
from memoryd.records import details
from memoryd.schemas.records import FINALIZED
from memoryd.schemas.sessions import EMPTY_PHASE
from memoryd.store import postings, queries, rows
from memoryd.store.queries import Summary
from memoryd.store.transaction import Partition, Reading

LAST_ITERATIONS = 3
EARLIER_RUNS = 5

_CONSIDERED = 50
_POINTS = ("decision", "learning")


@dataclass(frozen=True)
class Position:
    session: str | None = None
    phase: str | None = None
    ticket: str | None = None
    feature: str | None = None
    paths: Sequence[str] = ()

    @classmethod
    def of(cls, session: rows.Stored) -> Self:
        record = session.record
        about = (details.text(record, "ticket"), details.text(record, "feature"))
        return cls(record.key or record.id, record.phase, *about, record.paths)


class CarryOver:
    """Each method gives seqs, the most useful first."""

    def __init__(self, tx: Reading, scope_ids: Sequence[int], position: Position, unseen: Collection[int]) -> None:
        self._tx = tx
        self._scope_ids = scope_ids
        self._position = position
        self._unseen = unseen
        self._own = self._of_session(position.session, ["phase", *_POINTS])
        self._handoff = self._best_handoff()

    def phases(self, order: Sequence[str]) -> list[int]:
        """The phase just closed, the one that precedes this in order, then the rest: the latest summary of each."""
        phase, ticket = self._position.phase, self._position.ticket
        before = order[order.index(phase) - 1] if phase in order[1:] else None
        found = [one for one in self._own if one.kind == "phase"]
        if ticket:
            found += self._of_kind("phase", having=("ticket", ticket))
        elif not found and before:
            found = [one for one in self._of_kind("phase") if one.phase == before and one.status != EMPTY_PHASE][:1]
        just_closed = found[0].phase if found and found[0] in self._own else None
        # Passing through a phase again must not hide what it found the first time.
        latest = list({one.phase: one for one in reversed(found) if one.status != EMPTY_PHASE}.values())
        latest.sort(key=lambda one: (one.phase == just_closed, one.phase == before, one), reverse=True)
        return _seqs(latest)

    def current_phase(self) -> list[int]:
        since = takewhile(lambda one: one.kind != "phase", self._own)
        return _seqs(since)

    def iterations(self) -> list[int]:
        """A session that reports none, such as one kept by hooks, has only its handoff to go by."""
        # While a session was closed, those of busier ones may have pushed these into the archive.
        session, enough = self._position.session, LAST_ITERATIONS + len(self._unseen)
        found = self._of_session(session, ["iteration"], archived_too=True, limit=enough)[:LAST_ITERATIONS]
        handoffs = self._of_session(session, ["handoff"], archived_too=True)
        ended = (one for one in handoffs if one.status == FINALIZED or not found)
        return _seqs([*ended, *found])

    def handoff(self) -> list[int]:
        return _seqs([self._handoff] if self._handoff else [])

    def decisions(self) -> list[int]:
        """This session's earlier ones, those behind the handoff, then those on this ticket and feature."""
        found = [
            *self._own,
            *self._of_session(self._handoff and self._handoff.session, _POINTS),
            *self._on_the_same_work("decision"),
            *self._on_the_same_work("learning"),
        ]
        return _seqs(one for one in found if one.kind in _POINTS)

    def open_tasks(self) -> list[int]:
        tasks = [one for one in queries.open_tasks(self._tx, self._scope_ids) if one.seq not in self._unseen]
        return _seqs(sorted(tasks, key=lambda task: task.status in (None, "backlog")))

    def runs(self, on_the_same_files: Sequence[int]) -> list[int]:
        # A session's handoff says what its run says.
        told = {self._position.session, self._handoff and self._handoff.session} - {None}
        found = [*self._on_the_same_work("run"), *queries.summaries(self._tx, on_the_same_files[:_CONSIDERED])]
        return _seqs(one for one in found if one.session not in told and one.seq not in self._unseen)[:EARLIER_RUNS]

    def _best_handoff(self) -> Summary | None:
        """The same ticket first, then a finalized one, then the newest."""
        position = self._position
        found = self._of_kind("handoff")
        if position.ticket:  # only the newest few stay live, and a ticket may be taken up again much later
            found += self._of_kind("handoff", having=("ticket", position.ticket), archived_too=True)
        others = (one for one in found if position.session is None or one.session != position.session)
        return max(
            others, key=lambda one: (one.has("ticket", position.ticket), one.status == FINALIZED, one), default=None
        )

    def _on_the_same_work(self, kind: str) -> list[Summary]:
        named = (("ticket", self._position.ticket), ("feature", self._position.feature))
        return [one for name, value in named if value for one in self._of_kind(kind, having=(name, value))]

    def _of_kind(
        self, kind: str, having: tuple[str, str] | None = None, *, archived_too: bool = False
    ) -> list[Summary]:
        if having is None:
            found = queries.of_kind(self._tx, self._scope_ids, kind, limit=_CONSIDERED)
        else:
            token = analyzer.on_work(kind, *having)
            partitions = [Partition(one, archived) for one in self._scope_ids for archived in {False, archived_too}]
            seqs = [
                seq for one in partitions for seq in postings.fetch(self._tx, one, [token])[0][-_CONSIDERED:].tolist()
            ]
            found = sorted(queries.summaries(self._tx, seqs), reverse=True)
        return [one for one in found if one.seq not in self._unseen]

    def _of_session(
        self, session: str | None, kinds: Sequence[str], *, archived_too: bool = False, limit: int = queries.ALL
    ) -> list[Summary]:
        """Newest first."""
        found = (
            [
                one
                for scope_id in self._scope_ids
                for one in queries.of_session(
                    self._tx, scope_id, session, kinds, limit=limit, archived_too=archived_too
                )
            ]
            if session
            else []
        )
        return sorted((one for one in found if one.seq not in self._unseen), key=lambda one: one.place, reverse=True)


def _seqs(summaries: Iterable[Summary]) -> list[int]:
    return list(dict.fromkeys(one.seq for one in summaries))
