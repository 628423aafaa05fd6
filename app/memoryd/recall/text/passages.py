"""The part of a long text that a query is about."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection

from memoryd.recall.text.terms import document_terms

ELLIPSIS = "…"

# A line or a sentence; failing that, whole words; failing that, anything. Never over about 200 characters.
_PIECE = re.compile(r"[^\n]{0,200}?(?:\n|[.!?;] |[。！？；]|\Z)|[^\n]{1,120}\s|[^\n]{1,60}")
_WORD = re.compile(r"\s*(?:[!-~]{1,20}|\S)|\s+")


def pieces(text: str) -> list[str]:
    """Short stretches that join to give the text."""
    return [piece for piece in _PIECE.findall(text) if piece]


def passage(text: str, terms: Collection[str], *, fits: Callable[[str], bool]) -> str | None:
    """The longest stretch around the best match that `fits`, with an ellipsis where text was cut."""
    parts = pieces(text)
    centre = _best(parts, terms)
    if not fits(_joined(parts, centre, centre + 1)):
        words = _WORD.findall(parts[centre])
        parts[centre : centre + 1] = words
        centre += _best(words, terms)
        if not fits(_joined(parts, centre, centre + 1)):
            return None

    def around(extra: int) -> str:
        start = max(min(centre - extra // 3, len(parts) - extra - 1), 0)  # what follows a match says more
        return _joined(parts, start, start + extra + 1)

    extra, step = 0, 1
    while step:
        if extra + step < len(parts) and fits(around(extra + step)):
            extra, step = extra + step, step * 2
        else:
            step //= 2
    return around(extra)


def _best(parts: list[str], terms: Collection[str]) -> int:
    """The first part with the most of the terms, where a term that is rare in this text counts for more."""
    if not terms:
        return 0
    wanted = set(terms)
    held = [sorted(wanted.intersection(document_terms(part))) for part in parts]
    spread = Counter(term for some in held for term in some)
    scores = [sum(math.log(1 + len(parts) / spread[term]) for term in some) for some in held]
    return scores.index(max(scores))


def _joined(parts: list[str], start: int, end: int) -> str:
    return ELLIPSIS * (start > 0) + "".join(parts[start:end]).strip() + ELLIPSIS * (end < len(parts))
