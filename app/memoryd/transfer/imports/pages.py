"""Where the passages of an imported Markdown file are stored: each in a slot of its page."""

import hashlib
import json
from collections import defaultdict
from typing import NamedTuple

from memoryd.records import details
from memoryd.store import queries, rows, scopes
from memoryd.store.transaction import Reading
from memoryd.transfer.formats import field_values
from memoryd.transfer.imports.identity import name_for_id, stored_id

TOP = "top"
"""The slot of a file's first passage, which links to the file point at."""

_KINDS = ("document", "preference")

Scope = tuple[str, str]


class Text(NamedTuple):
    title: str
    content: str


Slots = dict[str, Text]


class Page(NamedTuple):
    scope: Scope
    origin: str
    """The digest of its folder."""
    file: str

    def entry_id(self, slot: str) -> str:
        # A link to `retry-rules.md` finds `retry_rules.md` too.
        name = field_values.spelling(self.file.removesuffix(".md")) if slot == TOP else self.file
        return f"markdown:{self.origin}:{digest(name)}:{slot}"

    def record_id(self, tx: Reading, slot: str = TOP) -> str:
        return stored_id(tx, self.scope, name_for_id(self.entry_id(slot)))


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def imported_before(tx: Reading, scope: Scope, file: str) -> dict[str, Slots]:
    """For each folder that a file of this name came from, its passages as they were imported."""
    scope_id = scopes.find(tx, *scope)
    seqs = [
        one.seq
        for kind in (_KINDS if scope_id else ())
        for one in queries.of_kind(tx, [scope_id or 0], kind, having=("file", file), archived_too=True)
    ]
    known: dict[str, Slots] = defaultdict(dict)
    for seq, stored in sorted(rows.by_seqs(tx, seqs).items()):
        origin, slot = (details.text(stored.record, name) for name in ("folder", "section"))
        if origin and slot:
            unedited = stored.record if stored.imported else [*rows.earlier_versions(tx, seq), stored.record][0]
            known[origin][slot] = Text(unedited.title or "", unedited.content)
    return dict(known)
