"""Fit the model that finds standing instructions: `python -m benchmarks.standing.fit [FOLDER]`.

`corpus/` holds model-written and model-labelled prompts, one a line, with «» around each standing instruction. FOLDER
holds further prompts that count as having none: `*.jsonl`, a session a line, as `{"turns": [{"prompt": "..."}]}`. They
move the weights, but only a feature that occurs in the corpus gets one, so none of their text reaches the model's file.

Each file of the corpus is held out in turn, with a block of the sessions. The threshold is the lowest that those scores
allow. The table shows how it does on them, and the model fitted on everything is written into the package.

To correct a misreading, add such prompts to the corpus and fit again. Without FOLDER, the model takes more review
comments and talk of design for rules.
"""

import argparse
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.recall import read_jsonl
from memoryd.capture.features import Features
from memoryd.capture.instructions import MODEL_FILE, Model, Passage, read

CORPUS = Path(__file__).with_name("corpus")
WRITTEN_FOR_THE_FEATURES = ("conventions", "markers", "short")
"""These files were written beside the code, or to mend its misses, so they are fitted on and never measured."""
PENALTY = 1.5
FURTHER_COUNTS = 5
"""How many of the corpus's prompts a further one weighs: they are few, and a false rule there is what matters."""
SMALLEST_WEIGHT = 0.06
"""Smaller ones change few scores, and the hook reads the file on every prompt."""
FALSE_SHARE = 0.0175
"""Of the corpus's prompts without a rule, many of which were written to look like one."""
FALSE_FURTHER = 1

Numbers = NDArray[np.float64]


class Prompt(NamedTuple):
    passages: list[tuple[Passage, bool]]
    """Each with whether it is a standing instruction."""
    has_rule: bool
    is_further: bool

    def score(self, model: Model) -> float:
        """Of its best rule, or of its best passage if it has no rule."""
        scores = (model.score(passage) for passage, is_rule in self.passages if is_rule == self.has_rule)
        return max(scores, default=-math.inf)


def labelled(line: str) -> Prompt:
    text = re.sub("[«»]", "", line)
    rules = [(text.find(rule), len(rule)) for rule in re.findall("«(.*?)»", line)]
    passages = []
    for passage in (passage for paragraph in read(text) for passage in paragraph):
        start = text.find(passage.text)
        shares = [(min(start + len(passage.text), at + size) - max(start, at)) / size for at, size in rules]
        # The lesser part of a rule, such as its reason, is an example of neither kind.
        if not 0.05 < (share := max(shares, default=0)) < 0.5:
            passages.append((passage, share >= 0.5))
    return Prompt(passages, has_rule=bool(rules), is_further=False)


def corpus_file(name: str) -> list[Prompt]:
    return [labelled(line) for line in (CORPUS / f"{name}.txt").read_text(encoding="utf-8").split("\n") if line]


def further_prompts(folder: Path) -> list[list[Prompt]]:
    """For each session."""
    sessions = [session for path in sorted(folder.glob("*.jsonl")) for session in read_jsonl(path)]
    return [[_without_a_rule(turn["prompt"]) for turn in session["turns"]] for session in sessions]


def _without_a_rule(text: str) -> Prompt:
    passages = [(passage, False) for paragraph in read(text) for passage in paragraph]
    return Prompt(passages, has_rule=False, is_further=True)


