"""Add records: one, a batch, or those of many callers at once, all in the same few statements."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from memoryd.errors import UnavailableError
from memoryd.records import dedup, near_misses, repeats, task_rules
from memoryd.records.change import (
    Changes,
    closed_session,
    first_version,
    named_by,
    naming_the_failed_record,
    with_plain_kind,
)
from memoryd.records.core import Core, Service, handles
from memoryd.records.idempotency import idempotency_key_of, idempotent_each
from memoryd.records.succession import reinstate
from memoryd.schemas.records import AddResult, Batch, BatchResult, NewRecord, Record
from memoryd.schemas.tasks import TASK
from memoryd.store import dedup_keys, rows
from memoryd.store.transaction import Document, Writing
from memoryd.store.writer import Waiter
from memoryd.system import deadline
from memoryd.system.clock import SECOND
from memoryd.verbs import Call, Verbs

_NO_TIME_FOR_SIMILAR = "No time was left to look for similar records. Ask for them in a smaller batch."


class Draft(NamedTuple):
    """A new record, with the work that can be done before the write lock is taken."""

    sent: NewRecord
    new: NewRecord
    """What is to be stored."""
    document: Document
    dedup_key: bytes | None
    warnings: list[str] | None


class Adds(Service):
    def __init__(self, core: Core, changes: Changes) -> None:
        super().__init__(core)
        self._changes = changes
        self._policy = core.policy
        self._window = round(core.settings.dedup_window_seconds * SECOND)
        self._add_each = partial(idempotent_each, outcome=AddResult, work=self.add_all)

    @handles(Verbs.add)
    def add(self, call: Call[NewRecord]) -> AddResult:
        self.submit(call, reply := Future[AddResult]())
        return self._with_similar(reply.result(), call.request)

    def submit(self, call: Call[NewRecord], reply: Waiter[AddResult]) -> None:
        """Queue an add without waiting. The writer stores it together with its neighbours in the queue."""
        self._core.store.submit_item(self._add_each, (idempotency_key_of(call), self.draft(call.request)), reply)

    @handles(Verbs.add_batch)
    def add_batch(self, call: Call[Batch]) -> BatchResult:
        drafts = [*map(self.draft, call.request.records)]
        results = self._core.write(call, BatchResult, partial(self._add_batch, drafts=drafts)).results
        with deadline.limited(self._core.settings.read_timeout_seconds, call.is_abandoned):
            return BatchResult(results=[*map(self._with_similar_in_time, results, call.request.records)])

    def _with_similar_in_time(self, result: AddResult, new: NewRecord) -> AddResult:
        """The searches of a batch share the time limit of one read. It is stored already, so it must not fail."""
        try:
            return self._with_similar(result, new)
        except UnavailableError as error:
            if error.code != "timed_out":
                raise
            result.warnings = [*(result.warnings or ()), _NO_TIME_FOR_SIMILAR]
            return result

    def _with_similar(self, result: AddResult, new: NewRecord) -> AddResult:
        if new.similar:
            result.similar = self._changes.similar_to(new, result.id or result.existing_id)
        return result

    def draft(self, sent: NewRecord) -> Draft:
        new = with_plain_kind(sent)
        dedup_key = dedup.dedup_key(new) if self._window else None
        return Draft(sent, new, self._core.store.analyze(new), dedup_key, near_misses.in_record(sent, self._policy))

    def add_all(self, tx: Writing, drafts: Sequence[Draft]) -> list[AddResult]:
        """The same as adding them one after another."""
        return [result for run in _runs(drafts) for result in self._add_run(tx, run)]

    def _add_batch(self, tx: Writing, drafts: Sequence[Draft]) -> BatchResult:
        results: list[AddResult] = []
        with naming_the_failed_record(results):
            for run in _runs(drafts):
                results += self._add_run(tx, run)
        return BatchResult(results=results)

    def _add_run(self, tx: Writing, drafts: Sequence[Draft]) -> list[AddResult]:
        records = [task_rules.check_task_rules(None, first_version(tx, draft.new)) for draft in drafts]
        if holder := named_by(tx, drafts[0].sent):
            if not dedup.is_the_same_text(holder.record, records[0]):
                raise self._changes.key_taken(tx, holder, "Upsert (PUT) to replace it, or choose another key.")
            if not reinstate(tx, holder.record):
                raise self._changes.key_taken(tx, holder, "A global record supersedes it: change or delete that one.")
            return [self._repeat(tx, holder, drafts[0], records[0])]
        wanted: dict[bytes, str] = {}
        for draft, record in zip(drafts, records, strict=True):
            if draft.dedup_key:
                wanted.setdefault(draft.dedup_key, record.id)
        holders = dict(dedup_keys.take(tx, wanted, until=(until := tx.now + self._window)))
        results: list[AddResult] = []
        added: list[tuple[Record, Document]] = []
        for draft, record in zip(drafts, records, strict=True):
            if (digest := draft.dedup_key) and draft.new.dedup and holders[digest] != record.id:
                self._store(tx, added)  # the holder may be among them
                added = []
                if (holder := rows.by_id(tx, holders[digest])) and self._can_stand_for(tx, holder.record, record):
                    results.append(self._repeat(tx, holder, draft, record))
                    continue
                dedup_keys.take_over(tx, digest, record.id, until=until)
                holders[digest] = record.id
            added.append((record, draft.document))
            results.append(AddResult(added=True, id=record.id, warnings=draft.warnings))
        self._store(tx, added)
        return results

    def _can_stand_for(self, tx: Writing, holder: Record, record: Record) -> bool:
        """A stale record is out of sight, as a deleted one is, and so does not keep a fresh one out."""
        return not self._policy.is_stale(holder, tx.now) or self._policy.is_stale(record, tx.now)

    def _repeat(self, tx: Writing, holder: rows.Stored, draft: Draft, record: Record) -> AddResult:
        if changes := repeats.gains(holder.record, record, self._policy, tx.now):
            self._changes.revise(tx, holder, changes)
        return AddResult(added=False, reason="duplicate", existing_id=holder.record.id, warnings=draft.warnings)

    def _store(self, tx: Writing, added: Sequence[tuple[Record, Document]]) -> None:
        """Reopen a closed session right after the first record written in it, so that events come in that order."""
        records, additions = [record for record, _ in added], [rows.Addition(*one) for one in added]
        stored = 0
        for index in _first_of_each_session(records):
            if closed_session(tx, records[index]):
                rows.add_all(tx, additions[stored : index + 1])
                self._changes.wake_session(tx, records[index])
                stored = index + 1
        rows.add_all(tx, additions[stored:])


def _runs(drafts: Sequence[Draft]) -> Iterator[Sequence[Draft]]:
    """Split into runs to insert together. A record with a key, a relation or a task stage is a run by itself."""
    start = 0
    for index, draft in enumerate(drafts):
        new = draft.new
        if new.key is not None or new.relations or (new.kind == TASK and new.status is not None):
            if start < index:
                yield drafts[start:index]
            yield [draft]
            start = index + 1
    if start < len(drafts):
        yield drafts[start:]


def _first_of_each_session(records: Sequence[Record]) -> list[int]:
    firsts: dict[object, int] = {}
    for index, one in enumerate(records):
        if one.session:
            firsts.setdefault((one.user, one.project, one.session, one.kind), index)
    return list(firsts.values())
