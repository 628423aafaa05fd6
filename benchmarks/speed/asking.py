"""Put questions to any system, and refuse a time that came without real answers."""

import json
import sys
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, NamedTuple

from benchmarks.load import post_all
from benchmarks.notes import Question
from benchmarks.speed.results import Figure, figure

LIMIT = 10

_LEAST_ANSWERED = 0.9
_LEAST_FOUND = 0.1


class Answers(NamedTuple):
    seconds: list[float]
    found: float
    """The share of questions whose own record was among the results."""

    def milliseconds(self, percentile: int) -> float:
        return sorted(self.seconds)[ceil(len(self.seconds) * percentile / 100) - 1] * 1000


def checked(system: str, questions: Sequence[Question], replies: Sequence[tuple[float, list[str]]]) -> Answers:
    """`replies` holds the seconds and contents of each answer, and may go round the questions more than once."""
    answered = sum(bool(contents) for _, contents in replies) / len(replies)
    found = sum(questions[n % len(questions)].source in reply[1] for n, reply in enumerate(replies)) / len(replies)
    # A handful of questions can all miss by chance.
    if answered < _LEAST_ANSWERED or (found < _LEAST_FOUND and len(replies) >= 20):
        sys.exit(f"{system} answered {answered:.0%} of the questions, and found the record of {found:.0%}.")
    return Answers([seconds for seconds, _ in replies], found)


def ask(
    url: str,
    questions: Sequence[Question],
    *,
    until: Callable[[], bool] | None = None,
    why: str = "",
    options_for: Callable[[Question], dict[str, Any]] = lambda _: {},
    **options: object,
) -> Answers:
    """Ask memoryd, one question at a time. With `why`, nearly every answer must have used that signal."""
    bodies = [
        {"project": one.project, "query": one.query, "limit": LIMIT, **options, **options_for(one)} for one in questions
    ]
    replies = _results(f"{url}/v1/lookup", bodies, until)
    if why and sum(any(why in one["why"] for one in found) for _, found in replies) < _LEAST_ANSWERED * len(replies):
        sys.exit(f"memoryd answered without its `{why}` signal.")
    return checked("memoryd", questions, [(took, [one["content"] for one in found]) for took, found in replies])


def ask_mcp_service(url: str, questions: Sequence[Question]) -> Answers:
    replies = _results(f"{url}/api/search", [{"query": one.query, "n_results": LIMIT} for one in questions], None)
    contents = [(took, [one["memory"]["content"] for one in found]) for took, found in replies]
    return checked("mcp-memory-service", questions, contents)


def percentile(name: str, repeats: Sequence[Answers], rank: int) -> Figure:
    return figure(f"{name}: p{rank}", "ms", (answers.milliseconds(rank) for answers in repeats))


def described(name: str, repeats: Sequence[Answers], rank: int = 95) -> list[Figure]:
    """The percentile that counts comes first."""
    found = figure(f"{name}: found the question's record", "%", (answers.found * 100 for answers in repeats))
    return [percentile(name, repeats, rank), percentile(name, repeats, 50), found]


def _results(url: str, bodies: Sequence[object], until: Callable[[], bool] | None) -> list[tuple[float, Any]]:
    run = post_all(url, bodies, connections=1, until=until)
    if set(run.statuses) != {200}:
        sys.exit(f"Expected only replies of 200 from {url}, but got {dict(run.statuses)}.")
    return [(took, json.loads(reply)["results"]) for took, reply in zip(run.latencies, run.replies, strict=True)]
