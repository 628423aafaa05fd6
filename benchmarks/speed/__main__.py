"""Measure memoryd beside an empty route and its peers. docs/benchmarks.md has the method, and each row prints its own.

A row fails unless every write is acknowledged and then counted in the store, nine in ten questions get results, and one
in ten finds the record that it was made from. `--reuse` is sound only while the schema and the index are unchanged.
"""

import argparse
import inspect
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import SubprocessError

import httpx

from benchmarks.peers.environments import RECIPES
from benchmarks.postgres_server import postgres_server
from benchmarks.speed import (
    against_peers,
    deleting,
    filters,
    growth,
    results,
    sessions,
    sharing,
    syncing,
    transfers,
    writes,
)
from benchmarks.speed.bench import Bench
from benchmarks.speed.chart import chart
from benchmarks.speed.results import Row

# In the order of running: those that add to the large store come last.
ROWS: dict[str, Callable[[Bench], Row]] = {
    "adds": writes.adds,
    "lookup": against_peers.lookup,
    "semantic-lookup": against_peers.semantic_lookup,
    "semantic-adds": against_peers.semantic_adds,
    "scope-growth": growth.scope_growth,
    "filtered-lookup": filters.filtered_lookup,
    "all-projects": growth.all_projects,
    "compaction": growth.compaction,
    "waiting-writes": sharing.waiting_writes,
    "idle-listeners": sharing.idle_listeners,
    "dense-import": transfers.dense_import,
    "large-records": transfers.large_records,
    "import-scale": transfers.import_scale,
    "sync": syncing.sync,
    "long-session": sessions.long_session,
    "session-erasure": sessions.session_erasure,
    "erasure": deleting.erasure,
    "clear": deleting.clear,
    "full-disk": deleting.erasure_on_a_full_disk,
    "size": growth.size,
    "store-growth": growth.store_growth,
    "start": against_peers.start,
    "adds-large": writes.adds_when_large,
    "memory": growth.memory,
}
ON_POSTGRES = (
    "adds",
    "filtered-lookup",
    "all-projects",
    "idle-listeners",
    "clear",
    "size",
    "store-growth",
    "adds-large",
)

_POSTGRES = "postgres/"
_POSTGRES_SETTINGS = {"shared_buffers": "2GB", "max_wal_size": "8GB"}
_DOCS = Path(__file__).parents[2] / "docs"


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=ROWS, metavar="ROW", help=f"measure just these: {', '.join(ROWS)}")
    add("--scale", type=float, default=1, help="a share of the full sizes, such as 0.01 to try it out")
    add("--repeats", type=int, default=3, help="of each measurement (default: 3)")
    add("--work", type=Path, help="keeps the peers, their filled stores and the model between runs")
    add("--reuse", action="store_true", help="copy the large store of the last run under --work, and build none")
    add("--peers", nargs="+", choices=RECIPES, default=list(RECIPES), metavar="PEER", help=f"of {', '.join(RECIPES)}")
    add("--prepare", action="store_true", help="only install and fill the peers, under --work")
    add("--postgres", action="store_true", help=f"measure {', '.join(ON_POSTGRES)} on a throwaway PostgreSQL")
    add("--out", type=Path, help="the folder for benchmarks.json and .svg (default: docs, at full scale only)")
    options = parser.parse_args(arguments)
    if sys.platform != "linux":
        parser.error("this needs Linux, because it watches the server through /proc")
    if not 0 < options.scale <= 1 or options.repeats < 1:
        parser.error("--scale must be above 0 and at most 1, and --repeats 1 or more")
    if (options.prepare or options.reuse) and not options.work:
        parser.error("--prepare and --reuse need --work")
    if options.reuse and options.postgres:
        parser.error("--reuse is for SQLite, since the PostgreSQL server is thrown away")
    possible = ON_POSTGRES if options.postgres else tuple(ROWS)
    if others := set(options.only or ()) - set(possible):
        parser.error(f"--postgres does not measure {', '.join(sorted(others))}")
    options.only = [name for name in ROWS if name in (options.only or possible)]
    options.out = options.out or (_DOCS if options.scale == 1 else None)
    return options


def measured(bench: Bench, name: str) -> Row | None:
    """A row that fails must not cost the others their stores."""
    print(f"\n{name}: {inspect.getdoc(ROWS[name])}", flush=True)
    started, conditions = time.monotonic(), results.conditions()
    try:
        row = ROWS[name](bench)
    except (SystemExit, OSError, RuntimeError, SubprocessError, httpx.HTTPError) as error:
        print(f"  FAILED: {error}", flush=True)
        return None
    row.scale, row.conditions = bench.scale, conditions
    for target in row.targets if bench.postgres else ():
        target.title = f"PostgreSQL: {target.title}"
    print(f"{results.details(row)}\n  ({time.monotonic() - started:.0f} s)", flush=True)
    return row


def merge(folder: Path, key: str, row: Row | None) -> dict[str, Row]:
    """A row that failed loses its earlier result too."""
    folder.mkdir(parents=True, exist_ok=True)
    known = {**results.load(folder / "benchmarks.json"), key: row}
    order = [prefix + name for prefix in ("", _POSTGRES) for name in ROWS]
    rows = {name: found for name in order if (found := known.get(name))}
    results.save(folder / "benchmarks.json", rows)
    (folder / "benchmarks.svg").write_text(chart(rows), encoding="utf-8")
    return rows


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    print(results.conditions())
    with ExitStack() as stack:
        if options.work:
            options.work.mkdir(parents=True, exist_ok=True)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=options.work))).resolve()
        postgres = stack.enter_context(postgres_server(**_POSTGRES_SETTINGS)).url if options.postgres else None
        work = (options.work or scratch).resolve()
        bench = Bench(options.scale, options.repeats, work, scratch, options.peers, postgres, options.reuse)
        if options.prepare:
            for peer in bench.peers:
                peer.filled(bench.one_scope)
            return
        failed = []
        for name in options.only:
            row = measured(bench, name)
            rows = merge(options.out or scratch, _POSTGRES + name if postgres else name, row)
            if row is None:
                failed.append(name)
    print(f"\n{results.table(rows)}")
    if failed:
        sys.exit(f"Not measured: {', '.join(failed)}.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    main()
