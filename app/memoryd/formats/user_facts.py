"""mem-cli's facts about a user."""

from collections.abc import Iterator

from memoryd.formats import dialect
from memoryd.formats.dialect import Dialect
from memoryd.formats.entries import Item
from memoryd.formats.loose import Fields
from memoryd.formats.wrappers import TEXT_FIELDS


def _is_typical(fields: Fields) -> bool:
    """With a role it is a turn of a chat, which nobody chose to keep."""
    return fields.has("user_id", "content") and not fields.has("role")


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    if content := dialect.take_text(fields, *TEXT_FIELDS):
        # Each user has a file with ids of its own, and an import may bring several under one user.
        own = dialect.word(fields.peek("id"))
        name = own and f"{dialect.word(fields.peek('user_id')) or ''}/{own}"
        yield dialect.found(number, fields, id=dialect.own_id("fact", name), kind="fact", content=content)


FORMAT = Dialect("user-facts", _is_typical, _convert, ("facts", "memories", "records")).format
