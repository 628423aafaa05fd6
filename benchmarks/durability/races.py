"""Four processes make the same claim at the same instant, round after round. Each race must have one winner."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from benchmarks.durability.children import CONTEXT, PATIENCE_SECONDS, child
from benchmarks.durability.stores import assert_consistent, exported, in_files
from memoryd import ConflictError, Memory
from memoryd.config import Settings

RACERS = 4


def _add(memory: Memory, me: str, lap: int, task: str) -> str | None:
    return memory.add(f"note {lap}", author=me).id


def _create(memory: Memory, me: str, lap: int, task: str) -> str | None:
    return memory.upsert("mine", key=f"key {lap}", author=me, expected_version=0).id


def _revise(memory: Memory, me: str, lap: int, task: str) -> str | None:
    return memory.patch(task, author=me, expected_version=1).id


def _claim(memory: Memory, me: str, lap: int, task: str) -> str | None:
    return memory.tasks.claim(task, me).id


# Each returns the id of the record if it won, and the record then bears the winner's name in this field.
RACES = {
    "dedup key": (_add, "author"),
    "new key": (_create, "author"),
    "version": (_revise, "author"),
    "claim": (_claim, "assignee"),
}


def race(settings: Settings, me: str, tasks: list[str], start: Any, results: Any, seed: int) -> None:
    chance, wins = random.Random(f"{seed} {me}"), []
    with Memory(settings) as memory:
        for lap, task in enumerate(tasks):
            for name, (attempt, _) in RACES.items():
                start.wait(PATIENCE_SECONDS)
                time.sleep(chance.uniform(0, 0.001))  # or the last to reach the barrier would always win
                try:
                    won = attempt(memory, me, lap, task)
                except ConflictError:
                    won = None
                if won:
                    wins.append((name, lap, me, won))
    results.put(wins)


def run(new_store: Callable[[], AbstractContextManager[Settings]], *, count: int, seed: int) -> Counter[str]:
    with new_store() as settings, ExitStack() as racers:
        with Memory(settings, background=False) as memory:
            tasks = [memory.tasks.add(f"task {lap}").id for lap in range(count)]
        start, results = CONTEXT.Barrier(RACERS), CONTEXT.Queue()
        for number in range(RACERS):
            racers.enter_context(child(race, settings, f"process {number}", tasks, start, results, seed))
        wins = [win for _ in range(RACERS) for win in results.get(timeout=PATIENCE_SECONDS + count)]
        with Memory(settings, background=False) as memory:
            stored = exported(memory)
        assert sorted(win[:2] for win in wins) == sorted((name, lap) for name in RACES for lap in range(count))
        assert all(stored[won][RACES[name][1]] == me for name, _, me, won in wins)
        assert Counter(line["version"] for line in stored.values()) == {1: 2 * count, 3: count}
        assert in_files(settings) == stored
        assert_consistent(settings)
    return Counter(f"races won by {me}" for _, _, me, _ in wins)
