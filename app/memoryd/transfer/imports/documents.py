"""Match the passages of a Markdown file to records.

Passages have no ids. Headings repeat, sections move, and every memory bank has a `progress.md`. So a file is compared
with what was imported under its name before, and a passage that is still there keeps its record.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from memoryd.recall.text.analyzer import LINK_NAMES
from memoryd.records import details
from memoryd.schemas.transfer import Import
from memoryd.store import rows
from memoryd.store.transaction import Reading
from memoryd.system.clock import from_micros
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Found, Passage, Remark
from memoryd.transfer.formats.markdown import link_syntax
from memoryd.transfer.formats.statuses import is_a_placeholder, is_retired, status_in
from memoryd.transfer.imports.links import Linker, Redirects
from memoryd.transfer.imports.pages import TOP, Page, Scope, Slots, Text, digest, imported_before

SAME_EDITION = 2 / 3
"""The `likeness` from which a text with no known place updates an earlier one."""

_SAME_FILE = 0.7
_SAME_PASSAGE = 0.4
_MOST_COMPARED = 10_000

_Pairs = list[tuple[int, str]]


class AlreadyHere:
    """A passage or a turn that is skipped, because a stored record already has its text."""


def identified(
    tx: Reading, scope: Scope, passages: Sequence[Passage], options: Import
) -> Iterator[Found | Remark | AlreadyHere | Redirects]:
    file = passages[0].file
    folder = (options.folder or (options.name or "").replace("\\", "/").rpartition("/")[0]) if file else ""
    texts = [text_of(one) for one in passages]
    known = imported_before(tx, scope, file)
    if folder:
        origin, relatives = digest(folder), _relatives(known, digest(folder), texts)
    else:
        origin, relatives = _guessed_origin(known, texts, file, replaces=options.on_conflict == "replace"), []
    page, before = Page(scope, origin, file), known.get(origin, {})
    shared = {text for one in relatives for text in known[one].values()} - set(before.values())
    own_texts = {index: text for index, text in enumerate(texts) if text not in shared}
    yield from (AlreadyHere() for text in texts if text in shared)
    slots = _paired(before, own_texts)
    if gone := len(before) - len(slots):
        yield Remark(1, f"Sections imported earlier that are no longer in the file: {gone}. Their records stay.")
    if relatives and own_texts and not before:
        yield Remark(1, "A similar file came from another folder. Sections that differ are added, and the old stay.")
    if file and known and not folder:
        yield from _on_the_guess(file, before, texts)
    slots = _with_new_slots(tx, page, own_texts, slots, taken=set(before))
    linker = Linker(tx, page, folder, relatives)
    retired = []
    for index, slot in slots.items():
        passage, place = passages[index], {"file": file, "folder": origin, "section": slot}
        stored = rows.by_id(tx, page.record_id(tx, slot))
        record = stored.record if stored else None
        names = link_syntax.names_of(file, passages[0].names) if slot == TOP else []
        if set(names) - set(details.texts(record, LINK_NAMES)):
            yield from linker.redirects_to(names, slots.values())
        relations, remarks = linker.relations(passage, own_names=passages[0].names)
        yield from remarks
        fields = passage.fields | field_values.record(
            place | ({LINK_NAMES: names} if names else {}),
            passage.fields.get("metadata"),
            id=page.entry_id(slot),
            source=file or None,
            relations=relations or None,
        )
        if is_retired(fields.get("status")) and not is_retired(record and record.status):
            fields["archived_at"] = from_micros(tx.now).isoformat()
            retired.append(passage)
        yield Found(passage.number, _vouched(_without_future_times(fields, tx), options.author))
    if retired:
        status = status_in(retired[0].fields["status"])
        yield Remark(retired[0].number, f"Sections that go to the archive, being marked {status}: {len(retired)}.")


def text_of(passage: Passage) -> Text:
    return Text(passage.fields.get("title", ""), passage.fields["content"])


def _on_the_guess(file: str, before: Slots, texts: list[Text]) -> Iterator[Remark]:
    if not before:
        yield Remark(
            1,
            f"Another {file} was imported before, and both are kept. To update a file that has changed this much, "
            "send its folder each time, or import with on_conflict=replace.",
        )
    elif likeness(list(before.values()), texts) < 1:
        yield Remark(1, f"With no folder, it counts as the earlier {file}. Any text that it replaces is in history.")


def _with_new_slots(
    tx: Reading, page: Page, texts: dict[int, Text], paired: dict[int, str], *, taken: set[str]
) -> dict[int, str]:
    """The slot of every passage, in the order of the file."""
    top = rows.by_id(tx, page.record_id(tx))
    if top and details.text(top.record, "file") not in (page.file, None):  # `a-b.md` beside `a_b.md`
        taken.add(TOP)
    slots, counts = {}, Counter[str]()
    for index, text in texts.items():
        slot = paired.get(index, TOP)
        while index not in paired and (slot in taken or (slot == TOP and index > 0)):
            counts[text.title] += 1
            slot = f"{digest(text.title)}-{counts[text.title]}"
        taken.add(slot)
        slots[index] = slot
    return slots


def _without_future_times(fields: dict[str, Any], tx: Reading) -> dict[str, Any]:
    """A future date is a deadline, not the time of writing."""
    times = fields.keys() & {"created_at", "updated_at"}
    ahead = {name for name in times if datetime.fromisoformat(fields[name]) > from_micros(tx.now)}
    return {name: value for name, value in fields.items() if name not in ahead}


def _vouched(fields: dict[str, Any], author: str | None) -> dict[str, Any]:
    """Only the caller can say that a preference is the user's own. The file may have come with a cloned repository."""
    if fields["kind"] != "preference":
        return fields
    claimed = field_values.record(author=fields.pop("author", None))
    return fields | field_values.record(fields["metadata"], claimed, author=author)


