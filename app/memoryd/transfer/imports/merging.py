"""Merge an imported entry into the store: add it, update a record, skip it, or report a conflict."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from memoryd.records.change import first_version, key_holder, store_version
from memoryd.schemas.records import Record
from memoryd.schemas.transfer import AT_SOURCE, Entry, EntryVersion, OnConflict
from memoryd.store import rows
from memoryd.store.rows import Stored
from memoryd.store.staging import Staged
from memoryd.store.transaction import Document, Writing
from memoryd.store.versions import Version, made_here
from memoryd.transfer.imports.identity import Identities
from memoryd.transfer.imports.reimport import Reimport

_USE_REPLACE = "Import with on_conflict=replace to make the file's the next version."
_OF_ANOTHER_FILE = (
    "A record from another file has its id or key, so it is not stored. To keep both, give it another id or import it "
    "into another project."
)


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


def merge_all(tx: Writing, batch: Sequence[PreparedEntry], identities: Identities, reimport: Reimport) -> list[Outcome]:
    """Merge entries in order. Most are new and depend on no other record, and those are inserted together."""
    taken = set(rows.seqs_of(tx, [one.likely_id for one in batch]))
    outcomes: list[Outcome] = []
    waiting: list[rows.Addition] = []
    for staged, entry, record_id, document in batch:
        may_be_here = record_id in taken or identities.was_renamed(entry)
        if may_be_here or entry.key is not None or entry.relations or entry.version > 1:
            rows.add_all(tx, waiting)
            waiting = []
            outcomes.append(_merge(tx, PreparedEntry(staged, entry, record_id, document), identities, reimport))
        else:
            version = _latest(tx, entry, record_id, identities, reimport)
            waiting.append(rows.Addition(version, document, _unedited(entry)))
            outcomes.append(Outcome("imported", version.record))
        taken.add(outcomes[-1].record.id)
    rows.add_all(tx, waiting)
    return outcomes


def _merge(tx: Writing, prepared: PreparedEntry, identities: Identities, reimport: Reimport) -> Outcome:
    staged, entry, _, document = prepared
    record_id = identities.record_id(tx, staged.name, entry)

    def history(numbers: range) -> Iterator[Version]:
        return (_version(tx, one, entry, record_id, identities) for one in identities.history(staged, numbers))

    incoming = _latest(tx, entry, record_id, identities, reimport)
    record, stored = incoming.record, rows.by_id(tx, record_id)
    holder = key_holder(tx, record) if record.archived_at is None else None
    if stored is None:
        if holder is None:
            rows.add_all(tx, [rows.Addition(incoming, document, _unedited(entry), history(range(entry.version)))])
            return Outcome("imported", record)
        if identities.shares_its_key(staged) and not _says_the_same(record, holder.record, same_lineage=False):
            return Outcome("conflict", holder.record, "Another entry of the file has its kind and key; rename one.")
        under_its_id = incoming._replace(record=record.model_copy(update={"id": holder.record.id}))
        return _merge_by_source(tx, holder, under_its_id, entry, reimport)
    if holder is not None and holder.seq != stored.seq:
        if (
            _as_stored(record, stored.record, entry).says_the_same_as(stored.record)
            and reimport.on_conflict != "replace"
        ):
            return Outcome("skipped", stored.record)
        return Outcome("conflict", holder.record, "Its key now names this other record; rename or delete one of them.")
    if entry.format_version is None:
        return _merge_by_source(tx, stored, incoming, entry, reimport)
    return _merge_into(tx, stored, incoming, entry, reimport.on_conflict, history=history)


def _merge_by_source(tx: Writing, stored: Stored, version: Version, entry: Entry, reimport: Reimport) -> Outcome:
    """For an entry whose version numbers, if it has any, do not count those of the stored record."""
    current, incoming = stored.record, version.record
    may_update = reimport.on_conflict == "newer" and stored.imported
    differs = may_update and not _says_the_same(_as_stored(incoming, current, entry), current, same_lineage=False)
    if differs and reimport.is_of_another_file(tx, stored, entry):
        return Outcome("conflict", current, f"{_OF_ANOTHER_FILE} {_USE_REPLACE}")
    if is_back := reimport.brings_back(stored, incoming, entry):
        state = {"archived_at": None, "verified_at": incoming.verified_at or current.verified_at}
        stored = rows.replace(tx, stored, current.model_copy(update=state))
    elif may_update and _is_from_before_its_retirement(entry, current):
        return Outcome("skipped", current)
    outcome = _merge_into(tx, stored, version, entry, reimport.on_conflict, history=None)
    return outcome._replace(result="updated") if is_back else outcome


def _is_from_before_its_retirement(entry: Entry, record: Record) -> bool:
    is_retired = record.archived_at is not None and AT_SOURCE in record.metadata
    return is_retired and entry.archived_at is None and (entry.title, entry.content) == (record.title, record.content)


def _merge_into(
    tx: Writing,
    stored: Stored,
    version: Version,
    entry: Entry,
    on_conflict: OnConflict,
    *,
    history: Callable[[range], Iterator[Version]] | None,
) -> Outcome:
    """`history` gives the file's earlier versions. It is None unless their numbers count the stored record's."""
    current, same_lineage = stored.record, history is not None
    incoming = _as_stored(version.record, current, entry)
    version = version._replace(record=incoming)
    later = same_lineage and incoming.version > current.version
    if not later and _says_the_same(incoming, current, same_lineage=same_lineage):
        return _merge_state(tx, stored, version, on_conflict) if same_lineage else Outcome("skipped", current)
    if on_conflict == "keep":
        return Outcome("conflict", current, "It differs from the stored record, which on_conflict=keep left as it is.")
    if (
        history
        and later
        and all(
            _says_the_same(_as_stored(one.record, current, entry), current, same_lineage=True)
            for one in history(range(current.version, current.version + 1))
        )
    ):
        between = history(range(current.version + 1, incoming.version))
        return Outcome("updated", store_version(tx, stored, version, between=between).record)
    source_changed = entry.format_version is None and stored.imported
    if on_conflict == "replace" or source_changed:
        # Not below the file's version, or the next import would find the file later again.
        number = incoming.version if later else current.version + 1
        update = {"version": number, "updated_at": max(incoming.updated_at, tx.moment)}
        new = made_here(incoming.model_copy(update=update), tx.origin, _with_unknown(stored, version))
        return Outcome("updated", store_version(tx, stored, new, imported=_unedited(entry)).record)
    return Outcome("conflict", current, f"{_difference(incoming, current, same_lineage=same_lineage)} {_USE_REPLACE}")


def _merge_state(tx: Writing, stored: Stored, incoming: Version, on_conflict: OnConflict) -> Outcome:
    """Both sides have the same version, but either may since have verified, archived or restored it."""
    state = {name: getattr(incoming.record, name) for name in ("verified_at", "expires_at", "archived_at")}
    record = stored.record.model_copy(update=state)

    def last_event(one: Record) -> datetime:
        return max(one.touched_at, one.archived_at or one.touched_at)

    merged = _with_unknown(stored, incoming)
    if on_conflict == "replace" or last_event(record) > last_event(stored.record):
        merged = merged._replace(record=record)
    if on_conflict != "keep" and merged != stored.as_version():
        return Outcome("updated", rows.replace(tx, stored, merged).record)
    return Outcome("skipped", stored.record)


def _with_unknown(stored: Stored, incoming: Version) -> Version:
    """The stored version, with any fields of a later release that the file has."""
    return Version(stored.record, {**stored.as_version().extra, **incoming.unknown})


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


def _latest(tx: Writing, entry: Entry, record_id: str, identities: Identities, reimport: Reimport) -> Version:
    version = _version(tx, entry, entry, record_id, identities)
    provenance = reimport.provenance(entry) if entry.format_version is None else None
    return Version(version.record, {**version.extra, **provenance}) if provenance else version


def _version(tx: Writing, fields: EntryVersion, entry: Entry, record_id: str, identities: Identities) -> Version:
    user, project = identities.scope(entry)
    record = first_version(
        tx,
        fields,
        id=record_id,
        user=user,
        project=project,
        version=fields.version,
        archived_at=fields.archived_at,
        synced_from=fields.synced_from,
        relations=[identities.follow(tx, entry, relation) for relation in fields.relations],
        metadata=identities.follow_given(tx, entry, fields),
    )
    return made_here(record, tx.origin) if entry.format_version is None else Version(record, fields.extra)
