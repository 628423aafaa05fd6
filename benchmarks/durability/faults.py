"""Make each statement of a write fail in turn. The store must be as it was or as it would be, never in between."""

import io
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from itertools import count as numbers
from typing import Any
from unittest.mock import patch

from benchmarks.durability.stores import Clock, Lines, assert_consistent, exported, in_files, without_timers
from memoryd import Memory
from memoryd.config import Settings
from memoryd.recall.text.analyzer import analyze
from memoryd.store import checks
from memoryd.store.transaction import Reading, Writing
from memoryd.transfer.imports import importing
from memoryd.upkeep import compaction

Write = Callable[[str], object]
"""Takes an idempotency key."""


class InjectedError(Exception):
    pass


@contextmanager
def failing(statement: int) -> Iterator[list[str]]:
    """The statement with this number takes effect and then raises. Yields the names of the calls made."""
    calls: list[str] = []

    def counted(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **values: Any) -> Any:
            result = original(*arguments, **values)
            calls.append(original.__name__)
            if len(calls) == statement:
                raise InjectedError
            return result

        return call

    with ExitStack() as stack:
        for owner, name in ((Reading, "rows"), (Reading, "command"), (Writing, "each"), (Writing, "insert")):
            stack.enter_context(patch.object(owner, name, counted(getattr(owner, name))))
        yield calls


def upsert(memory: Memory, size: int) -> Write:
    first, second = (memory.add(text).id for text in ("an older fact", "another fact"))
    memory.upsert("timeout is 30", key="timeout", relations=[{"type": "about", "to": str(first)}])
    relations: Any = [{"type": "supersedes", "to": second}]
    return lambda key: memory.upsert("timeout is 60", key="timeout", relations=relations, idempotency_key=key)


def finalize(memory: Memory, size: int) -> Write:
    session = memory.sessions.start("ship refunds", ticket="T-1").session_id
    memory.sessions.iterate(session, "wrote the queue", decisions=["use a queue"])
    return lambda key: memory.sessions.finalize(session, changes_made="refunds are queued", idempotency_key=key)


def import_(memory: Memory, size: int) -> Write:
    def load(entries: list[dict[str, Any]], key: str | None = None) -> object:
        return memory.import_(io.BytesIO("\n".join(map(json.dumps, entries)).encode()), idempotency_key=key)

    load([{"id": "0", "content": "as first imported"}])
    related = {"relations": [{"type": "about", "to": "0"}]}
    return partial(load, [{"id": str(n), "content": f"entry {n}"} | (related if n == 1 else {}) for n in range(size)])


def archive(memory: Memory, size: int) -> Write:
    old = Clock().now - timedelta(days=100)
    memory.add_batch([{"content": f"note {n}", "created_at": old} for n in range(size)])
    return lambda key: memory.compact(idempotency_key=key)


WRITES = {"upsert": upsert, "finalize": finalize, "import": import_, "archive": archive}


def _assert_whole(verb: str, old: Lines, new: Lines, now: Lines) -> None:
    changes = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    done = changes[: sum(old.get(name) != now.get(name) for name in changes)]
    at_a_time = {"import": importing._BATCH_ENTRIES, "archive": compaction.BATCH}.get(verb, len(changes))
    assert len(done) == len(changes) or len(done) % at_a_time == 0, f"{len(done)} changes"
    assert now == old | {name: new[name] for name in done}


def inject(settings: Settings, verb: str, *, size: int) -> Counter[str]:
    """After each failure the write is retried under its key, and must then have had exactly one effect."""
    ids, tally = numbers(), Counter[str]()
    with Memory(without_timers(settings), clock=Clock(), new_id=lambda: f"id-{next(ids)}", background=False) as memory:

        def start_over() -> Write:
            nonlocal ids
            memory.clear(user="default", all_projects=True)
            # File numbers outlive a clear.
            memory._store.write(lambda tx: tx.command("DELETE FROM counters WHERE scope_id > 0"))
            ids = numbers()
            return WRITES[verb](memory, size)

        write, old = start_over(), exported(memory)
        write("rehearsal")
        new = exported(memory)
        assert new != old
        for statement in numbers(1):
            write, acknowledged = start_over(), False
            with failing(statement) as calls, suppress(InjectedError):
                acknowledged = write(str(statement)) is not None
            if len(calls) < statement:
                break
            _assert_whole(verb, old, new, now := exported(memory))
            assert now == new or not acknowledged
            with memory._store.read() as tx:
                assert checks.index_agrees(tx, analyze)
                assert checks.inspect_records(tx, analyze) == checks.Inspection(records=len(now))
            tally[
                f"{verb}: left {'the old state' if now == old else 'the new state' if now == new else 'whole batches'}"
            ] += 1
            ids = numbers(sum(name.startswith("id-") for name in now))
            write(str(statement))
            assert exported(memory) == new
    assert in_files(settings) == new
    assert_consistent(settings)
    return tally


def run(new_store: Callable[[], AbstractContextManager[Settings]], *, count: int, seed: int) -> Counter[str]:
    tally: Counter[str] = Counter()
    for verb in WRITES:
        with new_store() as settings:
            tally += inject(settings, verb, size=count)
    return tally