def _relatives(known: dict[str, Slots], origin: str, texts: list[Text]) -> list[str]:
    """The other folders that a similar file came from.

    A folder that moved looks like a second folder made from the same template. So a file never updates another
    folder's records. It only skips the passages that they already hold.
    """
    phrases = _phrases(texts)

    def is_similar(before: Slots) -> bool:
        theirs = _phrases(before.values())
        return set(texts) <= set(before.values()) or len(theirs & phrases) / (len(theirs) or 1) >= _SAME_FILE

    return [other for other, before in known.items() if other != origin and is_similar(before)]


def _guessed_origin(known: dict[str, Slots], texts: list[Text], file: str, *, replaces: bool) -> str:
    """For a file that comes with no folder: that of the file which it is an edition of, or else a new one."""
    scores = {origin: likeness(list(before.values()), texts) for origin, before in known.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    if best and (scores[best] >= SAME_EDITION or (replaces and file)):
        return best
    return digest("") if file and not known else digest(texts)


def likeness(before: list[Text], texts: list[Text]) -> float:
    """The share of the earlier sections that are still there, more or less, or that of their words if it is lower.

    Headings alone count for nothing, and nor does a section such as "None yet".
    """
    if Counter(texts) <= Counter(before):
        return 2
    words = defaultdict[str, set[str]](set)
    for text in texts:
        words[text.title].update(text.content.split())
    contents = {text.content for text in texts}
    said = [old for old in before if not is_a_placeholder(old.content)]
    if not said:
        return set(before) <= set(texts)
    theirs = [set(old.content.split()) for old in said]
    kept = [
        1 if old.content in contents else len(own & words[old.title]) / len(own)
        for old, own in zip(said, theirs, strict=True)
    ]
    if len(kept) > 1 and max(kept) < 1:  # one template, filled in differently throughout
        return 0
    sizes = [len(own) for own, share in zip(theirs, kept, strict=True) if share >= _SAME_FILE]
    return min(len(sizes) / len(kept), sum(sizes) / sum(map(len, theirs)))


def _phrases(texts: Iterable[Text]) -> set[tuple[str, str]]:
    return {pair for text in texts for pair in pairwise(["", *text.content.split()])}


def _paired(before: Slots, texts: dict[int, Text]) -> dict[int, str]:
    """The slot of each passage that was there before: unchanged, edited, or under another heading."""
    old, new, slots = dict(before), dict(texts), dict[int, str]()
    for key, pairs in _ROUNDS:
        groups: dict[Hashable, tuple[dict[int, Text], Slots]] = defaultdict(lambda: ({}, {}))
        for index, text in new.items():
            groups[key(text)][0][index] = text
        for slot, text in old.items():
            groups[key(text)][1][slot] = text
        for index, slot in (pair for group in groups.values() for pair in pairs(*group)):
            if index in new and slot in old:
                slots[index] = slot
                del new[index], old[slot]
    return slots


def _in_order(new: dict[int, Text], old: Slots) -> _Pairs:
    return list(zip(new, old, strict=False))


def _one_for_one(new: dict[int, Text], old: Slots) -> _Pairs:
    return _in_order(new, old) if len(new) == len(old) else []


def _alike(new: dict[int, Text], old: Slots, *, least: float = _SAME_PASSAGE) -> _Pairs:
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
_ROUNDS: list[tuple[Callable[[Text], Hashable], Callable[[dict[int, Text], Slots], _Pairs]]] = [
    (lambda text: text, _in_order),
    (lambda text: text.title, _alike),
    (lambda text: text.title, _one_for_one),
    (lambda text: text.content or text, _in_order),
    (lambda _: None, partial(_alike, least=_SAME_FILE)),
]
