"""Expiring unique keys: dedup claims, and the receipts of idempotent writes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update

from memoryd.store.inserting import Insert
from memoryd.store.tables import CLAIMS, RECEIPTS
from memoryd.store.transaction import ByList, Prepared, Reading, Writing

_SWEEP_BATCH = 2_000

_TAKE = Insert("claims", ("digest", "record_id", "expires_at"), then="ON CONFLICT (digest) DO NOTHING")
_HOLDERS = ByList(lambda digests: select(CLAIMS).where(CLAIMS.c.digest.in_(digests)))
_TAKE_OVER = Prepared(
    update(CLAIMS)
    .where(CLAIMS.c.digest == bindparam("expired"))
    .values(record_id=bindparam("record_id"), expires_at=bindparam("until"))
)
_RELEASE = Prepared(delete(CLAIMS).where(CLAIMS.c.record_id == bindparam("record_id")))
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


def take(tx: Writing, wanted: Mapping[bytes, str], *, until: int) -> Mapping[bytes, str]:
    """Claim each dedup key for a record, unless it is held. Returns the id of the record that holds each now."""
    if tx.insert(_TAKE, [(digest, record_id, until) for digest, record_id in wanted.items()]) == len(wanted):
        return wanted
    holders = {}
    for digest, record_id, expires_at in _HOLDERS.rows(tx, list(wanted)):
        if expires_at <= tx.now:
            tx.rows(_TAKE_OVER, expired=digest, record_id=wanted[digest], until=until)
        holders[digest] = record_id if expires_at > tx.now else wanted[digest]
    return holders


def release(tx: Writing, *record_ids: str) -> None:
    tx.each(_RELEASE, ({"record_id": record_id} for record_id in record_ids))


def receipts(tx: Reading, keys: Sequence[bytes]) -> dict[bytes, Receipt]:
    return {row[0]: Receipt(*row) for row in _RECEIPTS.rows(tx, keys, now=tx.now)}


def save_receipts(tx: Writing, saved: Sequence[Receipt], *, until: int) -> None:
    tx.insert(_SAVE_RECEIPTS, [(*receipt, until) for receipt in saved])


def sweep(tx: Writing) -> bool:
    """Delete a batch of what has expired. True if there may be more."""
    more = False
    for table, key in ((CLAIMS, CLAIMS.c.digest), (RECEIPTS, RECEIPTS.c.key)):
        expired = select(key).where(table.c.expires_at <= tx.now).limit(_SWEEP_BATCH)
        more |= len(tx.rows(delete(table).where(key.in_(expired)).returning(key))) == _SWEEP_BATCH
    return more
