"""What a call costs follows its own work. Rows and files are counted, never time."""

import os
from collections import Counter
from contextlib import contextmanager

import pytest

from memoryd.errors import InvalidInputError
from memoryd.project.placing import Root
from memoryd.store.transaction import Reading
from memoryd.work import project_files


@pytest.fixture
def counted(monkeypatch):
    """Counts the statements run, the rows that they return, and the names that folders are listed for."""

    @contextmanager
    def count():
        counts, rows, listdir = Counter(), Reading.rows, os.listdir

        def counting_rows(*arguments, **values):
            found = rows(*arguments, **values)
            counts.update(statements=1, rows=len(found))
            return found

        def counting_listdir(path):
            counts.update(names=len(found := listdir(path)))
            return found

        with monkeypatch.context() as patch:
            patch.setattr(Reading, "rows", counting_rows)
            patch.setattr(os, "listdir", counting_listdir)
            yield counts

    return count


def lengthen(memory, session, numbers):
    kinds = ("iteration", "decision")
    records = [{"kind": kind, "content": f"{kind} {n}", "iteration": n} for n in numbers for kind in kinds]
    memory.add_batch([{**record, "session": session} for record in records])


def handoff_page(state_dir):
    return (state_dir / "projects/default/global/.ralph/memory/sessions/session-001.md").read_text(encoding="utf-8")


def test_a_late_iteration_reads_no_more_than_an_early_one(open_memory, tmp_path, counted):
    memory = open_memory(default_project_root=tmp_path)
    session = memory.sessions.start().session_id
    notes, costs = tmp_path / ".ralph/memory", []
    for folder in ("iterations", "archive"):
        (notes / folder).mkdir(parents=True)
    lengthen(memory, session, range(1, 60))
    for _ in range(21):
        memory.sessions.iterate(session)
    for more in (range(100, 101), range(200, 400)):
        lengthen(memory, session, more)
        for number in more:
            (notes / f"archive/phase-building-{number}.md").touch()
        memory.sessions.iterate(session, decisions=[f"first after {more}"])
        with counted() as cost:
            result = memory.sessions.iterate(session, decisions=[f"second after {more}"])
        costs.append(cost)

    assert (result.iteration, len(result.written)) == (401, 2)
    assert costs[0] == costs[1]


def test_an_iteration_sees_what_any_process_changed_since_the_last(memory, open_memory, state_dir):
    other, session = open_memory(keep_files=False), memory.sessions.start().session_id
    memory.sessions.iterate(session, decisions=["deleted", "edited", "moved", "kept"])
    ids = {one.content: one.id for one in other.list(kinds=["decision"]).records}
    other.delete(ids["deleted"])
    other.patch(ids["edited"], content="reworded")
    other.patch(ids["moved"], session="another")
    other.add("theirs", kind="iteration", session=session, iteration=7)

    assert memory.sessions.iterate(session, decisions=["kept", "deleted"]).iteration == 8
    assert "## Key Decisions\n\n- reworded\n- kept\n- deleted\n" in handoff_page(state_dir)


def test_an_iteration_that_was_undone_leaves_nothing_behind(memory, monkeypatch, state_dir):
    def refuse(*_):
        raise InvalidInputError.at("summary", "is refused")

    session = memory.sessions.start().session_id
    memory.sessions.iterate(session)
    with monkeypatch.context() as patch:
        patch.setattr("memoryd.records.change.Changes.revise", refuse)
        with pytest.raises(InvalidInputError):
            memory.sessions.iterate(session, decisions=["undone"], learnings=["undone"])

    assert memory.sessions.iterate(session).iteration == 2
    assert "undone" not in handoff_page(state_dir)


