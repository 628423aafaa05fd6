"""What a store keeps about a shared record between syncs."""

import json
from typing import NamedTuple

from memoryd.store.columns import canonical
from memoryd.transfer.sync.lines import Fields, Line, digest
from memoryd.transfer.sync.merge import Merged


class State(NamedTuple):
    merged: Merged
    base: dict[str, str]
    """A digest of each field as the last sync left it. One that differs now was edited here."""
    body: str = ""
    """A digest of the record's whole JSON then, which spares looking at one that nobody has touched."""

    def to_text(self) -> str:
        return "\n".join([json.dumps([self.base, self.body]), *(line.text for line in self.merged.lines)])

    @classmethod
    def from_text(cls, text: str) -> "State":
        head, *lines = text.split("\n")
        return cls(Merged(map(Line.from_text, lines)), *json.loads(head))

    def edited_in(self, fields: Fields) -> set[str]:
        """The names of those that differ from the base."""
        now = base_of(fields)
        return {name for name in now.keys() | self.base.keys() if now.get(name) != self.base.get(name)}

    def with_edits(self, fields: Fields, *, by: str, settling: bool = False) -> Merged:
        """Only what was edited is taken from `fields`, so that a field of a later release stays."""
        edited, before = self.edited_in(fields), self.merged.fields
        if not (edited or settling):
            return self.merged
        after = {name: value for name, value in before.items() if name not in edited}
        after |= {name: fields[name] for name in (*edited, "updated_at") if name in fields}
        return self.merged.edited(after, by=by, settling=settling)


def base_of(fields: Fields) -> dict[str, str]:
    return {name: digest(canonical(value)) for name, value in sorted(fields.items()) if name != "updated_at"}
