"""Two replicas on PostgreSQL under mixed load, while one is killed and the database crashes, again and again.

It fails unless every acknowledged write is there exactly once, and a listener that hops between replicas heard each.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from benchmarks.durability.children import PATIENCE_SECONDS, server
from benchmarks.durability.stores import assert_consistent
from benchmarks.notes import notes
from benchmarks.postgres_server import PostgresServer, postgres_server
from memoryd.config import Settings, load_settings


class _Fleet:
    """Stands in for a proxy and a retrying client."""

    def __init__(self, replicas: list[Settings], stack: ExitStack) -> None:
        self.tally: Counter[str] = Counter()
        self._settings, self._stack, self._counting = replicas, stack, threading.Lock()
        self._running = [stack.enter_context(server(one)) for one in replicas]
        self._http = stack.enter_context(httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False))

    def note(self, what: str) -> None:
        with self._counting:
            self.tally[what] += 1

    def kill_and_replace(self, number: int) -> None:
        self._running[number][0].kill()
        self._running[number][0].join()
        self._running[number] = self._stack.enter_context(server(self._settings[number]))

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                reply = self._http.request(method, random.choice(self._running)[1] + path, **options)
                if reply.status_code != 503:
                    return reply.raise_for_status()
                assert reply.headers["Retry-After"]
            self.note("retries")
            time.sleep(0.05)
        raise AssertionError("the replicas did not heal")


def _work(fleet: _Fleet, number: int, stop: threading.Event) -> dict[str, tuple[str, int] | None]:
    """Returns the content and version of each record as last acknowledged, or None once it is deleted."""
    chance, keys, scope = random.Random(number), count(), {"project": f"project-{number % 4}"}
    known: dict[str, tuple[str, int] | None] = {}

    def write(method: str, path: str, body: object = None) -> Any:
        reply = fleet.call(method, path, json=body, headers={"Idempotency-Key": f"{number}-{next(keys)}"})
        fleet.note("acknowledged writes")
        return reply.json()

    for note in notes(2**62, projects=1, seed=number):
        if stop.is_set():
            break
        # Without dedup, so that only the idempotency key keeps a retried add from being stored twice.
        record_id = write("POST", "/v1/records", note | scope | {"dedup": False})["id"]
        known[record_id] = content, _ = str(note["content"]), 1
        found = fleet.call("POST", "/v1/lookup", json=scope | {"query": content, "limit": 20}).json()["results"]
        assert record_id in [one["id"] for one in found], "a replica did not find an acknowledged record"
        if (luck := chance.random()) < 0.3:
            write("PATCH", f"/v1/records/{record_id}", {"content": f"{content} Revised."})
            known[record_id] = f"{content} Revised.", 2
        elif luck < 0.45:
            write("DELETE", f"/v1/records/{record_id}")
            known[record_id] = None
    return known


def _listen(fleet: _Fleet, finished: threading.Event) -> Counter[str]:
    heard, position = Counter[str](), "0"
    while True:
        is_last = finished.is_set()
        reply = fleet.call("GET", "/v1/events?follow=false", headers={"Last-Event-ID": position})
        for line in reply.text.split("\n"):
            if line.startswith("id:"):
                position = line.removeprefix("id:").strip()
            elif line.startswith("data:"):
                heard[json.loads(line.removeprefix("data:"))["record_id"]] += 1
        if is_last:
            return heard
        time.sleep(0.05)


def run(database: PostgresServer, *, rounds: int, clients: int, writes_between: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack, ThreadPoolExecutor(clients + 1) as pool:
        replicas = [
            load_settings(state_dir=Path(folder, name), database_url=database.url, keep_files=False) for name in "ab"
        ]
        fleet, stop, finished = _Fleet(replicas, stack), threading.Event(), threading.Event()
        listener = pool.submit(_listen, fleet, finished)
        workers = [pool.submit(_work, fleet, number, stop) for number in range(clients)]

        def after_more_writes(name: str, disturb: Callable[[], object]) -> None:
            goal = fleet.tally["acknowledged writes"] + writes_between
            while fleet.tally["acknowledged writes"] < goal and not any(one.done() for one in workers):
                time.sleep(0.01)
            disturb()
            fleet.note(name)

        def crash() -> None:
            database.stop(crash=True)
            database.start()

        try:
            for turn in range(rounds):
                after_more_writes("replicas killed", lambda: fleet.kill_and_replace(turn % 2))  # noqa: B023 - run at once
                after_more_writes("database crashes", crash)
            after_more_writes("compactions asked for", lambda: fleet.call("POST", "/v1/compact"))
            stop.set()
            known = {name: state for worker in workers for name, state in worker.result().items()}
        finally:
            stop.set()
            finished.set()
        lines = map(json.loads, fleet.call("GET", "/v1/export").content.split(b"\n")[:-1])
        stored = {line["id"]: (line["content"], line["version"]) for line in lines}
        assert stored == {name: state for name, state in known.items() if state}, "a write was lost or doubled"
        assert listener.result() == {name: state[1] if state else 2 for name, state in known.items()}, "events differ"
        assert_consistent(replicas[0])
        return fleet.tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--rounds", type=int, default=10, help="each kills a replica, then crashes the database")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--writes-between", type=int, default=300, help="acknowledged between two disturbances")
    options = parser.parse_args()
    with postgres_server() as database:
        tally = run(database, rounds=options.rounds, clients=options.clients, writes_between=options.writes_between)
    sys.stdout.writelines(f"{times:>9,} {what}\n" for what, times in sorted(tally.items()))
    print("Every acknowledged write is stored once, and was heard once.")


if __name__ == "__main__":
    main()
