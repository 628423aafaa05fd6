"""Idempotency keys: a retried write has no second effect and gets the first outcome."""

import hashlib
import json
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from memoryd.errors import InvalidInputError
from memoryd.schemas.records import DEFAULT_USER, Record
from memoryd.schemas.values import MAX_IDEMPOTENCY_KEY
from memoryd.store import receipts, rows
from memoryd.store.database import Store
from memoryd.store.receipts import Receipt
from memoryd.store.transaction import Reading, Writing
from memoryd.system.clock import DAY

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)

# These can change within one version, so the history cannot give them back.
_STATE = {"verified_at", "expires_at", "archived_at", "stale"}
# All that a receipt keeps of a record: no memory text.
_SKELETON = {"id", "version", "user", "project", "kind", "created_at", "updated_at", *_STATE}


class Attempt(NamedTuple):
    key: bytes
    request: bytes


def attempt(key: str | None, *request: BaseModel | str, user: str | None) -> Attempt | None:
    """Identify a write by its key, which belongs to one user, and by its verb and arguments."""
    if key is None:
        return None
    if not key.strip() or len(key) > MAX_IDEMPOTENCY_KEY:
        raise InvalidInputError.at("Idempotency-Key", f"must be 1 to {MAX_IDEMPOTENCY_KEY} characters")
    parts = [part if isinstance(part, str) else part.model_dump(mode="json", exclude_unset=True) for part in request]
    return Attempt(_digest([user or DEFAULT_USER, key]), _digest(parts))


def once(attempt: Attempt | None, outcome: type[R], work: Callable[[Writing], R]) -> Callable[[Writing], R]:
    """Wrap `work` so that its receipt is saved in its own transaction."""
    if attempt is None:
        return work
    return lambda tx: once_each(tx, [(attempt, None)], outcome=outcome, work=lambda tx, _: [work(tx)])[0]


def once_each(
    tx: Writing,
    requests: Sequence[tuple[Attempt | None, T]],
    *,
    outcome: type[R],
    work: Callable[[Writing, Sequence[T]], list[R]],
) -> list[R]:
    """Do `work` on those of the requests that have no receipt, and save theirs."""
    keys = [attempt.key for attempt, _ in requests if attempt]
    if not keys:
        return work(tx, [item for _, item in requests])
    if len(set(keys)) < len(keys):  # a retry has caught up with its first try
        return [once_each(tx, [request], outcome=outcome, work=work)[0] for request in requests]
    stored = receipts.find(tx, keys)
    replayed = [attempt and _replay(tx, attempt, stored.get(attempt.key), outcome) for attempt, _ in requests]
    fresh = [request for request, first in zip(requests, replayed, strict=True) if first is None]
    results = work(tx, [item for _, item in fresh]) if fresh else []
    saved = [_receipt(attempt, result) for (attempt, _), result in zip(fresh, results, strict=True) if attempt]
    receipts.save(tx, saved, until=tx.now + DAY)
    remaining = iter(results)
    return [next(remaining) if first is None else first for first in replayed]


def once_in_steps(store: Store, attempt: Attempt | None, outcome: type[R], work: Callable[[], R]) -> R:
    """For work of many transactions that is harmless to repeat. The receipt is saved when it ends."""
    if attempt is None:
        return work()
    with store.read() as tx:
        first = _replay(tx, attempt, receipts.find(tx, [attempt.key]).get(attempt.key), outcome)
    if first is not None:
        return first
    result = work()
    return store.write(once(attempt, outcome, lambda _: result))


def _receipt(attempt: Attempt, result: BaseModel) -> Receipt:
    return Receipt(*attempt, result.model_dump_json(include=_SKELETON if isinstance(result, Record) else None))


def _replay(tx: Reading, attempt: Attempt, receipt: Receipt | None, outcome: type[R]) -> R | None:
    if receipt is None:
        return None
    if receipt.request != attempt.request:
        raise InvalidInputError.at(
            "Idempotency-Key",
            "was already used for another request; send a new key",
            code="idempotency_key_reused",
        )
    result = outcome.model_validate_json(receipt.outcome)
    return result.model_copy(update=_text_of(tx, result)) if isinstance(result, Record) else result


def _text_of(tx: Reading, skeleton: Record) -> dict[str, Any]:
    """The fields that the receipt left out, unless the record has since been deleted."""
    stored = rows.by_id(tx, skeleton.id)
    versions = [stored.record, *rows.earlier_versions(tx, stored.seq)] if stored else []
    # After a deletion, an import may have put the id in another scope.
    identity = attrgetter("user", "project", "version")
    same = next((one for one in versions if identity(one) == identity(skeleton)), ())
    return {name: value for name, value in same if name not in _SKELETON}


def _digest(value: Any) -> bytes:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=20).digest()