@pytest.mark.sqlite
def test_only_a_lease_on_its_own_folder_keeps_a_file_unwritten(memory, state_dir, monkeypatch):
    monkeypatch.setattr(project_files, "_LEASE_WAIT_SECONDS", 0)
    files = project_files.ProjectFiles(memory._core, keys_made=bool)
    sessions = [memory.sessions.start(user=user).session_id for user in ("kim", "bo")]

    with files._turn(state_dir / "projects/kim/global"):
        results = [memory.sessions.iterate(session) for session in sessions]

    assert [(len(one.written), len(one.files)) for one in results] == [(0, 2), (2, 0)]
    assert not list(state_dir.glob("*project-files*"))


@pytest.mark.parametrize("verb", ["scratch", "context", "related"])
def test_a_read_fetches_no_more_rows_beside_many_that_it_does_not_show(memory, counted, verb):
    session, hub = memory.sessions.start().session_id, memory.add("the hub").id
    memory.scratch.put(session, "plan", [1])
    read = {
        "scratch": lambda: memory.scratch.list(session).values,
        "context": lambda: memory.context("hub", current_session=session).text,
        "related": lambda: memory.related(hub, limit=5).records,
    }[verb]
    step, costs = {"kind": "iteration", "session": session, "relations": [{"type": "about", "to": hub}]}, []
    for numbers in (range(10), range(10, 100)):
        memory.add_batch([{**step, "content": f"step {number}"} for number in numbers])
        read()  # so that the caches of lookup catch up
        with counted() as cost:
            assert read()
        costs.append(cost)

    assert costs[0] == costs[1]


def test_listing_captured_sessions_takes_no_statement_for_each_exchange(memory, counted):
    exchanges = [{"kind": "exchange", "session": name, "content": f"{name} {n}"} for name in "abc" for n in range(150)]
    ids = [one.id for one in memory.add_batch(exchanges).results]

    with counted() as cost:
        first = memory.sessions.list(limit=2)
    rest = memory.sessions.list(limit=2, cursor=first.next_cursor)

    assert [one.session_id for one in first.sessions + rest.sessions] == [ids[300], ids[150], ids[0]]
    assert rest.next_cursor is None
    assert cost["statements"] < 60


def test_a_list_of_some_kinds_takes_no_statement_for_each_project(memory, counted):
    memory.add_batch([{"content": "a fact", "kind": "fact", "project": f"p{number}"} for number in range(50)])

    with counted() as cost:
        assert len(memory.list(all_projects=True, kinds=["fact"]).records) == 50

    assert cost["statements"] < 10


def test_the_board_counts_finished_tasks_without_fetching_them(memory, counted):
    done = [{"kind": "task", "title": f"t{n}", "status": "done", "assignee": "ab"[n % 2]} for n in range(100)]
    ids = [one.id for one in memory.add_batch(done).results]
    memory.add("replaces it", relations=[{"type": "supersedes", "to": ids[99]}])

    with counted() as cost:
        board = memory.tasks.board(limit=2)
    theirs = memory.tasks.board(limit=2, assignee="b")

    assert ([one.id for one in board.columns["done"]], board.counts["done"]) == ([ids[98], ids[97]], 99)
    assert ([one.id for one in theirs.columns["done"]], theirs.counts["done"]) == ([ids[97], ids[95]], 49)
    assert cost["rows"] < 20


def test_a_new_run_reads_none_of_its_tickets_earlier_ones(open_memory, clock, tmp_path, monkeypatch):
    memory, read, paths = open_memory(default_project_root=tmp_path), Root.read, []
    monkeypatch.setattr(Root, "read", lambda root, path: paths.append(path) or read(root, path))
    sessions = [memory.sessions.start(ticket="T").session_id for _ in range(4)]
    for session in sessions:
        clock.advance(seconds=1)
        memory.sessions.finalize(session, idempotency_key=session)

    assert [path for path in paths if "/runs/" in path] == []
    retried = memory.sessions.finalize(sessions[0], idempotency_key=sessions[0])
    amended = memory.sessions.finalize(sessions[1], pr_url="pr")
    assert "syntheticMemory/features/general/T/runs/001/summary.json" in retried.written
    assert "syntheticMemory/features/general/T/runs/002/summary.json" in amended.written
