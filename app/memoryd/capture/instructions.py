"""Find the standing instructions in a prompt: what the user wants in every session, and not only in this one.

`typed` sets aside what was pasted, `forms` finds the clauses that could state a rule, and `evidence` weighs each.
A false rule is worse than a missed one, so a doubtful sentence is none.
"""

import re
from collections.abc import Iterator, Sequence

from memoryd.capture import languages
from memoryd.capture.clauses import (
    ASIDE,
    EVERYWHERE,
    LASTING,
    OBJECTION,
    PRONOUNS,
    Clause,
    bare,
    clauses_of,
    is_generic,
    points,
)
from memoryd.capture.evidence import ENOUGH, Setting, points_for
from memoryd.capture.forms import ASKS, EVERY_OCCASION, OCCASION, REMINDS, Form, Statement, order_in, statement_in
from memoryd.capture.phrases import Phrases, Words, words_of
from memoryd.capture.subjects import replaces
from memoryd.capture.typed import typed_paragraphs
from memoryd.capture.vocabulary import ONE_TIME_VERBS, names_a_tool

__all__ = ["replaces", "standing_instructions"]

_LONGEST = 300
_LONGEST_REMARK = 400
"""A prompt that is longer describes a task."""
_MOST = 8

_PASSING = Phrases(
    "for|right|just now, yet, today|tonight|tomorrow|temporarily|currently|meanwhile, this time|once|week|one",
    "for the moment|time_being|rest_of, at the moment, for a second|sec|moment|minute|bit|while, until, for this|these",
    "when|whenever you are ready|done, next time it|this|that, before you start|begin|continue|proceed|go|do",
    "in|on|during this|that|these|the_current pr|branch|session|task|file|function|test|tests|case|commit|change",
    "in|on this|that fix|step|part|script|feature|refactor|migration|run|ticket|conversation|chat|demo|class|method",
)
_DOUBT = Phrases(
    "maybe|might|perhaps|probably|wonder|wondering|suppose|imagine, what if, not sure, i guess, never mind"
)
_REPORTED = Phrases("says|states|wrote|reads|suggests|recommends|claims, he|she|they|it|who|someone|reviewer said")
_QUESTION = Phrases(
    "what|whats|why|how|where|which|who|is|are|does|did|should|shall|was|were",
    "do|can|could|would|will|have|when_do|when_should we|i|you|they|it",
)
_GOES_ON = Phrases("not|instead|use|just_use|only_use|we_use|stick|ask|they_are|they_get|it_is|always|ever")
_THEN = Phrases("and? now|then|so|next")


def standing_instructions(prompt: str) -> list[str]:
    """Each standing instruction or correction, in the user's own words."""
    passages = [passage for paragraph in typed_paragraphs(prompt) for passage in _passages(paragraph)]
    follows_a_task = sum(map(len, passages)) > _LONGEST_REMARK
    found = []
    for passage in passages:
        clauses = clauses_of(passage)
        if len(passage) <= _LONGEST:
            rule = _rule_in(passage, clauses, follows_a_task=follows_a_task, is_alone=len(passages) == 1)
            found.append(passage if languages.is_standing(passage) else rule)
        follows_a_task = follows_a_task or any(map(_is_a_task, clauses[:1]))
    kept = list(dict.fromkeys(filter(None, found)))
    # More than a few at once is a pasted style guide.
    return kept if len(kept) <= _MOST else []


def _passages(sentences: list[str]) -> Iterator[str]:
    """Sentences, joined where one needs the other: "No. Use pnpm." or "You pushed to main. Never do that again"."""
    held = ""
    for sentence in sentences:
        if held and (len(held) > _LONGEST or not _continues(held, sentence)):
            yield held
            held = ""
        held = f"{held} {sentence}".lstrip()
    yield held


def _continues(earlier: str, sentence: str) -> bool:
    before, words = words_of(earlier), bare(words_of(sentence))
    if OBJECTION.within(before) and len(bare(before)) < 3:
        return True
    if sentence.endswith("?") or len(words) > 10:
        return False
    first = clauses_of(sentence)[:1]
    if statement := next(map(statement_in, first), None):
        if _leans_back(statement):
            return True
        forbids = not {"not", "never", "stop"}.isdisjoint(before) and statement.form in (Form.MANNER, Form.ORDER)
        return forbids and (statement.verb == "use" or is_generic(statement.topic))
    return not words or (_GOES_ON.opens(words) and not earlier.endswith("?"))


def _leans_back(statement: Statement) -> bool:
    """As "never do that" and "remember that" do."""
    if statement.form is Form.REMEMBER:
        return not statement.topic
    return statement.form not in (Form.FACT, Form.NORM) and not PRONOUNS.isdisjoint(statement.topic[:1])


