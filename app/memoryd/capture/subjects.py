"""Whether a later instruction takes the place of an earlier one.

Each is reduced to what it asks for, what it rules out, and where it applies. Wrongly dropping a rule is worse than
keeping two, so the later one must speak to all that the earlier one says.
"""

from typing import NamedTuple

from memoryd.capture.clauses import EVERYWHERE, FILLER, LASTING, clauses_of
from memoryd.capture.phrases import Phrases, Words, word_set, words_of
from memoryd.capture.vocabulary import ALSO_USED_TOGETHER, JOBS, RIVALS, SETTINGS, base_form

Terms = frozenset[str]

_FRAME = Phrases(
    "i have? already? told|asked|said you?, how many times do i have to tell you, keep|bear in mind, do not forget",
    "make|be sure, i changed my mind, scratch|forget that, on second thought, go ahead and?, feel free, after all",
    "it is? ok|okay|fine, is|are ok|okay|fine|allowed, any more|longer, by default, can|could|would you",
)
_AGAINST = Phrases(
    "not|never|stop|quit|avoid|hate|dislike|over, no more|longer?, instead of, rather than, enough with",
    "switch|switched|moved|migrated away? from|off",
)
_CONDITION = Phrases("in|for|on|when|whenever|before|after|unless|without|if|inside|under|during")
_REASON = Phrases("because|since|they|otherwise|which, it is|breaks|makes|gets")
_EMPTY = word_set("""
    a an the i we you me my our your it its this that to of with and or but as at by is are am be been do does did have
    has should must can may will would need always only ever just please now again also here all any every each anymore
    remember use prefer like want rather add write put include keep make run stick switch switched moved migrated go
    back lets let instead actually really directly straight ok okay yes code everything everywhere anything first
    start
""")
_GIVES = Phrases("is now?, go|live|belong? in|under, with")
_PLACES = word_set("put keep go live belong prefix")
_HAVE_MANY_TRAITS = word_set("database db server staging prod production cluster")
_NUMBER = "0"


class _Meaning(NamedTuple):
    wanted: Terms
    refused: Terms
    conditions: Terms
    names_the_job: bool


def replaces(new: str, old: str) -> bool:
    """True for a restatement, a reversal or a new value. False for two rules that merely share a word."""
    if words_of(new) == words_of(old):
        return bool(words_of(new))
    if (setting := _setting(new)) and setting == _setting(old):
        return True
    later, earlier = _meaning(new), _meaning(old)
    if _kinds(later.conditions) != _kinds(earlier.conditions) or _differ_in_place(later, earlier):
        return False
    if later.conditions != earlier.conditions:
        # "Answer in German", "staging is on port 5433": what looked like a condition is the value.
        return bool(later.wanted) and later.wanted == earlier.wanted
    if not earlier.wanted:
        return bool(earlier.refused) and _covers(later, earlier.refused)
    # What the earlier one rules out is lost with it, unless that was only the other side of its choice.
    if not (
        earlier.refused <= later.wanted | later.refused | RIVALS.keys()
        or len(earlier.refused) == 1 == len(earlier.wanted)
    ):
        return False
    may_add_to_it = not later.names_the_job and not ALSO_USED_TOGETHER.isdisjoint(later.wanted ^ earlier.wanted)
    return _covers(later, earlier.wanted) or (_kinds(later.wanted) == _kinds(earlier.wanted) and not may_add_to_it)


def _covers(later: _Meaning, terms: Terms) -> bool:
    """Whether the later instruction asks for just that, or rules just that out."""
    return terms in (later.wanted, later.refused) or (terms <= later.refused and terms <= RIVALS.keys())


def _differ_in_place(later: _Meaning, earlier: _Meaning) -> bool:
    """ "Strict mode in TypeScript" says nothing of JavaScript, though one language or number may replace another."""
    return any(_kind(term) not in ("english", "monday", _NUMBER) for term in later.conditions ^ earlier.conditions)


def _meaning(text: str) -> _Meaning:
    wanted: set[str] = set()
    refused: set[str] = set()
    conditions: set[str] = set()
    for at, clause in enumerate(clauses_of(text)):
        if at and (wanted or refused) and _REASON.opens(clause.written):
            break
        words = _FRAME.without(EVERYWHERE.without(LASTING.without(clause.written)))
        if not FILLER.after(words):
            continue
        into = wanted
        while words:
            if length := _AGAINST.length_at(words):
                into = conditions if into is conditions and words[0] == "not" else refused
            elif length := _CONDITION.length_at(words):
                into = conditions
            elif words[0] == "to" and {"from", "off"} & set(clause.written):
                into = wanted
            else:
                into |= _terms(words[:1])
            words = words[length or 1 :]
    # "For tests" adds nothing to "use vitest".
    job = _terms(tuple(word for name in wanted | refused for word in JOBS.get(name, ()))) - RIVALS.keys()
    names_the_job = not job.isdisjoint(wanted | conditions)
    return _Meaning(frozenset(wanted - job), frozenset(refused - job), frozenset(conditions - job), names_the_job)


def _terms(words: Words) -> Terms:
    parts = [part for word in words for part in (word.strip("`").split() if word not in RIVALS else [word])]
    pieces = [piece for part in parts for piece in ([part] if part in RIVALS else part.split("-")) if piece]
    return frozenset(_stem(piece) for piece in pieces if piece not in _EMPTY and base_form(piece) not in _EMPTY)


def _stem(word: str) -> str:
    word = base_form(word) if word.endswith("ing") else word
    if word in RIVALS or len(word) < 4:
        return word
    return singular if (singular := word.removesuffix("s")) in RIVALS else singular.removesuffix("e")


def _kind(term: str) -> str:
    return _NUMBER if term.lstrip("v")[:1].isdigit() else RIVALS.get(term, term)


def _kinds(terms: Terms) -> Terms:
    """With each value replaced by what it is a value of. A number beside a choice refines it: "4 spaces"."""
    kinds = frozenset(map(_kind, terms))
    return kinds - {_NUMBER} if "tabs" in kinds else kinds


def _setting(text: str) -> Terms:
    """What it gives a value to, if that is all it does: "the default branch is trunk", "put tests in spec/"."""
    said = [clause.words for clause in clauses_of(text) if clause.words and clause.words[0] != "not"]
    words = _FRAME.without(said[0]) if len(said) == 1 and not _AGAINST.within(said[0]) else ()
    if words[:2] == ("call", "me"):
        return frozenset({"call"})
    subject = _GIVES.before(words)
    value = _GIVES.after(words[len(subject) :])
    if not subject or len(value) != 1:
        return frozenset()
    is_a_place = value[0].rstrip("`").endswith("/") and not _PLACES.isdisjoint(words)
    has_one_value = words[len(subject)] == "is" and subject[-1] in SETTINGS - _HAVE_MANY_TRAITS
    return _terms(subject) if is_a_place or has_one_value else frozenset()
