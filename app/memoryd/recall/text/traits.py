"""What sort of thing a conversation turn says, and what sort a question asks for. English only."""

import re
from enum import IntFlag


class Trait(IntFlag):
    ASKS = 1
    TELLS_TIME = 2
    NAMES = 4
    COUNTS = 8
    ABOUT_SPEAKER = 16
    ABOUT_LISTENER = 32
    HAS_AUTHOR = 64  # of any record


_UNITS = "night|day|week|weekend|month|year|spring|summer|fall|autumn|winter"
_TELLS_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|the other day|weeks|months|years|(?:19|20)\d\d"
    rf"|(?:last|next|this|past) (?:few |couple )?(?:{_UNITS}|mon|tue|wed|thu|fri|sat|sun)\w*"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)
# A capital or a quotation in mid-sentence, unless it only addresses the listener.
_NAMES = re.compile(r"(?<![Hh]ey)(?<![Hh]i)(?<![Hh]ello)(?<![Tt]hanks)(?<=[a-z]) (?!I\b)[A-Z\"“]")
_COUNTS = re.compile(r"\d|\b(?:twice|two|three|four|five|six|seven|eight|nine|ten|dozen|hundred|thousand)\b")
_PERSONS = re.compile(r"\b(?:(i|me|my|we|our)|you|your)\b")

_WANTED = {
    Trait.TELLS_TIME: re.compile(
        r"^\W*(?:when|how long|(?:in |on )?(?:what|which) (?:year|month|date|day|week|time))\b"
    ),
    Trait.NAMES: re.compile(r"\b(?:where|which|who|whom|names?|called)\b"),
    Trait.COUNTS: re.compile(r"^\W*how (?:many|much|long|old|often)\b"),
}
_LONGEST_READ = 4_000


def traits_of(text: str) -> int:
    text = text[:_LONGEST_READ]
    lower = text.lower()
    persons = _PERSONS.findall(lower)
    speaker = sum(map(bool, persons))
    found = {
        Trait.ASKS: "?" in text or "？" in text,
        Trait.TELLS_TIME: _TELLS_TIME.search(lower),
        Trait.NAMES: _NAMES.search(text),
        Trait.COUNTS: _COUNTS.search(lower),
        Trait.ABOUT_SPEAKER: speaker > len(persons) - speaker,
        Trait.ABOUT_LISTENER: speaker < len(persons) - speaker,
    }
    return sum(trait.value for trait, present in found.items() if present)


def wanted_by(question: str) -> list[Trait]:
    """A "when" wants a time, a "where" or "who" a name, a "how many" a number."""
    return [trait for trait, pattern in _WANTED.items() if pattern.search(question.lower())]
