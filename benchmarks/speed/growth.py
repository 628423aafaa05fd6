"""The rows about what a large store costs."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import chain, islice

from benchmarks.add_rate import measure
from benchmarks.notes import Note, Question, notes, questions
from benchmarks.speed.asking import Answers, ask, described, percentile
from benchmarks.speed.bench import FEW_SCOPES, Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from benchmarks.speed.stores import Store
from benchmarks.speed.writes import CONNECTIONS


def store_growth(bench: Bench) -> Row:
    """500 questions a repeat, on ten scopes of the large store and on a store of those ten alone."""
    small, large = bench.of_scopes(FEW_SCOPES), bench.large
    in_both = [note for number in range(FEW_SCOPES) for note in bench.scope(number)]
    title = (
        f"Lookup p95 in a scope of {bench.scope_size:,}, as the store grows from {small.records:,} to {large.records:,}"
    )
    return _in_turns(bench, (small.store, small.records), (large.store, large.records), in_both, title, bound=1.5)


def scope_growth(bench: Bench) -> Row:
    """500 questions a repeat, on one scope of 10,000 records and on one of 100,000 that begins with them."""
    few, many = len(bench.one_scope), 10 * len(bench.one_scope)
    grown = bench.built(notes(many, projects=1), many).store
    title = f"Lookup p95 as one scope grows from {few:,} to {many:,} records"
    return _in_turns(bench, (bench.one_scope_store, few), (grown, many), bench.one_scope, title, bound=8)


def _in_turns(
    bench: Bench, small: tuple[Store, int], large: tuple[Store, int], in_both: list[Note], title: str, *, bound: float
) -> Row:
    with small[0].serving() as first, large[0].serving() as second:
        first.rest()
        second.rest()
        pairs = [(ask(first.url, asked), ask(second.url, asked)) for asked in bench.rounds(in_both, 500)][1:]
    below = described(f"{small[1]:,} records", [pair[0] for pair in pairs])
    above = described(f"{large[1]:,} records", [pair[1] for pair in pairs])
    target = Target(title=title, value=ratio(above[0], below[0]), bound=bound, at_most=True)
    return Row(targets=[target], figures=below + above)


def all_projects(bench: Bench) -> Row:
    """100 questions of 25 words a repeat, with `all_projects`, on the same 4,000 records in one project and in 2,000.
    Each question is filled up with the words of others.
    """
    records = list(notes(bench.scaled(4_000), projects=1))
    projects = len(records) // 2
    scattered = [{**note, "project": f"project-{number % projects}"} for number, note in enumerate(records)]
    rounds = [
        [one._replace(query=_filled_up([one, *asked[place + 1 :], *asked], 25)) for place, one in enumerate(asked)]
        for asked in bench.rounds(records, 100)
    ]
    stores = [bench.built(some, len(records)).store for some in (records, scattered)]
    with stores[0].serving() as first, stores[1].serving() as second:
        first.rest()
        second.rest()
        cold, *pairs = [[ask(one.url, asked, all_projects=True) for one in (first, second)] for asked in rounds]
    below = described("in one project", [pair[0] for pair in pairs])
    above = described(f"in {projects:,} projects", [pair[1] for pair in pairs])
    firsts = [
        figure(f"{name}: the first after a start", "ms", [answers.seconds[0] * 1000])
        for name, answers in zip(("in one project", f"in {projects:,} projects"), cold, strict=True)
    ]
    title = f"Lookup p95 over all projects, {len(records):,} records in {projects:,} projects against one"
    target = Target(title=title, value=ratio(above[0], below[0]), bound=10, at_most=True)
    return Row(targets=[target], figures=below + above + firsts)


def _filled_up(asked: list[Question], words: int) -> str:
    return " ".join(islice((word for one in asked for word in one.query.split()), words))


def compaction(bench: Bench) -> Row:
    """Lookups without pause while `POST /v1/compact` archives 100,000 records, against 500 before and 500 after. The
    scope being read keeps 10,000 and loses a tenth of the archived ones. Automatic compaction is off.
    """
    due, long_ago = bench.scaled(100_000), (datetime.now(UTC) - timedelta(days=365)).isoformat()
    old = ({**note, "kind": "note", "created_at": long_ago} for note in notes(due, projects=FEW_SCOPES, seed=1))
    total = due + len(bench.one_scope)
    on_request = {"compact_threshold": 0, "compact_interval_seconds": 0}
    bench.built(chain(old, bench.one_scope), total, **on_request).store.save(original := bench.scratch / "due")
    warm_up, *rounds = bench.rounds(bench.one_scope, 500)
    idle: list[Answers] = []
    busy, seconds = [], []
    for asked in rounds:
        with bench.store(**on_request).restored(original).serving() as server, ThreadPoolExecutor(1) as pool:
            server.rest()
            ask(server.url, warm_up)
            before = ask(server.url, asked)
            started = time.perf_counter()
            compacting = pool.submit(server.post, "/v1/compact")
            busy.append(ask(server.url, asked, until=compacting.done))
            seconds.append(time.perf_counter() - started)
            if (archived := compacting.result()["archived"]) != due:
                sys.exit(f"{due} records were due, but {archived} were archived.")
            server.expect(len(bench.one_scope))
            server.rest()
            idle.append(before._replace(seconds=before.seconds + ask(server.url, asked).seconds))
    above, below = described("during compaction", busy, 99), described("idle", idle, 99)
    slowest = figure("during compaction: the slowest", "ms", (answers.milliseconds(100) for answers in busy))
    title = f"Lookup p99 while compaction archives {due:,} records, against idle"
    target = Target(title=title, value=ratio(above[0], below[0]), bound=5, at_most=True)
    return Row(targets=[target], figures=[*below, *above, slowest, figure("the compaction took", "s", seconds)])


def memory(bench: Bench) -> Row:
    """Resident memory of a fresh server on the large store, after 3,000 adds and 1,000 lookups, one in each scope.
    `size` gives it for the server that took the million adds.
    """
    large = bench.large
    everywhere = [questions(list(islice(bench.scope(n), 10)), 1, seed=n)[0] for n in range(bench.scopes)]
    resident, peaks, lookups = [], [], []
    for repeat in range(bench.repeats):
        fresh = notes(bench.scaled(3_000), projects=1, seed=100 + repeat)
        records = [{**note, "project": f"scope-{n % bench.scopes}"} for n, note in enumerate(fresh)]
        with large.store.serving() as server:
            before = server.stats()["records"]
            measure(server.url, records, connections=CONNECTIONS)
            server.rest()
            lookups.append(ask(server.url, everywhere))
            resident.append(server.megabytes())
            peaks.append(server.megabytes("VmHWM"))
            server.expect(before + len(records))
    used = figure(f"after adds and lookups in all {bench.scopes:,} scopes", "MB", resident)
    title = f"Resident memory at {large.records:,} records, no model"
    return Row(
        targets=[Target(title=title, value=used.median, bound=200, at_most=True, unit=" MB")],
        figures=[used, figure("its peak", "MB", peaks), percentile("the first lookup in a scope", lookups, 95)],
    )


def size(bench: Bench) -> Row:
    """The large store on disk: 1,000 scopes of 1,000 records, added in batches, ten records from each scope in turn. It
    includes a day's duplicate claims. On PostgreSQL it is given by table, after `VACUUM ANALYZE`, without the
    write-ahead log.
    """
    large = bench.large
    total = sum(large.sizes.values())
    parts = {part: size for part, size in large.sizes.items() if size >= total / 1_000}
    each = [figure(part, "bytes a record", [size / large.records]) for part, size in {"in all": total, **parts}.items()]
    return Row(targets=[], figures=[*large.figures, figure("on disk", "MB", [total / 1e6]), *each])
