"""Receipts: the stored outcomes of writes that carried an idempotency key."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from memoryd.store.tables import RECEIPTS
from memoryd.store.transaction import ByList, Insert, Reading, Writing, chunks
from memoryd.system.clock import DAY

KEPT_FOR = DAY

_RECEIPTS = ByList(
    lambda keys: select(RECEIPTS.c.key, RECEIPTS.c.request, RECEIPTS.c.outcome, RECEIPTS.c.owner).where(
        RECEIPTS.c.key.in_(keys), RECEIPTS.c.expires_at > bindparam("now")
    )
)
_SAVE_RECEIPTS = Insert(
    "receipts",
    ("key", "request", "outcome", "owner", "expires_at"),
    then="ON CONFLICT (key) DO UPDATE SET "
    "request = excluded.request, outcome = excluded.outcome, owner = excluded.owner, expires_at = excluded.expires_at",
)


class Receipt(NamedTuple):
    key: bytes
    request: bytes
    """The digest of the request first made under the key."""
    outcome: str
    owner: bytes | None
    """The digest of its user's name, if that is known."""


def find(tx: Reading, keys: Sequence[bytes]) -> dict[bytes, Receipt]:
    return {row[0]: Receipt(*row) for row in _RECEIPTS.rows(tx, keys, now=tx.now)}


def save(tx: Writing, saved: Sequence[Receipt]) -> None:
    tx.insert(_SAVE_RECEIPTS, [(*receipt, tx.now + KEPT_FOR) for receipt in saved])


def of_unknown_owners(tx: Reading) -> Sequence[tuple[bytes, str]]:
    """The key and the outcome of each, expired or not."""
    return tx.rows(select(RECEIPTS.c.key, RECEIPTS.c.outcome).where(RECEIPTS.c.owner.is_(None)))


def remove(tx: Writing, *, owner: bytes, keys: Sequence[bytes]) -> None:
    """Those of one owner, and those with these keys."""
    for condition in (RECEIPTS.c.owner == owner, *map(RECEIPTS.c.key.in_, chunks(keys))):
        tx.rows(delete(RECEIPTS).where(condition))
