"""What the model sees of a passage: its words, their kinds and grammar, a few cues, and what was typed with it.

The weights are fitted to these, so after any change here run `python -m benchmarks.standing.fit`.
"""

import math
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from memoryd.capture.clauses import EVERYWHERE, LASTING, OBJECTION, clauses_of
from memoryd.capture.phrases import Phrases, Words, word_set, words_of
from memoryd.capture.vocabulary import (
    CONDUCT,
    MANNER_VERBS,
    ONE_TIME_VERBS,
    PRACTICES,
    PROGRAM_PARTS,
    PROGRAM_VERBS,
    RIVALS,
    VERBS,
    names_a_tool,
)

Features = dict[str, float]

_FUNCTION_WORDS = word_set("""
    a an the this that these those it its i we you me us my our your they them is are was were be to of in on for at
    with not no never always and or but so if when do does did have has can could should would will here now please
    every all any only before after use stop keep must like there just let lets go goes get gets prefer instead
""")
_KINDS = {
    "VERB": VERBS,
    "ONCE": ONE_TIME_VERBS,
    "RUN": PROGRAM_VERBS,
    "MANNER": MANNER_VERBS,
    "PART": PROGRAM_PARTS,
    "WORK": PRACTICES - VERBS,
    "TOOL": frozenset(RIVALS) - VERBS,
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words}
# Coarser than the kinds, for the outline of a clause.
_ROLES = {
    "P": word_set("in on at for with from through via by into under to of as over"),
    "THE": word_set("the this that these those"),
    "A": word_set("a an"),
    "ALL": word_set("every each all any anything everything"),
    "NOT": word_set("not no never"),
    "MUST": word_set("should must need needs has have"),
}
_ROLE_OF = (
    dict.fromkeys(VERBS, "V")
    | {word: word for word in _FUNCTION_WORDS}
    | {word: role for role, words in _ROLES.items() for word in words}
)
_CUES = {
    "lasting": LASTING,
    "remember": Phrases(
        "remember that|this, keep|bear in mind, for future reference, make a note, do_not|never forget that"
    ),
    "everywhere": EVERYWHERE,
    "conduct": CONDUCT,
    "reminder": Phrases(
        "i have? already|just? told|asked you, i keep telling, you keep, how many times, as|like i have? said",
        "second|third|fourth|fifth|last|nth|hundredth time, i have? already? said it|this before, once again",
    ),
    "occasion": Phrases(
        "before|after you|committing|pushing|merging|opening|editing|changing|making|saying|telling|adding",
        "when|if you|in_doubt|unsure|i_say|i_ask, when writing|adding|creating|making|committing|editing|naming",
        "without asking|checking|telling|permission|my, unless i|asked|told|explicitly, only when|if i",
        "ask|check|confirm me|with_me? first|before, check with me",
    ),
    "each": Phrases(
        "before|after every|each|any, whenever|anytime, every|each|any time, any|all|every? new code|files|work",
        "every|each|any commit|pr|change|push|answer|reply|response|message|edit|session, by default, anymore",
    ),
    "universal": Phrases("all|every|everything|everywhere|anywhere|anything|only|must|ever|always|never"),
    "contrast": Phrases("instead of, rather than, over, no longer"),
    "taste": Phrases("prefer|preference|hate|dislike|rather|annoying|annoys, can not stand, not a fan, i like|love"),
    "norm": Phrases(
        "convention|conventions|policy|banned|forbidden|allowed|mandatory|frozen|deprecated|generated|vendored",
        "off limits, house style, no place, how we, belong|belongs|live|lives, go|goes through|in|under|via",
    ),
    "trouble": Phrases(
        "bug|broken|fail|fails|failing|failed|crash|crashes|hangs|slow|stuck|flaky|problem|still|seems|wrong",
        "does not work",
    ),
    "past": Phrases("was|were|had|already|earlier|tried|yesterday|did"),
    "proposal": Phrases("lets, let us, we should|can|could|need|want, i think|feel, instead, would be"),
}
# How a clause opens, with its words given as kinds where they have one.
_OPENINGS = {
    "always": Phrases(
        "always|never VERB|ONCE|MANNER|X|use|keep|do|let|ever|go, do not ever, we always|never use|MANNER"
    ),
    "stop": Phrases("stop Xing|with, can|could you please? stop Xing"),
    "ban": Phrases("do not VERB|MANNER|use|ONCE WORK|TOOL|Xs|any, no X? WORK, we do not use|VERB|do"),
    "custom": Phrases("we use TOOL|X|CODE|Xs, use TOOL, i prefer, prefer"),
}
_MOST_AROUND = 4
_CODE = r"\b[a-z]+[A-Z]|\b[A-Z][a-z]+[A-Z][a-z]|\w\(|\w\.(?:py|[jt]sx?|go|rs|java|rb)\b"


