"""Find the standing instructions in a prompt: what the user wants in every session, and not only in this one.

A false rule is worse than a missed one, so a sentence must have one of the forms in `_FORMS`. The less its form says
about time, the more its subject must: "from now on" may be followed by any order, but "don't" only by one about a
kind of thing, and a bare imperative only by one about a way of working.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memoryd.capture import languages
from memoryd.capture.clauses import (
    EVERYWHERE,
    FILLER,
    HABIT,
    LASTING,
    OBJECTION,
    Clause,
    Order,
    asks_politely,
    bare,
    clauses_of,
    is_generic,
    order_in,
    points,
)
from memoryd.capture.phrases import Phrases, Words, words_of
from memoryd.capture.subjects import replaces
from memoryd.capture.typed import typed_paragraphs
from memoryd.capture.vocabulary import PROGRAM_PARTS, PROGRAM_VERBS, SETTINGS, is_practice, names_a_tool

__all__ = ["replaces", "standing_instructions"]

_LONGEST = 400
_LONGEST_FACT = 25
_MOST = 8
_SHORT_PROMPT = 300

_PASSING = Phrases(
    "for|right|just now, yet, today|tonight|tomorrow|yesterday|temporarily|currently|meanwhile, this time|once|week",
    "for the moment|time_being|rest_of, at the moment, for a second|sec|moment|minute|bit|while, until, we are done",
    "in|for|on|during this|that|these|the_current one|pr|branch|session|task|file|function|test|tests|case|commit",
    "in|for|on this|that change|fix|step|part|script|feature|refactor|migration|run|ticket|conversation|chat|demo",
)
_DOUBT = Phrases(
    "maybe|might|perhaps|probably|wonder|wondering|suppose|imagine, what if, not sure, i guess, never mind"
)
_REPORTED = Phrases("says|states|wrote|reads|suggests|recommends|claims, he|she|they|it|who|someone|reviewer said")
_QUESTION = Phrases(
    "what|whats|why|how|where|which|who|is|are|does|did|should|shall|was|were",
    "do|can|could|would|will|have|when_do|when_should not? we|i|you|they|it",
)
_REMEMBER = Phrases(
    "remember|memorize|memorise this|that?, keep|bear in mind that?, do not|never forget that?, never forget that?",
    "make a note that?, note to self, for the record, reminder, just? so you know",
)
_FOR_REFERENCE = Phrases("for future reference, for next time")
_DECREES = Phrases("from now|here on, going|moving forward, new|house|ground rule")
_RECALLS = Phrases("when|how|what|why|where|the_time|earlier|last|me, we|you|i just|had|did|were|talked|discussed")
_REMINDS = Phrases(
    "i have? already|just? told|asked you already|before|twice? to|that?, i keep telling you to?",
    "i have? already? said it|this? before, how many times do|must|have i have_to? tell|told|say you|it|this? to?",
    "did not i tell you to?, as|like i have? said|told_you before",
)
_KEEPS = Phrases("why_do? you keep")
_STOP_IT = Phrases("stop|quit, do not, never")
_PREFERS = Phrases(
    "i|we really|much|strongly|generally|usually|always|personally|do|would? much? prefer, my preference is for|to?",
    "i would much? rather, i really|absolutely? hate|dislike|can_not_stand, i am not a fan of",
    "i really? do not like|ever_want, i always|never want, i really? like my|it_when|when_you",
)
_WISHES = Phrases("i like|want, i do not want to_see?")
_WE = Phrases("we|i|our_team|the_team|everyone", "this|our|the repo|project|codebase|team|monorepo|company")
_USES = Phrases(
    "only|exclusively|all|do_not|does_not|no_longer? use|uses|follow|follows, are|is|am on",
    "have? switched|moved|migrated|standardized|standardised to|from|on|off",
)
_CONVENTION = Phrases(
    "our|the_team|the_project|house|my convention|conventions|policy|standard|style|rule",
    "the convention|policy|rule is|here",
)
_NORM = Phrases(
    "should|must|shall|go|goes|live|lives|belong|belongs|follow|require|always|never, need|needs, have|has to",
    "is|are always|never|banned|forbidden|not_allowed|required|mandatory|off_limits|off-limits",
)
_OUTCOME = Phrases(
    "pass|passing|fail|fails|failing|work|working|green|fixed|updated|updating|fine|done|now|still|already|too"
)
_EVERY = Phrases("all|every|each|any|new|your")
_CONTRAST = Phrases("not|never|instead|over, rather than")
_CHOOSES = Phrases("use|prefer|favor|favour, stick to|with, default to")
_MANNER = Phrases(
    "call|address me, be more|less? concise|brief|terse|direct|blunt|verbose|succinct",
    "keep your|all? answers|replies|responses|explanations|summaries|commits|prs|commit_messages|functions|comments",
    "answer|reply|respond|talk|speak to_me|me? only? in",
    "write all? commit_messages|comments|docs|docstrings|commits in",
)
_MANNERS = ("apologize", "apologise", "ask", "guess", "assume", "summarize", "summarise", "explain")
_THAT = Phrases("do|doing that|this|it, remember that|this, keep that|this in mind, like|that that|this|way")
_GOES_ON = Phrases("stop_it|stop_that|not|instead|ever|use|just_use|only_use|we_use|stick|ask|they_are|they_get|it_is")
_OFF_LIMITS = Phrases("generated|auto-generated|autogenerated|vendored|overwritten|regenerated|ever")


class _Sentence(NamedTuple):
    """What a clause's neighbours say about it."""

    words: Words
    is_lasting: bool
    """It says so itself: "from now on"."""
    is_general: bool
    """It is about the whole project, or about every time that something happens."""
    is_repeated: bool
    """The user has had to say it before: "I told you"."""
    objects: bool
    """It opens with "no" or the like."""
    stands_out: bool
    """It is no mere condition on a task: the prompt is little more than this, or it objects."""


