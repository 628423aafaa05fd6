"""Match the passages of a Markdown file to records, and its links to their targets.

Passages have no ids. Headings repeat, sections move, and every memory bank has a `progress.md`. So a file is compared
with what was imported under its name before, and a passage that is still there keeps its record.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from memoryd.records import details
from memoryd.records.change import store_version
from memoryd.schemas.transfer import Import
from memoryd.store import queries, rows, scopes
from memoryd.store.transaction import Reading, Writing
from memoryd.system.clock import from_micros
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Found, Passage, Remark
from memoryd.transfer.formats.markdown.memory_bank import link_name
from memoryd.transfer.identity import derived_id, name_for_id

_TOP = "top"
"""The slot of a file's first passage, which links to the file point at."""

_ALIAS = "link_name"

_Scope = tuple[str, str]

_SAME_FILE = 0.7
_SAME_PASSAGE = 0.4
_MOST_COMPARED = 10_000


class AlreadyHere:
    """A passage or a turn that is skipped, because a stored record already has its text."""


class Alias(NamedTuple):
    """A topic whose name differs from its file's. Links imported before it point at `guessed`, not at `real`."""

    guessed: str
    real: str


class _Text(NamedTuple):
    title: str
    content: str


_Slots = dict[str, _Text]
_Pairs = list[tuple[int, str]]


def identified(
    tx: Reading, scope: _Scope, passages: Sequence[Passage], options: Import
) -> Iterator[Found | Remark | AlreadyHere | Alias]:
    file = passages[0].file
    texts = [_Text(one.fields.get("title", ""), one.fields["content"]) for one in passages]
    known = _imported_before(tx, scope, file)
    origin, relatives = _origin(known, texts, file, options)
    before = known.get(origin, {})
    shared = {text for one in relatives for text in known[one].values()} - set(before.values())
    own_texts = {index: text for index, text in enumerate(texts) if text not in shared}
    yield from (AlreadyHere() for text in texts if text in shared)
    slots = _paired(before, own_texts)
    if gone := len(before) - len(slots):
        yield Remark(1, f"Sections imported earlier that are no longer in the file: {gone}. Their records stay.")
    if relatives and own_texts and not before:
        yield Remark(1, "A similar file came from another folder. Sections that differ are added, and the old stay.")
    taken, counts = set(before), defaultdict[str, int](int)
    top = rows.by_id(tx, _top_id(scope, origin, file))
    if top and details.text(top.record, "file") not in (file, None):  # `a-b.md` beside `a_b.md`
        taken.add(_TOP)
    for index, text in own_texts.items():
        passage, slot = passages[index], slots.get(index, _TOP)
        while index not in slots and (slot in taken or (slot == _TOP and index > 0)):
            counts[text.title] += 1
            slot = f"{_digest(text.title)}-{counts[text.title]}"
        taken.add(slot)
        targets = _link_targets(tx, scope, [origin, *relatives], file, passage.links)
        if slot == _TOP and passage.alias:
            yield Alias(_top_id(scope, origin, passage.alias), _top_id(scope, origin, file))
        fields = passage.fields | field_values.record(
            {"file": file, "folder": origin, "section": slot} | _alias_label(passage.alias),
            passage.fields.get("metadata"),
            id=_passage_id(origin, file, slot),
            source=file or None,
            relations=[{"type": "links_to", "to": one} for one in targets] or None,
        )
        for name in ("created_at", "updated_at"):
            if name in fields and datetime.fromisoformat(fields[name]) > from_micros(tx.now):
                del fields[name]  # a future date is a deadline, not the time of writing
        yield Found(passage.number, fields)


def _imported_before(tx: Reading, scope: _Scope, file: str) -> dict[str, _Slots]:
    """For each folder that a file of this name came from, its passages."""
    scope_id = scopes.find(tx, *scope)
    summaries = (
        queries.of_kind(tx, [scope_id], "document", having=("file", file), archived_too=True) if scope_id else []
    )
    known: dict[str, _Slots] = defaultdict(dict)
    for seq, stored in sorted(rows.by_seqs(tx, [one.seq for one in summaries]).items()):
        origin, slot = (details.text(stored.record, name) for name in ("folder", "section"))
        if origin and slot:
            unedited = stored.record if stored.imported else [*rows.earlier_versions(tx, seq), stored.record][0]
            known[origin][slot] = _Text(unedited.title or "", unedited.content)
    return known


