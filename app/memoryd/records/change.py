"""Changing records: upsert, patch, verify, archive, restore and delete."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from memoryd.errors import ConflictError, InvalidInputError
from memoryd.records import dedup, near_misses, task_rules
from memoryd.records.core import Core, Service, handles, writes
from memoryd.records.read import require
from memoryd.records.succession import break_cycle, reinstate
from memoryd.schemas.base import shown
from memoryd.schemas.kinds import MESSAGE, plain_kind
from memoryd.schemas.records import (
    BLANK_RECORD,
    CLOSED,
    OPEN,
    SESSION_KIND,
    AddResult,
    Delete,
    NewRecord,
    Patch,
    Record,
    RecordChanges,
    ScopedFields,
    Similar,
    Upsert,
    UpsertBatch,
    UpsertBatchResult,
    UpsertResult,
    is_blank,
)
from memoryd.schemas.tasks import TASK
from memoryd.store import dedup_keys, rows
from memoryd.store.rows import Stored
from memoryd.store.scopes import Renamed
from memoryd.store.transaction import Reading, Writing
from memoryd.store.versions import Version
from memoryd.system.clock import HOUR, to_micros
from memoryd.verbs import Call, Verbs

FindSimilar = Callable[[NewRecord, str | None], list[Similar]]
"""Takes a record that was just written, and its id."""


def first_version(tx: Writing, fields: ScopedFields, **instead: Any) -> Record:
    values = fields.sent()
    values.setdefault("updated_at", values.setdefault("created_at", tx.moment))
    values.update(
        version=1, kind=fields.kind, user=fields.user, project=fields.project, id=instead.get("id") or tx.new_id()
    )
    return Record.model_validate(values | instead)


def with_plain_kind(new: NewRecord) -> NewRecord:
    return new if (kind := plain_kind(new.kind)) == new.kind else new.model_copy(update={"kind": kind})


def key_holder(tx: Reading, record: Record | ScopedFields) -> Stored | None:
    if record.key is None:
        return None
    return rows.by_key(tx, user=record.user, project=record.project, kind=record.kind, key=record.key)


def named_by(tx: Reading, new: NewRecord) -> Stored | None:
    """The live record that a request's key names. One stored under the kind as it is spelled here comes first."""
    plain = with_plain_kind(new)
    return key_holder(tx, new) or (None if plain is new else key_holder(tx, plain))


def closed_session(tx: Reading, record: Record) -> Stored | None:
    """The session that a record is written in, if it was closed for being idle."""
    if record.session is None or record.kind == SESSION_KIND:
        return None
    session = rows.by_key(tx, user=record.user, project=record.project, kind=SESSION_KIND, key=record.session)
    return session if session and session.record.status == CLOSED else None


def store_version(
    tx: Writing, old: Stored, new: Record | Version, *, between: Iterable[Version] = (), imported: bool = False
) -> Stored:
    record = new.record if isinstance(new, Version) else new
    if dedup.is_rewritten(old.record, record):
        dedup_keys.release(tx, record.id)
    stored = rows.replace(tx, old, new, between=between, imported=imported)
    if record.relations != old.record.relations:
        break_cycle(tx, record)
    return stored


@contextmanager
def naming_the_failed_record(done: Sequence[AddResult | UpsertResult]) -> Iterator[None]:
    """Around a batch that adds the result of each record to `done`."""
    try:
        yield
    except Renamed:
        raise
    except ConflictError as error:
        # What this batch wrote is about to be rolled back, so the error must not show it.
        earlier = error.record is not None and any(one.id == error.record.id for one in done)
        reason = "An earlier record in this batch has the same key." if earlier else error.detail
        raise ConflictError(
            f"records[{len(done)}]: {reason} Nothing in the batch was stored.",
            code=error.code,
            record=None if earlier else error.record,
        ) from None
    except InvalidInputError as error:
        fault = error.errors[0]
        raise InvalidInputError.at(f"records[{len(done)}].{fault['field']}", fault["reason"]) from None