def standing_instructions(prompt: str) -> list[str]:
    """Each standing instruction or correction, in the user's own words."""
    paragraphs = typed_paragraphs(prompt)
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    is_alone = sum(map(len, sentences)) <= _SHORT_PROMPT and not any(map(_gives_a_task, sentences))
    found = [_instruction_in(text, is_alone) for paragraph in paragraphs for text in _statements(paragraph)]
    kept = list(dict.fromkeys(filter(None, found)))
    # More than a few at once is a pasted style guide.
    return kept if len(kept) <= _MOST else []


def _statements(sentences: list[str]) -> Iterator[str]:
    """Sentences, joined where one needs the other: "No. Use pnpm.", "You pushed to main. Never do that again." """
    held = ""
    for sentence in sentences:
        words = words_of(sentence)
        leans_back = (_GOES_ON.opens(words) or _THAT.within(words) or not bare(words)) and len(words) <= 10
        if held and not (leans_back and sentence[-1] != "?") and _REMINDS.after(bare(words_of(held))):
            yield held
            held = ""
        held = f"{held} {sentence}".lstrip()
    yield held


def _instruction_in(text: str, is_alone: bool) -> str:
    if len(text) > _LONGEST:
        return ""
    if languages.is_standing(text):
        return text
    clauses = clauses_of(text)
    words = tuple(word for clause in clauses for word in clause.written)
    if not clauses or _DOUBT.within(words) or _REPORTED.within(words) or _is_a_question(text, clauses):
        return ""
    for at, clause in enumerate(clauses):
        own = _belonging_to(clauses, at)
        said = tuple(word for one in clauses[own] for word in one.written)
        is_repeated = _REMINDS.within(said)
        objects = is_repeated or any(OBJECTION.opens(one.written) for one in clauses[: at + 1])
        # A marker in a later order is that order's own: "fix the build, and from now on run the linter".
        around = [one for one in clauses[own] if one.start <= clause.start or not order_in(one.words)]
        marked = tuple(word for one in around for word in one.written)
        sentence = _Sentence(
            said,
            is_lasting=LASTING.within(marked) or _FOR_REFERENCE.opens(FILLER.after(marked)),
            is_general=EVERYWHERE.within(marked) or HABIT.within(marked),
            is_repeated=is_repeated,
            objects=objects,
            stands_out=is_alone or objects,
        )
        if not _PASSING.within(said) and any(form(_REMINDS.after(clause.words), sentence) for form in _FORMS):
            end = clauses[own.stop].start if own.stop < len(clauses) else len(text)
            return re.sub(r"^(?:and|but|so|then) ", "", text[clauses[own.start].start : end]).rstrip(" ,;:(-–—")
    return ""


