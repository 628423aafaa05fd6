"""Text as plain words, and lists of phrases to look for in them.

A hook starts on every prompt. Phrases are looked up in sets that are built on first use, which costs far less than
compiling the same lists as regular expressions.
"""

import re
from functools import cached_property
from itertools import product

Words = tuple[str, ...]

# Code in backticks and a short quotation each count as one word, so that nothing inside them reads as grammar.
_WORD = (
    r"`[^`\n]{1,200}`|[\"“][^\"“”\n]{1,200}[\"”]|(?<!\w)'[^'\n]{1,80}'(?!\w)|[-.~/@#*]{0,2}\w(?:[\w'./+#@*-]*[\w/+#*])?"
)
_SPELLINGS = {
    "u": "you", "ya": "you", "ur": "your", "pls": "please", "plz": "please", "w/": "with", "w/o": "without",
    "b4": "before", "allways": "always", "alway": "always", "alwys": "always", "nvr": "never", "nver": "never",
    "remeber": "remember", "rember": "remember", "remmber": "remember", "preffer": "prefer", "insted": "instead",
    "foward": "forward", "fwd": "forward", "dnt": "dont", "don": "dont", "everytime": "every time",
    "dont": "do not", "doesnt": "does not", "didnt": "did not", "shouldnt": "should not", "mustnt": "must not",
    "cant": "can not", "cannot": "can not", "wont": "will not", "isnt": "is not", "arent": "are not",
    "we're": "we are", "we've": "we have", "we'll": "we will", "youre": "you are", "youve": "you have", "im": "i am",
    "ive": "i have", "i'd": "i would", "it's": "it is", "thats": "that is", "theyre": "they are", "theres": "there is",
}  # fmt: skip
# Two letters swapped is the commonest slip, and no other English word has the letters of one of these.
_BY_LETTERS = {
    "".join(sorted(word)): word for word in ("always", "remember", "prefer", "instead", "forward", "please", "dont")
}


def words_of(text: str) -> Words:
    """In lower case, with contractions written out and common slips mended."""
    found = re.findall(_WORD, text.lower().replace("’", "'"))
    return tuple(word for written in found for word in _spelled(written))


def _spelled(written: str) -> list[str]:
    if written[0] in "`\"“'":
        return [f"`{written[1:-1]}`"]
    bare = written.strip("*").replace("'", "") or written
    bare = _BY_LETTERS.get("".join(sorted(bare)), bare)
    word = _SPELLINGS.get(written) or _SPELLINGS.get(bare, bare)
    return _SPELLINGS.get(word, word).split()


class Phrases:
    """Phrases with commas between them. In one, `a|b` is a choice, `a?` may be missing, and `a_b` is two words."""

    def __init__(self, *listed: str) -> None:
        self._listed = ",".join(listed)

    @cached_property
    def _all(self) -> frozenset[Words]:
        found = set()
        for phrase in self._listed.split(","):
            slots = [slot.rstrip("?").split("|") + [""] * slot.endswith("?") for slot in phrase.split()]
            found |= {tuple(" ".join(choice).replace("_", " ").split()) for choice in product(*slots)}
        return frozenset(found - {()})

    @cached_property
    def _longest(self) -> dict[str, int]:
        return {phrase[0]: len(phrase) for phrase in sorted(self._all, key=len)}

    def length_at(self, words: Words, start: int = 0) -> int:
        """How many words the longest phrase that begins there has, or 0."""
        most = min(self._longest.get(words[start], 0), len(words) - start) if start < len(words) else 0
        return next((length for length in range(most, 0, -1) if words[start : start + length] in self._all), 0)

    def opens(self, words: Words) -> bool:
        return self.length_at(words) > 0

    def after(self, words: Words) -> Words:
        """What follows all the phrases that the words open with."""
        while length := self.length_at(words):
            words = words[length:]
        return words

    def within(self, words: Words) -> bool:
        return any(self.length_at(words, start) for start in range(len(words)))

    def before(self, words: Words) -> Words:
        """The words up to the first phrase."""
        return words[: next((start for start in range(len(words)) if self.length_at(words, start)), len(words))]

    def without(self, words: Words) -> Words:
        kept, start = [], 0
        while start < len(words):
            length = self.length_at(words, start)
            if not length:
                kept.append(words[start])
            start += length or 1
        return tuple(kept)


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())
