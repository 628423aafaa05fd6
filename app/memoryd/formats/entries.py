"""The one interface behind which every format is read."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from memoryd.formats.lines import BadLine

if TYPE_CHECKING:
    from memoryd.formats.source import Source


class Found(NamedTuple):
    """An entry, as the fields of a record. They are validated later, and one that does not fit goes into metadata.

    `id` is the entry's own, which need only be stable and unique in its scope; a relation's `to` names such an id.
    """

    number: int
    fields: dict[str, Any]


class Deletion(NamedTuple):
    """Withdraws the file's earlier entries with an id. It never deletes a stored record."""

    number: int
    id: str


class Remark(NamedTuple):
    """Why something that is not an error became no record."""

    number: int
    reason: str


Item = Found | Deletion | Remark | BadLine


class Format(NamedTuple):
    name: str
    recognises: Callable[["Source"], bool]
    """By content. It should look only at the start of the file."""
    read: Callable[["Source"], Iterable[Item]]
