"""The structure of an English clause: whether it gives an order, for how long, and about things in general or one."""

import re
from typing import NamedTuple

from memoryd.capture.phrases import Phrases, Words, word_set, words_of
from memoryd.capture.vocabulary import PROGRAM_VERBS, WORK_VERBS

_OBJECTS = (
    "no|nope|nah|wrong|ugh|argh|again|stop_it|seriously|dude|ffs|wtf|dammit|actually|correction|come_on",
    "that is wrong|incorrect, that is not right|correct, not quite, for the last time, once again",
)
OBJECTION = Phrases(*_OBJECTS)
FILLER = Phrases(
    *_OBJECTS,
    "ok|okay|yes|yeah|yep|oh|ah|hey|hi|hm|hmm|well|wait|sorry|thanks|thx|great|good|nice|cool|perfect|right|fine|lol",
    "and|but|so|also|just|please|kindly|btw|fyi|ps|note|nit|important|honestly|really|claude|then|now|god|man|bro",
    "thank you, looks good, by the way, one more? thing, heads up, for the love of god, to be clear, small thing",
)
LASTING = Phrases(
    "from now|here on|onward|onwards, from here on out, from this point on|forward, going|moving forward|forwards",
    "henceforth, in the? future, for the future, next time, as a general? rule, rule of thumb, at all times",
    "in|for all? future sessions|work|changes|commits|prs|conversations|chats, in every session",
    "ground|house|standing|general|new|golden|hard|team|project rule|rules, no exceptions, under any|no circumstances",
    "make it a habit to?, get in|into the habit of, ever again, now and forever",
)
EVERYWHERE = Phrases(
    "in|for|on|across|throughout this|our|my|the_whole repo|repository|project|codebase|code_base|monorepo|team",
    "in|for|across all? my|our projects|repos, around here, on this|my machine|laptop|box, in general, generally",
)
HABIT = Phrases(
    "before|after every|each|any, before|after you? commit|committing|push|pushing|merging|opening|finishing",
    "before you say|tell|call|claim|open|finish|mark|declare, before saying|telling|claiming|declaring|marking",
    "whenever|anytime, every|each|any time, when you write|add|create|make|open|commit|change|touch|edit|name",
    "when writing|adding|creating|making|opening|committing|editing|naming|reviewing|answering|in_doubt|unsure",
    "without asking|checking_with|telling|permission|my, unless i, unless asked|told|explicitly, only when|if i",
    "ask|check me|with_me? first? before, for all|every|any new",
)
_ASKS = Phrases("can|could|would|will you please?, would you mind")
_URGES = Phrases(
    "you should|must|shall|need_to|have_to|are_to|are_supposed_to, i want|need|expect|would_like you to",
    "make|be sure to|you|that_you, try to, ensure you, i would appreciate it? if you could?",
)
_PROPOSES = Phrases("lets, let us, we should|must|will|need_to|have_to|want_to")
_ALWAYS = Phrases("always, only ever")
_NEVER = Phrases("never ever?, do? not ever")
_NOT = Phrases("do? not to?, no need to, you? are not allowed to")
_STOP = Phrases("stop|quit with|with_the|with_all_the?, no more, enough with the?, cut out the, lay off the")
_AVOID = Phrases("avoid, refrain from, stay away from, steer clear of")

_BREAK = r"[,;:](?:\s+|$)|\s+[-–—]{1,2}\s+|—|\s\(|\.{2,}\s*|[.!?]\s+|\s(?=(?:but|because|since|so|and|then)\s)"
_POINTERS = word_set("this these those that it them here there above below both other same")
_DETERMINERS = _POINTERS | word_set("the a an one two its their")
_ENDS_OBJECT = Phrases("because|since|so|when|if|unless|until|which|as|like|or|before|after|without|they")
_PREPOSITIONS = word_set("in on to for from with at of into over by about under inside")
_NOTHING_IN_PARTICULAR = word_set("anything everything something code changes change edits files stuff things now more")
_NOT_VERBS = word_set("""
    mind been had was were is are has did does got seen saw done gone heard thought knew known ran made said told
    went gave took wrote came found felt meant sent built the a an this that it i we you they on in at to of true
    false null nil again ever sure know think understand see care worry bother get like want need remember forget
    have quite really yet only just even all
""")


class Clause(NamedTuple):
    start: int
    """Where it begins in its sentence."""
    written: Words
    words: Words
    """Without fillers, and without the phrases that say where and for how long it holds."""


