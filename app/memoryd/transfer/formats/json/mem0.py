"""mem0's memories, as its library and its platform list or export them."""

from collections.abc import Iterator

from memoryd.transfer.formats.entries import Item, Remark, Tombstone
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base
from memoryd.transfer.formats.json.base import Dialect, take_text
from memoryd.transfer.formats.json.unwrap import TEXT_FIELDS


def _is_typical(fields: Fields) -> bool:
    marks = ("user_id", "agent_id", "run_id", "hash", "categories", "event")
    return fields.has("memory") and (any(map(fields.has, marks)) or fields.has("id", "created_at", "updated_at"))


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    if base.token(fields.peek("event")) == "delete":
        own = base.own_id("mem0", fields.peek("id"))
        deleted = base.found(number, fields).fields
        yield Tombstone(number, own, deleted) if own else Remark(number, "It records that mem0 deleted a memory.")
    elif content := take_text(fields, "memory", *TEXT_FIELDS, "data") or _relation(fields):
        yield base.found(
            number,
            fields,
            id=base.own_id("mem0", fields.peek("id")),
            kind="fact",
            content=content,
            author=take_text(fields, "agent_id", "actor_id"),
            session=take_text(fields, "run_id"),
            expires_at=fields.take("expiration_date"),
        )


def _relation(fields: Fields) -> str | None:
    """An edge of mem0's graph, whose ends are bare names."""
    if not fields.has("source", "relationship"):
        return None
    parts = take_text(fields, "source"), take_text(fields, "relationship"), take_text(fields, "target", "destination")
    return " ".join(filter(None, parts))


FORMAT = Dialect("mem0", _is_typical, _convert, ("results", "records", "memories")).format
