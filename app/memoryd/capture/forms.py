"""The forms in which an English clause can state a rule. Whether it does is weighed in `instructions`."""

import re
from enum import Enum
from typing import NamedTuple

from memoryd.capture.clauses import FILLER, Clause, is_generic
from memoryd.capture.phrases import Phrases, Words, word_set
from memoryd.capture.vocabulary import MANNER_VERBS, VERBS, base_form, is_practice


class Form(Enum):
    ALWAYS = "always run the linter; never push to main"
    REMEMBER = "remember that staging is read-only"
    STOP = "stop adding comments"
    PREFERENCE = "I prefer small commits"
    PROHIBITION = "don't use default exports"
    NORM = "commit messages should be in English"
    CUSTOM = "we deploy with Nomad"
    MANNER = "use pnpm; keep answers short"
    FRAGMENT = "no emojis in commit messages; tabs, not spaces"
    FACT = "migrations live in db/migrate"
    ORDER = "run the tests"


class Statement(NamedTuple):
    form: Form
    verb: str
    topic: Words
    """What it is about: the object of an order, or the subject of a norm."""
    is_tentative: bool = False
    """Put as a design is: "we should", "I'd prefer"."""


ASKS = Phrases("can|could|would|will you please?, would you mind")
REMINDS = Phrases(
    "i have? already|just? told|asked you already|before|twice? to|that?, i keep telling you to?, why_do? you keep",
    "i have? already? said it|this? before, how many times do|must|have i have_to? tell|told|say you|it|this? to?",
    "did not i tell you to?, as|like i have? said|told_you before",
)
OCCASION = Phrases(
    "before commit|committing|push|pushing|merging|opening|finishing|editing|changing|making",
    "after you? finish|finishing|edit|editing|change|changing|making, before you",
    "before saying|telling|claiming|declaring",
    "when you write|add|create|make|open|commit|change|touch|edit|name|fix|find|finish|see",
    "if you add|change|touch|edit",
    "when|if in_doubt|unsure|i_say|i_ask",
    "when writing|adding|creating|making|opening|committing|editing|naming|reviewing|answering",
    "without asking|checking|telling|permission|my|running, unless i|asked|told|explicitly, only when|if i",
    "when i tell you",
    "ask|check|confirm me|with_me? first? before, for commit_messages|commits|prs|new",
)
EVERY_OCCASION = Phrases(
    "before|after every|each|any, on|with every commit|pr|change|push, whenever|anytime, every|each|any time"
)

_URGES = Phrases(
    "you should|must|shall|need_to|have_to|are_to|are_supposed_to, i want|need|expect|would_like you to",
    "make|be sure to|you|that_you, try to, ensure you, i would appreciate it? if you could?, remember to",
    "do not forget to, you can, feel free to, it is ok|okay|fine to",
)
_PROPOSES = Phrases("lets, let us, we should|must|will|need_to|have_to|want_to")
_ALWAYS = Phrases("always, only ever, never ever?, do? not ever")
_NOT = Phrases("do? not to?, no need to, you are not allowed to, you do not need|have to, i do not want you to?")
_STOP = Phrases("stop|quit with|with_the|with_all_the?, no more, enough with the?, cut out the, lay off the")
_AVOID = Phrases("avoid, refrain from, stay away from, steer clear of")
_NOT_VERBS = word_set("""
    mind been had was were is are has did does got seen saw done gone heard thought knew known ran made said told
    went gave took wrote came found felt meant sent built the a an this that it i we you they on in at to of true
    false null nil again ever sure know think understand see care worry bother get like want need remember forget
    have quite really yet only just even all
""")
_NO_SUBJECT = word_set("we i you there no if when what which how why this that without")
_SOFTENERS = Phrases("just|please|always|fucking")
_AUXILIARIES = Phrases("would|did|do|not|to|always|never|only")
_FINITE = word_set("is are was were has have does did should must will can fails failed passes works keeps need needs")
_NO_FRAGMENT = _NO_SUBJECT | _FINITE | word_set("it do never always found")

