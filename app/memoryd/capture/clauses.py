"""The parts of an English sentence: its clauses, and the words that only lead into one or say how far it holds."""

import re
from typing import NamedTuple

from memoryd.capture.phrases import Phrases, Words, words_of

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


class Clause(NamedTuple):
    written: Words
    words: Words
    """Without fillers, and without the phrases that say where and for how long it holds."""


def clauses_of(sentence: str) -> list[Clause]:
    masked = re.sub(r"`[^`]*`|\"[^\"]*\"|(?i:never, ever)", lambda found: "x" * len(found[0]), sentence)
    starts = [0, *(found.end() for found in re.finditer(_BREAK, masked))]
    clauses = []
    for start, end in zip(starts, [*starts[1:], len(sentence)], strict=True):
        if written := words_of(sentence[start:end]):
            clauses.append(Clause(written, bare(written)))
    return clauses


def bare(words: Words) -> Words:
    words = EVERYWHERE.without(LASTING.without(words))
    while FILLER.opens(words) and not _NEGATION.opens(words):
        words = words[FILLER.length_at(words) :]
    return words
