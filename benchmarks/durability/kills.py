"""Kill a process at random moments while it adds, deletes, imports and compacts, and look at what is left.

The process notes each write in a ledger before it begins and after it is acknowledged. An acknowledged write must be
whole; one that had only begun may be whole or absent; nothing else may be there.
"""

import io
import json
import os
import random
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count as numbers
from pathlib import Path

from benchmarks.durability.children import child, once
from benchmarks.durability.stores import Lines, assert_consistent, exported, in_files, without_timers
from memoryd import Memory
from memoryd.config import Settings

KILLS_PER_STORE = 10
# A kill follows one of these notes, so that it finds each kind of work under way on a machine of any speed.
CUES = ["begin open {}", "end add {}.0", "end add {}.5", "end batch {}.2", "end import {}.0", "end compact {}.0"]
LONGEST_DELAY_SECONDS = 0.5
SIZES = {"add": 1, "batch": 10, "import": 260}
OLD = {"created_at": "2020-01-01T00:00:00Z", "format_version": 2}  # another tool's entry would age from its import


def _texts(verb: str, name: str) -> list[str]:
    return [f"{verb}.{name} {part}" for part in range(SIZES[verb])]


def _import(memory: Memory, name: str) -> None:
    """A third of it is old enough for the archive."""
    lines = (
        {"content": text, "project": f"p{place % 2}", **({} if place % 3 else OLD)}
        for place, text in enumerate(_texts("import", name))
    )
    memory.import_(io.BytesIO("\n".join(map(json.dumps, lines)).encode()))


def _repeat(step: Callable[[str], None], life: int) -> None:
    try:
        for number in numbers():
            step(f"{life}.{number}")
    except BaseException:  # noqa: BLE001 - a thread cannot raise to the parent
        traceback.print_exc()
        os._exit(1)


def work(settings: Settings, ledger: Path, life: int) -> None:
    notes = os.open(ledger, os.O_WRONLY | os.O_APPEND)

    @contextmanager
    def noted(verb: str, name: str) -> Iterator[None]:
        os.write(notes, f"begin {verb} {name}\n".encode())
        yield
        os.write(notes, f"end {verb} {name}\n".encode())

    def add_and_delete(name: str) -> None:
        with noted("add", name):
            added = memory.add(_texts("add", name)[0])
        if name.endswith(("0", "5")):
            with noted("delete", name):
                memory.delete(str(added.id))

    def batch_and_upsert(name: str) -> None:
        with noted("batch", name):
            memory.add_batch([{"content": text} for text in _texts("batch", name)])
        with noted("upsert", name):
            memory.upsert(f"upsert.{name} 0", key=str(life), kind="fact")

    def import_file(name: str) -> None:
        with noted("import", name):
            _import(memory, name)

    def compact(name: str) -> None:
        with noted("compact", name):
            memory.compact()

    with noted("open", str(life)):
        memory = Memory(settings)
    for step in (add_and_delete, batch_and_upsert, import_file):
        threading.Thread(target=_repeat, args=(step, life)).start()
    _repeat(compact, life)


class Seen:
    def __init__(self, path: Path) -> None:
        notes = [line.split() for line in path.read_text().split("\n")[:-1]]
        self.begun, self.ended = (
            {(verb, name) for mark, verb, name in notes if mark == when} for when in ("begin", "end")
        )

    def check(self, stored: Lines) -> None:
        versions = [version for line in stored.values() for version in (*line.get("history", ()), line)]
        texts = Counter(version["content"] for version in versions)
        assert max(texts.values(), default=1) == 1, f"doubled: {texts.most_common(1)}"
        held = Counter(tuple(text.split()[0].split(".", 1)) for text in texts)
        assert held.keys() <= self.begun, f"never written: {held.keys() - self.begun}"
        for verb, name in self.begun:
            if verb in ("add", "batch", "upsert", "import"):
                assert held[verb, name] in self._allowed(verb, name), f"{verb} {name} has {held[verb, name]} records"

    def _allowed(self, verb: str, name: str) -> range | tuple[int, ...]:
        whole = SIZES.get(verb, 1)
        if verb == "add" and ("delete", name) in self.begun:
            return (0,) if ("delete", name) in self.ended else (0, 1)
        if (verb, name) in self.ended:
            return (whole,)
        return range(whole + 1) if verb == "import" else (0, whole)


def _inspect(settings: Settings, ledger: Seen) -> None:
    with Memory(without_timers(settings), background=False) as memory:
        ledger.check(stored := exported(memory))
    assert in_files(settings) == stored
    assert_consistent(settings)


def _finish(settings: Settings, ledger: Seen) -> None:
    """An import that was cut is completed by running it again, and one compaction erases all that was deleted."""
    with Memory(settings, background=False) as memory:
        for verb, name in ledger.begun - ledger.ended:
            if verb == "import":
                _import(memory, name)
                ledger.ended.add((verb, name))
        memory.compact()
    _inspect(settings, ledger)
    everything = b"".join(path.read_bytes() for path in settings.state_dir.rglob("*") if path.is_file())
    left = [name for verb, name in ledger.ended if verb == "delete" and _texts("add", name)[0].encode() in everything]
    assert not left, f"not erased: {left}"


def _kill_once(settings: Settings, path: Path, life: int, chance: random.Random) -> Seen:
    cue = CUES[life % len(CUES)].format(life)
    with child(work, settings, path, life) as process:
        once(lambda: f"{cue}\n" in path.read_text(), process)
        time.sleep(LONGEST_DELAY_SECONDS * chance.random() ** 2)
        assert process.is_alive(), "a write failed"
    return Seen(path)


def run(new_store: Callable[[], AbstractContextManager[Settings]], *, count: int, seed: int) -> Counter[str]:
    chance, tally = random.Random(seed), Counter[str]()
    for first in range(0, count, KILLS_PER_STORE):
        with new_store() as settings, tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "ledger")).touch()
            for life in range(first, min(first + KILLS_PER_STORE, count)):
                ledger = _kill_once(settings, path, life, chance)
                # Looking tidies the store, so half the time the next process meets the crash as it was.
                if chance.random() < 0.5:
                    _inspect(settings, ledger)
            tally.update(f"killed during {verb}" for verb, _ in ledger.begun - ledger.ended)
            tally.update(f"acknowledged {verb}" for verb, _ in ledger.ended)
            _inspect(settings, ledger)
            _finish(settings, ledger)
    return tally
