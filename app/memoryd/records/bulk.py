"""Writes that take the records a `where` matches.

The records are found in a snapshot, so that other writers do not wait for the search, and tested again in the write.
As in SQL, one that begins to match in between is left alone.
"""

from collections.abc import Sequence

from memoryd.errors import InvalidInputError
from memoryd.records.change import Changes
from memoryd.records.core import Core, Service, handles
from memoryd.records.idempotency import idempotency_key_of, idempotent
from memoryd.schemas.base import shown
from memoryd.schemas.queries import PatchResult, PatchWhere
from memoryd.schemas.where import Condition, Test, each_test, parse
from memoryd.store import rows, scopes
from memoryd.store.field_cache import EVERY_RECORD, FieldCache, is_kept, passing_as_stored
from memoryd.store.field_values import Column, passing, paths_in
from memoryd.store.transaction import BODIES_AT_A_TIME, Reading, Writing, chunks
from memoryd.verbs import Call, Verbs

FEW = 500
"""Up to so many records are changed or removed in an ordinary write."""
MOST_PATCHED = 10_000


class BulkPatches(Service):
    def __init__(self, core: Core, changes: Changes) -> None:
        super().__init__(core)
        self._changes = changes

    @handles(Verbs.patch_where)
    def patch_where(self, call: Call[PatchWhere]) -> PatchResult:
        store, request = self._core.store, call.request
        condition = parse(request.where)
        with store.read() as tx:
            found = scopes.matching(tx, user=request.user, project=None if request.all_projects else request.project)
            seqs = matching_seqs(
                tx,
                store.fields,
                [scope.id for scope in found],
                condition,
                archived=[request.archived],
                may_fill_in=True,
            )
        if len(seqs) > MOST_PATCHED:
            reason = f"matches {len(seqs):,} records, and one call changes at most {MOST_PATCHED:,}; narrow it"
            raise InvalidInputError.at("where", reason)

        def work(tx: Writing) -> PatchResult:
            if not request.dry_run:
                return self._patch(tx, call, passing_as_stored(tx, condition, seqs))
            with tx.undone():  # so that it meets whatever the real call would be refused for
                return self._patch(tx, call, passing_as_stored(tx, condition, seqs))

        write = store.write if len(seqs) <= FEW else store.write_at_length
        return write(idempotent(idempotency_key_of(call), PatchResult, work))

    def _patch(self, tx: Writing, call: Call[PatchWhere], seqs: Sequence[int]) -> PatchResult:
        result = PatchResult(matched=0, changed=0)
        for some in chunks(seqs, 1 if call.request.set.relations else BODIES_AT_A_TIME):  # a relation may change others
            for _, stored in sorted(rows.by_seqs(tx, some).items()):
                patched = self._changes.patched(tx, stored, call.request.set, for_one_project=call.for_one_project)
                result.matched += 1
                result.changed += patched != stored.record
        return result


def matching_seqs(
    tx: Reading,
    fields: FieldCache,
    scope_ids: Sequence[int],
    condition: Condition,
    *,
    archived: Sequence[bool],
    may_fill_in: bool = False,
) -> list[int]:
    """The seqs that pass, in the live records, the archive or both. `may_fill_in` allows any `$exists: false`."""
    negated = [test for test, is_negated in each_test(condition) if is_negated and test.path[0] == "metadata"]
    negated = [test for test in negated if not (may_fill_in and test.operator == "$exists")]
    paths = paths_in(condition) if is_kept(condition) else {test.path for test in negated}
    found: list[int] = []
    for columns in (one for part in archived for one in fields.columns(tx, scope_ids, paths, archived=part)):
        seqs = columns[EVERY_RECORD].seq
        if is_kept(condition):
            found += seqs[passing(condition, seqs, columns)].tolist()
        else:
            found += passing_as_stored(tx, condition, seqs.tolist())
        negated = [test for test in negated if not _could_spare(test, columns[test.path])]
    if found and negated:
        name = shown(".".join(negated[0].path))
        lacking = name if negated[0].operator == "$exists" else f"a {name} of that type"
        reason = f"no record here has {lacking}, so that condition would spare none; correct it, or leave it out"
        raise InvalidInputError.at("where", reason)
    return sorted(found)


def _could_spare(negated: Test, column: Column) -> bool:
    """A misspelt name, or "7" for 7, is on no record, and so its negation matches all."""
    if negated.operator == "$exists":
        return len(column.seq) > 0
    return any(map(column.has_type_of, negated.operand if negated.operator == "$in" else [negated.operand]))
