"""Matching by the files a record concerns, and by fingerprint."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np

from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.text import analyzer

EQUAL = 2
"""The record names the path."""
ANCESTOR = 1
"""One of the two is a folder above the other."""
OTHER_ROOT = 0.9
"""One of the two ends with the other, as `/srv/shop/src/cart.ts` does with `src/cart.ts`, or has a `:line`."""


def path_overlap(corpus: Corpus, paths: Sequence[str]) -> Scores:
    """Summed over the paths asked about."""
    asked = {path: _tokens(path, folders) for path, *folders in map(analyzer.lineage, paths)}
    found = corpus.holding(token for grades in asked.values() for tokens in grades.values() for token in tokens)
    overlap = corpus.zeros()
    for grades in asked.values():
        counted = np.empty(0, np.intp)
        for grade, tokens in grades.items():
            rows = np.setdiff1d(np.concatenate([found[token] for token in tokens]), counted)
            overlap[rows] += grade
            counted = np.concatenate([counted, rows])
    return overlap


def _tokens(path: str, folders: Sequence[str]) -> dict[float, list[str]]:
    tails = analyzer.tails(path)
    if len(tails) > 1 and not PureWindowsPath(path).root:
        tails.pop()  # `README.md` is not `docs/README.md`, though it may be `/srv/shop/README.md`
    above = [tail for folder in folders for tail in analyzer.tails(folder)[1:-1]]
    return {
        EQUAL: [analyzer.at_path(path)],
        ANCESTOR: [analyzer.under_folder(path), *map(analyzer.at_path, folders)],
        OTHER_ROOT: [
            analyzer.ends_with(tails[0]),
            *map(analyzer.at_path, tails),
            *map(analyzer.near_path, tails),
            *map(analyzer.at_path, above),
        ],
    }


def has_fingerprint(corpus: Corpus, fingerprint: str) -> Scores:
    token = analyzer.fingerprint(fingerprint)
    matches = corpus.zeros()
    matches[corpus.holding([token])[token]] = 1
    return matches
