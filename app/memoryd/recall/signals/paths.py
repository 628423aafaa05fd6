"""Matching by the files a record concerns, and by fingerprint."""

from collections.abc import Sequence

import numpy as np

from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.text import analyzer

EQUAL = 2
ANCESTOR = 1


def path_overlap(corpus: Corpus, paths: Sequence[str]) -> Scores:
    """For each path asked about, 2 if the record names it, or 1 if either is a folder above the other."""
    asked = {
        analyzer.at_path(path): [analyzer.under_folder(path), *map(analyzer.at_path, folders)]
        for path, *folders in map(analyzer.lineage, paths)
    }
    found = corpus.holding([*asked, *(token for related in asked.values() for token in related)])
    overlap = corpus.zeros()
    for same, related in asked.items():
        overlap[np.setdiff1d(np.concatenate([found[token] for token in related]), found[same])] += ANCESTOR
        overlap[found[same]] += EQUAL
    return overlap


def has_fingerprint(corpus: Corpus, fingerprint: str) -> Scores:
    token = analyzer.fingerprint(fingerprint)
    matches = corpus.zeros()
    matches[corpus.holding([token])[token]] = 1
    return matches
