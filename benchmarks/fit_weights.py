"""Fit the ranker's weights: `python -m benchmarks.fit_weights FOLDER...`. `recall.py` describes the folders.

Every folder counts alike, however many questions it has. In one with several projects, every third project is left out
of the fit, and the table shows how the weights do there. Paste the printed weights into `memoryd/recall/weights.py`.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.recall import read_jsonl
from memoryd import Memory
from memoryd.recall.corpus import Caches, Corpus
from memoryd.recall.relevance import relevance
from memoryd.recall.weights import FITTED, WEIGHTS
from memoryd.schemas.queries import Lookup
from memoryd.store import rows, selection

NAMES = list(WEIGHTS)
CANDIDATES = 80
DEPTHS = (3, 10)
BLUR = 0.05
"""In units of score. Recall moves in jumps; blurring the cut-off keeps the fit from chasing single questions."""
COST = 0.003
"""In recall, of each unit of weight, so that a signal with little to say gets none."""

Numbers = NDArray[np.float64]


class Questions(NamedTuple):
    """Of one folder. The axes are the question, its candidate, and the signal."""

    signals: Numbers
    present: NDArray[np.bool_]
    credit: Numbers
    """The share of the question's evidence that a candidate is."""
    held_out: NDArray[np.bool_]

    def part(self, *, held_out: bool) -> "Questions":
        return Questions(*(column[self.held_out == held_out] for column in self))

    def scores(self, weights: Numbers) -> Numbers:
        return np.where(self.present, self.signals @ weights, -np.inf)

    def recall(self, weights: Numbers, depth: int) -> float:
        first = np.argsort(-self.scores(weights), kind="stable")[:, :depth]
        return float(np.take_along_axis(self.credit, first, 1).sum(1).mean()) if len(first) else np.nan

    def blurred_recall(self, weights: Numbers) -> float:
        scores = self.scores(weights)
        ordered = -np.sort(-np.maximum(scores, -1))
        cuts = (ordered[:, depth - 1 : depth + 1].mean(1, keepdims=True) for depth in DEPTHS)
        return fmean((self.credit * (1 + np.tanh((scores - cut) / BLUR)) / 2).sum(1).mean() for cut in cuts)


def measured(memory: Memory, folder: Path) -> Questions:
    """Each question's best candidates under today's weights, with their signals before weighing."""
    asked = [question for question in read_jsonl(folder / "questions.jsonl") if question["evidence"]]
    projects = sorted({question["project"] for question in asked})
    signals = np.zeros((len(asked), CANDIDATES, len(NAMES)))
    present, credit = np.zeros(signals.shape[:2], bool), np.zeros(signals.shape[:2])
    caches, meaning = Caches(), memory._embedder.similarity if memory._embedder else None
    with memory._store.read() as tx:
        refs: dict[int, object] = {}
        for index, question in enumerate(asked):
            chosen = selection.choose(tx, Lookup(project=question["project"]), {})
            corpus = Corpus(tx, caches, chosen.scope_ids, archived=False)
            found = relevance(corpus, question["query"], now=tx.moment, meaning=meaning)
            table = np.transpose([found.signals.get(name, corpus.zeros()) for name in NAMES])
            matched = np.flatnonzero(found.matched)[::-1]  # ties go to the newest
            best = matched[np.argsort(-table[matched] @ list(WEIGHTS.values()), kind="stable")[:CANDIDATES]]
            seqs = corpus.column("seq")[best].tolist()
            unread = rows.by_seqs(tx, [seq for seq in seqs if seq not in refs])
            refs |= {seq: one.record.metadata.get("ref") for seq, one in unread.items()}
            signals[index, : len(best)], present[index, : len(best)] = table[best], True
            credit[index, : len(best)] = [
                (refs[seq] in question["evidence"]) / len(question["evidence"]) for seq in seqs
            ]
    return Questions(signals, present, credit, np.array([projects.index(one["project"]) % 3 == 2 for one in asked]))


def fit(sets: Sequence[Questions], start: Numbers, free: Sequence[str]) -> Numbers:
    """Move one weight at a time for as long as that helps. None goes below zero, so `why` stays a list of reasons."""

    def quality(weights: Numbers) -> float:
        return sum(one.blurred_recall(weights) for one in sets) - COST * float(weights.sum())

    weights, best = start, quality(start)
    for step in (0.2, 0.1, 0.05, 0.05):
        for name, change in product(free, (step, -step)):
            while (value := quality(tried := np.maximum(weights + change * np.equal(NAMES, name), 0))) > best:
                weights, best = tried, value
    return weights


def report(sets: dict[str, Questions], today: Numbers, fitted: Numbers, free: Sequence[str]) -> Iterator[str]:
    yield f"{'recall@10, fitted on / held out':<32}" + "".join(f"{name:>16}" for name in sets)
    variants = {"today's weights": today, "fitted": fitted}
    variants |= {f"fitted, without {name}": np.where(np.equal(NAMES, name), 0, fitted) for name in free}
    for title, weights in variants.items():
        pairs = ([one.part(held_out=held).recall(weights, 10) for held in (False, True)] for one in sets.values())
        yield f"{title:<32}" + "".join(f"{seen:>10.3f}/{unseen:<5.3f}" for seen, unseen in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each holds records.jsonl and questions.jsonl")
    parser.add_argument("--embedding-model", help="fit the weight of `meaning` alone, with this model")
    arguments = parser.parse_args()
    sets = {}
    for folder in arguments.folders:
        settings = {"embedding_model": arguments.embedding_model, "retention_days": 0, "keep_files": False}
        with tempfile.TemporaryDirectory() as state, Memory(state_dir=state, database_url=None, **settings) as memory:
            memory.import_(folder / "records.jsonl")
            while memory.stats().pending_embeddings and not memory.health().problems:
                time.sleep(0.5)
            sets[folder.name] = measured(memory, folder)
    free = ["meaning"] if arguments.embedding_model else [name for name in FITTED if name != "meaning"]
    today = np.array(list(WEIGHTS.values()))
    fitted = fit([one.part(held_out=False) for one in sets.values()], today, free)
    print(*report(sets, today, fitted, free), sep="\n")
    print(*(f'    "{name}": {fitted[NAMES.index(name)]:.2f},' for name in FITTED), sep="\n")


if __name__ == "__main__":
    main()