_REMEMBER = Phrases(
    "remember|memorize|memorise this|that?, keep|bear in mind that?, keep that|this in mind, do_not|never forget that?",
    "make a note that?, note to self, reminder, for future reference",
)
_RECALLS = Phrases("when|how|what|why|where|the_time|earlier|last|me|about")
_PREFERS = Phrases(
    "i|we really|much|strongly|generally|usually|always|personally|do|would? much? prefer it_if|if|that|to?",
    "my preference is for|to?, i would much? rather, i really|absolutely? hate|dislike|can_not_stand it_when|when?",
    "i am not a fan of, i always|never want to_see?, i do not ever want to_see?, i really? do_not? like it? when",
    "i really? like my, prefer|favor|favour",
)
_WISHES = Phrases("i really? do_not? like|want|expect to_see?, i would like")
_WE = Phrases("we|our_team|the_team|everyone", "this|our|the repo|project|codebase|team|monorepo|company")
_WE_ADVERBS = Phrases("only|exclusively|all|just|usually|strictly|do_not|does_not|no_longer|always|never|have|has")
_HAS_CHOSEN = Phrases(
    "are|is|am on|a|an|using, switched|moved|migrated|standardized|standardised to|from|on|off, replaced|dropped"
)
_CONVENTION = Phrases("our|the|my team|project|house|naming|code? convention|policy|standard|style|rule here? is")
_ENSURES = Phrases("make_sure|ensure that? every|any")
_DEMANDS = Phrases("should|must|shall|needs|requires|gets, do not get|have, need|have|has to")
_HOLDS = Phrases(
    "always|never|only? is|are|use|uses|go|goes|live|lives|belong|belongs|follow|follows|means|stay|stays",
    "always|never|only? runs_on|run_on|run_with|runs_with|start_with|starts_with|happen|happens",
)


def statement_in(clause: Clause) -> Statement | None:
    words = REMINDS.after(clause.words)
    if "keep" in clause.words[: len(clause.words) - len(words)] and words[:1] and words[0].endswith("ing"):
        return None  # "you keep adding comments" complains, and it takes a "stop that" to make it a rule
    for read in (order_in, _request_to_remember, _preference, _custom, _norm, _order_on_an_occasion):
        if words and (found := read(words)):
            return found
    return _fragment(clause) if words else None


def order_in(words: Words) -> Statement | None:
    """An imperative, or the same in more words."""
    words = _URGES.after(FILLER.after(ASKS.after(words)) if ASKS.opens(words) else words)
    is_tentative = _PROPOSES.opens(words)
    words = _PROPOSES.after(words)
    if _REMEMBER.opens(words) or _PREFERS.opens(words) or _ENSURES.opens(words):
        return None
    for form, opening in ((Form.ALWAYS, _ALWAYS), (Form.PROHIBITION, _NOT)):
        if opening.opens(words):
            rest = _SOFTENERS.after(_URGES.after(opening.after(words)))
            # After a bare "not" comes a name as often as a verb: "pytest, not unittest".
            is_verb = rest and (rest[0] in VERBS or (words[0] != "not" and _may_be_a_verb(rest[0])))
            return Statement(form, rest[0], rest[1:], is_tentative) if is_verb else None
    for form, opening in ((Form.STOP, _STOP), (Form.PROHIBITION, _AVOID)):
        if opening.opens(words) and (rest := opening.after(words)):
            if rest[0].endswith("ing"):
                return Statement(form, base_form(rest[0]), rest[1:], is_tentative)
            # "Stop the server" is an order like any other.
            if opening is _AVOID or opening.length_at(words) > 1:
                return Statement(form, "", rest, is_tentative)
    words = words[1:] if words[:1] == ("only",) else words
    # "Build" is a noun in "build fails on main", and "do" is no order in "do you know".
    if not words or words[0] not in VERBS or _FINITE & set(words[1:3]) or {"you", "we", "i"} & set(words[1:2]):
        return None
    return Statement(Form.MANNER if words[0] in MANNER_VERBS else Form.ORDER, words[0], words[1:], is_tentative)


def _may_be_a_verb(word: str) -> bool:
    """Whether it can be an imperative. "Never called" and "always fails" report a fault."""
    is_inflected = re.search(r"(?:[^e]ed|[^s]s|ing)$", word)
    return word in VERBS or (word not in _NOT_VERBS and word.replace("-", "").isalpha() and not is_inflected)


