"""English wording that says what sort of thing a text tells, or a question asks for."""

import re
from collections.abc import Collection

from memoryd.recall.english.words import FUNCTION_WORDS, stem
from memoryd.recall.text.traits import Trait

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

_STATES_A_WISH = re.compile(
    r"^\W*(?:please )?(?:always|never)\b|\bfrom now on\b"
    r"|\bi(?:'d| would)?(?: \w+ly)? (?:prefer|rather|hate|dislike|don't like|like to)\b"
)
_ABOUT_THE_PAST = re.compile(r"\b(?:did|was|were|had|ha(?:ve|s) (?:i|we|my)|i've|mentioned|summar\w+)\b")
_WANTED = {
    Trait.TELLS_TIME: re.compile(
        r"^\W*(?:when|how long|(?:in |on )?(?:what|which) (?:year|month|date|day|week|time))\b"
    ),
    Trait.NAMES: re.compile(r"\b(?:where|which|who|whom|names?|called)\b"),
    Trait.COUNTS: re.compile(r"^\W*how (?:many|much|long|old|often)\b"),
}
_ASSISTANTS_WORDS = re.compile(
    r"\b(?:did|had|have) you\b|\byou(?:'ve| have| had)? (?:\w+ed|said|told|gave|wrote|sent|made|came up)\b"
    r"|\byour (?:\w+ )?(?:advice|answer|reply|recommendation|suggestion|explanation|solution|list|idea)s?\b"
)
_AS_PERSON_BEFORE = re.compile(r"(?i)\b(?:did|does|has|had|would|by|from) (?:the )?$")
_AS_PERSON_AFTER = re.compile(r"(?i)['’]s\b| (?:said|says|asked|asks|told|wrote|wants|wanted|prefers|likes)\b")
# Words that ask what went on, without saying about what.
_NO_SUBJECT = """
    happen say tell talk discuss decide decision learn work change add store save remember note record memory
    show list summary summarise summarize recap anything everything new news done far earlier
"""
_GENERAL_TERMS = frozenset(stem(word).replace("'", "") for word in f"{_NO_SUBJECT} {FUNCTION_WORDS}".split())
_NO_NAMED_SUBJECT = re.compile(r"(?i)\W*(?:i|we|my|our|the|they|he|she|user|use|lives|works|prefers)\b")
_ASKING = """
    mention conversation discuss talk say tell ask remind recall remember know summary summarise summarize recap
    many much ever please across throughout
"""
_ASKING_TERMS = frozenset(map(stem, _ASKING.split()))
CHANGED = (
    r"(?:mov|switch|chang|replac|migrat|renam|updat|upgrad|relocat|reschedul|join|rais|lower|increas|reduc)(?:ed|ing)"
    r"|left|quit|sold|stopped|dropped|now|instead|anymore|no longer"
)
AWAY_FROM = r"from|instead of|no longer|left|quit|sold|stopped|dropped|replaced|not"
# Verbs of change, each with the words of the statements that it brings to an end.
_ENDS = [
    (frozenset(map(stem, verbs.split())), frozenset(map(stem, states.split())))
    for verbs, states in (("move relocate", "live based home address"), ("join quit", "work employed employer job"))
]
_LONGEST_READ = 4_000


def traits_of(text: str) -> int:
    """Of a conversation turn."""
    text = text[:_LONGEST_READ]
    lower = text.lower()
    persons = _PERSONS.findall(lower)
    speaker = sum(map(bool, persons))
    found = {
        Trait.TELLS_TIME: _TELLS_TIME.search(lower),
        Trait.NAMES: _NAMES.search(text),
        Trait.COUNTS: _COUNTS.search(lower),
        Trait.STATES_A_WISH: _STATES_A_WISH.search(lower),
        Trait.ABOUT_SPEAKER: speaker > len(persons) - speaker,
        Trait.ABOUT_LISTENER: speaker < len(persons) - speaker,
    }
    return sum(trait.value for trait, present in found.items() if present)


def wanted_by(question: str) -> list[Trait]:
    """A "when" wants a time, a "where" or "who" a name, a "how many" a number."""
    return [trait for trait, pattern in _WANTED.items() if pattern.search(question.lower())]


def asks_for_assistants_words(question: str) -> bool:
    """As "what did you recommend?" does, and "can you recommend one?" does not."""
    return bool(_ASSISTANTS_WORDS.search(question.lower()))


def asks_about_the_past(question: str) -> bool:
    return bool(_ABOUT_THE_PAST.search(question.lower()))


def only_asks(term: str) -> bool:
    """Whether it is one of the words that a question about any subject may hold."""
    return term in _ASKING_TERMS


def is_used_as_person(before: str, after: str) -> bool:
    """Whether a role between these is someone, as in "did the user ask", and no plain noun, as in "the user table"."""
    return bool(_AS_PERSON_BEFORE.search(before) or _AS_PERSON_AFTER.match(after))


def names_nobody(statement: str) -> bool:
    """True of "I live in Berlin" and "Use npm", which a later "we" or "I" may be speaking of."""
    return bool(_NO_NAMED_SUBJECT.match(statement))


def has_subject(terms: Collection[str]) -> bool:
    return not _GENERAL_TERMS.issuperset(terms)


def replaces_by_its_verb(change: Collection[str], statement: Collection[str]) -> bool:
    """As "moved" does a statement of where someone lives. Both are given as terms."""
    return any(not verbs.isdisjoint(change) and not states.isdisjoint(statement) for verbs, states in _ENDS)
