"""The rows about what sessions cost when they are long, or many."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from benchmarks.speed.asking import Answers, percentile
from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Row, Target, figure, ratio
from benchmarks.speed.stores import Server

_ON_REQUEST = {"compact_threshold": 0, "compact_interval_seconds": 0}
_TURNS = 4


class _Session:
    def __init__(self, server: Server, user: str, ticket: str) -> None:
        self.server = server
        started = {"user": user, "project": "shop", "task": f"Port the modules of {ticket}", "ticket": ticket}
        self.id = server.post("/v1/sessions", started)["session_id"]
        self._numbers = count(1)

    def iterate(self) -> float:
        """The seconds that it took. Each reports a new decision, which the handoff's file must list."""
        number, started = next(self._numbers), time.perf_counter()
        report = {
            "summary": f"Ported module {number} and ran its tests.",
            "completed": [f"module {number}"],
            "decisions": [f"Keep the interface of module {number}, since its callers rely on it."],
            "learnings": [f"The tests of module {number} need a database."],
        }
        reply = self.server.post(f"/v1/sessions/{self.id}/iterations", report)
        if (reply["iteration"], len(reply["written"])) != (number, 2):
            sys.exit(f"Iteration {number} was misnumbered, or its files were not written: {reply['warnings']}")
        return time.perf_counter() - started

    def cost_of(self, iterations: int) -> tuple[float, int]:
        """The server's seconds of CPU and bytes written, until the JSONL files have caught up."""
        cpu, written = self.server.cpu_seconds(), self.server.bytes_written()
        for _ in range(iterations):
            self.iterate()
        self.server.rest()
        return self.server.cpu_seconds() - cpu, self.server.bytes_written() - written


def long_session(bench: Bench) -> Row:
    """The server's CPU time and bytes written (database, JSONL files and project files) for the 40 iterations around a
    session's 100th, and around the 1,100th on another server. Each reports a new decision and a new learning. They are
    sent ten at a time, and counted until the server is at rest. Automatic compaction is off.
    """
    places, each = (bench.scaled(100, least=10), bench.scaled(1_100, least=30)), bench.scaled(10, least=2)
    costs: dict[int, list[tuple[float, float]]] = {place: [] for place in places}
    for _ in range(bench.repeats):
        with bench.store(**_ON_REQUEST).serving() as first, bench.store(**_ON_REQUEST).serving() as second:
            sessions = [_Session(server, "kim", "T-1") for server in (first, second)]
            for session, place in zip(sessions, places, strict=True):
                session.cost_of(place - each * _TURNS // 2)
            turns = [[session.cost_of(each) for session in sessions] for _ in range(_TURNS)]
        for place, some in zip(places, zip(*turns, strict=True), strict=True):
            cpu, written = (sum(column) / (each * _TURNS) for column in zip(*some, strict=True))
            costs[place].append((cpu * 1e3, written / 1e3))
    row = Row(targets=[], figures=[])
    for column, (name, unit) in enumerate((("CPU", "ms"), ("Bytes written", "kB"))):
        early, late = (figure(f"{name} at iteration {n:,}", unit, (one[column] for one in costs[n])) for n in places)
        title = f"{name} for a session's iteration {places[1]:,}, against its iteration {places[0]:,}"
        row.targets.append(Target(title=title, value=ratio(late, early), bound=2, at_most=True))
        row.figures += [early, late]
    return row


def session_erasure(bench: Bench) -> Row:
    """One user has 900 finalized sessions in a project, with their files in the state folder. One decision is deleted,
    and another user iterates without pause while `POST /v1/compact` runs, against 100 iterations before. Every
    iteration must write its files. Automatic compaction is off. Exactly one handoff's file must change.
    """
    total, store = bench.scaled(900, least=max(9, bench.repeats)), bench.store(**_ON_REQUEST)
    idle, busy, seconds, touched = [], [], [], []
    with store.serving() as server, ThreadPoolExecutor(1) as pool:
        finished = [_finished(server, f"T-{number}") for number in range(total)]
        server.post("/v1/compact")
        other = _Session(server, "bo", "B-1")
        for session in finished[: bench.repeats]:
            server.rest()
            before = store.project_files("kim")
            idle.append(Answers([other.iterate() for _ in range(bench.scaled(100))], 1))
            decisions = {"user": "kim", "project": "shop", "session": session, "kinds": ["decision"]}
            if server.post("/v1/clear", decisions)["cleared"] != 1:
                sys.exit("The decision was not deleted.")
            started, compacting = time.perf_counter(), pool.submit(server.post, "/v1/compact")
            busy.append(Answers([other.iterate()], 1))
            while not compacting.done():
                busy[-1].seconds.append(other.iterate())
            compacting.result()
            seconds.append(time.perf_counter() - started)
            changed = {path for path, _ in before.items() ^ store.project_files("kim").items()}
            if not changed or any(path.exists() and b"Keep the interface" in path.read_bytes() for path in changed):
                sys.exit("The deleted decision is still in the project files.")
            touched.append(len(changed))
    above, below = percentile("during compaction", busy, 95), percentile("idle", idle, 95)
    files = figure(f"project files touched, of {len(before):,}", "files", touched)
    after = f"compaction after one deletion among {total:,} sessions"
    return Row(
        targets=[
            Target(title=f"Project files touched by {after}", value=max(touched), bound=1, at_most=True, unit=""),
            Target(
                title=f"Another user's iteration p95 during {after}, against idle",
                value=ratio(above, below),
                bound=5,
                at_most=True,
            ),
        ],
        figures=[
            below,
            above,
            figure("during compaction: the slowest", "ms", (one.milliseconds(100) for one in busy)),
            figure("the compaction took", "s", seconds),
            files,
        ],
    )


def _finished(server: Server, ticket: str) -> str:
    session = _Session(server, "kim", ticket)
    session.iterate()
    server.post(f"/v1/sessions/{session.id}/finalize", {"changes_made": f"Ported the modules of {ticket}."})
    return str(session.id)
