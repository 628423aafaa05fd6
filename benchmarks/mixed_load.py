"""Clients that add, edit, search and delete through one or more servers of one store, and check what they get back.

Each client keeps a bounded number of records, so the store reaches a steady size. Each request goes to a server chosen
at random, so with replicas every write must be readable from the others at once.
"""

import http.client
import json
import random
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from benchmarks.notes import notes

RECORDS_KEPT = 40
CLIENTS_PER_USER = 8

_TIMEOUT_SECONDS = 120
_IDLE_SECONDS = 2  # well under the five after which uvicorn closes a connection


@dataclass
class Outcome:
    latencies: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: Counter[str] = field(default_factory=Counter)


class _WrongReplyError(Exception):
    pass


class _Line:
    def __init__(self, url: str) -> None:
        kind = http.client.HTTPSConnection if url.startswith("https:") else http.client.HTTPConnection
        self._connection = kind(urlsplit(url).netloc, timeout=_TIMEOUT_SECONDS)
        self._used_at = 0.0

    def send(self, method: str, path: str, body: object, headers: dict[str, str]) -> tuple[int, bytes]:
        if time.monotonic() - self._used_at > _IDLE_SECONDS:
            self.close()
        self._used_at = 0.0
        self._connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        reply = self._connection.getresponse()
        data, self._used_at = reply.read(), time.monotonic()
        return reply.status, data

    def close(self) -> None:
        self._connection.close()


class _Client:
    def __init__(self, lines: Sequence[_Line], headers: dict[str, str], scope: dict[str, str], seed: int) -> None:
        self.outcome = Outcome()
        self._lines, self._headers, self._scope, self._chance = lines, headers, scope, random.Random(seed)
        self._notes = notes(2**62, projects=1, seed=seed)
        self._held: dict[str, dict[str, Any]] = {}
        self._query = "user={user}&project={project}".format(**scope)

    def run(self, until: float) -> Outcome:
        steps = {
            self.add: 30,
            self.patch: 10,
            self.get: 15,
            self.lookup: 25,
            self.context: 8,
            self.page: 10,
            self.export: 2,
        }
        while time.monotonic() < until:
            step = self._chance.choices(list(steps), list(steps.values()))[0] if self._held else self.add
            try:
                step()
            except (_WrongReplyError, OSError, http.client.HTTPException) as error:
                self.outcome.errors[f"{step.__name__}: {type(error).__name__} {error}"] += 1
                time.sleep(0.1)
        return self.outcome

    def call(self, name: str, method: str, path: str, body: object = None) -> bytes:
        started = time.perf_counter()
        status, data = self._chance.choice(self._lines).send(method, path, body, self._headers)
        self.outcome.latencies[name].append(time.perf_counter() - started)
        _require(status < 300, f"{status} {data[:200]!r}")
        return data

    def add(self) -> None:
        """One in five is old enough for the archive."""
        old = self._chance.random() < 0.2
        note = next(self._notes) | self._scope | ({"kind": "note", "created_at": "2020-01-01T00:00:00Z"} if old else {})
        reply = json.loads(self.call("add", "POST", "/v1/records", note))
        _require(reply["added"], "a new record was called a duplicate")
        self._held[reply["id"]] = note
        if len(self._held) > RECORDS_KEPT:
            del self._held[oldest := next(iter(self._held))]
            self.call("delete", "DELETE", f"/v1/records/{oldest}")

    def patch(self) -> None:
        name, change = self._pick(), {"content": next(self._notes)["content"]}
        self.call("patch", "PATCH", f"/v1/records/{name}", change)
        self._held[name] |= change

    def get(self) -> None:
        record = json.loads(self.call("get", "GET", f"/v1/records/{(name := self._pick())}"))
        _require(record["content"] == self._held[name]["content"], "a record is not as it was last written")

    def lookup(self) -> None:
        note = self._held[name := self._pick()]
        reply = json.loads(
            self.call("lookup", "POST", "/v1/lookup", self._scope | {"query": note["content"], "limit": 10})
        )
        _require("created_at" in note or name in [one["id"] for one in reply["results"]], "a record was not found")

    def context(self) -> None:
        self.call("context", "POST", "/v1/context", self._scope | {"query": self._held[self._pick()]["content"]})

    def page(self) -> None:
        self.call("list", "GET", f"/v1/records?{self._query}&limit=20")

    def export(self) -> None:
        lines = self.call("export", "GET", f"/v1/export?{self._query}").split(b"\n")[:-1]
        _require([json.loads(line)["id"] for line in lines] == list(self._held), "the export has other records")

    def _pick(self) -> str:
        return self._chance.choice(list(self._held))


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise _WrongReplyError(fault)


def mixed_load(
    urls: Sequence[str], *, clients: int, seconds: float, api_key: str | None = None, seed: int = 0
) -> Outcome:
    """The records go to new users named `load-...`, and are left there."""
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {api_key}"} if api_key else {})
    run, until, total = uuid.uuid4().hex[:8], time.monotonic() + seconds, Outcome()

    def one_client(number: int) -> Outcome:
        scope = {"user": f"load-{run}-{number // CLIENTS_PER_USER}", "project": f"project-{number}"}
        with ExitStack() as stack:
            lines = [stack.enter_context(closing(_Line(url))) for url in urls]
            return _Client(lines, headers, scope, seed * clients + number).run(until)

    with ThreadPoolExecutor(clients) as pool:
        for outcome in pool.map(one_client, range(clients)):
            total.errors += outcome.errors
            for name, latencies in outcome.latencies.items():
                total.latencies[name] += latencies
    return total
