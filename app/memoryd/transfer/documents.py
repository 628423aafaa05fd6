"""Which record each passage of a Markdown file is.

Passages have no ids. Headings repeat, sections move, and every bank has a `progress.md`. So a file is compared with
what was imported under its name before, and a passage that is still there keeps its record.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from memoryd.records import details
from memoryd.schemas.transfer import Import
from memoryd.store import queries, rows, scopes
from memoryd.store.transaction import Reading
from memoryd.system.clock import from_micros
from memoryd.transfer import links
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Found, Passage, Remark
from memoryd.transfer.links import TOP, digest

_SAME_FILE = 0.7
_SAME_PASSAGE = 0.4
_MOST_COMPARED = 10_000


class AlreadyHere:
    """An entry that needs no record, since another holds what it says."""


class _Text(NamedTuple):
    title: str
    content: str


_Slots = dict[str, _Text]
_Pairs = list[tuple[int, str]]


def identified(
    tx: Reading, scope: tuple[str, str], passages: Sequence[Passage], options: Import
) -> Iterator[Found | Remark | AlreadyHere | links.Alias]:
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
    top = rows.by_id(tx, links.top_id(scope, origin, file))
    if top and details.text(top.record, "file") not in (file, None):  # `a-b.md` beside `a_b.md`
        taken.add(TOP)
    for index, text in own_texts.items():
        passage, slot = passages[index], slots.get(index, TOP)
        while index not in slots and (slot in taken or (slot == TOP and index > 0)):
            counts[text.title] += 1
            slot = f"{digest(text.title)}-{counts[text.title]}"
        taken.add(slot)
        targets = links.targets(tx, scope, [origin, *relatives], file, passage.links)
        if slot == TOP and passage.alias:
            yield links.Alias(links.top_id(scope, origin, passage.alias), links.top_id(scope, origin, file))
        fields = passage.fields | field_values.record(
            {"file": file, "folder": origin, "section": slot} | links.alias_label(passage.alias),
            passage.fields.get("metadata"),
            id=links.passage_id(origin, file, slot),
            source=file or None,
            relations=[{"type": "links_to", "to": one} for one in targets] or None,
        )
        for name in ("created_at", "updated_at"):
            if name in fields and datetime.fromisoformat(fields[name]) > from_micros(tx.now):
                del fields[name]  # a deadline, not when it was written
        yield Found(passage.number, fields)


def _imported_before(tx: Reading, scope: tuple[str, str], file: str) -> dict[str, _Slots]:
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

    A bank that moved looks like a second bank made from the same template. So a file only shares unchanged passages
    with those of other folders, unless the caller names no folder.
    """
    folder = options.folder or (options.name or "").replace("\\", "/").rpartition("/")[0]
    here = digest(folder) if file else digest(texts)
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


# From the surest sign that two passages are one to the weakest: what they must share, and how they are then paired.
_ROUNDS: list[tuple[Callable[[_Text], Hashable], Callable[[dict[int, _Text], _Slots], _Pairs]]] = [
    (lambda text: text, _in_order),
    (lambda text: text.title, _alike),
    (lambda text: text.title, _one_for_one),
    (lambda text: text.content or text, _in_order),
    (lambda _: None, partial(_alike, least=_SAME_FILE)),
]
