"""Cut a record into passages that a model reads to the end. Models drop what is over their limit, and do not say so."""

import re
from collections.abc import Callable, Iterator

from memoryd.recall.text.passages import pieces
from memoryd.schemas.records import Record
from memoryd.system.silent_turns import or_metadata

PASSAGE_CHARACTERS = 1_000
MOST_PASSAGES = 32

_TITLE_CHARACTERS = 200
_SHORTEST_CUT = 8
# Digits, punctuation and CJK: each is about a whole token, where a letter is about a quarter of one.
_DENSE = re.compile(r"[!-@\[-`{-~\u2e80-\U0010ffff]")


def passages_of(record: Record, *, fits: Callable[[str], bool]) -> list[str]:
    """At least one. Each starts with the title, which may take up to half of the room."""
    title = (record.title or "").strip()[:_TITLE_CHARACTERS]
    while title and not fits(f"{title} {title}"):
        title = title[: len(title) // 2]

    def titled(text: str) -> str:
        return f"{title}\n{text}".strip()

    def cut(text: str) -> Iterator[str]:
        if len(text) <= _SHORTEST_CUT or fits(titled(text)):
            yield text
        else:
            for half in _halves(text):
                yield from cut(half)

    content = record.content if title or record.content.strip() else or_metadata(record.title or "", record.metadata)
    parts = (part for stretch in _stretches(content) for part in cut(stretch))
    return [titled(part) for part in parts if part.strip()] or [title or record.kind]


def _stretches(text: str) -> list[str]:
    """Fewer characters of code or Chinese than of English, so that most need no further cut."""
    stretches, room = [""], PASSAGE_CHARACTERS
    for piece in pieces(text[: PASSAGE_CHARACTERS * MOST_PASSAGES]):
        size = len(piece) + 3 * len(_DENSE.findall(piece))
        if size > room:
            stretches.append("")
            room = PASSAGE_CHARACTERS
        stretches[-1] += piece
        room -= size
    return [stretch for stretch in stretches if stretch.strip()][:MOST_PASSAGES]


def _halves(text: str) -> tuple[str, str]:
    """Between sentences if there are two, or else between words, or else anywhere."""
    parts = next(parts for parts in (pieces(text), re.findall(r"\s*\S+", text), list(text)) if len(parts) > 1)
    return "".join(parts[: len(parts) // 2]), "".join(parts[len(parts) // 2 :])