def _belonging_to(clauses: list[Clause], at: int) -> slice:
    """The clauses around one, as far as a task for today: "fix the build, and from now on run the linter"."""
    if _THAT.within(clauses[at].written):
        return slice(0, len(clauses))
    tasks = [other for other, clause in enumerate(clauses) if other != at and _is_a_task(clause)]
    start = max((other + 1 for other in tasks if other < at), default=0)
    later = (
        other for other in tasks if other > at and not {"now", "then", "so"}.isdisjoint(clauses[other].written[:2])
    )
    return slice(start, next(later, len(clauses)))


def _is_a_task(clause: Clause) -> bool:
    order = order_in(clause.words)
    if not order or order.force != "do" or _CHOOSES.opens((order.verb, *order.rest)) or _MANNER.opens(clause.words):
        return False
    lasts = LASTING.within(clause.written) or HABIT.within(clause.written) or EVERYWHERE.within(clause.written)
    return not lasts and not is_generic(order.rest) and not names_a_tool(order.rest)


def _gives_a_task(sentence: str) -> bool:
    return any(map(_is_a_task, clauses_of(sentence)[:1]))


def _is_a_question(text: str, clauses: list[Clause]) -> bool:
    """A polite order is none, and nor is a reproach: "how many times do I have to tell you...?"."""
    for clause in clauses:
        if asks_politely(clause.words) or _REMINDS.opens(clause.words) or _KEEPS.opens(clause.words):
            return False
    first = next((clause.words for clause in clauses if clause.words), ())
    return text.rstrip("!. ").endswith("?") or ("?" not in text and _QUESTION.opens(first))


def _specifies(order: Order, sentence: _Sentence) -> bool:
    """Whether it says what the program must do, and not what the agent must."""
    if "me" in order.rest[:2] or EVERYWHERE.within(sentence.words):
        return False
    if order.verb in PROGRAM_VERBS:
        return not is_practice(order.rest) or not is_generic(order.rest)
    return _is_about_the_program(sentence.words)


def _is_about_the_program(words: Words) -> bool:
    return not PROGRAM_PARTS.isdisjoint(words) and not is_practice(words) and "pull" not in words


def _order(words: Words, sentence: _Sentence) -> bool:
    """ "From now on, squash", "never push to main", "stop adding comments", "run the linter before you commit"."""
    order = order_in(words) or order_in(_after_a_habit(words))
    if not order or (_specifies(order, sentence) and not (sentence.is_lasting and order.verb not in PROGRAM_VERBS)):
        return False
    if points(order.rest):
        # "Never do that again" holds only together with what "that" was.
        is_explained = _THAT.within(words) and len(bare(sentence.words)) >= len(words) + 4
        return is_explained and (sentence.is_lasting or order.force in ("always", "never"))
    if order.is_proposal:
        is_firm = order.force in ("always", "never") and is_practice(order.rest) and is_generic(order.rest)
        return is_firm or (sentence.is_lasting and "future" not in sentence.words)
    if sentence.is_lasting:
        return True
    if sentence.is_repeated and (
        is_generic(order.rest) or (order.rest and (order.force != "do" or order.verb == "use"))
    ):
        return True
    if order.force in ("always", "never"):
        return bool(order.rest) or sentence.stands_out
    return _unmarked_order(order, sentence)


def _unmarked_order(order: Order, sentence: _Sentence) -> bool:
    whole = (order.verb, *order.rest)
    if order.force != "do" and (sentence.is_general or _OFF_LIMITS.within(sentence.words)):
        return True
    if HABIT.within(sentence.words):
        return sentence.stands_out or is_practice(sentence.words)
    if _MANNER.opens(whole):
        return sentence.stands_out and not _is_about_the_program(sentence.words)
    return _choice(order, sentence) if order.force == "do" else _prohibition(order, sentence)


