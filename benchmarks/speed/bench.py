"""One run: its sizes, and the records, stores and peers that its rows share. Each is made when first needed."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.notes import Note, Question, notes, questions
from benchmarks.peers.environments import Peer
from benchmarks.speed.results import Figure, figure
from benchmarks.speed.stores import Store

FEW_SCOPES = 10

_IN_A_ROW = 10


class Built(NamedTuple):
    store: Store
    records: int
    figures: list[Figure]
    sizes: dict[str, int]


@dataclass
class Bench:
    scale: float
    repeats: int
    work: Path
    """Kept between runs."""
    scratch: Path
    peer_names: Sequence[str]
    postgres: str | None = None
    reuse: bool = False
    """Take the large store that an earlier run left in `work`, if there is one."""

    def scaled(self, full: int, *, least: int = 20) -> int:
        return max(least, round(full * self.scale))

    def store(self, **settings: object) -> Store:
        return Store(self.scratch, self.postgres, **settings)

    def built(self, records: Iterable[Note], count: int, **settings: object) -> Built:
        store, started = self.store(**settings), time.perf_counter()
        with store.serving() as server:
            seconds = server.add_in_batches(records)
            store.settle(server, count)
            name = f"filling a store with {count:,}"
            figures = [
                figure(f"{name}: batch adds", "a second", [count / seconds]),
                figure(f"{name}: until all was at rest", "s", [time.perf_counter() - started]),
                figure(f"{name}: resident memory afterwards", "MB", [server.megabytes()]),
            ]
        return Built(store, count, figures, store.bytes_by_part())

    def rounds(self, records: Sequence[Note], each: int) -> list[list[Question]]:
        """Questions to warm up with, and then new ones for each repeat, since a system may cache its answers."""
        counts = [self.scaled(each // 5, least=5), *[self.scaled(each)] * self.repeats]
        return [questions(records, count, seed=seed) for seed, count in enumerate(counts)]

    @cached_property
    def one_scope(self) -> list[Note]:
        """What memoryd and the peers all hold."""
        return list(notes(self.scaled(10_000), projects=1))

    @cached_property
    def one_scope_store(self) -> Store:
        return self.built(self.one_scope, len(self.one_scope)).store

    @property
    def scopes(self) -> int:
        """Of the large store. A smaller scale shrinks both their number and their size."""
        return max(FEW_SCOPES, round(1_000 * self.scale**0.5))

    @property
    def scope_size(self) -> int:
        return max(_IN_A_ROW, round(100 * self.scale**0.5) * _IN_A_ROW)

    def scope(self, number: int) -> Iterator[Note]:
        return (
            {**note, "project": f"scope-{number}"} for note in notes(self.scope_size, projects=1, seed=1_000 + number)
        )

    def of_scopes(self, count: int) -> Built:
        """The scopes take turns to write, so each one's records are scattered through the store, as in use."""
        scopes = [self.scope(number) for number in range(count)]
        turns = (islice(scope, _IN_A_ROW) for _ in range(self.scope_size // _IN_A_ROW) for scope in scopes)
        return self.built((note for turn in turns for note in turn), count * self.scope_size)

    @cached_property
    def large(self) -> Built:
        kept = self.work / f"large-{self.scopes}x{self.scope_size}"
        if self.reuse and kept.exists():
            print(f"Copying {kept}", flush=True)
            store = self.store().restored(kept)
            return Built(store, self.scopes * self.scope_size, [], store.bytes_by_part())
        print(f"Filling {self.scopes:,} scopes with {self.scope_size:,} records each", flush=True)
        built = self.of_scopes(self.scopes)
        if self.work != self.scratch and not self.postgres:
            built.store.save(kept)
        return built

    @cached_property
    def peers(self) -> list[Peer]:
        return [Peer(name, self.work) for name in self.peer_names]
