"""What is asked of every peer. It runs in the peer's environment: a job comes in one JSON file, and goes out in it."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

Note = dict[str, Any]

_BATCH = 32


class Store(Protocol):
    def add(self, note: Note) -> None: ...

    def add_many(self, notes: list[Note]) -> None: ...

    def count(self) -> int: ...

    def search(self, query: str, limit: int) -> list[str]:
        """The content of each result."""


def fill(store: Store, *, notes: list[Note]) -> int:
    """Go on from where an earlier call was interrupted. In order of length, a batch needs little padding."""
    _add_in_batches(store, sorted(notes, key=lambda note: len(note["content"]))[store.count() :])
    return store.count()


def search(store: Store, *, queries: list[str], limit: int) -> list[tuple[float, list[str]]]:
    answers = []
    for query in queries:
        started = time.perf_counter()
        contents = store.search(query, limit)
        answers.append((time.perf_counter() - started, contents))
    return answers


def ingest(store: Store, *, rounds: list[tuple[bool, list[Note]]]) -> dict[str, Any]:
    """Time each round, which is added in bulk or one by one."""
    seconds = []
    for in_bulk, notes in rounds:
        started = time.perf_counter()
        if in_bulk:
            _add_in_batches(store, notes)
        else:
            for note in notes:
                store.add(note)
        seconds.append(time.perf_counter() - started)
    return {"seconds": seconds, "stored": store.count()}


def _add_in_batches(store: Store, notes: list[Note]) -> None:
    for start in range(0, len(notes), _BATCH):
        store.add_many(notes[start : start + _BATCH])


def main(open_store: Callable[[Path, Path], Store]) -> None:
    file, folder, model = map(Path, sys.argv[1:])
    job = json.loads(file.read_bytes())
    verbs: dict[str, Callable[..., object]] = {"fill": fill, "search": search, "ingest": ingest}
    file.write_text(json.dumps(verbs[job.pop("verb")](open_store(folder, model), **job)))
