"""Retrieval quality over HTTP: `python -m benchmarks.recall FOLDER`.

It starts a server, imports FOLDER's `records.jsonl` and asks each question in `questions.jsonl`. A question is
`{project, query, evidence, category}`, where `evidence` lists values of `metadata.ref`. Plain BM25 uses memoryd's own
stemming, with k1 1.2 and b 0.75, and no other signal.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import httpx

from benchmarks.server import serving
from memoryd.recall.signals.bm25 import idf
from memoryd.recall.text.terms import document_terms, query_terms

CONTEXT_BUDGET = 1_000

_EMBEDDING_SECONDS = 3_600


class Outcome(NamedTuple):
    """Of one question. All but `reciprocal_rank` are shares of its evidence."""

    recall_at_5: float
    recall_at_10: float
    reciprocal_rank: float
    in_context: float


def read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8-sig") as file:
        yield from (json.loads(line) for line in file if line.strip())


def score(evidence: Sequence[str], ranked: Sequence[str], shown: Sequence[str]) -> Outcome:
    def share(found: Sequence[str]) -> float:
        return sum(ref in found for ref in evidence) / len(evidence)

    first = next((place for place, ref in enumerate(ranked, 1) if ref in evidence), None)
    return Outcome(share(ranked[:5]), share(ranked[:10]), 1 / first if first else 0, share(shown))


def load(http: httpx.Client, records: Path) -> dict[str, str]:
    """Import the records, wait until they are embedded, and return each id's `metadata.ref`."""
    report = http.post("/v1/import", content=records.read_bytes()).raise_for_status().json()
    if report["errors"]:
        raise SystemExit(f"{records}: {report['errors'][0]}")
    deadline = time.monotonic() + _EMBEDDING_SECONDS
    while http.get("/v1/stats").json()["pending_embeddings"]:
        if (problems := http.get("/health").json()["problems"]) or time.monotonic() > deadline:
            raise SystemExit(f"The records were not embedded: {problems or 'timed out'}")
        time.sleep(0.5)
    stored = map(json.loads, http.get("/v1/export").content.splitlines())
    return {record["id"]: record.get("metadata", {}).get("ref", "") for record in stored}


def ask(http: httpx.Client, question: dict[str, Any], refs: dict[str, str]) -> Outcome:
    request = {"project": question["project"], "query": question["query"]}
    results = http.post("/v1/lookup", json=request | {"limit": 10}).raise_for_status().json()["results"]
    context = http.post("/v1/context", json=request | {"budget_tokens": CONTEXT_BUDGET}).raise_for_status().json()
    ranked, shown = [refs[result["id"]] for result in results], [refs[id_] for id_ in context["record_ids"]]
    return score(question["evidence"], ranked, shown)


def measure(folder: Path, **settings: object) -> dict[str, list[Outcome]]:
    with serving(retention_days=0, **settings) as url, httpx.Client(base_url=url, timeout=600, trust_env=False) as http:
        refs = load(http, folder / "records.jsonl")
        return _by_group(folder, lambda question: ask(http, question, refs))


def plain_bm25(folder: Path) -> dict[str, list[Outcome]]:
    """The yardstick: BM25 with k1 1.2 and b 0.75 over memoryd's own terms, and no other signal. It makes no context."""
    projects: dict[str, list[tuple[str, Counter[str]]]] = defaultdict(list)
    for record in read_jsonl(folder / "records.jsonl"):
        projects[record["project"]].append((record["metadata"]["ref"], Counter(document_terms(record["content"]))))
    holders: dict[tuple[str, str], list[tuple[str, float]]] = defaultdict(list)
    for project, records in projects.items():
        mean = fmean(terms.total() for _, terms in records)
        for ref, terms in records:
            norm = 1.2 * (0.25 + 0.75 * terms.total() / mean)
            for term, count in terms.items():
                holders[project, term].append((ref, count * 2.2 / (count + norm)))

    def outcome(question: dict[str, Any]) -> Outcome:
        scores: dict[str, float] = defaultdict(float)
        for term in query_terms(question["query"]):
            for ref, part in (found := holders[question["project"], term]):
                scores[ref] += part * idf(len(found), len(projects[question["project"]]))
        return score(question["evidence"], sorted(scores, key=lambda ref: -scores[ref])[:10], [])

    return _by_group(folder, outcome)


def _by_group(folder: Path, outcome: Callable[[dict[str, Any]], Outcome]) -> dict[str, list[Outcome]]:
    """The outcomes of all questions, and of those in each category and each project."""
    groups = defaultdict(list)
    for question in read_jsonl(folder / "questions.jsonl"):
        if question["evidence"]:
            found = outcome(question)
            for group in ("all", f"category {question.get('category')}", f"project {question['project']}"):
                groups[group].append(found)
    return dict(sorted(groups.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds records.jsonl and questions.jsonl")
    parser.add_argument("--embedding-model", help="as the embedding_model setting")
    parser.add_argument("--bm25", action="store_true", help="measure plain BM25 instead")
    arguments = parser.parse_args()
    for name in ("records.jsonl", "questions.jsonl"):
        if not (arguments.folder / name).is_file():
            parser.error(f"{arguments.folder} has no {name}")
    folder = arguments.folder
    groups = plain_bm25(folder) if arguments.bm25 else measure(folder, embedding_model=arguments.embedding_model)
    headings = ("questions", "recall@5", "recall@10", "MRR", f"in {CONTEXT_BUDGET} tokens")
    print(" " * 28 + "".join(f"{heading:>16}" for heading in headings))
    for name, outcomes in groups.items():
        means = "".join(f"{fmean(column):>16.3f}" for column in zip(*outcomes, strict=True))
        print(f"{name:<28}{len(outcomes):>16}{means}")


if __name__ == "__main__":
    main()
