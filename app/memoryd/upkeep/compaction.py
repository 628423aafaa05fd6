"""Compaction: archive what is due, tidy the files, and erase what was deleted.

Each batch chooses its records inside the write that moves them. So a record that is updated, verified or
deleted meanwhile is judged as it then stands, and the count reported is the count moved.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from memoryd.errors import UnavailableError
from memoryd.records.change import key_holder
from memoryd.records.core import Core, Service, handles
from memoryd.records.idempotency import idempotency_key_of, idempotent_in_steps
from memoryd.records.succession import break_all_cycles
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.reports import Compact, CompactResult
from memoryd.store import changes, expiry, meta, receipts, rows, synced, threads
from memoryd.store.transaction import Reading, Writing, chunks
from memoryd.system.clock import DAY, DRIFT, SECOND, to_micros
from memoryd.verbs import Call, Verbs

BATCH = 100

_LEASE = "compaction"
_LEASE_WAIT_SECONDS = 600
_LONGEST_BELIEVED_GAP = 7 * DAY
_COMPACTED_POSITION = "compacted_position"
_ERASED_POSITION = "erased_position"


class CompactionSteps(NamedTuple):
    """The parts of compaction that belong to other subjects."""

    close_idle_sessions: Callable[[], None]
    erase_project_files: Callable[[int], None]
    tidy_files: Callable[[], int]
    remove_partial_backup: Callable[[], None]


class Compactor(Service):
    def __init__(self, core: Core, *, steps: CompactionSteps) -> None:
        super().__init__(core)
        self._store, self._policy, self._settings = core.store, core.policy, core.settings
        self._steps = steps
        self._holds: set[object] = set()

    @handles(Verbs.compact)
    def compact(self, call: Call[Compact]) -> CompactResult:
        return idempotent_in_steps(self._store, idempotency_key_of(call), CompactResult, self._run)

    def _run(self) -> CompactResult:
        with self._store.lease(_LEASE, wait=_LEASE_WAIT_SECONDS) as held:
            if not held:
                raise UnavailableError("Another compaction is still running; try again later.", code="busy")
            return self._compact(on_request=True)

    def run_if_due(self) -> None:
        if not self._holds and self._is_due():
            with self._store.lease(_LEASE) as held:
                if held and self._is_due():
                    self._compact(on_request=False)

    @contextmanager
    def held_off(self) -> Iterator[None]:
        """Start no background run meanwhile: one in the middle of an import would archive half of it."""
        self._holds.add(hold := object())
        try:
            yield
        finally:
            self._holds.remove(hold)

    def _is_due(self) -> bool:
        interval, threshold = self._settings.compact_interval_seconds, self._settings.compact_threshold
        with self._store.read() as tx:
            waited = tx.now - _last_run(tx)
            writes = changes.head(tx) - max(meta.number(tx, _COMPACTED_POSITION), changes.floor(tx))
        # `abs`, so that a clock which was once far ahead cannot put compaction off for years.
        return 0 < interval * SECOND <= abs(waited) or 0 < threshold <= writes

    def _compact(self, *, on_request: bool) -> CompactResult:
        with self._store.read() as tx:
            now, last_run, compacted_at = tx.now, _last_run(tx), meta.number(tx, meta.COMPACTED_AT)
        if compacted_at > now + DRIFT:
            self._undo_archiving(compacted_at)
        # A clock that has leapt may be wrong, so what cannot be undone waits for the next run to agree with it.
        believed = last_run if now - last_run > _LONGEST_BELIEVED_GAP else now
        self._store.remove_detached()
        with self._store.read() as tx:
            started_at = changes.head(tx)
        self._steps.close_idle_sessions()
        self._store.write(break_all_cycles)
        self._bring_back_resumed_threads(last_run)
        archived = self._archive_due()
        deleted = self._in_batches(partial(self._delete_old_archive, now=now if on_request else believed))
        self._store.write(self._cap_expiries)
        while self._store.write(partial(expiry.sweep, cutoff=believed)):
            pass
        self._steps.remove_partial_backup()
        with self._store.read() as tx:
            position = changes.head(tx)
            erased_up_to = meta.number(tx, _ERASED_POSITION)
            must_erase = bool(changes.scopes_with_deletions(tx, erased_up_to))
        try:
            if must_erase:
                self._steps.erase_project_files(erased_up_to)
            files_rewritten = self._steps.tidy_files()
        finally:
            if must_erase:
                self._store.erase_deleted()

        def finish(tx: Writing) -> None:
            meta.put(tx, _ERASED_POSITION, position)
            # Compaction's own changes do not count toward the next one.
            meta.put(tx, _COMPACTED_POSITION, started_at + archived + deleted)
            meta.put(tx, meta.COMPACTED_AT, tx.now)
            changes.trim(tx, up_to=position)

        self._store.write(finish)
        return CompactResult(archived=archived, deleted=deleted, files_rewritten=files_rewritten)

    def _undo_archiving(self, until: int) -> None:
        """Bring back what a clock that was ahead has archived. What is truly due goes again, at the right time."""
        with self._store.read() as tx:
            seqs = expiry.archived_between(tx, tx.now + DRIFT, until)
        for some in chunks(seqs, BATCH):
            self._store.write(partial(_bring_back, seqs=some))

    def _bring_back_resumed_threads(self, last_run: int) -> None:
        if self._policy.lifetime(MESSAGE).ends_with_session:
            return
        with self._store.read() as tx:
            # From a day earlier, for the messages that came during the last run, or with a slightly earlier date.
            resumed = threads.resumed(tx, since=self._policy.threads_in_use_since(tx.now), written=last_run - DAY)
            seqs = [turn.seq for thread in resumed for turn in threads.turns(tx, *thread, archived=True)]
        for some in chunks(sorted(seqs, reverse=True), BATCH):
            self._store.write(partial(_bring_back, seqs=some))

    def _cap_expiries(self, tx: Writing) -> None:
        window = round(self._settings.dedup_window_seconds * SECOND)
        expiry.cap(tx, dedup_keys_at=tx.now + window, receipts_at=tx.now + receipts.KEPT_FOR)

    def _archive_due(self) -> int:
        with self._store.read() as tx:
            kinds = list(expiry.live_kinds(tx))
        moved = self._archive_all(lambda tx: expiry.expired_before(tx, tx.now - self._policy.grace, limit=BATCH))
        for kind in kinds:
            lifetime = self._policy.lifetime(kind)
            moved += self._archive_aged(kind)
            if lifetime.ends_with_session:
                moved += self._archive_all(partial(expiry.of_ended_sessions, kind=kind, limit=BATCH))
            if keep := lifetime.keep_newest:
                with self._store.read() as tx:
                    crowded = expiry.crowded_scopes(tx, kind, keep)
                for scope_id in crowded:
                    surplus = partial(expiry.beyond_newest, scope_id=scope_id, kind=kind, keep=keep, limit=BATCH)
                    moved += self._archive_all(surplus)
        return moved

    def _archive_aged(self, kind: str) -> int:
        span = self._policy.shortest_span(kind)
        if span is None:
            return 0
        spare_open = self._policy.lifetime(kind).keep_newest is not None

        def step(tx: Writing, after: tuple[int, int] | None) -> tuple[int, tuple[int, int] | None]:
            page = expiry.touched_before(
                tx, kind, tx.now - span, after=after, spare_open_sessions=spare_open, limit=BATCH
            )
            due = [one for one in page if self._policy.is_past_retention(one.record, tx.now)]
            last = (to_micros(page[-1].record.touched_at), page[-1].seq) if expiry.is_full(page, BATCH) else None
            return _archive(tx, due), last

        total, after = 0, None
        while True:
            moved, after = self._store.write(partial(step, after=after))
            total += moved
            if after is None:
                return total

    def _archive_all(self, choose: Callable[[Writing], list[rows.Stored]]) -> int:
        def step(tx: Writing) -> tuple[int, bool]:
            due = choose(tx)
            return _archive(tx, due), expiry.is_full(due, BATCH)

        total, has_more = 0, True
        while has_more:
            moved, has_more = self._store.write(step)
            total += moved
        return total

    def _delete_old_archive(self, tx: Writing, now: int) -> int:
        if self._policy.archive_span is None:
            return 0
        handles = expiry.archived_before(tx, now - self._policy.archive_span, limit=BATCH)
        synced.forget(tx, (one.seq for one in handles))
        rows.remove(tx, handles)
        return len(handles)

    def _in_batches(self, step: Callable[[Writing], int]) -> int:
        total = done = self._store.write(step)
        while done == BATCH:
            total += (done := self._store.write(step))
        return total


def _last_run(tx: Reading) -> int:
    return meta.number(tx, meta.COMPACTED_AT) or meta.number(tx, "created_at")


def _bring_back(tx: Writing, seqs: Sequence[int]) -> None:
    for _, one in sorted(rows.by_seqs(tx, seqs).items(), reverse=True):  # of two with one key, the later gets it
        if one.record.archived_at is not None and not key_holder(tx, one.record):
            rows.replace(tx, one, one.record.model_copy(update={"archived_at": None}))


def _archive(tx: Writing, due: list[rows.Stored]) -> int:
    for one in due:
        rows.replace(tx, one, one.record.model_copy(update={"archived_at": tx.moment}))
    return len(due)
