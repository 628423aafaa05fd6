"""Records that supersede one another. Of any chain of them, one is always current."""

from memoryd.schemas.records import SUPERSEDES, Record
from memoryd.store import queries, rows
from memoryd.store.transaction import Writing


def break_cycle(tx: Writing, current: Record, *, across_projects: bool = False) -> set[str]:
    """If `current` supersedes a record that leads back to it, take away the relation that closes the circle.

    That makes a new version of the record that held the relation. Returns the ids that were walked.
    `across_projects` is for a caller who may write in all of the user's.
    """
    seen, ahead = {current.id}, _superseded(current)
    while ahead:
        if (one := ahead.pop()) in seen or (stored := rows.by_id(tx, one)) is None:
            continue
        seen.add(one)
        record = stored.record
        if record.user != current.user:
            continue
        ahead += _superseded(record)
        if current.id in _superseded(record) and (across_projects or record.project == current.project):
            _stop_superseding(tx, stored, current.id)
    return seen


def reinstate(tx: Writing, record: Record) -> bool:
    """Make a superseded record current again. False if a `global` record goes on hiding it from its project."""
    while (successor := queries.successor_of(tx, record, record.project)) and (stored := rows.by_id(tx, successor)):
        if stored.record.project != record.project:
            return False  # the caller may have no right to write there
        _stop_superseding(tx, stored, record.id)
    return True


def break_all_cycles(tx: Writing) -> None:
    """Those that an import or an earlier release left. The record whose relation is the newest stays current."""
    walked: set[str] = set()
    for record_id in queries.superseding_and_superseded(tx):
        if record_id not in walked and (stored := rows.by_id(tx, record_id)):
            walked |= break_cycle(tx, stored.record, across_projects=True)


def _stop_superseding(tx: Writing, stored: rows.Stored, target: str) -> None:
    record = stored.record
    kept = [relation for relation in record.relations if (relation.type, relation.to) != (SUPERSEDES, target)]
    changes = {"relations": kept, "version": record.version + 1, "updated_at": tx.moment}
    rows.replace(tx, stored, record.model_copy(update=changes))


def _superseded(record: Record) -> list[str]:
    return [relation.to for relation in record.relations if relation.type == SUPERSEDES]
