"""The time to start a session over HTTP, beside a lookup of the same text, in one large project.

The project holds 10,000 generated records, tasks and finished sessions. Figures are medians over 300 texts.
"""

import argparse
import time
from statistics import median
from typing import Any

import httpx

from benchmarks.notes import notes
from benchmarks.server import serving

_EARLIER_SESSIONS = 30
_TASKS = 30
_WARM_UP = 20


def fill(http: httpx.Client, records: list[dict[str, Any]], texts: list[str]) -> None:
    """The records, and enough earlier work that every part of a session's context has something to show."""

    def post(path: str, **body: Any) -> Any:
        return http.post(f"/v1{path}", json=body).raise_for_status().json()

    project = records[0]["project"]
    for start in range(0, len(records), 1_000):
        post("/records/batch", records=records[start : start + 1_000])
    for number in range(_TASKS):
        post("/tasks", project=project, title=texts[number % len(texts)], priority=number % 4)
    for number in range(_EARLIER_SESSIONS):
        text = texts[-number % len(texts)]
        started = post("/sessions", project=project, task=text, ticket=f"T-{number}", feature=f"F-{number % 5}")
        path = f"/sessions/{started['session_id']}"
        post(f"{path}/iterations", summary=text, decisions=[f"Decision {number}: {text}"])
        post(f"{path}/phase", to="planning")
        post(f"{path}/finalize", changes_made=text)
    post("/compact")


def timed(http: httpx.Client, path: str, **body: Any) -> float:
    started = time.perf_counter()
    http.post(path, json=body).raise_for_status()
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--records", type=int, default=10_000, help="in the project")
    parser.add_argument("--pairs", type=int, default=300, help="of one lookup and one start")
    options = parser.parse_args()
    records: list[Any] = list(notes(options.records, projects=1))
    project = records[0]["project"]
    texts = [record["content"].partition(". ")[0] for record in records[: options.pairs + _WARM_UP]]
    with serving() as url, httpx.Client(base_url=url, timeout=600, trust_env=False) as http:
        fill(http, records, texts)
        pairs = [
            (
                timed(http, "/v1/lookup", project=project, query=text),
                timed(http, "/v1/sessions", project=project, task=text, ticket=f"T-{index}", feature=f"F-{index % 5}"),
            )
            for index, text in enumerate(texts)
        ]
    lookup, start = map(median, zip(*pairs[_WARM_UP:], strict=True))
    print(
        f"{options.records:,} records: lookup {lookup:.1f} ms, session start {start:.1f} ms, ratio {start / lookup:.2f}"
    )


if __name__ == "__main__":
    main()