def _order_on_an_occasion(words: Words) -> Statement | None:
    """The order in "when you write tests use pytest", where no comma shows its beginning."""
    length = OCCASION.length_at(words) or EVERY_OCCASION.length_at(words)
    starts = (at for at in range(length, len(words)) if words[at - 1] not in ("you", "i", "we", "a", "the", "to"))
    return next(filter(None, (order_in(words[at:]) for at in starts)), None) if length else None


def _request_to_remember(words: Words) -> Statement | None:
    fact = _REMEMBER.after(words)
    if fact == words or _RECALLS.opens(fact):
        return None
    # "Don't forget the tests" names a thing and states nothing.
    is_a_thing = len(fact) < 3 or (fact[0] == "the" and len(fact) < 6 and _FINITE.isdisjoint(fact))
    return None if fact and is_a_thing else Statement(Form.REMEMBER, "", fact)


def _preference(words: Words) -> Statement | None:
    opening = next((one for one in (_PREFERS, _WISHES) if one.opens(words)), None)
    liked = opening.after(words) if opening else ()
    if (
        not liked
        or liked[-1].isdigit()
        or liked[0] in ("how", "what", "whichever", "whatever", "your", "not", "option", "to")
    ):
        return None
    if liked[0] == "you":
        habit = _AUXILIARIES.after(liked[1:])
        return Statement(Form.PREFERENCE, base_form(habit[0]), habit[1:]) if habit else None
    if opening is _WISHES:
        return Statement(Form.PROHIBITION if "like" in words[:4] else Form.MANNER, "", liked, "would" in words[:2])
    verb = liked[0] if liked[0] in VERBS and ("rather" in words or "to" in words[:4]) else ""
    return Statement(Form.PREFERENCE, verb, liked[bool(verb) :], "would" in words[:2])


def _custom(words: Words) -> Statement | None:
    if _CONVENTION.opens(words):
        return Statement(Form.NORM, "", ("conventions", *_CONVENTION.after(words)))
    does = _WE_ADVERBS.after(words[1:] if words[0] == "i" else _WE.after(words))
    if not does or (words[0] != "i" and not _WE.opens(words)):
        return None
    if _HAS_CHOSEN.opens(does):
        chosen = _HAS_CHOSEN.after(does)
        return Statement(Form.CUSTOM, "use", chosen) if is_generic(chosen) else None
    verb = does[0] if does[0] in VERBS else does[0].removesuffix("s")
    is_known = verb == "use" or (verb in VERBS and words[0] != "i")
    return Statement(Form.CUSTOM, verb, does[1:]) if is_known else None


def _norm(words: Words) -> Statement | None:
    if length := _ENSURES.length_at(words):
        return Statement(Form.NORM, "", words[length - 1 : length + 1])
    subject = min(_DEMANDS.before(words), _HOLDS.before(words), key=len)
    said = words[len(subject) :]
    if not 0 < len(subject) <= 6 or len(said) < 2 or not _NO_SUBJECT.isdisjoint(subject):
        return None
    if EVERY_OCCASION.opens(words) or OCCASION.opens(words):
        return None
    if _DEMANDS.opens(said):
        verb = _AUXILIARIES.after(_DEMANDS.after(said))[:1]
        return Statement(Form.NORM, "".join(verb), subject)
    value = _HOLDS.after(said)
    if not value or value[0].endswith("ing") or value[0] in ("still", "not", "now"):
        return None
    # In "it's pnpm, not npm", the subject is empty.
    return Statement(Form.FACT, said[len(said) - len(value) - 1], value if subject == ("it",) else subject)


def _fragment(clause: Clause) -> Statement | None:
    words = clause.words
    is_a_ban = "no" in clause.written[: len(clause.written) - len(words)][-1:]
    if (
        len(words) > 8
        or clause.written[0] == "and"
        or not (is_a_ban or is_practice(words))
        or EVERY_OCCASION.opens(words)
        or OCCASION.opens(words)
    ):
        return None
    is_past = any(word.endswith("ed") and "-" not in word for word in words)
    if is_past or words[0].endswith("ing") or words[0] in ("the", "not") or not _NO_FRAGMENT.isdisjoint(words):
        return None
    return Statement(Form.FRAGMENT, "", words)
