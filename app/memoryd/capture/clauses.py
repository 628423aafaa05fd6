"""The parts of an English sentence: its clauses, the words that only lead into one, and what its object refers to."""

import re
from typing import NamedTuple

from memoryd.capture.phrases import Phrases, Words, word_set, words_of

_OBJECTIONS = (
    "no|nope|nah|wrong|ugh|argh|again|seriously|dude|ffs|wtf|dammit|actually|correction|come_on",
    "that is wrong|incorrect|the_wrong, that is not right|correct, not quite, for the last time, once again",
    "that is not how we do it|things here?",
)
_ASIDES = (
    "also|and|btw|fyi|ps|p.s|note|note_that|important|please|oh, by the way, one more|other? thing, heads up",
    "small|another thing",
    "just? so you know, for the record, to be clear",
)
OBJECTION = Phrases(*_OBJECTIONS)
ASIDE = Phrases(*_ASIDES)
FILLER = Phrases(
    *_OBJECTIONS,
    *_ASIDES,
    "ok|okay|yes|yeah|yep|ah|hey|hi|hm|hmm|well|wait|sorry|thanks|thx|great|good|nice|cool|perfect|right|fine|lol",
    "but|so|just|kindly|honestly|really|claude|then|now|god|man|bro, thank you, looks good, for the love of god",
)
LASTING = Phrases(
    "from now|here on|onward|onwards, from here on out, from this point on|forward, going|moving forward|forwards",
    "henceforth, in the? future, note? for the future, for? next time, as a general? rule, rule of thumb, at all times",
    "in|for all? future sessions|work|changes|commits|prs|conversations|chats, in every session, now and forever",
    "ground|house|standing|general|new|golden|hard|team|project rule|rules, no exceptions, ever again",
    "under any|no circumstances, make it a habit|rule to|that?, get in|into the habit of, make that|this the default",
)
EVERYWHERE = Phrases(
    "in|for|on|across|throughout this|our|my|the_whole repo|repository|project|codebase|code_base|monorepo|team",
    "in|for|across all? my|our projects|repos, around here, on this|my machine|laptop|box, in general, generally",
    "project-wide|repo-wide, where|wherever|whenever|when possible, wherever you can",
)
# These have a "no" that is not a mere interjection.
_NEGATION = Phrases("no more|need")

_BREAK = r"[,;:](?:\s+|$)|\s+[-–—]{1,2}\s+|—|\s\(|\.{2,}\s*|[.!?]\s+|\s(?=(?:but|because|since|so \S+|and|then)\s)"
PRONOUNS = word_set("it them that this those these")
POINTERS = PRONOUNS | word_set(
    "there above below both other same last previous second latter former yours mine separate"
)
PREPOSITIONS = word_set("in on to for from with at of into over by about under inside off through via")
_DETERMINERS = word_set("the a an one two its their")
_ENDS_OBJECT = Phrases(
    "because|since|so|when|if|unless|until|which|as|like|or|before|after|without|they|you|i|instead|not|what"
)
_THE_PROJECT = Phrases("this repo|repository|project|codebase|service|app|library|package|machine|team")
_NOTHING_IN_PARTICULAR = word_set("anything something code changes change edits files stuff things now more")


class Clause(NamedTuple):
    start: int
    """Where it begins in its sentence."""
    written: Words
    words: Words
    """Without fillers, and without the phrases that say where and for how long it holds."""


def clauses_of(sentence: str) -> list[Clause]:
    masked = re.sub(r"`[^`]*`|\"[^\"]*\"|(?i:never, ever)", lambda found: "x" * len(found[0]), sentence)
    starts = [0, *(found.end() for found in re.finditer(_BREAK, masked))]
    clauses = []
    for start, end in zip(starts, [*starts[1:], len(sentence)], strict=True):
        if written := words_of(sentence[start:end]):
            clauses.append(Clause(start, written, bare(written)))
    return clauses


def bare(words: Words) -> Words:
    words = EVERYWHERE.without(LASTING.without(words))
    while FILLER.opens(words) and not _NEGATION.opens(words):
        words = words[FILLER.length_at(words) :]
    return words


def points(words: Words) -> bool:
    """Whether an object is something at hand, which a later session could not identify."""
    head = _THE_PROJECT.without(_ENDS_OBJECT.before(words))
    # After a plural, "that" opens a clause: "comments that repeat the code".
    opening = (at for at in range(1, len(head) - 1) if head[at] == "that" and head[at - 1].endswith("s"))
    return not POINTERS.isdisjoint(head[: next(opening, len(head))])


def is_generic(words: Words) -> bool:
    """Whether an object is a kind of thing, such as "comments" or "npm", and not "the comment"."""
    head = _ENDS_OBJECT.before(words)
    while head and head[0] in PREPOSITIONS:
        head = head[1:]
    if not head or head[0] in _DETERMINERS or points(words):
        return False
    noun = next((head[:at] for at, word in enumerate(head) if word in PREPOSITIONS), head)
    if noun == ("anything",):
        return len(head) > 1 and head[1] != "else"
    return noun[-1] not in _NOTHING_IN_PARTICULAR or (len(noun) > 1 and noun[-1] == "files" and noun[0] != "any")