def fit(prompts: Sequence[Prompt]) -> dict[str, float]:
    """Logistic regression, penalised less for a feature the more it leans to one side (Wang and Manning's NBSVM)."""
    examples: list[tuple[Features, bool, bool]] = [
        (passage.features, is_rule, prompt.is_further)
        for prompt in prompts
        for passage, is_rule in prompt.passages
        if passage.features
    ]
    seen = Counter(name for features, _, is_further in examples if not is_further for name in features)
    places = {name: at for at, name in enumerate(sorted(name for name, times in seen.items() if times > 1))}
    cells = np.array(
        [
            (row, places[name], value)
            for row, (features, _, _) in enumerate(examples)
            for name, value in features.items()
            if name in places
        ]
    )
    rows, columns = cells[:, 0].astype(np.intp), cells[:, 1].astype(np.intp)
    labels = np.array([is_rule for _, is_rule, _ in examples], dtype=float)
    counts = np.array([FURTHER_COUNTS if is_further else 1 for _, _, is_further in examples], dtype=float)
    in_rules, in_others = (np.bincount(columns, side[rows]) + 1 for side in (labels, 1 - labels))
    scales = 0.2 + 0.8 * np.abs(np.log(in_rules / in_rules.sum() * in_others.sum() / in_others))
    values = cells[:, 2] * scales[columns]

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        scores = np.bincount(rows, values * weights[columns], len(examples))
        errors = counts * ((1 + np.tanh(scores / 2)) / 2 - labels)
        total = counts @ (np.logaddexp(0, scores) - labels * scores) + PENALTY / 2 * weights @ weights
        return float(total), np.bincount(columns, values * errors[rows]) + PENALTY * weights

    weights = _minimum(loss, np.zeros(len(places))) * scales
    return {name: round(float(weights[at]), 2) for name, at in places.items() if abs(weights[at]) >= SMALLEST_WEIGHT}


def _minimum(loss: Callable[[Numbers], tuple[float, Numbers]], point: Numbers) -> Numbers:
    """By L-BFGS."""
    value, slope = loss(point)
    history: list[tuple[Numbers, Numbers]] = []
    while np.abs(slope).max() > 0.01:
        step, shares = -slope, []
        for moved, turned in reversed(history):
            shares.append(moved @ step / (moved @ turned))
            step = step - shares[-1] * turned
        for moved, turned in history[-1:]:
            step = step * (moved @ turned) / (turned @ turned)
        for moved, turned in history:
            step = step + (shares.pop() - turned @ step / (moved @ turned)) * moved
        while (reached := loss(point + step))[0] > value + 1e-4 * slope @ step:
            step = step / 2
        history = [*history[-9:], (step, reached[1] - slope)]
        point, (value, slope) = point + step, reached
    return point


def held_out_scores(files: dict[str, list[Prompt]], sessions: list[list[Prompt]]) -> dict[str, list[float]]:
    """Best first, for the corpus's prompts with a rule, those without, and the further ones."""
    measured = [name for name in files if name not in WRITTEN_FOR_THE_FEATURES]
    folds = [list(files[name]) for name in measured]
    for at, session in enumerate(sessions):
        folds[at * len(folds) // len(sessions)] += session
    always = [prompt for name in files if name not in measured for prompt in files[name]]
    scores: dict[str, list[float]] = {"rules": [], "others": [], "further": []}
    for fold in folds:
        model = Model(0, fit(always + [prompt for other in folds if other is not fold for prompt in other]).get)
        for prompt in fold:
            kind = "further" if prompt.is_further else "rules" if prompt.has_rule else "others"
            scores[kind].append(prompt.score(model))
    return {kind: sorted(found, reverse=True) for kind, found in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    files = {path.stem: corpus_file(path.stem) for path in sorted(CORPUS.glob("*.txt"))}
    sessions = further_prompts(folder) if folder else []
    scores = held_out_scores(files, sessions)
    refused = [scores["others"][int(FALSE_SHARE * len(scores["others"]))], *scores["further"][FALSE_FURTHER:][:1]]
    threshold = math.ceil(max(refused) * 10) / 10
    print("threshold", *(f"{kind:>14}" for kind in scores))
    for tried in (threshold - 1, threshold - 0.5, threshold, threshold + 0.5, threshold + 1):
        passed = (f"{sum(score > tried for score in found)} of {len(found)}" for found in scores.values())
        print(f"{tried:9.1f}", *(f"{cell:>14}" for cell in passed), "chosen" * (tried == threshold))
    weights = fit([prompt for group in (*files.values(), *sessions) for prompt in group])
    lines = (f"{name}\t{number}\n" for name, number in ({"threshold": threshold} | weights).items())
    MODEL_FILE.write_text("".join(sorted(lines)), encoding="utf-8")


if __name__ == "__main__":
    main()
