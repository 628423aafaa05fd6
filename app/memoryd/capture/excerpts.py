"""A few whole sentences of a long reply: those that say what was done and why."""

import re
from collections.abc import Iterator, Set

from memoryd.capture.prose import GAP, subject_of

_MARKUP = re.compile(r"^(?:#+ |> |[-*+•] |\d+[.)] |[✅✓✔] ?)+|\*\*")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+(?![a-z])|(?<=[。！？])")
_HEADING = re.compile(r"#+ |\*\*[^*]+\*\*:?$|[^-*\d].{0,80}:$")
_TO_DO = re.compile(
    r"(?i)\b(?:next(?: steps?|:|,| up)|to-?dos?|remain(?:s|ing)|still (?:to|needs?|ha(?:s|ve) to|open|missing)"
    r"|left to do|follow-?ups?|action items|not yet|pending|half-?way)\b|\[ \]"
)
# Talk about the conversation, and reports of checks that have been run again many times since.
_ASIDE = re.compile(
    r"(?i)^(?:let me|let's|i'll|i will|now (?:i|let)|here(?:'s| is| are)|you're (?:absolutely )?right|would you|want me"
    r"|(?:good|great|excellent) (?:question|catch|point|idea)|summary\b|changes made|files? (?:changed|modified))"
    r"|\b(?:tests?|lint\w*|checks?|build|ci)\b.{0,30}\b(?:pass(?:es|ed|ing)?|clean|green|succe\w+|0 issues)\b"
)
_FEWEST_TERMS = 3


def excerpt(text: str, limit: int, *, about: Set[str] = frozenset(), with_to_dos: bool = False) -> str:
    """The sentences nearest to the terms in `about`, or else the first, in their own order."""
    found = [(words, is_to_do) for words, is_to_do in _sentences(text) if with_to_dos or not is_to_do]
    terms = [subject_of(words) for words, _ in found]
    useful = [
        index
        for index, (words, is_to_do) in enumerate(found)
        if is_to_do or (len(terms[index]) >= _FEWEST_TERMS and not _ASIDE.search(words) and not words.endswith("?"))
    ]
    # A reply opens with its conclusion. After that come open ends, then what bears on the subject with its sequel.
    shared = [len(one & about) for one in terms]
    order = sorted(useful[1:], key=lambda at: (not found[at][1], -max(shared[at], shared[at - 1] - 0.5), at))
    chosen: dict[int, str] = {}
    for index in [*useful[:1], *order]:
        words = found[index][0]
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
    ends = [found.start() for found in _SENTENCE_END.finditer(line, 0, limit + 1) if found.start() > limit // 3]
    return line[: ends[-1]] if ends else (line[:limit].rpartition(" ")[0] or line[:limit]) + " …"


def has_open_ends(reply: str) -> bool:
    return any(is_to_do for _, is_to_do in _sentences(reply))


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it tells of work that is still to do."""
    under_to_do = False
    for line in _prose_lines(text):
        if _HEADING.match(line):
            under_to_do = bool(_TO_DO.search(line))
        for words in _SENTENCE_END.split(_MARKUP.sub("", line)):
            if words := words.strip():
                yield words, under_to_do or bool(_TO_DO.search(words))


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
    ended = [words if words[-1] in ".!?:。！？" else words + ";" for words in sentences]
    return re.sub("[:;]$", ".", " ".join(ended))
