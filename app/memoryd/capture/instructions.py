"""Find the standing instructions in a prompt: what the user wants in every session, and not only in this one.

`typed` sets aside what was pasted, `passages` cuts up the rest, and a linear model scores each passage that `gates`
lets through. A false rule is worse than a missed one, so the threshold is high.
"""

import math
import re
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memoryd.capture import languages
from memoryd.capture.features import Features, features_of
from memoryd.capture.gates import is_marked, is_ruled_out
from memoryd.capture.passages import LONGEST, is_remedy, leans_on, passages_of
from memoryd.capture.subjects import replaces
from memoryd.capture.typed import typed_paragraphs

__all__ = ["MODEL_FILE", "Model", "Passage", "near_misses", "read", "replaces", "standing_instructions"]

MODEL_FILE = Path(__file__).with_name("model.tsv")
"""Sorted lines of a name, a tab and a number: each feature's weight, and the threshold."""

_MARKED = 2.0
"""Added to the score of a passage that says it is meant to last, however unfamiliar the rest of it is."""
_IN_A_TASK = -1.5
"""Added to that of any other in a long text, which describes a task: what reads like a rule there is a condition."""
_LONGEST_REMARK = 400
_MOST_WORDS = 30
_NEARLY = 1.5
"""A passage that falls short by less than this is kept as part of a rule beside it."""
_MOST = 8


class Passage(NamedTuple):
    text: str
    features: Features
    prior: float
    """What its wording adds to the score. Infinite if that decides it."""


class Model(NamedTuple):
    threshold: float
    weight: Callable[[str], float | None]

    def score(self, passage: Passage) -> float:
        """In log odds."""
        return passage.prior + sum((self.weight(name) or 0) * value for name, value in passage.features.items())


def standing_instructions(prompt: str) -> list[str]:
    """Each standing instruction or correction, in the user's own words."""
    rules = [rule for paragraph in read(prompt) for rule in _rules_in(paragraph, _shipped())]
    kept = list(dict.fromkeys(re.sub(r"^(?:oh )?(?:and|but|so|then) ", "", rule) for rule in rules))
    # More than a few at once is a pasted style guide.
    return kept if len(kept) <= _MOST else []


def near_misses(prompt: str, *, within: float) -> dict[str, float]:
    """The passages that are part of no rule, and by how much each falls short of one, if that is `within` this."""
    model = _shipped()
    missed: dict[str, float] = {}
    for paragraph in read(prompt):
        rules = " ".join(_rules_in(paragraph, model))
        missed |= {one.text: model.threshold - model.score(one) for one in paragraph if one.text not in rules}
    return {text: short_by for text, short_by in missed.items() if short_by < within}


def read(prompt: str) -> list[list[Passage]]:
    """The passages of each paragraph that the user typed."""
    paragraphs = [passages_of(sentences) for sentences in typed_paragraphs(prompt)]
    everything = [text for paragraph in paragraphs for text in paragraph]
    return [[_passage(text, everything) for text in paragraph] for paragraph in paragraphs]


def _passage(text: str, everything: Sequence[str]) -> Passage:
    if len(text) <= LONGEST and languages.is_standing(text):
        return Passage(text, {}, math.inf)
    if len(text) > LONGEST or is_ruled_out(text):
        return Passage(text, {}, -math.inf)
    is_long = sum(map(len, everything)) > _LONGEST_REMARK or len(text.split()) > _MOST_WORDS
    return Passage(text, features_of(text, everything), _MARKED if is_marked(text) else _IN_A_TASK * is_long)


def _rules_in(paragraph: list[Passage], model: Model) -> list[str]:
    margins = [model.score(passage) - model.threshold for passage in paragraph]
    rules = {at: passage.text for at, passage in enumerate(paragraph) if margins[at] > 0}
    for at, passage in enumerate(paragraph):
        if not -math.inf < margins[at] <= 0:
            continue
        # Only a whole sentence joins another, so that the rule reads as it was typed.
        is_near, before = margins[at] > -_NEARLY, rules.get(at - 1, "")
        if before.endswith((".", "!")) and (is_near or is_remedy(passage.text, after=before)):
            rules[at - 1] += f" {passage.text}"
        elif is_near and at + 1 in rules and passage.text.endswith((".", "!")):
            rules[at + 1] = f"{passage.text} {rules[at + 1]}"
    if first := min(rules, default=0):
        earlier = [passage.text for passage in paragraph[:first]]
        if len(whole := " ".join([*earlier, rules[first]])) <= LONGEST and leans_on(rules[first], earlier=earlier):
            rules[first] = whole
    return list(rules.values())


@cache
def _shipped() -> Model:
    """It searches the file's lines, since parsing them all would take longer than scoring a prompt does."""
    lines = MODEL_FILE.read_text(encoding="utf-8").split("\n")[:-1]

    def weight(name: str) -> float | None:
        found, _, number = lines[bisect(lines, f"{name}\t") % len(lines)].partition("\t")
        return float(number) if found == name else None

    return Model(weight("threshold") or 0, weight)