def features_of(passage: str, prompt: Sequence[str]) -> Features:
    """`prompt` is all the passages that were typed with it. A greater value lets the fit lean more on a feature."""
    words = words_of(passage)
    clauses = [clause.words for clause in clauses_of(passage) if clause.words]
    shape = ["^", *map(_kind, words), "$"]
    plain = ["^", *map(_plain, words), "$"]
    grams = [f"word {word}" for word in plain[1:-1]]
    grams += [f"words {one} {two}" for one, two in pairwise(plain)]
    grams += [f"kinds {one} {two}" for one, two in pairwise(shape)]
    grams += [f"kinds {one} {two} {three}" for one, two, three in zip(shape, shape[1:], shape[2:], strict=False)]
    # A long passage has more of these, and is no likelier for that to be a rule.
    found = dict.fromkeys(grams, 5 / math.sqrt(len(grams) + 10))
    for at, clause in enumerate(clauses):
        opening = [_kind(word) for word in clause[:3]]
        place = "later" if at else "first"
        found |= {f"{place} {' '.join(opening[:length])}": 0.8 for length in (1, 2, 3)}
        found[f"opens {_plain(clause[0])}"] = 0.8
    cues = [name for name, phrases in _CUES.items() if phrases.within(words)]
    kinds = [tuple(map(_kind, clause)) for clause in clauses]
    cues += [name for name, phrases in _OPENINGS.items() if any(map(phrases.opens, kinds))]
    first = _kind(clauses[0][0]) if clauses else ""
    found |= {f"cue {name}": 2.0 for name in cues} | {f"cue {name} {first}": 0.7 for name in cues}
    found |= _parts_of_words(words) | _beside(first, words) | _outlines(clauses) | _surroundings(passage, prompt)
    return found | {name: float(value) for name, value in _measures(passage, words, prompt).items() if value}


def _parts_of_words(words: Words) -> Features:
    value = 2 / math.sqrt(len(words) + 3)
    beginnings = {f"stem {_plain(word)[:5]}": value for word in words if word not in _FUNCTION_WORDS}
    return beginnings | {f"end {_plain(word)[-3:]}": value / 2 for word in words if len(word) > 5}


def _beside(first: str, words: Words) -> Features:
    """A word says one thing after an opening verb and another after an opening plural."""
    found = {f"with {first} {_kind(word)}": 1.5 / math.sqrt(len(words) + 3) for word in words}
    return found | ({f"general {first}": 1} if {"the", "this", "that", "it"}.isdisjoint(words) else {})


def _outlines(clauses: Sequence[Words]) -> Features:
    """ "Cache keys are prefixed by tenant" is "N Ns are Ned P N", and so are many other conventions."""
    found: Features = {}
    for clause in clauses:
        roles = ["^", *(role for role, _ in groupby(map(_role, clause))), "$"]
        found |= {f"outline {' '.join(roles[:length])}": 0.6 for length in (2, 3, 4, 5)}
        runs = (roles[at : at + length] for length in (2, 3) for at in range(len(roles) - length + 1))
        found |= {f"roles {' '.join(run)}": 0.4 for run in runs}
    return found


def _surroundings(passage: str, prompt: Sequence[str]) -> Features:
    """A rule often follows a complaint, and seldom a bug report."""
    others = [words for text in prompt[:_MOST_AROUND] if text != passage and (words := words_of(text))]
    if not others:
        return {}
    place = "last" if passage == prompt[-1] else "first" if passage == prompt[0] else "between"
    cues = (name for name, phrases in _CUES.items() if any(map(phrases.within, others)))
    return {f"place {place}": 1, f"other opens {_kind(others[0][0])}": 0.7} | {f"other {name}": 1 for name in cues}


def _measures(passage: str, words: Words, prompt: Sequence[str]) -> Features:
    return {
        "bias": 3,
        "objection": OBJECTION.opens(words),
        "question": "?" in passage,
        "tool": names_a_tool(words),
        "practice": min(sum(word in PRACTICES for word in words), 2),
        "program": not PROGRAM_PARTS.isdisjoint(words),
        "the": min(words.count("the"), 4) / 2,
        "pointers": sum(word in ("this", "that", "it", "these", "those") for word in EVERYWHERE.without(words)) / 2,
        "code": min(len(re.findall(_CODE, passage)), 3),
        f"length {min(len(words) // 3, 8)}": 1,
        "long": max(len(words) - 20, 0) / 8,
        "rest": math.log1p((sum(map(len, prompt)) - len(passage)) / 100),
    }


def _plain(word: str) -> str:
    return "CODE" if word.startswith("`") else word


def _kind(word: str) -> str:
    """So that "stop adding comments" teaches the model about "stop writing docstrings": both are "stop Xing WORK"."""
    if word in _FUNCTION_WORDS:
        return word
    if word in _KIND_OF:
        return _KIND_OF[word]
    if not word.replace("-", "").isalpha():
        return "NUMBER" if word[:1].isdigit() else "CODE"
    return "X" + _ending(word)


def _role(word: str) -> str:
    return _ROLE_OF.get(word) or "N" + _ending(word)


def _ending(word: str) -> str:
    endings = () if word.endswith("ss") else ("s", "ing", "ed", "ly")
    return next(filter(word.endswith, endings), "")
