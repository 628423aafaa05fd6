"""The text within a JSON value, and which of it a person wrote."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from memoryd.transfer.formats import field_values

_PROSE_FIELDS = {
    *("content", "text", "memory", "fact", "summary", "description", "details", "body", "note", "notes", "comment"),
    *("decision", "reason", "reasoning", "rationale", "why", "context", "consequences", "alternatives", "answer"),
    "value",
}
_WORD = re.compile(r"[^\W_]")
# Three words, or a run of a script that is written without spaces.
_SENTENCE = re.compile(r"[^\W\d_]\S{0,40}\s+\S{1,40}\s+\S|[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{6}")
_HASH = re.compile(r"(?:\w{1,8}[-_:])?(?=\D*\d)(?=[\d-]*[a-f])[\da-f-]{8,}", re.IGNORECASE)
# The last word of a key, as in `content_hash` or `lastAccessedAt`.
_KEPT_BY_A_PROGRAM = re.compile(
    r"(?:^|[\s_-]|(?<=[a-z])(?=[A-Z]))(?i:u?u?ids?|hash|checksum|at|count|score|embedding|vector)$"
)


def texts_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text and number, after the nearest key above it. True and false count only as a `value` or an `answer`."""
    ahead = [(name, value)]
    while ahead:
        name, value = ahead.pop()
        if isinstance(value, dict):
            ahead += reversed(value.items())
        elif isinstance(value, list):
            if not all(type(one) is float for one in value) or not _KEPT_BY_A_PROGRAM.search(name):  # an embedding
                ahead += [(name, one) for one in reversed(value)]
        elif isinstance(value, str):
            if _WORD.search(value):
                yield name, value.strip()
        elif value is not None and (not isinstance(value, bool) or name.lower() in ("value", "answer")):
            yield name, str(value).lower()


def is_bookkeeping(name: str, text: str) -> bool:
    """What nobody would look up: an id, a hash, a counter, or the `type` of a part that is `text`."""
    is_for_a_program = _KEPT_BY_A_PROGRAM.search(name) or _HASH.fullmatch(text) or (name, text) == ("type", "text")
    return bool(is_for_a_program) and not is_prose(name, text)


def is_prose(name: str, text: str) -> bool:
    """As against a label, such as `high` or `Oslo`."""
    return field_values.spelling(name) in _PROSE_FIELDS or bool(_SENTENCE.search(text))


def labelled_lines(values: Mapping[str, Any], *, besides: str, labels_too: bool = False) -> list[str]:
    """`name: text` for the prose in `values` that is not in `besides`."""
    return [
        text if name in ("text", "content") else f"{name}: {text}"
        for name, text in dict.fromkeys(texts_in(dict(values)))
        if ((labels_too and name.lower() != "uuid") or is_prose(name, text)) and not holds(besides, text)
    ]


def holds(whole: str, text: str) -> bool:
    """Whether `text` is there as whole words: `art` is not in `cart`."""
    at = whole.find(text)
    while at >= 0 and (whole[at - 1 : at].isalnum() or whole[at + len(text) : at + len(text) + 1].isalnum()):
        at = whole.find(text, at + 1)
    return at >= 0
