"""The rows that set memoryd beside other memory stores."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path

import httpx

from benchmarks.notes import Note, Question, notes, questions
from benchmarks.peers.environments import MCP_SERVICE, MODEL, Peer, model_folder
from benchmarks.speed.asking import LIMIT, Answers, ask, ask_mcp_service, checked, described
from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Row, Target, figure, ratio


def lookup(bench: Bench) -> Row:
    """100 questions a repeat, on 10,000 records in one scope, after 20 to warm up. The peers start afresh for each
    repeat, and memoryd stays up. memoryd uses no model here, and the peers embed each question.
    """
    with bench.one_scope_store.serving() as server:
        server.rest()
        return _lookups_in_turns(bench, partial(ask, server.url), mode="no model", bound=5)


def semantic_lookup(bench: Bench) -> Row:
    """As `lookup`, with memoryd using the peers' model."""
    with (store := bench.store(embedding_model=model_folder(bench.work))).serving() as server:
        server.add_in_batches(bench.one_scope)
        server.wait_for_embeddings(every=1)
        store.settle(server, len(bench.one_scope))
        return _lookups_in_turns(bench, partial(ask, server.url, why="meaning"), mode="same model", bound=2)


def _lookups_in_turns(bench: Bench, ask_ours: Callable[[list[Question]], Answers], *, mode: str, bound: float) -> Row:
    stores = {peer: peer.filled(bench.one_scope) for peer in bench.peers}
    warm_up, *rounds = bench.rounds(bench.one_scope, 100)
    answers: dict[str, list[Answers]] = defaultdict(list)
    for asked in rounds:
        ask_ours(warm_up)
        answers[f"memoryd, {mode}, HTTP"].append(ask_ours(asked))
        for peer, store in stores.items():
            replies = peer.run(store, verb="search", queries=[one.query for one in warm_up + asked], limit=LIMIT)
            answers[f"{peer.name}, in-process"].append(checked(peer.name, asked, replies[len(warm_up) :]))
            if peer.name == MCP_SERVICE:
                with peer.serving(store) as process:
                    ask_mcp_service(process.url, warm_up)
                    answers[f"{peer.name}, HTTP"].append(ask_mcp_service(process.url, asked))
    ours, *theirs = (described(name, repeats) for name, repeats in answers.items())
    lead = ratio(min((peer[0] for peer in theirs), key=attrgetter("median")), ours[0])
    title = f"Lookup p95 at {len(bench.one_scope):,} records, {mode}: times faster than the fastest peer"
    return Row(targets=[Target(title=title, value=lead, bound=bound)], figures=sum(theirs, ours))


def semantic_adds(bench: Bench) -> Row:
    """A new store gets 40 records to warm up, 200 in bulk (32 a call for the peers) and 200 singly, each timed until
    the last is embedded. Each system counts with the faster of its bulk and single calls. memoryd then does the same
    with `#8bit`, which is reported apart, since the peers keep the full model.
    """
    size = bench.scaled(200)
    seconds: dict[str, list[list[float]]] = defaultdict(list)
    for repeat in range(bench.repeats):
        made = list(notes(size // 5 + 2 * size, projects=1, seed=1 + repeat))
        rounds = [(True, made[2 * size :]), (True, made[:size]), (False, made[size : 2 * size])]
        seconds["memoryd, HTTP"].append(_until_embedded(bench, rounds, str(model_folder(bench.work))))
        seconds["memoryd, 8-bit model, HTTP"].append(_until_embedded(bench, rounds, f"{MODEL}#8bit"))
        for peer in bench.peers:
            done = peer.run(Path(tempfile.mkdtemp(dir=bench.scratch)), verb="ingest", rounds=rounds)
            if done["stored"] != len(made):
                sys.exit(f"{peer.name} was given {len(made)} records, but holds {done['stored']}.")
            seconds[f"{peer.name}, in-process"].append(done["seconds"])
    figures = [
        figure(f"{name}: {way}", "a second", (size / took[place] for took in repeats))
        for name, repeats in seconds.items()
        for way, place in (("in bulk", 1), ("one by one", 2))
    ]
    ours, in_8_bits, theirs = (max(some, key=attrgetter("median")) for some in (figures[:2], figures[2:4], figures[4:]))
    targets = [
        Target(title=f"Records made searchable a second, {how}, against the fastest peer", value=value, bound=1.5)
        for how, value in (
            ("same model", ratio(ours, theirs)),
            ("8-bit model on our side only", ratio(in_8_bits, theirs)),
        )
    ]
    return Row(targets=targets, figures=figures)


def _until_embedded(bench: Bench, rounds: list[tuple[bool, list[Note]]], model: str) -> list[float]:
    seconds = []
    with bench.store(embedding_model=model).serving() as server:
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
    """From launching the process to its first search reply over HTTP, with bytecode and the disk's cache warm. memoryd
    loads no model here, and mcp-memory-service does.
    """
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
