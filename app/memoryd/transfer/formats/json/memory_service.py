"""The export of mcp-memory-service."""

from collections.abc import Iterator

from memoryd.transfer.formats.entries import Item
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base
from memoryd.transfer.formats.json.base import Dialect
from memoryd.transfer.formats.json.unwrap import TEXT_FIELDS


def _is_typical(fields: Fields) -> bool:
    return fields.has("content", "content_hash") or fields.has("content", "memory_type")


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    if content := base.take_text(fields, *TEXT_FIELDS):
        yield base.found(
            number,
            fields,
            id=base.own_id("memory-service", fields.peek("id") or fields.peek("content_hash")),
            kind="fact",
            content=content,
            category=base.word(fields.peek("memory_type")),
        )


FORMAT = Dialect("mcp-memory-service", _is_typical, _convert, ("memories", "results")).format