def _origin(known: dict[str, _Slots], texts: list[_Text], file: str, options: Import) -> tuple[str, list[str]]:
    """The folder whose records this file may update, and the others that a similar file came from.

    A folder that moved looks like a second folder made from the same template. So a file never updates another
    folder's records, unless the caller names no folder. It only skips the passages that they already hold.
    """
    folder = options.folder or (options.name or "").replace("\\", "/").rpartition("/")[0]
    here = _digest(folder) if file else _digest(texts)
    phrases = _phrases(texts)

    def likeness(origin: str) -> float:
        before = list(known[origin].values())
        if set(texts) <= set(before):
            return 2
        same_outline = not file and texts[0].title and [one.title for one in texts] == [one.title for one in before]
        theirs = _phrases(before)
        return max(len(theirs & phrases) / (len(theirs) or 1), _SAME_FILE if same_outline else 0)

    similar = {origin: score for origin in known if origin != here and (score := likeness(origin)) >= _SAME_FILE}
    if file and folder:
        return here, list(similar)
    return here if here in known else max(similar, key=similar.__getitem__, default=here), []


def _phrases(texts: Iterable[_Text]) -> set[tuple[str, str]]:
    return {pair for text in texts for pair in pairwise(["", *text.content.split()])}


def _paired(before: _Slots, texts: dict[int, _Text]) -> dict[int, str]:
    """The slot of each passage that was there before: unchanged, edited, or under another heading."""
    old, new, slots = dict(before), dict(texts), dict[int, str]()
    for key, pairs in _ROUNDS:
        groups: dict[Hashable, tuple[dict[int, _Text], _Slots]] = defaultdict(lambda: ({}, {}))
        for index, text in new.items():
            groups[key(text)][0][index] = text
        for slot, text in old.items():
            groups[key(text)][1][slot] = text
        for index, slot in (pair for group in groups.values() for pair in pairs(*group)):
            if index in new and slot in old:
                slots[index] = slot
                del new[index], old[slot]
    return slots


def _in_order(new: dict[int, _Text], old: _Slots) -> _Pairs:
    return list(zip(new, old, strict=False))


def _one_for_one(new: dict[int, _Text], old: _Slots) -> _Pairs:
    return _in_order(new, old) if len(new) == len(old) else []


def _alike(new: dict[int, _Text], old: _Slots, *, least: float = _SAME_PASSAGE) -> _Pairs:
    """Pairs that share much of their text, the closest first."""
    if not 0 < len(new) * len(old) <= _MOST_COMPARED:
        return []
    theirs = {slot: _phrases([text]) for slot, text in old.items()}
    scored = []
    for index, text in new.items():
        ours = _phrases([text])
        scored += [(2 * len(ours & one) / (len(ours) + len(one) or 1), index, slot) for slot, one in theirs.items()]
    return [(index, slot) for score, index, slot in sorted(scored, key=lambda one: -one[0]) if score >= least]


# Rounds of matching, from the strongest evidence to the weakest. Each has what two passages must have in common, and
# the function that pairs those that do.
_ROUNDS: list[tuple[Callable[[_Text], Hashable], Callable[[dict[int, _Text], _Slots], _Pairs]]] = [
    (lambda text: text, _in_order),
    (lambda text: text.title, _alike),
    (lambda text: text.title, _one_for_one),
    (lambda text: text.content or text, _in_order),
    (lambda _: None, partial(_alike, least=_SAME_FILE)),
]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def _passage_id(origin: str, file: str, slot: str) -> str:
    return f"markdown:{origin}:{_digest(link_name(file) if slot == _TOP else file)}:{slot}"


def _top_id(scope: _Scope, origin: str, file: str) -> str:
    return derived_id(scope, name_for_id(_passage_id(origin, file, _TOP)))


def _alias_label(alias: str | None) -> dict[str, str]:
    return {_ALIAS: alias} if alias else {}


def _link_targets(tx: Reading, scope: _Scope, origins: list[str], file: str, names: Sequence[str]) -> list[str]:
    """The ids that the links in `file` point at, whether stored yet or not. `origins[0]` is the file's folder."""
    others = (name for name in names if link_name(name) != link_name(file))
    return list(dict.fromkeys(_target(tx, scope, origins, name) for name in others))


def _target(tx: Reading, scope: _Scope, origins: list[str], name: str) -> str:
    ids = [_top_id(scope, origin, name) for origin in origins]
    if stored := next((one for one in ids if rows.by_id(tx, one)), None):
        return stored
    scope_id = scopes.find(tx, *scope)
    label = _ALIAS, link_name(name)
    summaries = queries.of_kind(tx, [scope_id], "document", having=label, archived_too=True) if scope_id else []
    topics = (one.record for _, one in sorted(rows.by_seqs(tx, [one.seq for one in summaries]).items()))
    return next((one.id for one in topics if details.text(one, "folder") in origins), ids[0])


def redirect_links(tx: Writing, scope: _Scope, alias: Alias) -> None:
    """Point the links to `alias.guessed` at `alias.real`, unless a record has the guessed id."""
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
        updated = stored.record.model_copy(update={"relations": relations, "version": stored.record.version + 1})
        store_version(tx, stored, updated, imported=stored.imported)
