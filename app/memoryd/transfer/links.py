"""The ids of a Markdown file's passages, and which of them a link means, whichever file is imported first."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from memoryd.records import details
from memoryd.records.change import store_version
from memoryd.store import queries, rows, scopes
from memoryd.store.transaction import Reading, Writing
from memoryd.transfer.formats.markdown.memory_bank import link_name
from memoryd.transfer.identity import derived_id, name_for_id

TOP = "top"
"""The slot of a file's first passage, which links to the file point at."""

_ALIAS = "link_name"

_Scope = tuple[str, str]


class Alias(NamedTuple):
    """Links to a topic's name that came before the topic point at `guessed`, as if a file had that name."""

    guessed: str
    real: str


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def passage_id(origin: str, file: str, slot: str) -> str:
    return f"markdown:{origin}:{digest(link_name(file) if slot == TOP else file)}:{slot}"


def top_id(scope: _Scope, origin: str, file: str) -> str:
    return derived_id(scope, name_for_id(passage_id(origin, file, TOP)))


def alias_label(alias: str | None) -> dict[str, str]:
    return {_ALIAS: alias} if alias else {}


def targets(tx: Reading, scope: _Scope, origins: list[str], file: str, names: Sequence[str]) -> list[str]:
    """The records that links in `file` mean, stored or yet to come. The first of `origins` is the file's own."""
    others = (name for name in names if link_name(name) != link_name(file))
    return list(dict.fromkeys(_target(tx, scope, origins, name) for name in others))


def _target(tx: Reading, scope: _Scope, origins: list[str], name: str) -> str:
    ids = [top_id(scope, origin, name) for origin in origins]
    if stored := next((one for one in ids if rows.by_id(tx, one)), None):
        return stored
    scope_id = scopes.find(tx, *scope)
    label = _ALIAS, link_name(name)
    summaries = queries.of_kind(tx, [scope_id], "document", having=label, archived_too=True) if scope_id else []
    topics = (one.record for _, one in sorted(rows.by_seqs(tx, [one.seq for one in summaries]).items()))
    return next((one.id for one in topics if details.text(one, "folder") in origins), ids[0])


def mend(tx: Writing, scope: _Scope, alias: Alias) -> None:
    scope_id = scopes.find(tx, *scope)
    if scope_id is None or rows.by_id(tx, alias.guessed):
        return
    holders = queries.linked(tx, [scope_id], ids=(), pointing_at=[alias.guessed])
    for stored in rows.by_seqs(tx, [seq for seq, _ in holders]).values():
        moved = (
            one.model_copy(update={"to": alias.real}) if one.to == alias.guessed else one
            for one in stored.record.relations
        )
        relations = list({(one.type, one.to): one for one in moved}.values())
        mended = stored.record.model_copy(update={"relations": relations, "version": stored.record.version + 1})
        store_version(tx, stored, mended, imported=stored.imported)
