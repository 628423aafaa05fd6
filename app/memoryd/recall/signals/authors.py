"""Authors that a query names."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.english import cues
from memoryd.recall.text.function_words import ENGLISH
from memoryd.recall.text.terms import fold
from memoryd.recall.text.traits import Trait

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
# Chat logs give these as authors, and they are also everyday words: "the user table" names nobody.
_ROLES = frozenset({"@user", "@assistant", "@system", "@tool", "@agent", "@human", "@model"})
_IN_NAME_BEFORE = regex.compile(r"(?:\w\.|[_/\\])$")
_IN_NAME_AFTER = regex.compile(r"\.[a-z]|[_/\\]")
_MOST_WORDS = 4
_LONGEST_READ = 1_000

# The first person named is usually the one asked about: "What did Ana tell Bo?"
LATER_NAME = 0.55


class NamedAuthors(NamedTuple):
    scores: Scores
    spans: list[tuple[int, int]]
    """Where the names stand in the query."""


def author_tokens(author: str) -> set[str]:
    """The whole name, and each part of a person's name. "build" alone does not name `build-agent`."""
    words = _WORD.findall(author.partition("@")[0] or author)
    parts = [word for word in words if word[0].isupper() and len(word) > 1]
    return {_token(name) for name in ("".join(words), *parts) if name}


def named_authors(corpus: Corpus, query: str) -> NamedAuthors:
    if not (corpus.column("traits") & Trait.HAS_AUTHOR.value).any():
        return NamedAuthors(corpus.zeros(), [])
    mentions = [mention for mention in _mentions(query[:_LONGEST_READ]) if _is_person(query, *mention)]
    found = corpus.holding(token for token, _ in mentions)
    named = [(found[token], span) for token, span in mentions if len(found[token])]
    scores = corpus.zeros()
    for rows, _ in named[1:]:
        scores[rows] = LATER_NAME
    if named:
        scores[named[0][0]] = 1
    return NamedAuthors(scores, [span for _, span in named])


def _mentions(query: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Every stretch of the query that could be a name: from the left, the longer first."""
    words = list(_WORD.finditer(query))
    for index, first in enumerate(words):
        if _UNSPACED.search(first[0]):
            for start in range(first.start(), first.end() - 1):
                for end in range(min(start + _MOST_WORDS, first.end()), start + 1, -1):
                    yield _token(query[start:end]), (start, end)
        elif first[0].lower() not in ENGLISH or (index and first[0][0].isupper()):
            run = words[index : index + _MOST_WORDS]
            for count in range(len(run), 0, -1):
                if count == 1 or run[count - 1][0].lower() not in ENGLISH:
                    yield _token("".join(word[0] for word in run[:count])), (first.start(), run[count - 1].end())


def _is_person(query: str, token: str, span: tuple[int, int]) -> bool:
    """Not part of a file name or an identifier, as in CLAUDE.md, and not a role used as a plain noun."""
    before, after = query[max(span[0] - 12, 0) : span[0]], query[span[1] : span[1] + 12]
    if _IN_NAME_BEFORE.search(before) or _IN_NAME_AFTER.match(after):
        return False
    return token not in _ROLES or cues.is_used_as_person(before, after)


def _token(name: str) -> str:
    return "@" + "".join(_WORD.findall(fold(name).casefold()))[:100]
