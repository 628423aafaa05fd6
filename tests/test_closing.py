"""Once `close` returns, nothing touches the state folder: the caller may copy, move or delete it."""

import logging
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.recall.embeddings.runner import Runner
from memoryd.store.sqlite.engine import Sqlite
from memoryd.system import jobs
from memoryd.upkeep.mirror import Mirror


class Stall:
    """Holds a method's first call until released, as a large store or a slow download would."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.release = threading.Event(), threading.Event()
        original = getattr(owner, name)

        def stalled(*arguments, **keywords):
            if not self.reached.is_set():
                self.thread = threading.current_thread()
                self.reached.set()
                self.release.wait(30)
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, name, stalled)


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(jobs, "_LONGEST_WAIT", 0.01)


@pytest.mark.parametrize(
    ("owner", "step"),
    [*(pytest.param(Sqlite, step, marks=pytest.mark.sqlite) for step in ("rebuild", "empty_log")), (Mirror, "_append")],
)
def test_close_waits_for_slow_upkeep(open_memory, monkeypatch, state_dir, caplog, owner, step):
    stall = Stall(monkeypatch, owner, step)
    store = open_memory(background=True, compact_threshold=3)
    store._mirror.follow(wait=30)  # or the first look at the folder may come last, and leave nothing to append
    store.delete(store.add("a secret to erase").id)
    store.add("kept")
    assert stall.reached.wait(30)

    with ThreadPoolExecutor() as pool:
        closing = pool.submit(store.close)
        with pytest.raises(TimeoutError):
            closing.result(timeout=0.5)
        stall.release.set()
        closing.result(timeout=30)

    assert not stall.thread.is_alive()
    assert b"kept" in (state_dir / "files/default/global/memory.jsonl").read_bytes()
    assert not [path for path in state_dir.rglob("*") if path.is_file() and b"secret" in path.read_bytes()]
    assert not [entry for entry in caplog.records if entry.levelno >= logging.WARNING]


def test_an_embedder_left_behind_touches_nothing_and_reports_no_failure(open_memory, monkeypatch, state_dir, caplog):
    monkeypatch.setattr(Runner, "load", lambda self: None)
    stall = Stall(monkeypatch, Runner, "load")
    store = open_memory(background=True, embedding_model="slow/download")
    assert stall.reached.wait(30)

    store.close()
    assert stall.thread.is_alive()
    shutil.rmtree(state_dir)
    stall.release.set()
    stall.thread.join(30)

    assert not state_dir.exists()
    assert not [entry for entry in caplog.records if entry.levelno >= logging.WARNING]
