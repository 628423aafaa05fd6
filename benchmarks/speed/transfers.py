"""The rows about large files and large records."""

import gzip
import json
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import httpx

from benchmarks.notes import notes
from benchmarks.speed.bench import FEW_SCOPES, Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from benchmarks.speed.stores import Usage

_MEGABYTE = 1_000_000


def import_scale(bench: Bench) -> Row:
    """`memoryd import` of 100,000 and of 1,000,000 lines with no ids, in ten projects, each into an empty store, from
    start to exit. `memoryd export` must give them all back. It runs once, whatever `--repeats` says.
    """
    few = bench.scaled(100_000)
    small, large = (_in_and_out(bench, lines) for lines in (few, 10 * few))
    figures = [
        figure(f"{lines:,} lines: {command}{what}", unit, [value])
        for lines, usages in ((few, small), (10 * few, large))
        for command, usage in usages.items()
        for (what, unit), value in zip((("", "s"), (", its CPU", "s"), (", its peak", "MB")), usage, strict=True)
    ]
    title = f"Import of {10 * few:,} lines, against {few:,}"
    growth = large["import"].seconds / small["import"].seconds
    return Row(targets=[Target(title=title, value=growth, bound=11, at_most=True)], figures=figures)


def _in_and_out(bench: Bench, lines: int) -> dict[str, Usage]:
    store, file = bench.store(), bench.scratch / "lines.jsonl"
    with file.open("w", encoding="utf-8") as text:
        text.writelines(json.dumps(record) + "\n" for record in notes(lines, projects=FEW_SCOPES))
    usages = {"import": store.command("import", str(file)), "export": store.command("export", output=file)}
    with file.open("rb") as output:
        if (exported := sum(1 for _ in output)) != lines:
            sys.exit(f"{lines} lines went in, and {exported} came out.")
    file.unlink()
    store.discard()
    return usages


def dense_import(bench: Bench) -> Row:
    """The server's peak memory before and after it refuses one gzipped line of ten million `{}`. That size does not
    follow the scale, since a smaller file would be within the limits.
    """
    packed = gzip.compress(b'{"content":"x","metadata":{"a":[' + b"{}," * 10_000_000 + b"0]}}")
    idle, peaks, seconds = [], [], []
    for _ in range(bench.repeats):
        with bench.store().serving() as server:
            idle.append(server.megabytes("VmHWM"))
            started = time.perf_counter()
            reply = httpx.post(f"{server.url}/v1/import", content=packed, timeout=120, trust_env=False)
            seconds.append(time.perf_counter() - started)
            if reply.status_code != httpx.codes.REQUEST_ENTITY_TOO_LARGE:
                sys.exit(f"The file was not refused as too large: {reply.text[:200]}")
            server.expect(0)
            peaks.append(server.megabytes("VmHWM"))
    above, below = figure("peak after the import", "MB", peaks), figure("peak before it", "MB", idle)
    title = f"Peak memory on {len(packed) // 1000} KB of gzip with ten million values, against idle"
    target = Target(title=title, value=ratio(above, below), bound=1.5, at_most=True)
    return Row(targets=[target], figures=[below, above, figure("refused after", "s", seconds)])


def large_records(bench: Bench) -> Row:
    """The highest peak of five processes, on 400 records of 1 MB, a tenth of it content: the server that adds them, one
    that writes their deleted JSONL files again, `memoryd doctor`, `export`, and a `compact` that archives them all. The
    rest of each record is metadata, which takes no time to index.
    """
    count, long_ago = bench.scaled(400), (datetime.now(UTC) - timedelta(days=365)).isoformat()
    file = bench.scratch / "large.jsonl"
    peaks: dict[str, list[float]] = defaultdict(list)
    for _ in range(bench.repeats):
        store = bench.store(compact_threshold=0, compact_interval_seconds=0)
        with store.serving() as server:
            for note in notes(count, projects=1):
                text = (f"{note['content']} " * (_MEGABYTE // 30))[:_MEGABYTE]
                parts = {"content": text[: _MEGABYTE // 10], "metadata": {"log": text[_MEGABYTE // 10 :]}}
                server.post("/v1/records", {"created_at": long_ago, **parts})
            store.settle(server, count)
            peaks["the server that added them"].append(server.megabytes("VmHWM"))
        store.discard("files")
        with store.serving() as server:
            store.settle(server, count)
            peaks["the server that wrote all the files again"].append(server.megabytes("VmHWM"))
        peaks["doctor"].append(store.command("doctor").megabytes)
        peaks["export"].append(store.command("export", output=file).megabytes)
        if file.stat().st_size < count * _MEGABYTE:
            sys.exit("The export lacks some records.")
        peaks["compact, archiving them all"].append(store.command("compact").megabytes)
        with store.serving() as server:
            server.expect(0)
        file.unlink()
        store.discard()
    figures = [figure(name, "MB", values) for name, values in peaks.items()]
    title = f"Peak memory with {count:,} records of 1 MB: the JSONL files, doctor, export and compaction"
    highest = max(one.median for one in figures)
    return Row(targets=[Target(title=title, value=highest, bound=250, at_most=True, unit=" MB")], figures=figures)
