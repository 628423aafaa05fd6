"""The row about syncing a project through a folder."""

import sys
import time
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from memoryd import Memory


def sync(bench: Bench) -> Row:
    """One store of 10,000 records syncs into an empty folder and a second store from it. Each syncs again with nothing
    new, and then one edit travels. All is in this process, since the second that a command takes to start would hide
    the rest.
    """
    repeats = [_once(bench, bench.scratch / f"sync-{number}") for number in range(bench.repeats)]
    figures = {
        name: figure(name, "lines" if "lines" in name else "s", (one[name] for one in repeats)) for name in repeats[0]
    }
    idle = max(ratio(figures[f"{side}: nothing new"], figures[f"{side}: first"]) for side in ("sending", "receiving"))
    title = f"A sync with nothing new against the first, at {len(bench.one_scope):,} records"
    changed = figures["lines that one edit adds to the folder"].median
    targets = [
        Target(title=title, value=idle, bound=0.1, at_most=True),
        Target(title="Lines that one edit adds to the folder", value=changed, bound=1, at_most=True, unit=""),
    ]
    return Row(targets=targets, figures=list(figures.values()))


def _once(bench: Bench, place: Path) -> dict[str, float]:
    folder, project, found = place / "folder", str(bench.one_scope[0]["project"]), dict[str, float]()

    def lines() -> set[bytes]:
        return {line for path in folder.rglob("*.jsonl") for line in path.read_bytes().splitlines()}

    def timed(name: str, memory: Memory) -> None:
        started = time.perf_counter()
        memory.sync_folder(folder)
        found[name] = time.perf_counter() - started

    with (
        Memory(state_dir=place / "ann", user="ann", project=project, background=False) as ann,
        Memory(state_dir=place / "bob", user="bob", project=project, background=False) as bob,
    ):
        for start in range(0, len(bench.one_scope), 1_000):
            ann.add_batch([dict(note) for note in bench.one_scope[start : start + 1_000]])
        for side, memory in (("sending", ann), ("receiving", bob)):
            timed(f"{side}: first", memory)
            timed(f"{side}: nothing new", memory)
        before, edited = lines(), bob.patch(bob.list(limit=1).records[0].id, content="An edit.")
        timed("sending: one edit", bob)
        timed("receiving: one edit", ann)
        if ann.get(edited.id).content != edited.content or ann.stats().records != bob.stats().records:
            sys.exit("The two stores differ after syncing.")
    return found | {"lines that one edit adds to the folder": len(lines() - before)}