class Changes(Service):
    def __init__(self, core: Core, *, find_similar: FindSimilar) -> None:
        super().__init__(core)
        self._find_similar = find_similar

    @handles(Verbs.upsert)
    def upsert(self, call: Call[Upsert]) -> UpsertResult:
        result = self._core.write(call, UpsertResult, lambda tx: self.put(tx, call.request))
        return self._with_remarks(result, call.request)

    @handles(Verbs.upsert_batch)
    def upsert_batch(self, call: Call[UpsertBatch]) -> UpsertBatchResult:
        upserts = call.request.records
        done = self._core.write(call, UpsertBatchResult, lambda tx: self._put_each(tx, upserts))
        return UpsertBatchResult(results=[*map(self._with_remarks, done.results, upserts)])

    def _put_each(self, tx: Writing, upserts: list[Upsert]) -> UpsertBatchResult:
        results: list[UpsertResult] = []
        with naming_the_failed_record(results):
            for upsert in upserts:
                results.append(self.put(tx, upsert))
        return UpsertBatchResult(results=results)

    def _with_remarks(self, result: UpsertResult, upsert: Upsert) -> UpsertResult:
        result.similar = self.similar_to(upsert, result.id)
        result.warnings = near_misses.in_record(upsert, self._core.policy)
        return result

    def similar_to(self, new: NewRecord, own_id: str | None) -> list[Similar] | None:
        """If it was asked for. It is found after the commit, since a receipt must hold no text."""
        return self._find_similar(with_plain_kind(new), own_id) if new.similar else None

    def put(self, tx: Writing, upsert: Upsert) -> UpsertResult:
        holder = named_by(tx, upsert)
        self._check_version(tx, holder, upsert.expected_version, expected_id=upsert.expected_id)
        changes = upsert.sent_over(holder and holder.record)
        if holder is None:
            record = first_version(tx, with_plain_kind(upsert), metadata=changes.get("metadata", {}))
            if is_blank(record):
                raise InvalidInputError.at("content", f"no live record has this key, so {BLANK_RECORD}")
            record = rows.add(tx, task_rules.check_task_rules(None, record)).record
            self.wake_session(tx, record)
            return UpsertResult(id=record.id, version=1, created=True)
        changes["kind"] = holder.record.kind
        if holder.record.model_copy(update=changes).says_the_same_as(holder.record):
            record = self._confirm(tx, holder, changes)
        else:
            # A past expiry goes, or the new text would be stale from the start.
            record = self.revise(tx, holder, _without_past_expiry(tx, holder.record) | changes).record
            if _has_new_text(holder.record, changes):
                reinstate(tx, record)  # what was superseded is the old text
        self.wake_session(tx, record)
        return UpsertResult(id=record.id, version=record.version, created=False)

    @writes(Verbs.patch)
    def patch(self, tx: Writing, call: Call[Patch]) -> Record:
        stored = require(tx, call.id, user=call.user)
        self._check_version(tx, stored, call.request.expected_version)
        record = self.patched(tx, stored, call.request, for_one_project=call.for_one_project)
        return self._core.policy.marked(record, tx.now)

    def patched(self, tx: Writing, stored: Stored, patch: RecordChanges, *, for_one_project: bool) -> Record:
        changes = patch.sent_over(stored.record)
        if changes.get("kind", stored.record.kind) != stored.record.kind:
            changes["kind"] = plain_kind(changes["kind"])
        if _has_new_text(stored.record, changes):
            changes = _without_past_expiry(tx, stored.record) | changes
        record = self.revise(tx, stored, changes).record
        if patch.relations and not for_one_project:
            break_cycle(tx, record, across_projects=True)
        return record

    def revise(self, tx: Writing, old: Stored, changes: dict[str, Any]) -> Stored:
        """Apply `changes` as a new version, unless they change nothing."""
        record = task_rules.check_task_rules(old.record, old.record.model_copy(update=changes))
        if record.says_the_same_as(old.record) and record.updated_at == old.record.updated_at:
            if record.verified_at == old.record.verified_at:
                return old
            return rows.replace(tx, old, old.record.model_copy(update={"verified_at": record.verified_at}))
        if is_blank(record):
            raise InvalidInputError.at("content", BLANK_RECORD)
        if record.archived_at is None and (record.kind, record.key) != (old.record.kind, old.record.key):
            self._check_key_is_free(tx, record, "Choose another key, or delete that record first.")
        record.version += 1
        record.updated_at = changes.get("updated_at", tx.moment)
        stored = store_version(tx, old, record)
        if record.kind == TASK and record.status != old.record.status:
            tx.name_last_change("task_move")
        return stored

    @handles(Verbs.delete)
    def delete(self, call: Call[Delete]) -> Record:
        # Stored receipts of plain deletes were hashed with no request.
        hashed: Call[Any] = call if call.request.expected_version is not None else replace(call, request=None)  # type: ignore[arg-type]
        return self._core.write(hashed, Record, lambda tx: self._delete(tx, call))

    def _delete(self, tx: Writing, call: Call[Delete]) -> Record:
        stored = require(tx, call.id, user=call.user)
        self._check_version(tx, stored, call.request.expected_version)
        rows.remove(tx, [rows.handle(stored)])
        return self._core.policy.marked(stored.record, tx.now)

    @writes(Verbs.verify)
    def verify(self, tx: Writing, call: Call[None]) -> Record:
        stored = require(tx, call.id, user=call.user)
        return rows.replace(tx, stored, _verified(tx, stored.record)).record

    @writes(Verbs.archive)
    def archive(self, tx: Writing, call: Call[None]) -> Record:
        stored = require(tx, call.id, user=call.user)
        if stored.record.archived_at is None:
            # A thread in use takes its turns back from the archive, except those that have an end of their own.
            end = {"expires_at": tx.moment} if stored.record.kind == MESSAGE else {}
            stored = self.revise(tx, stored, {"pinned": False, **end})
            stored = rows.replace(tx, stored, stored.record.model_copy(update={"archived_at": tx.moment}))
        return self._core.policy.marked(stored.record, tx.now)

    @writes(Verbs.restore)
    def restore(self, tx: Writing, call: Call[None]) -> Record:
        stored = require(tx, call.id, user=call.user)
        record = _verified(tx, stored.record)
        if record.archived_at is not None:
            self._check_key_is_free(
                tx, record, "Change the key of either record, or delete that one, and restore again."
            )
            record.archived_at = None
        return rows.replace(tx, stored, record).record

    def wake_session(self, tx: Writing, record: Record) -> None:
        """A write in a session that was closed for being idle opens it again."""
        if session := closed_session(tx, record):
            self.revise(tx, session, {"status": OPEN})

    def _confirm(self, tx: Writing, stored: Stored, sent: dict[str, Any]) -> Record:
        """Writing the same text again verifies it, unless the caller states the times."""
        if "verified_at" in sent:
            return self.revise(tx, stored, {"verified_at": sent["verified_at"]}).record
        if "updated_at" in sent or sent.get("expires_at") or not self._needs_renewal(tx, stored.record):
            return stored.record
        return rows.replace(tx, stored, _verified(tx, stored.record)).record

    def _needs_renewal(self, tx: Writing, record: Record) -> bool:
        """Renew at most once an hour, because each renewal appends a line to the JSONL file."""
        ages = record.expires_at is None and self._core.policy.archived_from(record) is not None
        return self._core.policy.is_stale(record, tx.now) or (ages and tx.now - to_micros(record.touched_at) >= HOUR)

    def _check_version(
        self, tx: Writing, stored: Stored | None, expected: int | None, *, expected_id: str | None = None
    ) -> None:
        actual = stored.record.version if stored else 0
        if expected_id is not None and (stored is None or stored.record.id != expected_id):
            wanted, found = f"expected_id is {shown(expected_id)}", "the key now names another record"
        elif expected is not None and expected != actual:
            wanted, found = f"expected_version is {expected}", f"the stored record is at version {actual}"
        else:
            return
        raise ConflictError(
            f"{wanted}, but {found if stored else 'no live record has this key'}. "
            "Read it again, reapply your change and retry.",
            code="version_conflict",
            record=stored and self._core.policy.marked(stored.record, tx.now),
        )

    def _check_key_is_free(self, tx: Writing, record: Record, advice: str) -> None:
        if holder := key_holder(tx, record):
            raise self.key_taken(tx, holder, advice)

    def key_taken(self, tx: Writing, holder: Stored, advice: str) -> ConflictError:
        return ConflictError(
            f"This key already names another live record of the same scope and kind. {advice}",
            code="key_conflict",
            record=self._core.policy.marked(holder.record, tx.now),
        )


def _has_new_text(record: Record, changes: dict[str, Any]) -> bool:
    return any(name in changes and changes[name] != getattr(record, name) for name in ("title", "content"))


def _without_past_expiry(tx: Reading, record: Record) -> dict[str, Any]:
    return {"expires_at": None} if record.expires_at is not None and record.expires_at <= tx.moment else {}


def _verified(tx: Reading, record: Record) -> Record:
    return record.model_copy(update={"verified_at": tx.moment, **_without_past_expiry(tx, record)})
