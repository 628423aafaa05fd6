"""Read a record's metadata. A caller can put any JSON there, so a value of the wrong type counts as absent."""

from memoryd.schemas.records import Record


def text(record: Record | None, name: str) -> str | None:
    value = record and record.metadata.get(name)
    return value if isinstance(value, str) and value.strip() else None


def texts(record: Record | None, name: str) -> list[str]:
    values = record and record.metadata.get(name)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def number(record: Record | None, name: str) -> int | None:
    value = record and record.metadata.get(name)
    return value if type(value) is int and 0 < value < 10**9 else None
