"""The rows that set memoryd beside other memory stores."""

import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.notes import Note, notes, questions
from benchmarks.peers.environments import MCP_SERVICE, Peer, model_folder
from benchmarks.speed.asking import Answers, ask, described
from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Figure, Row, Target, figure, ratio


def lookup(bench: Bench) -> Row:
    with bench.one_scope_store.serving() as server:
        server.rest()
        ours = [ask(server.url, asked) for asked in bench.common_rounds][1:]
    return _lookup_row(bench, ours, mode="no model", bound=5)


def semantic_lookup(bench: Bench) -> Row:
    with (store := bench.store(embedding_model=model_folder(bench.work))).serving() as server:
        server.add_in_batches(bench.one_scope)
        server.wait_for_embeddings(every=1)
        store.settle(server, len(bench.one_scope))
        ours = [ask(server.url, asked, why="meaning") for asked in bench.common_rounds][1:]
    return _lookup_row(bench, ours, mode="same model", bound=2)


def _lookup_row(bench: Bench, ours: list[Answers], *, mode: str, bound: float) -> Row:
    figures = described(f"memoryd, {mode}, HTTP", ours)
    peers = [described(name, answers) for name, answers in bench.peer_answers.items()]
    lead = min(peer[0].median for peer in peers) / figures[0].median
    title = f"Lookup p95 at {len(bench.one_scope):,} records, {mode}: times faster than the fastest peer"
    return Row(targets=[Target(title=title, value=lead, bound=bound)], figures=sum(peers, figures))


def semantic_adds(bench: Bench) -> Row:
    """Every system gets the same rounds: one to warm up, and two for each repeat, in bulk and one by one."""
    size = bench.scaled(200)
    ways = [True, *[True, False] * bench.repeats]
    rounds = [(in_bulk, list(notes(size, projects=1, seed=1 + seed))) for seed, in_bulk in enumerate(ways)]

    def rates(name: str, seconds: list[float]) -> list[Figure]:
        return [
            figure(f"{name}: {way}", "a second", (size / took for took in seconds[first::2]))
            for way, first in (("in bulk", 1), ("one by one", 2))
        ]

    ours = rates("memoryd, HTTP", _until_embedded(bench, rounds))
    theirs = []
    for peer in bench.peers:
        done = peer.run(Path(tempfile.mkdtemp(dir=bench.scratch)), verb="ingest", rounds=rounds)
        if done["stored"] != size * len(rounds):
            sys.exit(f"{peer.name} was given {size * len(rounds)} records, but holds {done['stored']}.")
        theirs += rates(f"{peer.name}, in-process", done["seconds"])
    lead = max(one.median for one in ours) / max(one.median for one in theirs)
    title = "Records made searchable a second, same model, against the fastest peer"
    return Row(targets=[Target(title=title, value=lead, bound=1.5)], figures=ours + theirs)


def _until_embedded(bench: Bench, rounds: list[tuple[bool, list[Note]]]) -> list[float]:
    seconds = []
    with bench.store(embedding_model=model_folder(bench.work)).serving() as server:
        for in_bulk, records in rounds:
            started = time.perf_counter()
            if in_bulk:
                server.add_in_batches(records)
            else:
                for record in records:
                    server.post("/v1/records", record)
            server.wait_for_embeddings(every=0.05)
            seconds.append(time.perf_counter() - started)
        server.expect(sum(len(records) for _, records in rounds))
        ask(server.url, questions(rounds[-1][1], 20), why="meaning")
    return seconds


def start(bench: Bench) -> Row:
    large, peer = bench.large, Peer(MCP_SERVICE, bench.work)
    empty = Path(tempfile.mkdtemp(dir=bench.scratch))
    peer.run(empty, verb="search", queries=[], limit=1)  # fails if it would start without its model
    ours, theirs = [], []
    with httpx.Client(timeout=120, trust_env=False) as http:
        # The first turn compiles bytecode, and does not count.
        for question in questions(list(bench.scope(0)), 1 + bench.repeats):
            with large.store.serving() as server:
                ask(server.url, [question])
                ours.append(time.perf_counter() - server.launched)
            with peer.serving(empty) as process:
                http.post(f"{process.url}/api/search", json={"query": question.query}).raise_for_status()
                theirs.append(time.perf_counter() - process.launched)
    above = figure(f"memoryd, no model, {large.records:,} records", "s", ours[1:])
    below = figure(f"{MCP_SERVICE}, empty", "s", theirs[1:])
    title = f"Start to first answer at {large.records:,} records, against an empty {MCP_SERVICE}"
    return Row(targets=[Target(title=title, value=ratio(above, below), bound=1, at_most=True)], figures=[above, below])
