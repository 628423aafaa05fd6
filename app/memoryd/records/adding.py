"""Add records: one, a batch, or those of many callers at once, all in the same few statements."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memoryd.clock import SECOND
from memoryd.errors import ConflictError
from memoryd.records import dedup, stages
from memoryd.records.writes import Writes, first_version, key_holder
from memoryd.schemas.records import AddResult, BatchResult, NewRecord, Record
from memoryd.store import claims, rows
from memoryd.store.transaction import Analyzer, Document, Writing


class Draft(NamedTuple):
    """A new record, with the work on it that need not wait for the write lock, or hold it."""

    new: NewRecord
    document: Document
    dedup_key: bytes | None


class Adds:
    def __init__(self, writes: Writes, analyze: Analyzer, *, dedup_window_seconds: float) -> None:
        self._writes = writes
        self._analyze = analyze
        self._window = round(dedup_window_seconds * SECOND)

    def draft(self, new: NewRecord) -> Draft:
        return Draft(new, self._analyze(new), dedup.dedup_key(new) if self._window else None)

    def add_all(self, tx: Writing, drafts: Sequence[Draft]) -> list[AddResult]:
        """The same as adding them one after another."""
        return [result for run in _runs(drafts) for result in self._add_run(tx, run)]

    def add_batch(self, tx: Writing, drafts: Sequence[Draft]) -> BatchResult:
        results: list[AddResult] = []
        try:
            for run in _runs(drafts):
                results += self._add_run(tx, run)
        except ConflictError as error:
            # A holder from this same batch is about to be undone, so it is no stored record to show.
            earlier = error.record is not None and any(one.id == error.record.id for one in results)
            reason = "An earlier record in this batch has the same key." if earlier else error.detail
            raise ConflictError(
                f"records[{len(results)}]: {reason} Nothing in the batch was stored.",
                code=error.code,
                record=None if earlier else error.record,
            ) from None
        return BatchResult(results=results)

    def _add_run(self, tx: Writing, drafts: Sequence[Draft]) -> list[AddResult]:
        records = [stages.settled(None, first_version(tx, draft.new)) for draft in drafts]
        if holder := key_holder(tx, records[0]):
            if dedup.normalised_text(holder.record) != dedup.normalised_text(records[0]):
                raise self._writes.key_taken(tx, holder, "Upsert (PUT) to replace it, or choose another key.")
            return [_duplicate_of(holder.record.id)]
        wanted: dict[bytes, str] = {}
        for draft, record in zip(drafts, records, strict=True):
            if draft.dedup_key:
                wanted.setdefault(draft.dedup_key, record.id)
        holders = claims.take(tx, wanted, until=tx.now + self._window)
        results, added = [], []
        for draft, record in zip(drafts, records, strict=True):
            first = holders[draft.dedup_key] if draft.dedup_key and draft.new.dedup else record.id
            if first == record.id:
                added.append(rows.Addition(record, draft.document))
            results.append(AddResult(added=True, id=first) if first == record.id else _duplicate_of(first))
        rows.add_all(tx, added)
        for record in _one_of_each_session([one.record for one in added]):
            self._writes.wake_session(tx, record)
        return results


def _runs(drafts: Sequence[Draft]) -> Iterator[Sequence[Draft]]:
    """A record with a key depends on those before it, and a relation can free a dedup key: these go alone."""
    start = 0
    for index, draft in enumerate(drafts):
        if draft.new.key is not None or draft.new.relations:
            if start < index:
                yield drafts[start:index]
            yield [draft]
            start = index + 1
    if start < len(drafts):
        yield drafts[start:]


def _one_of_each_session(records: Sequence[Record]) -> list[Record]:
    return list({(one.user, one.project, one.session, one.kind): one for one in records if one.session}.values())


def _duplicate_of(record_id: str) -> AddResult:
    return AddResult(added=False, reason="duplicate", existing_id=record_id)
