"""Clearing records. However many there are, they leave every read in one commit, which also saves the receipt."""

import logging
from collections.abc import Sequence

from memoryd.errors import MemorydError
from memoryd.records.bulk import FEW, matching_seqs
from memoryd.records.core import Service, handles
from memoryd.records.idempotency import idempotency_key_of, idempotent
from memoryd.schemas.queries import Clear, ClearResult
from memoryd.schemas.where import parse
from memoryd.store import detached, events, rows, scopes
from memoryd.store.clearing import Matching
from memoryd.store.field_cache import FieldCache, passing_as_stored
from memoryd.store.transaction import Reading, Writing
from memoryd.verbs import Call, Verbs

log = logging.getLogger("memoryd.records")


class Clears(Service):
    @handles(Verbs.clear)
    def clear(self, call: Call[Clear]) -> ClearResult:
        store, request = self._core.store, call.request
        with store.read() as tx:
            passed = _passing_where(tx, store.fields, request)
            count = _matching(tx, request, passed).count()
        if request.dry_run:
            return ClearResult(cleared=count)
        if count <= FEW:
            return self._core.write(call, ClearResult, lambda tx: _clear(tx, request, passed))
        left: list[int] = []
        work = idempotent(idempotency_key_of(call), ClearResult, lambda tx: _clear_many(tx, request, passed, left))
        result = store.write_at_length(work)
        try:
            store.remove_detached(left)
        except MemorydError as error:  # the clear itself is committed, so the caller must not be told that it failed
            log.warning("The rows of cleared records stay until the next compaction: %s", error)
        return result


def _passing_where(tx: Reading, fields: FieldCache, clear: Clear) -> list[int] | None:
    if clear.where is None:
        return None
    scope_ids = [scope.id for scope in scopes.matching(tx, user=clear.user, project=clear.project)]
    return matching_seqs(tx, fields, scope_ids, parse(clear.where), archived=(False, True))


def _matching(tx: Reading, clear: Clear, passed: list[int] | None) -> Matching:
    found = scopes.matching(tx, user=clear.user, project=clear.project)
    return Matching(tx, found, session=clear.session, kinds=clear.kinds or (), term=clear.term, among=passed)


def _still_matching(tx: Writing, clear: Clear, passed: list[int] | None) -> Matching:
    return _matching(tx, clear, passed and passing_as_stored(tx, parse(clear.where or {}), passed))


def _clear(tx: Writing, clear: Clear, passed: list[int] | None) -> ClearResult:
    matching = _still_matching(tx, clear, passed)
    _retract_events(tx, clear, matching.scopes)
    doomed = sorted(one for scope in matching.scopes for one in matching.handles_in(scope))
    rows.remove(tx, doomed)
    return ClearResult(cleared=len(doomed))


def _clear_many(tx: Writing, clear: Clear, passed: list[int] | None, left: list[int]) -> ClearResult:
    """In each scope, write the fewer: the records that go, or those that stay. Detached scopes join `left`."""
    matching, cleared = _still_matching(tx, clear, passed), 0
    for scope in matching.scopes:
        going = matching.count_in(scope)
        cleared += going
        if going > matching.total_in(scope) - going:
            detached.detach(tx, scope, keeping=matching.others_in(scope))
            left.append(scope.id)
        else:
            rows.remove(tx, matching.handles_in(scope))
    _retract_events(tx, clear, scopes.matching(tx, user=clear.user, project=clear.project))
    return ClearResult(cleared=cleared)


def _retract_events(tx: Writing, clear: Clear, within: Sequence[scopes.Scope]) -> None:
    if clear.kinds is None and clear.where is None and clear.term != "long":
        events.retract(tx, [scope.id for scope in within], session=clear.session)
