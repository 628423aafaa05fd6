"""The duplicate window: a unique key for each recent record's text, held by that record until it expires."""

from collections.abc import Mapping

from sqlalchemy import bindparam, delete, select, update

from memoryd.store.tables import CLAIMS
from memoryd.store.transaction import ByList, Insert, Prepared, Writing
from memoryd.system.clock import DRIFT

_TAKE = Insert("claims", ("digest", "record_id", "expires_at"), then="ON CONFLICT (digest) DO NOTHING")
_HOLDERS = ByList(lambda digests: select(CLAIMS).where(CLAIMS.c.digest.in_(digests)))
_TAKE_OVER = Prepared(
    update(CLAIMS)
    .where(CLAIMS.c.digest == bindparam("expired"))
    .values(record_id=bindparam("record_id"), expires_at=bindparam("until"))
)
_RELEASE = Prepared(delete(CLAIMS).where(CLAIMS.c.record_id == bindparam("record_id")))


def take(tx: Writing, wanted: Mapping[bytes, str], *, until: int) -> Mapping[bytes, str]:
    """Claim each dedup key for a record, unless it is held. Returns the id of the record that holds each now."""
    if tx.insert(_TAKE, [(digest, record_id, until) for digest, record_id in wanted.items()]) == len(wanted):
        return wanted
    holders = {}
    for digest, record_id, expires_at in _HOLDERS.rows(tx, list(wanted)):
        if tx.now < expires_at <= until + DRIFT:  # any later, and a clock that was ahead has stamped it
            holders[digest] = record_id
        else:
            take_over(tx, digest, holders.setdefault(digest, wanted[digest]), until=until)
    return holders


def take_over(tx: Writing, digest: bytes, record_id: str, *, until: int) -> None:
    tx.rows(_TAKE_OVER, expired=digest, record_id=record_id, until=until)


def release(tx: Writing, *record_ids: str) -> None:
    tx.each(_RELEASE, ({"record_id": record_id} for record_id in record_ids))