def _rule_in(text: str, clauses: list[Clause], *, follows_a_task: bool, is_alone: bool) -> str:
    words = _joined(clauses)
    if _DOUBT.within(words) or _REPORTED.within(words) or _is_a_question(text, clauses):
        return ""
    for at, clause in enumerate(clauses):
        statement = statement_in(clause)
        if statement and not _goes_on(clauses, at) and (resolved := _resolved(statement, clauses, at)):
            own = slice(0, len(clauses)) if resolved is not statement else _belonging_to(clauses, at)
            said = text[clauses[own.start].start : clauses[own.stop].start if own.stop < len(clauses) else None]
            is_aside = any(ASIDE.opens(one.written) for one in clauses[own.start : at + 1])
            setting = Setting(
                clause=clause.written,
                sentence=_joined(clauses[own]),
                # A marker in a later order is that order's own: "fix the build, and from now on run the linter".
                marked=_joined([one for one in clauses[own] if one.start <= clause.start or not statement_in(one)]),
                following=_joined(clauses[at + 1 : at + 2]),
                is_asked="?" in text and not REMINDS.within(words),
                is_alone=is_alone and own == slice(0, len(clauses)),
                objects=_objects(clauses[: at + 1], statement),
                is_part_of_a_task=(follows_a_task or own.start > 0) and not is_aside,
                names_code=bool(re.search(r"\b[a-z]{2,}[A-Z](?!ase\b)|(?<![*\w])\w+\.(?:py|[jt]sx?|go|rs)\b", said)),
            )
            if not _PASSING.within(EVERYWHERE.without(setting.sentence)) and points_for(resolved, setting) >= ENOUGH:
                return re.sub(r"^(?:and|but|so|then) ", "", said).rstrip(" ,;:(-–—")
    return ""


def _goes_on(clauses: list[Clause], at: int) -> bool:
    """Whether its verb only looks like an imperative: "that would be simpler and avoid copies"."""
    if not at or clauses[at].written[0] != "and" or order_in(clauses[at - 1].words):
        return False
    return not {"would", "could", "should", "will", "can", "to"}.isdisjoint(clauses[at - 1].written)


def _resolved(statement: Statement, clauses: list[Clause], at: int) -> Statement | None:
    """With "it" or "that" replaced by what came before. None if it is about something that only the session knows."""
    if not _leans_back(statement):
        # Further on, a pronoun may stand for something in the sentence: "put a test next to it".
        has_antecedent = statement.form is Form.REMEMBER or any(len(one.words) > 2 for one in clauses[:at])
        return None if points(statement.topic[:2] if has_antecedent else statement.topic) else statement
    before = REMINDS.after(bare(_joined(clauses[:at])))
    after = _joined(clauses[at + 1 :])
    if statement.form is Form.REMEMBER and not before:
        return statement._replace(topic=after) if len(after) >= 3 and not points(after[:2]) else None
    is_alone = len(statement.topic) < 3 or statement.topic[1] in ("again", "before", "after", "like", "way", "every")
    if (
        not (is_alone or OCCASION.opens(before))
        or len(before) < 2
        or points(before[2:] if before[:2] == ("it", "is") else before)
    ):
        return None
    if "keep" in _joined(clauses[:at]) and (statement.verb == "stop" or statement.form is not Form.ORDER):
        return Statement(Form.STOP, "", before[1:])
    return statement._replace(topic=before if statement.form is Form.REMEMBER else ("the", *before))


def _objects(clauses: list[Clause], statement: Statement) -> bool:
    # In "no emojis", the "no" belongs to the statement.
    openings = clauses[:-1] if statement.form is Form.FRAGMENT and clauses[-1].written[0] == "no" else clauses
    return any(OBJECTION.opens(one.written) or one.written[0] == "not" for one in openings)


def _belonging_to(clauses: list[Clause], at: int) -> slice:
    """The clauses around one, as far as a task for today: "fix the build, and from now on run the linter"."""
    tasks = [other for other, clause in enumerate(clauses) if other != at and _is_a_task(clause)]
    start = max((other + 1 for other in tasks if other < at), default=0)
    later = (other for other in tasks if other > at and _THEN.opens(clauses[other].written))
    return slice(start, next(later, len(clauses)))


def _is_a_task(clause: Clause) -> bool:
    order = order_in(clause.words)
    if not order or order.form is not Form.ORDER:
        return False
    if any(marker.within(clause.written) for marker in (LASTING, EVERYWHERE, OCCASION, EVERY_OCCASION)):
        return False
    return order.verb in ONE_TIME_VERBS or not (is_generic(order.topic) or names_a_tool(order.topic))


def _is_a_question(text: str, clauses: list[Clause]) -> bool:
    """A polite order is none, and nor is a reproach: "how many times do I have to tell you...?"."""
    openings = [clause.words for clause in clauses if clause.words]
    if any(map(REMINDS.opens, openings)) or any(map(ASKS.opens, openings[:1])):
        return False
    return "?" in text or any(map(_QUESTION.opens, openings[:1] + openings[1:][-1:]))


def _joined(clauses: Sequence[Clause]) -> Words:
    return tuple(word for clause in clauses for word in clause.written)
