"""memoryd's stores for one run: serve one, fill it, check it and weigh it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from filelock import FileLock

from benchmarks.notes import Note
from benchmarks.server import Process, configured, serving_in

BATCH = 1_000

_PATIENCE = 900
# A process's peak memory starts from that of its parent, so the parent has to be small.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:], stdout=open(sys.argv[1], "wb"))
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status)
"""
_TABLE_SIZES = """
    SELECT relname, pg_table_size(relid), pg_indexes_size(relid) FROM pg_stat_user_tables
    ORDER BY pg_total_relation_size(relid) DESC
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """Resident, at the peak."""


class Server:
    """memoryd, over HTTP."""

    def __init__(self, process: Process, http: httpx.Client) -> None:
        self.url, self._pid, self.launched = process
        self._http = http

    def post(self, path: str, body: object = None) -> Any:
        return self._http.post(path, json=body).raise_for_status().json()

    def stats(self) -> Any:
        return self._http.get("/v1/stats").raise_for_status().json()

    def seconds_to_get(self, path: str) -> float:
        return self._http.get(path).raise_for_status().elapsed.total_seconds()

    def add_in_batches(self, records: Iterable[Note]) -> float:
        """The seconds spent waiting for replies, which leave out the making of the records."""
        waiting, seconds = iter(records), 0.0
        while batch := list(islice(waiting, BATCH)):
            reply, took = self._timed("/v1/records/batch", json.dumps({"records": batch}))
            if (added := sum(result["added"] for result in reply["results"])) != len(batch):
                sys.exit(f"Only {added} of a batch of {len(batch)} were added.")
            seconds += took
        return seconds

    def import_lines(self, records: list[Note]) -> float:
        lines = "".join(json.dumps({"format_version": 1, **record}) + "\n" for record in records)
        reply, seconds = self._timed("/v1/import?format=jsonl", lines)
        if reply["imported"] != len(records):
            sys.exit(f"Only {reply['imported']} of {len(records)} lines were imported: {reply['errors'][:3]}")
        return seconds

    def expect(self, records: int) -> None:
        if (stored := self.stats()["records"]) != records:
            sys.exit(f"{records} records were acknowledged, but {stored} are stored.")

    def wait_for_embeddings(self, *, every: float) -> None:
        wait_until(lambda: not self.stats()["pending_embeddings"], "embedding", every=every)

    def rest(self) -> None:
        """Let background work end, so that it slows nothing that is measured next."""

        def is_quiet() -> bool:
            before = self.cpu_seconds()
            time.sleep(0.5)
            return self.cpu_seconds() - before <= 0.05

        wait_until(is_quiet, "its background work", every=0)

    def megabytes(self, field: str = "VmRSS") -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text())[0]) * 1024 / 1e6

    def bytes_written(self) -> int:
        """To any file, whether or not they have reached the disk."""
        return int(re.findall(r"wchar: (\d+)", Path(f"/proc/{self._pid}/io").read_text())[0])

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _timed(self, path: str, text: str) -> tuple[Any, float]:
        content, started = text.encode(), time.perf_counter()
        response = self._http.post(path, content=content, headers={"Content-Type": "application/json"})
        seconds = time.perf_counter() - started
        return response.raise_for_status().json(), seconds


class Store:
    """A state folder under `parent`, and a database of its own if `postgres` is a server's URL."""

    def __init__(self, parent: Path, postgres: str | None, **settings: object) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=parent))
        self._state = self._folder / "state"
        self._settings = settings
        self._database_url = None
        if postgres:
            _sql(postgres, f"CREATE DATABASE {(name := f'bench_{uuid.uuid4().hex}')}")
            self._database_url = self._settings["database_url"] = f"{postgres.rpartition('/')[0]}/{name}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold SQLite's write lock, as another process does during a long write."""
        with FileLock(self._state / "memory.db.write.lock"):
            yield

    @contextmanager
    def serving(self) -> Iterator[Server]:
        with (
            serving_in(self._folder, self._settings) as process,
            httpx.Client(base_url=process.url, timeout=_PATIENCE, trust_env=False) as http,
        ):
            yield Server(process, http)

    def command(self, *arguments: str, output: Path = Path(os.devnull)) -> Usage:
        """Run `memoryd` on the store, which is not being served."""
        environment, started = configured(self._folder, self._settings), time.perf_counter()
        launcher = [sys.executable, "-c", _LAUNCHER, str(output), sys.executable, "-m", "memoryd", *arguments]
        process = subprocess.run(launcher, env=environment, capture_output=True, text=True)
        if process.returncode:
            sys.exit(f"memoryd {arguments[0]} failed: {process.stderr}")
        return Usage(time.perf_counter() - started, *map(float, process.stdout.split()))

    def discard(self, part: str = "") -> None:
        """Delete the state folder, or a folder in it."""
        shutil.rmtree(self._state / part)

    def save(self, place: Path) -> None:
        """Copy a SQLite store that is not being served. An interrupted copy never appears at `place`."""
        copy = shutil.copytree(self._state, self._folder / "copy")
        shutil.rmtree(place, ignore_errors=True)
        copy.rename(place)
        os.sync()

    def restored(self, place: Path) -> "Store":
        shutil.copytree(place, self._state)
        os.sync()
        return self

    def settle(self, server: Server, records: int) -> None:
        """Check that it holds this many records, and wait for what follows a write."""
        server.expect(records)
        if self._database_url:
            _sql(self._database_url, "VACUUM ANALYZE")  # now, and not whenever autovacuum comes
        else:
            self.wait_for_files(records)
        server.rest()

    def wait_for_files(self, records: int) -> None:
        def lines() -> int:
            return sum(map(_count_lines, self._state.glob("files/*/*/memory.jsonl")))

        wait_until(lambda: lines() >= records, "writing the files", every=0.1 + records / 500_000)

    def project_files(self, user: str) -> dict[Path, int]:
        """When each was last written."""
        return {
            path: path.stat().st_mtime_ns for path in (self._state / "projects" / user).rglob("*") if path.is_file()
        }

    def holds(self, text: str) -> bool:
        return any(text.encode() in file.read_bytes() for file in self._state.rglob("*") if file.is_file())

    def bytes_by_part(self) -> dict[str, int]:
        if self._database_url:
            sizes = _sql(self._database_url, _TABLE_SIZES)
            return {
                f"{name}, {part}": size
                for name, *both in sizes
                for part, size in zip(("table", "indexes"), both, strict=True)
            }
        parts = {"the database": "memory.db*", "the JSONL files": "files/*/*/*.jsonl"}
        return {part: sum(file.stat().st_size for file in self._state.glob(names)) for part, names in parts.items()}


def wait_until(done: Callable[[], bool], what: str, *, every: float) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"memoryd has not finished {what} after {_PATIENCE} s.")
        time.sleep(every)


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(piece.count(b"\n") for piece in iter(lambda: file.read(2**20), b""))


def _sql(url: str, statement: str) -> list[Any]:
    import psycopg  # an extra

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []
