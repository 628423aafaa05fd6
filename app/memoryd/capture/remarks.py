"""Remarks: what the user said that may have been meant to last, but is too doubtful to keep as an instruction.

A remark stays in its exchange, which is tagged, and is quoted when a later prompt is on its subject.
"""

import re
from collections.abc import Set
from typing import NamedTuple

from memoryd.capture.clauses import clauses_of
from memoryd.capture.exchanges import typed_by_user
from memoryd.capture.instructions import near_misses
from memoryd.capture.phrases import Phrases, word_set, words_of
from memoryd.capture.prose import topic_of
from memoryd.capture.vocabulary import VERBS

REMARK = "remark"
"""The tag."""

# How far a score may fall short of an instruction's, in log odds.
_POSSIBLE, _LIKELY = 3.5, 1.5
_LONGEST_PROMPT = 300
_MOST_WORDS, _MOST_WORDS_IF_LIKELY = 22, 15
# These tell of today's work, however much they score like a convention.
_TELLS_OF_TODAY = Phrases(
    "i am? just|actually|also|still|already? put|got|see|saw|ran|mean|meant|tried|noticed|found|getting|seeing",
    "is|are still? failing|broken, lets, let us, can|could|would you|we, i can not see|find, i would like to, option",
    "would it|be|cause|have, he|she, basically",
)
_POINTS_AT_CODE = r"\.\w+:\d|\b[A-Z][a-z]+[A-Z][a-z]+[A-Z][a-z]"
_VAGUE = topic_of("something another through only always never every each way same where before after without most")
_LEADS_TO_A_REQUEST = Phrases(
    "can|could|would|will you|we, please, lets, let us, i|we need|want|have|should to|you_to?, i would like to|you_to?",
    "go ahead and, help me, how do|should|can i|we, time to, also",
)
_ONLY_LOOKS = word_set("review check look read explain investigate describe tell be think")
_ALSO_ASKS = word_set("a an new get bring spin whip draft hook wire scaffold style paginate upload track calculate")

# A convention seldom shares a word with the request that it bears on: "vitest, not jest" and "add a test for the cart".
_AREAS = """
    commit commits committing committed co-authored-by amend
    push pushing pushed force-push branch branches rebase
    pr prs pull merge merges squash
    test tests testing spec specs e2e mock mocks fixture fixtures assertions jest vitest mocha rspec pytest unittest
    dependency dependencies deps install package packages library libraries lockfile npm pnpm yarn bun pip uv poetry
    table tables column columns migration migrations schema db database
    sql query queries subqueries orm db database
    endpoint endpoints api route routes handler handlers controller controllers
    log logs logging logger print console.log structlog loguru winston pino
    error errors exception exceptions throw panic unwrap catch failure failures
    date dates timestamp timestamps timezone utc datetime dayjs date-fns luxon
    money price prices amount amounts currency cents
    css style styles styling color colors colour colours tailwind sass scss styled-components
    docs document documentation docstring docstrings readme jsdoc
    format formatter formatting indent indentation lint linter prettier eslint ruff biome
    deploy deploys deployment deploying release releases
    docker dockerfile container containers podman
    script scripts bash shell zsh powershell
    secret secrets credentials password passwords .env
    http fetch axios httpx
    component components react vue svelte
    copy wording text label labels strings spelling translation translations user-facing
"""
_WORDS_OF_AREAS = {f"#{line.split()[0]}": word_set(line) for line in _AREAS.strip().split("\n")}


class Remark(NamedTuple):
    text: str
    is_likely: bool
    """It was nearly taken for an instruction."""


class Subject(NamedTuple):
    """What a prompt is about."""

    terms: set[str]
    needed: int
    """How many of them a remark must share."""

    def calls_for(self, remark: Remark, *, everyday: Set[str] = frozenset()) -> bool:
        """Terms that are `everyday` in the project say nothing, but for the area of a likely remark."""
        shared = self.terms & terms_of(remark.text)
        ignored = everyday - _WORDS_OF_AREAS.keys() if remark.is_likely else everyday
        return len(shared - ignored) >= self.needed


def remarks_in(prompt: str) -> list[Remark]:
    """Only in a short line. More than that describes a task, and what reads like a remark there is a part of it."""
    if len(prompt) > _LONGEST_PROMPT or "\n" in prompt:
        return []
    missed = near_misses(prompt, within=_POSSIBLE)
    return [
        Remark(text, is_likely=short_by < _LIKELY and len(text.split()) <= _MOST_WORDS_IF_LIKELY)
        for text, short_by in missed.items()
        if _could_last(text)
    ]


def _could_last(text: str) -> bool:
    words = words_of(text)
    is_of_today = _TELLS_OF_TODAY.within(words) or re.search(_POINTS_AT_CODE, text)
    return len(words) <= _MOST_WORDS and not is_of_today and bool(terms_of(text))


def tags_for(prompt: str) -> list[str]:
    """None with a private part, since the words that are left may say something else."""
    typed = typed_by_user(prompt)
    return [REMARK] if typed == typed_by_user(prompt, gap="?") and remarks_in(typed) else []


def terms_of(text: str) -> set[str]:
    """The stems of its topic, and its areas, which stand for their own words."""
    words = re.findall(r"\.?\w+(?:[-.]\w+)*", text.lower())
    areas = {name for name, members in _WORDS_OF_AREAS.items() if not members.isdisjoint(words)}
    return areas | (topic_of(text) - _VAGUE - topic_of(" ".join(words_in(areas).intersection(words))))


def words_in(terms: Set[str]) -> set[str]:
    """Those of the areas among `terms`."""
    return {word for term in terms for word in _WORDS_OF_AREAS.get(term, ())}


def subject_for_remarks(prompt: str) -> Subject:
    """A convention matters when something is to be made or done. Other talk has to be much closer to it."""
    terms = terms_of(prompt)
    return Subject(terms, 1 + len(terms) // 10 if _asks_for_work(prompt) else 2 + len(terms) // 6)


def _asks_for_work(prompt: str) -> bool:
    for clause in clauses_of(prompt):
        words = _LEADS_TO_A_REQUEST.after(clause.words)
        if words and words[0] not in _ONLY_LOOKS and (words[0] in VERBS or words[0] in _ALSO_ASKS):
            return words[:2] not in (("do", "we"), ("do", "you"), ("do", "i"), ("do", "not"))
    return False
