"""Expiring unique keys: dedup claims, and the receipts of idempotent writes."""

from sqlalchemy import bindparam, delete, select, text

from memoryd.store.tables import CLAIMS, RECEIPTS
from memoryd.store.transaction import Prepared, Reading, Writing

_SWEEP_BATCH = 2_000

_TAKE = Prepared(
    text(
        "INSERT INTO claims (digest, record_id, expires_at) VALUES (:digest, :record_id, :until) "
        "ON CONFLICT (digest) DO UPDATE SET record_id = :record_id, expires_at = :until "
        "WHERE claims.expires_at <= :now RETURNING record_id"
    )
)
_HOLDER = Prepared(select(CLAIMS.c.record_id).where(CLAIMS.c.digest == bindparam("digest")))
_RELEASE = Prepared(delete(CLAIMS).where(CLAIMS.c.record_id == bindparam("record_id")))
_RECEIPT = Prepared(
    select(RECEIPTS.c.request, RECEIPTS.c.outcome).where(
        RECEIPTS.c.key == bindparam("key"), RECEIPTS.c.expires_at > bindparam("now")
    )
)
_SAVE_RECEIPT = Prepared(
    text(
        "INSERT INTO receipts (key, request, outcome, expires_at) VALUES (:key, :request, :outcome, :until) "
        "ON CONFLICT (key) DO UPDATE SET request = :request, outcome = :outcome, expires_at = :until"
    )
)


def take(tx: Writing, digest: bytes, *, record_id: str, until: int) -> str:
    """Claim a dedup key unless it is held. Returns the id of the record that holds it now."""
    holder: str | None = tx.value(_TAKE, digest=digest, record_id=record_id, until=until, now=tx.now)
    return holder or str(tx.value(_HOLDER, digest=digest))


def release(tx: Writing, *record_ids: str) -> None:
    tx.each(_RELEASE, ({"record_id": record_id} for record_id in record_ids))


def receipt(tx: Reading, key: bytes) -> tuple[bytes, str] | None:
    """The digest of the request first made under an idempotency key, and its outcome."""
    return next(((bytes(request), outcome) for request, outcome in tx.rows(_RECEIPT, key=key, now=tx.now)), None)


def save_receipt(tx: Writing, key: bytes, *, request: bytes, outcome: str, until: int) -> None:
    tx.rows(_SAVE_RECEIPT, key=key, request=request, outcome=outcome, until=until)


def sweep(tx: Writing) -> bool:
    """Delete a batch of what has expired. True if there may be more."""
    more = False
    for table, key in ((CLAIMS, CLAIMS.c.digest), (RECEIPTS, RECEIPTS.c.key)):
        expired = select(key).where(table.c.expires_at <= tx.now).limit(_SWEEP_BATCH)
        more |= len(tx.rows(delete(table).where(key.in_(expired)).returning(key))) == _SWEEP_BATCH
    return more
