"""The rows about what deleting costs everyone else."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle

from benchmarks import full_disk
from benchmarks.load import post_all
from benchmarks.notes import Note, notes
from benchmarks.speed.asking import Answers, percentile
from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from benchmarks.speed.stores import Server

_SECRET = "a secret called qzxjkvw"
_INTERVAL = 0.04
_MOST_IN_FLIGHT = 32
_WRITERS = ("the same process", "a second process")


def erasure(bench: Bench) -> Row:
    """Two servers share a store of 100,000 records. Another user adds to each every 40 ms while one record is deleted
    and `POST /v1/compact` erases it, against 200 adds before. No add waits for an earlier one's reply, so a stall
    counts for every add that it delays. Any 503, or the text in any file afterwards, fails the row.
    """

    def erase(server: Server, _: int) -> int:
        if server.post("/v1/clear", {"user": "default", "project": "secrets"})["cleared"] != 1:
            sys.exit("The record to be erased was not there.")
        server.post("/v1/compact")
        return 1

    return _adds_while(bench, "one deletion is erased from {:,} records", erase, erases=True)


def clear(bench: Bench) -> Row:
    """As `erasure`, while `POST /v1/clear` deletes the 100,000."""

    def clear_all(server: Server, size: int) -> int:
        if (cleared := server.post("/v1/clear", {"user": "large", "all_projects": True})["cleared"]) != size:
            sys.exit(f"{cleared} of {size} records were cleared.")
        return size

    return _adds_while(bench, "{:,} records are cleared", clear_all, erases=False)


def erasure_on_a_full_disk(bench: Bench) -> Row:
    """A store of 10,000 records on a tmpfs whose free space is a third of the database's size. Compaction must refuse
    with `disk_full`, and erase once there is room. It needs `unshare` and user namespaces.
    """
    outcomes = [full_disk.on_a_small_disk(bench.scratch, bench.scaled(10_000, least=500)) for _ in range(bench.repeats)]
    if not all(one.code == "disk_full" and one.erased_later for one in outcomes):
        sys.exit(f"Expected a refusal, and erasure once there was room: {outcomes}")
    before = figure("free before", "MB", (one.free_before / 1e6 for one in outcomes))
    after = figure("free after", "MB", (one.free_after / 1e6 for one in outcomes))
    title = "Free space after erasure is refused on a nearly full disk, against before"
    return Row(targets=[Target(title=title, value=ratio(after, before), bound=0.95)], figures=[before, after])


def _adds_while(bench: Bench, doing: str, delete: Callable[[Server, int], int], *, erases: bool) -> Row:
    """`delete` returns how many records it removed."""
    size, idle_adds = bench.scaled(100_000), bench.scaled(200)
    idle, busy, seconds = [], [], []
    for _ in range(bench.repeats):
        records = ({**note, "user": "large"} for note in notes(size, projects=1))
        store = bench.built(records, size, compact_threshold=0, compact_interval_seconds=0).store
        with store.serving() as first, store.serving() as second, ThreadPoolExecutor(1) as pool:
            first.post("/v1/records", {"project": "secrets", "content": _SECRET})
            first.rest()
            idle.append(_adds((first, second), idle_adds))
            started = time.perf_counter()
            deleting = pool.submit(delete, first, size)
            busy.append(_adds((first, second), 1, until=deleting.done))
            seconds.append(time.perf_counter() - started)
            first.expect(size + 1 - deleting.result() + sum(len(one.seconds) for one in (*idle[-1], *busy[-1])))
            if erases and store.holds(_SECRET):
                sys.exit("The deleted text is still on the disk.")
    row = Row(targets=[], figures=[figure("it took", "s", seconds)])
    for place, writer in enumerate(_WRITERS):
        during = [pair[place] for pair in busy]
        below = percentile(f"{writer}, idle", [pair[place] for pair in idle], 99)
        above = percentile(f"{writer}, meanwhile", during, 99)
        slowest = figure(f"{writer}, meanwhile: the slowest", "ms", (one.milliseconds(100) for one in during))
        title = f"Add p99 in {writer} while {doing.format(size)}, against idle"
        row.targets.append(Target(title=title, value=ratio(above, below), bound=10, at_most=True))
        row.figures += [below, above, slowest]
    return row


def _adds(servers: Sequence[Server], least: int, until: Callable[[], bool] = lambda: True) -> list[Answers]:
    """Other users add to each server on a schedule, `least` times and then `until` that is true.

    No add waits for an earlier one's reply, so one long stall counts for all the adds that it holds up.
    """

    def add(server: Server, note: Note, due: float) -> float:
        run = post_all(f"{server.url}/v1/records", [{**note, "dedup": False}], connections=1)
        if not set(run.statuses) <= {200, 201}:
            sys.exit(f"Expected every add to succeed, but got {dict(run.statuses)}.")
        return time.perf_counter() - due

    sent: list[Future[float]] = []
    with ThreadPoolExecutor(_MOST_IN_FLIGHT) as pool:
        some, start = list(notes(100, projects=1, seed=1)), time.perf_counter()
        for server, note in zip(cycle(servers), cycle(some)):
            if len(sent) >= least * len(servers) and until():
                break
            due = start + len(sent) * _INTERVAL / len(servers)
            time.sleep(max(due - time.perf_counter(), 0))
            sent.append(pool.submit(add, server, note, due))
    return [Answers([one.result() for one in sent[place :: len(servers)]], found=1) for place in range(len(servers))]
