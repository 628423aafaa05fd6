"""The rows about adding records."""

import time
from collections.abc import Callable

from benchmarks.add_rate import measure
from benchmarks.load import Run
from benchmarks.notes import Note, notes
from benchmarks.server import running
from benchmarks.speed.bench import FEW_SCOPES, Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from benchmarks.speed.stores import Server, Store

CONNECTIONS = 32

_RATE = "a second"


def adds(bench: Bench) -> Row:
    """10,000 records over 10 projects, each time to a fresh server: singly at 32 connections, in batches of 1,000, and
    as a JSONL import. 1,000 go singly at one connection. The first tenth is not timed. The empty route gets the same
    requests under the same uvicorn and telemetry settings, and does not parse them. It goes through FastAPI's router,
    which memoryd's add skips.
    """
    records = _records(bench)
    few = records[: bench.scaled(1_000)]
    empty, many, one, lags, batches, imports = [], [], [], [], [], []
    for _ in range(bench.repeats):
        with running("benchmarks.empty_route") as url:
            empty.append(measure(url, records, connections=CONNECTIONS))
        with (store := bench.store()).serving() as server:
            many.append(measure(server.url, records, connections=CONNECTIONS))
            if not bench.postgres:
                started = time.perf_counter()
                store.wait_for_files(len(records))
                lags.append(time.perf_counter() - started)
            server.expect(len(records))
        one.append(_add_singly(bench.store(), few, connections=1))
        batches.append(_add_in_bulk(bench.store(), records, Server.add_in_batches))
        imports.append(_add_in_bulk(bench.store(), records, Server.import_lines))

    yardstick = figure("the empty route, 32 connections", _RATE, (run.rate for run in empty))
    together = figure("single adds, 32 connections", _RATE, (run.rate for run in many))
    alone = figure("single adds, one connection", _RATE, (run.rate for run in one))
    bulk = {"Batch add": figure("batch add", _RATE, batches), "JSONL import": figure("JSONL import", _RATE, imports)}
    share = ratio(together, yardstick)
    targets = [Target(title="Adds a second at 32 connections, against the empty route", value=share, bound=0.3)]
    targets += [
        Target(title=f"{way}, against single adds at one connection", value=ratio(fast, alone), bound=4)
        for way, fast in bulk.items()
    ]
    figures = [yardstick, together, alone, *bulk.values()]
    figures.append(figure("the generator, against the empty route", "% of a core", (run.busy * 100 for run in empty)))
    if lags:
        figures.append(figure("the JSONL files were complete after a further", "s", lags))
    return Row(targets=targets, figures=figures)


def adds_when_large(bench: Bench) -> Row:
    """The adds at 32 connections, to ten scopes of the large store and to an empty store."""
    large, empty, full = bench.large, [], []
    for repeat in range(bench.repeats):
        records = _records(bench, seed=1 + repeat)
        empty.append(_add_singly(bench.store(), records, connections=CONNECTIONS).rate)
        full.append(_add_singly(large.store, records, connections=CONNECTIONS).rate)
    above = figure(f"single adds at {large.records:,} records", _RATE, full)
    below = figure("single adds to an empty store", _RATE, empty)
    title = f"Adds a second at {large.records:,} records, against an empty store"
    return Row(targets=[Target(title=title, value=ratio(above, below), bound=0.8)], figures=[above, below])


def _records(bench: Bench, *, seed: int = 0) -> list[Note]:
    """For scopes that the large store has filled."""
    made = notes(bench.scaled(10_000, least=100), projects=FEW_SCOPES, seed=seed)
    return [{**note, "project": str(note["project"]).replace("project", "scope")} for note in made]


def _add_singly(store: Store, records: list[Note], *, connections: int) -> Run:
    with store.serving() as server:
        before = server.stats()["records"]
        server.rest()
        run = measure(server.url, records, connections=connections)
        server.expect(before + len(records))
    return run


def _add_in_bulk(store: Store, records: list[Note], add: Callable[[Server, list[Note]], float]) -> float:
    """Records a second. As with single adds, the first tenth is not timed."""
    split = len(records) // 10
    with store.serving() as server:
        add(server, records[:split])
        seconds = add(server, records[split:])
        server.expect(len(records))
    return (len(records) - split) / seconds
