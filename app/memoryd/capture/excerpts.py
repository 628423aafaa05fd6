"""A few whole sentences of a long reply: those that say what was done and why."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from memoryd.capture.prose import GAP, subject_of

# Compiled when they are first used, since most runs of a hook show nothing.
_MARKUP = r"^(?:#+ |> |[-*+•] |\d+[.)] |[✅✓✔] ?)+"
_SENTENCE_END = r"(?<=[^\d\s][.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+(?![a-z])|(?<=[。！？])|(?<=\d\.) (?=[A-Z])"
_HEADING = r"#+ |\*\*[^*]+\*\*:?$|[^-*\d].{0,80}:$"
_TO_DO = (
    r"(?i)^(?:next|remaining|pending|left)\b|\b(?:next steps?|to-?dos?|left to do|follow-?ups?|action items|not yet"
    r"|still (?:to|needs?|ha(?:s|ve) to|open|missing|pending)|half-?way|(?:is|are) (?:next|left|pending)"
    r"|remain(?:s|ing)?(?:[.:;]|$| to )|remaining (?:work|steps?|tasks?|items?|issues?))|\[ \]"
)
_PART_DONE = (
    r"(?i)\b(?:so far|in progress|unfinished|stopp(?:ed|ing) (?:at|here|after)|(\d+) of (?:the )?(?!\1\b)\d+)\b"
)
# Talk about the conversation, and reports of checks that have been run again many times since.
_ASIDE = (
    r"(?i)^(?:let me|let's|i'll|i will|now (?:i|let)|here(?:'s| is| are)|you're (?:absolutely )?right|would you|want me"
    r"|(?:good|great|excellent) (?:question|catch|point|idea)|summary\b|api error|changes made"
    r"|based on my|files? (?:changed|modified))"
    r"|\b(?:tests?|lint\w*|checks?|build|ci)\b.{0,30}\b(?:pass(?:es|ed|ing)?|clean|green|succe\w+|0 issues)\b"
)
# The code shows what was changed. Only the conversation says why.
_REASON = (
    r"(?i)\b(?:because|since|so that|instead of|rather than|root cause|otherwise|no longer|on purpose|deliberately"
    r"|chose|decided|(?:bug|problem|issue|reason|fix) (?:was|is))\b"
)
_STOPS = ".!。！"
_FEWEST_TERMS = 3
_MOST_ITEMS = 3


class _Sentence(NamedTuple):
    words: str
    is_to_do: bool
    is_heading: bool


def excerpt(text: str, limit: int, *, about: Set[str] = frozenset(), with_to_dos: bool = False) -> str:
    """The sentences that tell most, in their own order. Those that hold terms of `about` tell more."""
    found = [one for one in _sentences(text) if (with_to_dos if one.is_to_do else _tells(one))]

    def worth(index: int) -> float:
        words, is_to_do, _ = found[index]
        on_subject = min(len(subject_of(words) & about), 3)
        is_prose = words[-1] in _STOPS
        # A reply opens with its conclusion, and each later sentence is less likely to matter.
        place = 2 * (index == 0) - index / 8
        return place + 4 * is_to_do + 0.7 * on_subject + 1.5 * bool(re.search(_REASON, words)) + is_prose

    chosen: dict[int, str] = {}
    items = 0
    for index in sorted(range(len(found)), key=worth, reverse=True):
        words = found[index].words
        # Items of lists make little sense away from their headings, so a few are enough.
        items += words[-1] not in _STOPS and not found[index].is_to_do
        if items > _MOST_ITEMS:
            break
        if len(words) < limit and words not in chosen.values():
            chosen[index] = words
            limit -= len(words) + 1
        elif chosen:
            break  # a lesser sentence should not get in just for being short
    return _joined([chosen[index] for index in sorted(chosen)])


def opening_words(prompt: str, limit: int) -> str:
    """The first sentences of a prompt. People do type sentences that run on, and such a one is cut between words."""
    line = " ".join(prompt.split())
    if len(line) <= limit:
        return line
    ends = [
        found.start() for found in re.finditer(_SENTENCE_END, line[: limit + 2]) if limit // 3 < found.start() <= limit
    ]
    return line[: ends[-1]] if ends else (line[:limit].rpartition(" ")[0] or line[:limit]) + " …"


def has_open_ends(reply: str) -> bool:
    return bool(re.search(_PART_DONE, reply)) or any(one.is_to_do for one in _sentences(reply))


def _tells(sentence: _Sentence) -> bool:
    words = sentence.words
    if words.endswith(("?", "？")) or re.search(_ASIDE, words) or len(subject_of(words)) < _FEWEST_TERMS:
        return False
    if sentence.is_heading or words.endswith(":"):
        # It leads to a list or to code, and stands alone only as a statement of what was done.
        return bool(re.match(r"(?:I(?:'ve| have)? )?\w+ed \S+ \S+ \S", words))
    return not words.isascii() or words.count(" ") >= 2


def _sentences(text: str) -> Iterator[_Sentence]:
    under_to_do = False
    for line in _prose_lines(text):
        plain = re.sub(_MARKUP, "", line.replace("**", ""))
        *sentences, last = map(str.strip, re.split(_SENTENCE_END, plain))
        is_heading = bool(re.match(_HEADING, line))
        under_to_do &= not is_heading
        for words in filter(None, sentences):
            yield _Sentence(words, under_to_do or bool(re.search(_TO_DO, words)), is_heading=False)
        if last:
            is_to_do = under_to_do or bool(re.search(_TO_DO, last))
            under_to_do |= is_to_do and (is_heading or last.endswith(":"))
            yield _Sentence(last, is_to_do, is_heading)


def _prose_lines(text: str) -> Iterator[str]:
    """Without code, tables, and the halves of sentences where a long text was cut."""
    head, gap, tail = text.partition(GAP)
    if gap:
        head, tail = re.sub(r"(?s)^(.*[.!?\n]\s).*|.*", r"\1", head), re.sub(r"(?s)^.*?(?:\n|[.!?] |$)", "", tail)
    for part, in_code in ((head, False), (tail, tail.count("```") % 2 == 1)):
        for line in map(str.strip, part.split("\n")):
            if line.startswith("```"):
                in_code = not in_code
            elif not in_code and not line.startswith("|"):
                yield line


def _joined(sentences: list[str]) -> str:
    """The items of a list have no stop of their own."""
    return " ".join(words if words[-1] in _STOPS + "?？" else words.rstrip(":;,") + "." for words in sentences)