def _prohibition(order: Order, sentence: _Sentence) -> bool:
    """ "Stop" says that it has happened more than once. "Don't" may be a mere condition on today's task."""
    if order.force == "stop":
        return is_generic(order.rest) or is_practice(order.rest) or "every" in order.rest or order.verb in _MANNERS
    if is_generic(order.rest):
        return sentence.stands_out and (order.verb == "use" or is_practice((order.verb, *order.rest)))
    return sentence.stands_out and order.rest[-2:-1] in (("in",), ("to",), ("for",)) and is_practice(order.rest[-1:])


def _choice(order: Order, sentence: _Sentence) -> bool:
    """ "Use pnpm, not npm". "Use a set, not a list" is about the code at hand."""
    is_contrast = _CONTRAST.within(sentence.words)
    if is_contrast and names_a_tool(order.rest):
        return sentence.stands_out and not _is_about_the_program(sentence.words)
    if not _CHOOSES.opens((order.verb, *order.rest)) or not is_generic(order.rest):
        return False
    if sentence.is_general:
        return True
    if is_contrast:
        return sentence.stands_out and (
            order.verb != "use" or is_practice(sentence.words) or _is_between_names(sentence)
        )
    return sentence.stands_out and is_practice(order.rest) and (sentence.objects or "for" in order.rest)


def _is_between_names(sentence: _Sentence) -> bool:
    """A correction of one plain name by another, with no place in the code to which it is confined."""
    particular = {"the", "a", "an", "here", "there"}
    return sentence.objects and not any(word in particular or word[0].isdigit() for word in sentence.words)


def _after_a_habit(words: Words) -> Words:
    """The order in "when you write tests use pytest", where no comma shows its beginning."""
    starts = range(HABIT.length_at(words), len(words)) if HABIT.opens(words) else ()
    return next((words[start:] for start in starts if order_in(words[start:])), ())


def _decree(words: Words, sentence: _Sentence) -> bool:
    """ "From now on, dates are in UTC"."""
    is_statement = not {"is", "are"}.isdisjoint(words[1:-1]) and not points(words)
    return _DECREES.opens(FILLER.after(sentence.words)) and is_statement and not _is_about_the_program(words)


def _request_to_remember(words: Words, sentence: _Sentence) -> bool:
    """ "Remember that staging needs the VPN". "Remember to" is mostly about the task at hand."""
    if not _REMEMBER.opens(words) and (order_in(words) or not _FOR_REFERENCE.opens(FILLER.after(sentence.words))):
        return False
    before = _REMEMBER.before(sentence.words)
    fact = bare(_REMEMBER.after(sentence.words[len(before) :])) if _REMEMBER.opens(words) else words
    if not fact:
        return len(bare(before)) >= 4
    if fact[0] in ("to", "about"):
        return _order(fact[1:], sentence)
    is_said = _REMEMBER.length_at(words) > 1 or len(words) == 1 or fact[0] != "the" or len(fact) > 5
    return is_said and 3 <= len(fact) <= _LONGEST_FACT and not _RECALLS.opens(fact) and not points(fact[:2])


def _preference(words: Words, sentence: _Sentence) -> bool:
    """ "I prefer small commits", "I'd rather you asked first". "I prefer the second one" chooses for today."""
    if _KEEPS.opens(words):
        return _STOP_IT.within(sentence.words) and is_generic(_KEEPS.after(words)[1:])
    if _WISHES.opens(words) and not _PREFERS.opens(words):
        liked = _WISHES.after(words)
        lasts = sentence.is_lasting or sentence.is_general or words[1] != "want"
        return lasts and is_generic(liked) and liked[0] != "to" and is_practice(liked[:4])
    if not _PREFERS.opens(words):
        return False
    liked = _PREFERS.after(words)
    if "you" in liked[:3]:
        habit = liked[liked.index("you") + 1 :]
        return not points(habit) and (sentence.is_general or "the" not in habit)
    liked = liked[2:] if liked[:1] == ("to",) else liked
    if not is_generic(liked) or _is_about_the_program(liked) or liked[0] in ("option", "how", "what", "your"):
        return False
    is_now = "would" in words[:2] or any(word[0].isdigit() or len(word) == 1 for word in liked[:2])
    return is_practice(liked) or sentence.is_general or sentence.is_lasting or (sentence.stands_out and not is_now)


