"""Receipts: the stored outcomes of writes that carried an idempotency key."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select

from memoryd.store.tables import RECEIPTS
from memoryd.store.transaction import ByList, Insert, Reading, Writing
from memoryd.system.clock import DAY

KEPT_FOR = DAY

_RECEIPTS = ByList(
    lambda keys: select(RECEIPTS.c.key, RECEIPTS.c.request, RECEIPTS.c.outcome).where(
        RECEIPTS.c.key.in_(keys), RECEIPTS.c.expires_at > bindparam("now")
    )
)
_SAVE_RECEIPTS = Insert(
    "receipts",
    ("key", "request", "outcome", "expires_at"),
    then="ON CONFLICT (key) DO UPDATE SET "
    "request = excluded.request, outcome = excluded.outcome, expires_at = excluded.expires_at",
)


class Receipt(NamedTuple):
    key: bytes
    request: bytes
    """The digest of the request first made under the key."""
    outcome: str


def find(tx: Reading, keys: Sequence[bytes]) -> dict[bytes, Receipt]:
    return {row[0]: Receipt(*row) for row in _RECEIPTS.rows(tx, keys, now=tx.now)}


def save(tx: Writing, saved: Sequence[Receipt]) -> None:
    tx.insert(_SAVE_RECEIPTS, [(*receipt, tx.now + KEPT_FOR) for receipt in saved])