class Order(NamedTuple):
    force: str
    """One of "always", "never", "not", "stop" and "do"."""
    verb: str
    rest: Words
    is_proposal: bool
    """Said of "we", as a design is."""


def clauses_of(sentence: str) -> list[Clause]:
    masked = re.sub(r"`[^`]*`|\"[^\"]*\"", lambda found: "x" * len(found[0]), sentence)
    starts = [0, *(found.end() for found in re.finditer(_BREAK, masked))]
    clauses = []
    for start, end in zip(starts, [*starts[1:], len(sentence)], strict=True):
        if written := words_of(sentence[start:end]):
            clauses.append(Clause(start, written, bare(written)))
    return clauses


def bare(words: Words) -> Words:
    words = EVERYWHERE.without(LASTING.without(words))
    while FILLER.opens(words) and not _STOP.opens(words) and not _NOT.opens(words):
        words = words[FILLER.length_at(words) :]
    return words


def asks_politely(words: Words) -> bool:
    return _ASKS.opens(words)


def order_in(words: Words) -> Order | None:
    """The order that a clause gives, if it is in the imperative or says the same in more words."""
    words = FILLER.after(_ASKS.after(words)) if _ASKS.opens(words) else words
    words = _URGES.after(words)
    is_proposal = _PROPOSES.opens(words)
    words = _PROPOSES.after(words)
    for force, opening in (("always", _ALWAYS), ("never", _NEVER), ("not", _NOT)):
        if opening.opens(words):
            rest = _URGES.after(opening.after(words))
            rest = rest[1:] if rest[:1] in (("just",), ("please",)) else rest
            return Order(force, rest[0], rest[1:], is_proposal) if rest and _may_be_a_verb(rest[0]) else None
    for force, opening in (("stop", _STOP), ("not", _AVOID)):
        if opening.opens(words) and (rest := opening.after(words)):
            if rest[0].endswith("ing"):
                return Order(force, base_form(rest[0]), rest[1:], is_proposal)
            # "Stop the server" is an order like any other.
            if force == "not" or opening.length_at(words) > 1:
                return Order(force, "use", rest, is_proposal)
    words = words[1:] if words[:1] == ("only",) else words
    if words and (words[0] in WORK_VERBS or words[0] in PROGRAM_VERBS) and not _is_a_noun(words):
        return Order("do", words[0], words[1:], is_proposal)
    return None


def base_form(verb: str) -> str:
    stem = verb.removesuffix("ing")
    return next((form for form in (stem, stem + "e", stem[:-1]) if form in WORK_VERBS or form in PROGRAM_VERBS), stem)


def _may_be_a_verb(word: str) -> bool:
    """Whether it can be an imperative. "Never called" and "always fails" report a fault."""
    if word in WORK_VERBS or word in PROGRAM_VERBS:
        return True
    return word not in _NOT_VERBS and word.replace("-", "").isalpha() and not re.search(r"(?:[^e]ed|[^s]s|ing)$", word)


def _is_a_noun(words: Words) -> bool:
    """As "build" is in "build fails on main", and "do" is no order in "do you know"."""
    verbs = word_set("is are was were has have does did should must will can fails failed passes works keeps you we i")
    return not verbs.isdisjoint(words[1:2]) or not (verbs - {"you", "we", "i"}).isdisjoint(words[2:3])


def points(words: Words) -> bool:
    """Whether its object is something at hand, which a later session could not identify."""
    head = _ENDS_OBJECT.before(words)
    # After a noun, "that" opens a clause: "comments that repeat the code".
    head = (
        head[: head.index("that", 1)] if "that" in head[1:-1] and head[head.index("that", 1) - 1][-1] == "s" else head
    )
    return not _POINTERS.isdisjoint(head[:-1] if head[-1:] == ("here",) else head)


def is_generic(words: Words) -> bool:
    """Whether its object is a kind of thing, such as "comments" or "npm", and not "the comment"."""
    head = _ENDS_OBJECT.before(words)
    while head and head[0] in _PREPOSITIONS:
        head = head[1:]
    if not head or head[0] in _DETERMINERS or points(words):
        return False
    noun = next((head[:at] for at, word in enumerate(head) if word in _PREPOSITIONS), head)
    return noun[-1] not in _NOTHING_IN_PARTICULAR
