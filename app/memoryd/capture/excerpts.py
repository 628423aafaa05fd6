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
_NOTHING = r"(?i)(?:no|none|nothing)\b[^,;]*$"
_PART_DONE = (
    r"(?i)\b(?:so far|in progress|unfinished|stopp(?:ed|ing) (?:at|here|after)|(\d+) of (?:the )?(?!\1\b)\d+)\b"
)
# Talk about the conversation, and reports of checks that have been run again many times since.
_ASIDE = (
    r"(?i)^(?:let me|let's|i'll|i will|now (?:i|let)|here(?:'s| is| are)|you're (?:absolutely )?right|would you|want me"
    r"|(?:good|great|excellent) (?:question|catch|point|idea)|summary\b|api error|changes made"
    r"|based on my|files? (?:changed|modified)|you (?:can|may)|if you|should i|i (?:can )?see\b|to (?:run|test|use)\b)"
    r"|\b(?:tests?|lint\w*|checks?|build|ci)\b.{0,30}\b(?:pass(?:es|ed|ing)?|clean|green|succe\w+|0 issues)\b"
)
# The code shows what was changed. Only the conversation says why.
_REASON = (
    r"(?i)\b(?:because|since|so that|instead of|rather than|root cause|otherwise|no longer|on purpose|deliberately"
    r"|chose|decided|(?:bug|problem|issue|reason|fix) (?:was|is))\b"
)
_POINTS_BACK = r"(?:Th(?:ese|ose|ey|at)|This (?!branch|PR|change)|It|And|But|Or|So|Also|Then|However|Otherwise)\b"
_POINTS_AHEAD = (
    r"(?i)\b(?:these|following|below)\b"
    r"|\b(?:that|this|to|from|for|with|when|if|so|is|are|by|like|includes?|explains|covers|shows):$"
)
_DID = r"(?:I(?:'ve| have)? )?(?:\w+ly )?\w+ed "
_STOPS = ".!。！"
_FEWEST_TERMS = 3
_FEWEST_WORDS = 4
_MOST_ITEMS = 2


class _Sentence(NamedTuple):
    words: str
    is_to_do: bool
    is_heading: bool
    is_item: bool


def excerpt(text: str, limit: int, *, about: Set[str] = frozenset(), with_to_dos: bool = False) -> str:
    """The sentences that tell most, in their own order. Those that hold terms of `about` tell more."""
    sentences = list(_sentences(text))
    found = [index for index, one in enumerate(sentences) if (with_to_dos if one.is_to_do else _tells(one))]

    def worth(place: int) -> float:
        one = sentences[found[place]]
        on_subject = min(len(subject_of(one.words) & about), 5)
        # A reply opens with its conclusion, and each later sentence is less likely to matter.
        early = 2 * (place == 0) - place / 8
        is_reason = bool(re.search(_REASON, one.words))
        return early + 6 * one.is_to_do + 0.7 * on_subject + 1.5 * is_reason + 1.5 * (not one.is_item)

    chosen: dict[int, str] = {}
    items = 0
    for place in sorted(range(len(found)), key=worth, reverse=True):
        index = found[place]
        words, is_to_do, _, is_item = sentences[index]
        # "This avoids a lock" means nothing without the sentence before it, nor do many items without their headings.
        is_adrift = place > 0 and index - 1 not in chosen and re.match(_POINTS_BACK, words)
        if words in chosen.values() or (not is_to_do and (is_adrift or (is_item and items >= _MOST_ITEMS))):
            continue
        if len(words) < limit:
            chosen[index] = words
            limit -= len(words) + 1
            items += is_item and not is_to_do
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
    says_what_was_done = bool(re.match(_DID, words))
    plain_words = len(re.findall(r"(?<!\S)[^\W\d_]+\b", re.sub(r"`[^`]*`|\([^)]*\)", "", words)))
    if sentence.is_heading or words.endswith(":"):
        # It leads to a list or to code, and stands alone only as a whole statement.
        is_statement = says_what_was_done or " now " in words
        return is_statement and plain_words >= _FEWEST_WORDS and not re.search(_POINTS_AHEAD, words)
    is_unspaced = any(char.isalpha() and char >= "\u0e00" for char in words)
    return says_what_was_done or is_unspaced or plain_words >= _FEWEST_WORDS + (1 if sentence.is_item else -1)


def _is_to_do(words: str) -> bool:
    return bool(re.search(_TO_DO, words)) and not re.match(_NOTHING, words)


def _sentences(text: str) -> Iterator[_Sentence]:
    under_to_do = False
    for line in _prose_lines(text):
        plain = re.sub(_MARKUP, "", line.replace("**", ""))
        *sentences, last = map(str.strip, re.split(_SENTENCE_END, plain))
        is_heading = bool(re.match(_HEADING, line))
        is_item = bool(re.match(_MARKUP, line))
        under_to_do &= not is_heading
        for words in filter(None, sentences):
            yield _Sentence(words, under_to_do or _is_to_do(words), is_heading=False, is_item=is_item)
        if last:
            is_to_do = under_to_do or _is_to_do(last)
            under_to_do |= is_to_do and (is_heading or last.endswith(":"))
            yield _Sentence(last, is_to_do, is_heading, is_item)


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
