"""What the index holds of a record.

The index knows only whether a record has a token. Anything more, such as how often a term occurs or that
it is in the title, is a further token. A mark that no term can start with keeps the sorts apart.
"""

import hashlib
import re
from collections import Counter

from memoryd.recall.english import cues
from memoryd.recall.signals.authors import author_tokens
from memoryd.recall.text.function_words import is_english
from memoryd.recall.text.terms import document_terms
from memoryd.recall.text.traits import Trait
from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import Record, RecordFields
from memoryd.store.transaction import Document
from memoryd.system.memo import Memo

VERSION = 3
"""Raise it whenever `analyze` would give a record other tokens. Stores are then indexed again in the background.

A large scope is searched by its old tokens until then, so prefer adding tokens to respelling them.
"""

WORK_NAMES = ("ticket", "feature")
LINK_NAMES = "link_names"
"""The entry of an imported note's metadata that lists what `[[links]]` may call it."""

_DEEPEST_FOLDER = 32
_LONGEST_TAIL = 6
_LINE_OR_TEST = re.compile(r"(?::\d+(?:[:-]\d+)?|\(\d+(?:,\d+)?\)|#L\d+(?:-L?\d+)?|::[\w:\[\]-]+)$")
# As plain numbers: arithmetic on a flag would cost more than finding it.
_ASKS, _HAS_AUTHOR, _IN_ENGLISH = map(int, (Trait.ASKS, Trait.HAS_AUTHOR, Trait.IN_ENGLISH))

# A term that occurs at least this often gets a token, and is then taken to occur about that often.
REPEATS = {2: 2.0, 3: 3.5, 5: 6.5, 9: 12.0, 17: 25.0}


def repeated(term: str, times: int) -> str:
    return f"*{times}*{term}"


def in_heading(term: str) -> str:
    return f"^{term}"


def fingerprint(value: str) -> str:
    return _exact("!", value)


def on_work(kind: str, name: str, value: str) -> str:
    """For a record of this kind whose metadata gives one of `WORK_NAMES` this value."""
    return _exact("#", f"{kind}\0{name}\0{value}")


def linked_as(name: str) -> str:
    return _exact("#", f"{LINK_NAMES}\0{name}")


def at_path(path: str) -> str:
    return _exact("=", path)


def near_path(path: str) -> str:
    """For a record that names the path but for a `:line`, or the case of its drive."""
    return _exact("~", path)


def ends_with(tail: str) -> str:
    return _exact(">", tail)


def under_folder(folder: str) -> str:
    return _exact("<", folder)


_FOLDER_TOKENS = Memo(under_folder, longest=200, most=2_000)


def lineage(path: str) -> list[str]:
    """A path in normal form, then the folders above it."""
    plain = path.strip().replace("\\", "/")
    root = "/" if plain.startswith("/") else ""
    segments = [segment for segment in plain.split("/") if segment not in ("", ".")]
    ends = [len(segments), *range(min(len(segments) - 1, _DEEPEST_FOLDER), 0, -1)]
    return [root + "/".join(segments[:end]) or "." for end in ends]


def tails(path: str) -> list[str]:
    """How a path in normal form may be written from other roots: whole, then its last few segments. No `:line`."""
    if ":" in path or "#" in path or path.endswith(")"):
        path = _LINE_OR_TEST.sub("", path) or path
        path = path[0].lower() + path[1:] if path[1:2] == ":" else path  # a drive letter has no case
    segments = path.split("/")
    return [path, *["/".join(segments[-count:]) for count in range(min(len(segments) - 1, _LONGEST_TAIL), 0, -1)]]


def analyze(record: Record | RecordFields) -> Document:
    heading = document_terms(" ".join([record.title or "", record.key or "", *record.tags]))
    text, in_paths = document_terms(record.content) + heading, set(document_terms(" ".join(record.paths)))
    # Naming a file or two does not make a note wordy, and a path's further spellings are not more words.
    words = [term for term in text if "/" not in term] if "/" in "".join(text) else text
    length = len(words) + len(in_paths) // 8
    counts = Counter([*text, *in_paths])
    tokens = {*counts, *map(in_heading, heading)}
    tokens.update([repeated(term, n) for term, count in counts.items() if count > 1 for n in REPEATS if count >= n])
    if record.author:
        tokens.update(author_tokens(record.author))
    if record.fingerprint:
        tokens.add(fingerprint(record.fingerprint))
    for name in WORK_NAMES:
        if isinstance(value := record.metadata.get(name), str):
            tokens.add(on_work(record.kind, name, value))
    if isinstance(names := record.metadata.get(LINK_NAMES), list):
        tokens.update(map(linked_as, names))
    for path, *folders in map(lineage, record.paths):
        tokens.update([at_path(path), *map(_FOLDER_TOKENS.__getitem__, folders)])
        whole, *shorter = tails(path)
        tokens.update([near_path(whole)] if whole != path else (), map(ends_with, shorter))
    return Document(tokens, length, _traits(record, tokens))


def _traits(record: Record | RecordFields, terms: set[str]) -> int:
    traits = _HAS_AUTHOR * bool(record.author) + _IN_ENGLISH * is_english(terms)
    if record.kind == MESSAGE:
        traits += cues.traits_of(record.content) + _ASKS * any(mark in record.content for mark in "?？؟")
        traits += Trait.SILENT.value * (not (record.content.strip() or (record.title or "").strip()))
    return traits


def _exact(mark: str, value: str) -> str:
    return mark + hashlib.blake2b(value.encode(), digest_size=10).hexdigest()
