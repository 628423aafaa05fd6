"""What is decided about a passage by its wording, and not left to the model."""

from memoryd.capture.clauses import Clause, bare, clauses_of
from memoryd.capture.phrases import Phrases, Words, word_set, words_of
from memoryd.capture.vocabulary import PROGRAM_VERBS, VERBS

_PASSING = Phrases(
    "for|right now, this time|once, for today|todays|tonight, today only, temporarily, for the moment|time_being",
    "for a second|sec|moment|minute|bit, when|whenever you are ready, for this one",
    "in|on|for|during this|the_current pr|session|task|fix|step|run|ticket|conversation|chat|demo|spike|hotfix",
    "in|on|for this commit|change|function|file|test",
)
_DOUBT = Phrases("maybe|perhaps|wonder|wondering|suppose|imagine, what if, i am not sure, i guess, never mind")
_REPORTED = Phrases(
    "says|wrote|suggests|recommends|claims, he|she|they|it|who|someone|reviewer said",
    "telling|asking|reminding the_team|them|him|her|everyone|people|users|contributors to|not|that",
)
_QUESTION = Phrases(
    "what|whats|why|which|who|is|are|does|did|should|shall|was|were, how|where|when do|does|is|are|can|would|should",
    "do|can|could|would|will|have we|i|you|they",
)
_ORDER_AS_A_QUESTION = Phrases("can|could|would|will you, how many times do|must|have i, did not i tell")
_REPROACH = Phrases("why do? you keep")
_THE_WHOLE = Phrases(
    "is|repo|repository|project|codebase|monorepo|team|company|org|app|service|library|package|machine|laptop|box"
)
_SAY_NOTHING = word_set("""
    a the it this that these those them one way like so again ever always never not do doing stop quit use remember
    forget keep in mind i you we to is be prefer want please every time from now on anymore more no thing same other
    here there of for future reference thanks ok okay second third fourth last am have told telling said saying
""")

_SAYS_IT_LASTS = Phrases(
    "from now on, going forward, henceforth, as a general? rule, ever again",
    "in|for all? future sessions|work|changes|commits|prs, ground|house|standing|general rule|rules, for the future",
    "time i am|have? telling|saying|told|said, i keep telling you, how many times do i, in the? future please",
    "make a habit of, make it a habit|rule, as a general thing, standing request|order",
)
_OPENS_FOR_GOOD = Phrases("also|btw|and|fyi|ok|oh? just? for future reference, from here on, moving forward")
_URGES = Phrases("make|be sure to|you, you should|must, i want|need you to, can|could|would you please?, remember to")
_TO_THE_AGENT = Phrases("make|be sure you, can|could|would you please?, i want|need you to")
_NEXT_TIME = Phrases("but|and? next time please|just?")
_REMEMBER = Phrases("remember that|this, do_not|never forget that")
_ALWAYS = Phrases("always, never ever?, do not ever")
_INTERRUPTS = Phrases("reading|looking|searching|working|trying|tracking|waiting|digging|debugging")
# "Always show the spinner" specifies the program.
_AGENT_VERBS = VERBS - PROGRAM_VERBS


def is_ruled_out(passage: str) -> bool:
    """True for a question, a doubt, hearsay, an order for now, and words that would mean nothing later."""
    words = words_of(passage)
    return (
        _is_a_question(passage, words)
        or any(phrases.within(words) for phrases in (_PASSING, _DOUBT, _REPORTED))
        or _SAY_NOTHING.issuperset(bare(words))
        or _is_about_one_thing(passage, words)
        or passage.startswith(("(", "==", "+"))  # an aside, a banner in a log, a line of a diff
        or "    " in passage  # nobody types that: it comes of copying from a terminal
    )


def _is_a_question(passage: str, words: Words) -> bool:
    if _REPROACH.opens(bare(words)):
        return "? " not in passage  # it takes a "stop that" to make it a rule
    return ("?" in passage or _QUESTION.opens(bare(words))) and not _ORDER_AS_A_QUESTION.within(words)


def _is_about_one_thing(passage: str, words: Words) -> bool:
    """As a review comment is: "This query builds SQL from strings." """
    is_one_clause = words[:1] == ("this",) and len(clauses_of(passage)) == 1
    return is_one_clause and not _THE_WHOLE.opens(words[1:]) and not is_marked(passage)


def is_marked(passage: str) -> bool:
    """Whether it says outright that it is meant to last."""
    return _SAYS_IT_LASTS.within(words_of(passage)) or any(map(_opens_a_rule, clauses_of(passage)))


def _opens_a_rule(clause: Clause) -> bool:
    words = _URGES.after(clause.words)
    # "It is set but never read" reports a fault.
    if _ALWAYS.opens(words) and clause.written[0] != "but":
        rest = _ALWAYS.after(words)
        verbs = VERBS if _TO_THE_AGENT.opens(clause.words) else _AGENT_VERBS
        return bool(rest) and (rest[0] in verbs or rest[1:2] == ("me",))
    if _NEXT_TIME.opens(clause.written):
        return bool(words) and words[0] in _AGENT_VERBS
    if len(words) > 2 and words[0] == "stop" and words[1].endswith("ing"):
        return not _INTERRUPTS.opens(words[1:]) and words[2] not in ("the", "this", "that")
    return _OPENS_FOR_GOOD.opens(clause.written) or _REMEMBER.opens(words) or words == ("remember",)
