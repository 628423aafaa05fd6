"""Small named values: the store's id, and how far each background job has come."""

from collections.abc import Callable

from sqlalchemy import bindparam, select, text

from memoryd.store.backend import store_gone
from memoryd.store.tables import META
from memoryd.store.transaction import Prepared, Reading, Writing

COMPACTED_AT = "compacted_at"

_GET = Prepared(select(META.c.value).where(META.c.name == bindparam("name")))
_PUT = Prepared(
    text("INSERT INTO meta (name, value) VALUES (:name, :value) ON CONFLICT (name) DO UPDATE SET value = :value")
)


def get(tx: Reading, name: str) -> str | None:
    value: str | None = tx.value(_GET, name=name)
    return value


def number(tx: Reading, name: str) -> int:
    return int(get(tx, name) or 0)


def put(tx: Writing, name: str, value: str | int) -> None:
    tx.rows(_PUT, name=name, value=str(value))


def setdefault(tx: Writing, name: str, make: Callable[[], str]) -> str:
    value = get(tx, name)
    if value is None:
        put(tx, name, value := make())
    return value


def require_store(tx: Reading, store_id: str) -> None:
    if get(tx, "store_id") != store_id:
        raise store_gone("The database was replaced by that of another store while memoryd had it open")
