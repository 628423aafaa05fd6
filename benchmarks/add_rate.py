"""Adds a second over HTTP, beside an empty FastAPI route that gets the same requests."""

import argparse
import os
import platform
import sqlite3
import sys
from collections.abc import Sequence
from statistics import median, quantiles

import httpx

from benchmarks.load import Run, post_all
from benchmarks.notes import notes
from benchmarks.server import running, serving


def measure(url: str, records: Sequence[object], *, connections: int) -> Run:
    """The first tenth of the records warms the server up and is not timed."""
    split = len(records) // 10
    runs = [post_all(f"{url}/v1/records", part, connections=connections) for part in (records[:split], records[split:])]
    statuses = runs[0].statuses + runs[1].statuses
    if statuses != {201: len(records)}:
        sys.exit(f"Expected {len(records)} replies of 201, but got {dict(statuses)}.")
    return runs[1]


def one_repeat(records: Sequence[object], *, connections: int) -> tuple[Run, Run]:
    """One server at a time, so that memoryd's background work never slows the yardstick."""
    with running("benchmarks.empty_route") as url:
        empty = measure(url, records, connections=connections)
    with serving() as url:
        adds = measure(url, records, connections=connections)
        stored = httpx.get(f"{url}/v1/stats", timeout=60, trust_env=False).json()["records"]
    if stored != len(records):
        sys.exit(f"{len(records)} adds were acknowledged, but {stored} are stored.")
    return empty, adds


def describe(name: str, runs: Sequence[Run]) -> str:
    rates = [run.rate for run in runs]
    p50, p99 = (median(quantiles(run.latencies, n=100)[rank - 1] for run in runs) * 1000 for rank in (50, 99))
    return (
        f"{name:<12} {median(rates):>7,.0f} a second ({min(rates):,.0f} to {max(rates):,.0f}), "
        f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, generator at {median(run.busy for run in runs):.0%} of a core"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--records", type=int, default=20_000, help="records in each repeat")
    parser.add_argument("--connections", type=int, default=32, help="requests in flight")
    parser.add_argument("--projects", type=int, default=10, help="projects that the records are spread over")
    parser.add_argument("--repeats", type=int, default=5, help="each starts both servers afresh")
    options = parser.parse_args()
    if options.records < 10 or min(options.connections, options.projects, options.repeats) < 1:
        parser.error("--records must be 10 or more, and the others 1 or more")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}; {options.records:,} records, {options.connections} connections"
    )
    records = list(notes(options.records, projects=options.projects))
    pairs = []
    for repeat in range(1, options.repeats + 1):
        empty, adds = one_repeat(records, connections=options.connections)
        pairs.append((empty, adds))
        print(f"repeat {repeat}: empty route {empty.rate:,.0f}, memoryd {adds.rate:,.0f}, all stored", flush=True)
    ratios = [adds.rate / empty.rate for empty, adds in pairs]
    print(describe("empty route", [empty for empty, _ in pairs]))
    print(describe("memoryd", [adds for _, adds in pairs]))
    print(f"{'ratio':<12} {median(ratios):>7.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
