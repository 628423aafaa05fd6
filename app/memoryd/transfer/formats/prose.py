"""The text within a JSON value, and which of it a person wrote."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from memoryd.transfer.formats import field_values

_PROSE_FIELDS = {
    *("content", "text", "memory", "fact", "summary", "description", "details", "body", "note", "notes", "comment"),
    *("decision", "reason", "reasoning", "rationale", "why", "context", "consequences", "alternatives", "answer"),
}
_LETTER = re.compile(r"[^\W\d_]")
# Three words, or a run of a script that is written without spaces.
_SENTENCE = re.compile(r"[^\W\d_]\S{0,40}\s+\S{1,40}\s+\S|[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{6}")
_ID_OR_TIME = re.compile(r"(?:[a-z]{1,8}[-_:])?(?=\D*\d)[\da-f-]{8,}|\d{4}-\d\d-\d\d[\dT :.Z+-]*", re.IGNORECASE)


def texts_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text that has a word, after the nearest key above it. Ids, hashes and times do not count."""
    ahead = [(name, value)]
    while ahead:
        name, value = ahead.pop()
        if isinstance(value, dict):
            ahead += reversed(value.items())
        elif isinstance(value, list):
            ahead += [(name, one) for one in reversed(value)]
        elif isinstance(value, str) and _LETTER.search(value) and not _ID_OR_TIME.fullmatch(value):
            yield name, value.strip()


def is_prose(name: str, text: str) -> bool:
    """As against a label, such as `high` or `Oslo`."""
    return field_values.spelling(name) in _PROSE_FIELDS or bool(_SENTENCE.search(text))


def labelled_lines(values: Mapping[str, Any], *, besides: str, labels_too: bool = False) -> list[str]:
    """`name: text` for the prose in `values` that is not in `besides`."""
    return [
        text if name in ("text", "content") else f"{name}: {text}"
        for name, text in dict.fromkeys(texts_in(dict(values)))
        if (labels_too or is_prose(name, text)) and not holds(besides, text)
    ]


def holds(whole: str, text: str) -> bool:
    """Whether `text` is there as whole words: `art` is not in `cart`."""
    at = whole.find(text)
    while at >= 0 and (whole[at - 1 : at].isalnum() or whole[at + len(text) : at + len(text) + 1].isalnum()):
        at = whole.find(text, at + 1)
    return at >= 0
