"""Mixed load with compaction running. It fails on any error, or if memory or the WAL keeps growing."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.durability.children import server
from benchmarks.durability.stores import assert_consistent, throwaway
from benchmarks.mixed_load import Outcome, mixed_load
from memoryd.config import Settings

GROWTH_ALLOWED = 1.15
SLACK_MB = 8


class Soak(NamedTuple):
    outcome: Outcome
    compactions: int
    megabytes: dict[str, list[float]]
    """The samples of each gauge."""


def watched(
    urls: Sequence[str],
    gauges: dict[str, Callable[[], float]],
    *,
    clients: int,
    seconds: float,
    api_key: str | None = None,
) -> Soak:
    """Sample the gauges and /health as the load runs. Compaction is left to the servers' own settings."""
    samples: dict[str, list[float]] = {name: [] for name in gauges}
    headers, compactions, problems = {"Authorization": f"Bearer {api_key}"} if api_key else {}, set(), []
    with ThreadPoolExecutor(1) as pool, httpx.Client(headers=headers, timeout=120, trust_env=False) as http:
        load = pool.submit(mixed_load, urls, clients=clients, seconds=seconds, api_key=api_key)
        while not wait([load], timeout=min(0.5, seconds / 10)).done:
            for name, gauge in gauges.items():
                samples[name].append(gauge())
            problems += [problem for url in urls for problem in http.get(f"{url}/health").json()["problems"]]
            compactions.add(http.get(f"{urls[0]}/v1/stats", params={"user": "nobody"}).json()["compacted_at"])
    load.result().errors.update(problems)
    return Soak(load.result(), len(compactions - {None}), samples)


def own_server(settings: Settings, *, clients: int, seconds: float) -> Soak:
    with server(settings) as (process, url):
        gauges: dict[str, Callable[[], float]] = {"WAL": partial(_size, settings.state_dir / "memory.db-wal")}
        if sys.platform == "linux":
            gauges["memory"] = partial(_resident, process.pid)
        soak = watched([url], gauges, clients=clients, seconds=seconds)
        process.terminate()
        process.join(120)
    assert_consistent(settings)
    return soak


def peaks(samples: Sequence[float]) -> list[float]:
    """Of each third of the run."""
    return [max(samples[len(samples) * third // 3 : len(samples) * (third + 1) // 3], default=0) for third in range(3)]


def levels_off(samples: Sequence[float]) -> bool:
    *earlier, last = peaks(samples)
    return last <= max(earlier) * GROWTH_ALLOWED + SLACK_MB


def _size(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_size / 1e6
    return 0


def _resident(pid: int | None) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--url", action="append", help="a running server, with MEMORY_API_KEY; repeat for replicas")
    parser.add_argument("--pid", action="append", type=int, default=[], help="with --url: a process to watch, on Linux")
    options, started = parser.parse_args(), time.monotonic()
    if options.url:
        gauges: dict[str, Callable[[], float]] = {f"memory of {pid}": partial(_resident, pid) for pid in options.pid}
        urls, key = [url.rstrip("/") for url in options.url], os.environ.get("MEMORY_API_KEY")
        soak = watched(urls, gauges, clients=options.clients, seconds=options.seconds, api_key=key)
    else:
        with throwaway() as settings:
            often = settings.model_copy(update={"compact_interval_seconds": 15})
            soak = own_server(often, clients=options.clients, seconds=options.seconds)
    for name, latencies in sorted(soak.outcome.latencies.items()):
        p50, p99 = statistics.median(latencies), sorted(latencies)[len(latencies) * 99 // 100]
        print(f"{name:8} {len(latencies):>9,} requests   p50 {p50 * 1e3:6.0f} ms   p99 {p99 * 1e3:6.0f} ms")
    for name, samples in soak.megabytes.items():
        print(f"{name}, peak in each third of the run: {', '.join(f'{peak:.1f}' for peak in peaks(samples))} MB")
    print(
        f"{soak.compactions} compactions and {soak.outcome.errors.total()} errors in {time.monotonic() - started:.0f} s"
    )
    faults = [f"{times} x {error}" for error, times in soak.outcome.errors.most_common(20)]
    faults += [f"{name} has not levelled off" for name, samples in soak.megabytes.items() if not levels_off(samples)]
    faults += ["no compaction ran"] * (not soak.compactions)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
