"""Merge an imported entry into the store: add it, update a record, skip it, or report a conflict."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from memoryd.records.change import first_version, key_holder, store_version
from memoryd.schemas.records import Record
from memoryd.schemas.transfer import Entry, EntryVersion, OnConflict
from memoryd.store import rows
from memoryd.store.rows import Stored
from memoryd.store.staging import Staged
from memoryd.store.transaction import Document, Writing
from memoryd.transfer.identity import Identities

_USE_REPLACE = "Import with on_conflict=replace to make the file's the next version."


class Outcome(NamedTuple):
    result: Literal["imported", "updated", "skipped", "conflict"]
    record: Record
    reason: str = ""


class PreparedEntry(NamedTuple):
    """An entry, with its id and search terms worked out before the write lock is taken."""

    staged: Staged
    entry: Entry
    likely_id: str
    document: Document


def merge_all(
    tx: Writing, batch: Sequence[PreparedEntry], identities: Identities, on_conflict: OnConflict
) -> list[Outcome]:
    """Merge entries in order. Most are new and depend on no other record, and those are inserted together."""
    taken = set(rows.seqs_of(tx, [one.likely_id for one in batch]))
    outcomes: list[Outcome] = []
    waiting: list[rows.Addition] = []
    for staged, entry, record_id, document in batch:
        if record_id in taken or entry.key is not None or entry.relations or entry.history:
            rows.add_all(tx, waiting)
            waiting = []
            outcomes.append(_merge(tx, staged, entry, identities, on_conflict))
        else:
            record = _version(tx, entry, entry, record_id, identities)
            waiting.append(rows.Addition(record, document, _unedited(entry)))
            outcomes.append(Outcome("imported", record))
        taken.add(outcomes[-1].record.id)
    rows.add_all(tx, waiting)
    return outcomes


def _merge(tx: Writing, staged: Staged, entry: Entry, identities: Identities, on_conflict: OnConflict) -> Outcome:
    record_id = identities.record_id(tx, staged.name, entry)
    versions = [_version(tx, one, entry, record_id, identities) for one in (*entry.history, entry)]
    incoming = versions[-1]
    stored = rows.by_id(tx, record_id)
    holder = key_holder(tx, incoming) if incoming.archived_at is None else None
    if stored is None:
        if holder is None:
            return Outcome("imported", _write(tx, None, versions, unedited=_unedited(entry)))
        if identities.shares_its_key(staged) and not _says_the_same(incoming, holder.record, same_lineage=False):
            return Outcome("conflict", holder.record, "Another entry of the file has its kind and key; rename one.")
        return _merge_into(
            tx,
            holder,
            [incoming.model_copy(update={"id": holder.record.id})],
            entry,
            on_conflict,
            same_lineage=False,
        )
    if holder is not None and holder.seq != stored.seq:
        if _as_stored(incoming, stored.record, entry).says_the_same_as(stored.record) and on_conflict != "replace":
            return Outcome("skipped", stored.record)
        return Outcome("conflict", holder.record, "Its key now names this other record; rename or delete one of them.")
    return _merge_into(tx, stored, versions, entry, on_conflict, same_lineage=entry.format_version is not None)


def _merge_into(
    tx: Writing,
    stored: Stored,
    versions: list[Record],
    entry: Entry,
    on_conflict: OnConflict,
    *,
    same_lineage: bool,
) -> Outcome:
    """`same_lineage` says that the version numbers in the file and in the store count the same record."""
    current = stored.record
    incoming = _as_stored(versions[-1], current, entry)
    later = same_lineage and incoming.version > current.version
    if not later and _says_the_same(incoming, current, same_lineage=same_lineage):
        return _merge_state(tx, stored, incoming, on_conflict) if same_lineage else Outcome("skipped", current)
    if on_conflict == "keep":
        return Outcome("conflict", current, "It differs from the stored record, which on_conflict=keep left as it is.")
    if later and all(
        _says_the_same(_as_stored(one, current, entry), current, same_lineage=True)
        for one in versions
        if one.version == current.version
    ):
        between = [one for one in versions[:-1] if one.version > current.version]
        return Outcome("updated", _write(tx, stored, [*between, incoming], unedited=False))
    source_changed = entry.format_version is None and stored.imported
    if on_conflict == "replace" or source_changed:
        # Not below the file's version, or the next import would find the file later again.
        version = incoming.version if later else current.version + 1
        update = {"version": version, "updated_at": max(incoming.updated_at, tx.moment)}
        return Outcome("updated", _write(tx, stored, [incoming.model_copy(update=update)], unedited=_unedited(entry)))
    return Outcome("conflict", current, f"{_difference(incoming, current, same_lineage=same_lineage)} {_USE_REPLACE}")


def _merge_state(tx: Writing, stored: Stored, incoming: Record, on_conflict: OnConflict) -> Outcome:
    """Both sides have the same version, but either may since have verified, archived or restored it."""
    state = {name: getattr(incoming, name) for name in ("verified_at", "expires_at", "archived_at")}
    record = stored.record.model_copy(update=state)

    def last_event(one: Record) -> datetime:
        return max(one.touched_at, one.archived_at or one.touched_at)

    happened_later = last_event(record) > last_event(stored.record)
    if record != stored.record and (on_conflict == "replace" or (on_conflict == "newer" and happened_later)):
        return Outcome("updated", rows.replace(tx, stored, record).record)
    return Outcome("skipped", stored.record)


def _says_the_same(one: Record, other: Record, *, same_lineage: bool) -> bool:
    if same_lineage and one.verified_at != other.verified_at and None in (one.expires_at, other.expires_at):
        one = one.model_copy(update={"expires_at": other.expires_at})  # verifying clears it, with no new version
    return one.says_the_same_as(other if same_lineage else other.model_copy(update={"created_at": one.created_at}))


def _difference(incoming: Record, current: Record, *, same_lineage: bool) -> str:
    if not same_lineage:
        return "It differs from the stored record, which was written or edited here."
    if incoming.version < current.version:
        return f"The file has version {incoming.version}, and the store the later version {current.version}."
    return f"The file and the store each have their own version {current.version}."


def _as_stored(incoming: Record, current: Record, entry: Entry) -> Record:
    """Fill the fields that the entry omits from the stored record."""
    unsaid: dict[str, datetime | None] = {} if entry.created_at else {"created_at": current.created_at}
    if entry.format_version is None:
        unsaid |= {
            name: getattr(current, name) for name in ("verified_at", "archived_at") if getattr(entry, name) is None
        }
        if _was_verified_past(current, incoming.expires_at):
            unsaid["expires_at"] = None
    return incoming.model_copy(update=unsaid)


def _was_verified_past(record: Record, expiry: datetime | None) -> bool:
    """Whether verifying the record removed this expiry. If so, a file that still has it is not an edit."""
    return bool(record.expires_at is None and expiry and record.verified_at and expiry <= record.verified_at)


def _unedited(entry: Entry) -> bool:
    return entry.format_version is None or entry.version == 1


def _version(tx: Writing, fields: EntryVersion, entry: Entry, record_id: str, identities: Identities) -> Record:
    user, project = identities.scope(entry)
    return first_version(
        tx,
        fields,
        id=record_id,
        user=user,
        project=project,
        version=fields.version,
        archived_at=fields.archived_at,
        relations=[identities.follow(tx, entry, relation) for relation in fields.relations],
    )


def _write(tx: Writing, stored: Stored | None, versions: list[Record], *, unedited: bool) -> Record:
    *earlier, last = versions
    if stored is None:
        return rows.add(tx, last, earlier=earlier, imported=unedited).record
    return store_version(tx, stored, last, between=earlier, imported=unedited).record