def _custom(words: Words, sentence: _Sentence) -> bool:
    """ "We use pnpm here", "we never commit to main", "our convention is snake_case"."""
    if _CONVENTION.opens(words):
        return len(sentence.words) >= len(words) - len(_CONVENTION.after(words)) + 2 and "is" in words[:5]
    if not _WE.opens(words):
        return False
    does = _WE.after(words)
    is_here = EVERYWHERE.within(sentence.words) or sentence.is_lasting
    if _USES.opens(does):
        used = _USES.after(does)
        is_pointed = sentence.objects or "here" in used or _CONTRAST.within(sentence.words)
        if not is_generic(used) or _is_about_the_program(used):
            return is_here and not points(used)
        return (
            is_here
            or (is_pointed and is_practice(sentence.words))
            or (sentence.stands_out and (names_a_tool(used[:3]) or (is_pointed and _CONTRAST.within(sentence.words))))
        )
    order = order_in(does)
    if not order or words[0] == "i" or points(order.rest) or _specifies(order, sentence):
        return False
    is_firm = (
        order.force in ("always", "never") or "here" in does or (sentence.objects and _CONTRAST.within(sentence.words))
    )
    is_work = is_practice(does) or order.verb in ("deploy", "release", "build", "test", "format", "indent")
    return is_here or (is_firm and sentence.stands_out and is_work and is_generic(order.rest))


def _norm(words: Words, sentence: _Sentence) -> bool:
    """ "Commit messages should be in English", "every endpoint needs a test"."""
    subject = _NORM.before(words)
    demand = words[len(subject) :]
    if not subject or len(demand) < 2 or len(subject) > 6 or points(subject) or _OUTCOME.within(demand[:4]):
        return False
    if subject[0] in ("we", "i", "you") or not PROGRAM_VERBS.isdisjoint(demand[:3]) or points(demand):
        return False
    # Without "should", "tests never run" and "imports are always wrong" are complaints.
    if {"always", "never"} & set(demand[:2]) and not {"should", "must", "go", "goes", "use", "live"} & set(demand[:3]):
        return False
    if sentence.is_lasting or EVERYWHERE.within(sentence.words):
        return "future" not in sentence.words or is_practice(subject)
    kind = _EVERY.after(subject)
    is_a_kind = is_generic(kind) and (kind[-1].endswith("s") or kind != subject) and "the" not in kind
    return is_a_kind and sentence.stands_out and is_practice((*kind, kind[-1] + "s"))


def _corrected_setting(words: Words, sentence: _Sentence) -> bool:
    """ "No, the default branch is trunk, not main", "it's pnpm, not npm"."""
    if "is" not in words[1:6] or not sentence.stands_out:
        return False
    subject, value = words[: words.index("is")], words[words.index("is") + 1 :]
    if not value or value[0] in ("not", "still") or value[0].endswith("ing") or "not" not in sentence.words:
        return False
    if subject == ("it",):
        return names_a_tool(value[:1])
    return (
        not SETTINGS.isdisjoint(subject) and not points(subject) and (sentence.objects or subject[0] in ("our", "my"))
    )


def _ban(words: Words, sentence: _Sentence) -> bool:
    """With no verb: "no emojis in commit messages", "tabs, not spaces"."""
    whole = EVERYWHERE.without(LASTING.without(sentence.words))
    said = FILLER.after(whole)
    opening = whole[: len(whole) - len(said)]
    if not sentence.stands_out or not words or words != said[: len(words)] or order_in(words):
        return False
    if {"is", "are", "were", "was", "found", "ran", "run", "failed"} & set(said) or not is_generic(words):
        return False
    if opening[-1:] == ("no",) and words[-1] != "not":
        is_firm = sentence.is_lasting or sentence.is_general or {"please", "ever"} & set(sentence.words)
        return bool(is_firm or is_practice(words[2:])) and is_practice(words[:3])
    return len(said) <= 6 and "not" in said[1:3] and names_a_tool(said[:1]) and names_a_tool(said[2:])


_FORMS: tuple[Callable[[Words, _Sentence], bool], ...] = (
    _order, _decree, _request_to_remember, _preference, _custom, _norm, _corrected_setting, _ban,
)  # fmt: skip
