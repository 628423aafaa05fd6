"""mem-cli's facts about a user."""

from collections.abc import Iterator

from memoryd.transfer.formats.entries import Item
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base
from memoryd.transfer.formats.json.base import Dialect
from memoryd.transfer.formats.json.unwrap import TEXT_FIELDS


def _is_typical(fields: Fields) -> bool:
    """An object with a `role` is a chat message, not a saved fact."""
    return fields.has("user_id", "content") and not fields.has("role")


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    if content := base.take_text(fields, *TEXT_FIELDS):
        # Each user has a file with ids of its own, and an import may bring several under one user.
        own = base.word(fields.peek("id"))
        name = own and f"{base.word(fields.peek('user_id')) or ''}/{own}"
        yield base.found(number, fields, id=base.own_id("fact", name), kind="fact", content=content)


FORMAT = Dialect("user-facts", _is_typical, _convert, ("facts", "memories", "records")).format
