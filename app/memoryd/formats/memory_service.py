"""The export of mcp-memory-service."""

from collections.abc import Iterator

from memoryd.formats import dialect
from memoryd.formats.dialect import Dialect
from memoryd.formats.entries import Item, Remark
from memoryd.formats.loose import Fields
from memoryd.formats.wrappers import TEXT_FIELDS


def _is_typical(fields: Fields) -> bool:
    return fields.has("content", "content_hash") or fields.has("content", "memory_type")


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    if fields.peek("deleted_at"):
        yield Remark(number, "It was deleted in mcp-memory-service.")
    elif content := dialect.take_text(fields, *TEXT_FIELDS):
        yield dialect.found(
            number,
            fields,
            id=dialect.own_id("memory-service", fields.peek("id") or fields.peek("content_hash")),
            kind="fact",
            content=content,
            category=dialect.word(fields.peek("memory_type")),
        )


FORMAT = Dialect("mcp-memory-service", _is_typical, _convert, ("memories", "results")).format
