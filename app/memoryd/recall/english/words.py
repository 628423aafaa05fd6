"""English little words and stems."""

import threading
from collections.abc import Iterable
from typing import Any

import Stemmer

FUNCTION_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing during each for from had has have having he her here hers him his how i if in into is it
    its just me my of on or our ours she should so some such than that the their theirs them then there these
    they this those to too us very was we were what when where which while who whom whose why will with would
    you your yours i'm i've i'd i'll it's that's what's we're we've they're you're
"""

# Forms that a stemmer cannot lead back. Those that are also other words (left, rose, bit) are absent.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell fallen,
    feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, lead led, learn learnt, lose lost, make made, mean meant, meet met,
    pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, wake woke, wear wore worn, win won, write wrote written,
    child children, foot feet, index indices, man men, mouse mice, tooth teeth, woman women
"""
_BASE_FORMS = {form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms}

CONTRACTIONS = frozenset({"s", "t", "d", "m", "ll", "re", "ve"})
"""What may follow an apostrophe."""

_local = threading.local()


def stem(lower: str) -> str:
    stemmed: str = _stemmer().stemWord(_BASE_FORMS.get(lower, lower))
    return stemmed


def stems(words: Iterable[str]) -> list[str]:
    """Of many words at once, without their irregular forms."""
    stemmed: list[str] = _stemmer().stemWords(list(words))
    return stemmed


def _stemmer() -> Any:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)  # a stemmer holds state, so each thread has its own
    return _local.stemmer
