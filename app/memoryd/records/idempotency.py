"""Idempotency keys: a retried write has no second effect and gets the first outcome."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from memoryd.errors import InvalidInputError
from memoryd.schemas.base import shown
from memoryd.schemas.records import DEFAULT_USER, Record
from memoryd.schemas.values import MAX_IDEMPOTENCY_KEY
from memoryd.store import receipts, rows, scopes, users
from memoryd.store.database import Store
from memoryd.store.receipts import Receipt
from memoryd.store.transaction import Reading, Writing
from memoryd.verbs import Call, Reach

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)

# These can change within one version, so the history cannot give them back.
_STATE = {"verified_at", "expires_at", "archived_at", "stale"}
# All that a receipt keeps of a record: no memory text.
_SKELETON = {"id", "version", "user", "project", "kind", "created_at", "updated_at", *_STATE}
_ID_FIELDS = {"id", "existing_id", "session_id"}


class IdempotencyKey(NamedTuple):
    """Digests: of the caller's key with its user, of the verb with its arguments, and of whose data it writes."""

    key: bytes
    request: bytes
    owner: bytes | None
    record_id: str
    """The record or session in the call's path, which shows the owner if the call named none."""


def check_key(key: str | None) -> None:
    if key is not None and (not key.strip() or len(key) > MAX_IDEMPOTENCY_KEY):
        raise InvalidInputError.at("Idempotency-Key", f"must be 1 to {MAX_IDEMPOTENCY_KEY} characters")


def idempotency_key_of(call: Call[Any], *more: str) -> IdempotencyKey | None:
    """Stored receipts hold these digests, so what goes into them, and in which order, never changes."""
    if call.idempotency_key is None:
        return None
    parts: list[Any] = [part for part in (call.verb.rules.receipt, call.id, call.key) if part]
    if call.request is not None and type(call.request).model_fields:
        parts.append((call.as_sent or call.request).model_dump(mode="json", exclude_unset=True))
    user = next((one.named("user") or one.named("default_user") for one in call.scoped_requests), call.user)
    key = _digest([user or DEFAULT_USER, call.idempotency_key])
    return IdempotencyKey(key, _digest([*parts, *more]), _owner_of(call), call.id)


def forget_receipts(tx: Writing, user: str) -> None:
    """Delete a user's receipts, while their records are still there.

    A receipt from before schema 0003, or of a call that named no one user, is judged by its outcome: it goes if that
    names the user, or one of their records.
    """
    as_an_import_quotes_it = json.dumps(user[:60], ensure_ascii=False)
    naming = re.compile(rf"(?<![\w-]){re.escape(shown(user))}(?![\w-])|{re.escape(shown(as_an_import_quotes_it))}")
    outcomes = {key: [*_texts_in(json.loads(outcome))] for key, outcome in receipts.of_unknown_owners(tx)}
    ids = {text for texts in outcomes.values() for field, text in texts if field in _ID_FIELDS}
    owned = users.owned_among(tx, user, sorted(ids))

    def is_theirs(texts: list[tuple[str, str]]) -> bool:
        if named := [text for field, text in texts if field == "user"]:
            return user in named
        return any(text in owned if field in _ID_FIELDS else naming.search(text) for field, text in texts)

    receipts.remove(tx, owner=_digest(user), keys=[key for key, texts in outcomes.items() if is_theirs(texts)])


def idempotent(key: IdempotencyKey | None, outcome: type[R], work: Callable[[Writing], R]) -> Callable[[Writing], R]:
    """Wrap `work` so that its receipt is saved in its own transaction."""
    if key is None:
        return work
    return lambda tx: idempotent_each(tx, [(key, None)], outcome=outcome, work=lambda tx, _: [work(tx)])[0]


def idempotent_each(
    tx: Writing,
    requests: Sequence[tuple[IdempotencyKey | None, T]],
    *,
    outcome: type[R],
    work: Callable[[Writing, Sequence[T]], list[R]],
) -> list[R]:
    """Do `work` on those of the requests that have no receipt, and save theirs."""
    keys = [key.key for key, _ in requests if key]
    if not keys:
        return work(tx, [item for _, item in requests])
    if len(set(keys)) < len(keys):  # a request and its retry are in the same group
        return [idempotent_each(tx, [request], outcome=outcome, work=work)[0] for request in requests]
    stored = receipts.find(tx, keys)
    replayed = [key and _replay(tx, key, stored.get(key.key), outcome) for key, _ in requests]
    fresh = [request for request, first in zip(requests, replayed, strict=True) if first is None]
    results = work(tx, [item for _, item in fresh]) if fresh else []
    saved = [_receipt(tx, key, result) for (key, _), result in zip(fresh, results, strict=True) if key]
    receipts.save(tx, saved)
    remaining = iter(results)
    return [next(remaining) if first is None else first for first in replayed]


def idempotent_in_steps(store: Store, key: IdempotencyKey | None, outcome: type[R], work: Callable[[], R]) -> R:
    """For work of many transactions that is harmless to repeat. The receipt is saved when it ends."""
    if key is None:
        return work()
    with store.read() as tx:
        first = _replay(tx, key, receipts.find(tx, [key.key]).get(key.key), outcome)
    if first is not None:
        return first
    result = work()
    return store.write(idempotent(key, outcome, lambda _: result))


def _receipt(tx: Reading, key: IdempotencyKey, result: BaseModel) -> Receipt:
    if isinstance(result, Record):
        return Receipt(key.key, key.request, result.model_dump_json(include=_SKELETON), _digest(result.user))
    subject = rows.by_id(tx, key.record_id) if key.owner is None and key.record_id else None
    owner = _digest(subject.record.user) if subject else key.owner
    return Receipt(key.key, key.request, result.model_dump_json(), owner)


def _owner_of(call: Call[Any]) -> bytes | None:
    if call.verb.reach is Reach.USERS:
        return None  # the receipt of a user's deletion must outlast it, so that a late retry deletes nothing new
    owners = {getattr(one, "user", None) for one in call.scoped_requests} or {call.user}
    if call.verb.reach is Reach.IMPORT and call.request.is_confined:
        owners = {call.request.default_user}
    return _digest(user) if len(owners) == 1 and (user := owners.pop()) else None


def _texts_in(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, with the name of its field."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else ((field, one) for one in value):
            yield from _texts_in(inner, name)


def _replay(tx: Reading, key: IdempotencyKey, receipt: Receipt | None, outcome: type[R]) -> R | None:
    if receipt is None:
        return None
    if receipt.request != key.request:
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
    versions = islice(rows.versions_below(tx, stored, skeleton.version + 1), 1) if stored else ()
    # After a deletion, an import may have put the id in another scope.
    wanted = skeleton.user, scopes.present_name(tx, skeleton.user, skeleton.project), skeleton.version
    same = next((one for one, _ in versions if (one.user, one.project, one.version) == wanted), ())
    return {name: value for name, value in same if name not in _SKELETON}


def _digest(value: Any) -> bytes:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=20).digest()
