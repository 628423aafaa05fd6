"""A compaction takes deleted records out of the project files in the state folder, and touches no other file."""

import pytest

from memoryd.project import placing

NOTES = ".ralph/memory"
TICKET = "syntheticMemory/features/general/T"


@pytest.fixture
def memory(migrated, open_memory, monkeypatch):
    monkeypatch.setitem(placing.KEPT, "iter", 2)
    return open_memory(keep_files=True)


@pytest.fixture
def files(state_dir):
    """By path, each file's text and its inode, which changes when it is written again."""
    folder = state_dir / "projects/default/global"
    return lambda: {
        path.relative_to(folder).as_posix(): (path.read_text(encoding="utf-8"), path.stat().st_ino)
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def sessions(memory):
    started = [memory.sessions.start(ticket="T").session_id for _ in range(3)]
    for number, session in enumerate(started):
        memory.sessions.iterate(session, f"step {number}", decisions=[f"decision {number}"])
        memory.sessions.phase(session, "discovery", summary=f"phase {number}")
        memory.sessions.finalize(session, changes_made=f"run {number}")
    return started


def only(memory, session, kind):
    [record] = memory.list(session=session, kinds=[kind]).records
    return record.id


def changed(before, after):
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


@pytest.mark.parametrize(
    ("kind", "number", "paths"),
    [
        ("note", 0, []),
        ("decision", 1, [f"{NOTES}/sessions/session-002.md"]),
        ("iteration", 0, [f"{NOTES}/archive/iter-001.md"]),
        ("handoff", 2, [f"{NOTES}/sessions/session-003.md"]),
        ("phase", 0, [f"{NOTES}/archive/phase-discovery-001.md"]),
        ("run", 0, [f"{TICKET}/runs/001/agent_run.json", f"{TICKET}/runs/001/summary.json"]),
    ],
)
def test_one_deletion_touches_only_the_files_that_held_the_record(memory, sessions, files, kind, number, paths):
    memory.add("a note", session=sessions[0])
    before = files()

    memory.delete(only(memory, sessions[number], kind))
    memory.compact()

    after = files()
    assert changed(before, after) == paths
    assert [path for path in paths if path in after] == (paths if kind == "decision" else [])
    assert ("decision 1" in after[f"{NOTES}/sessions/session-002.md"][0]) == (kind != "decision")


def test_what_a_deleted_session_had_displaced_comes_back(memory, sessions, files):
    memory.delete(sessions[2])
    memory.compact()

    texts = {path: text for path, (text, _) in files().items()}
    assert not any(sessions[2] in text for text in texts.values())
    assert "run 1" in texts[f"{TICKET}/summary.json"]
    assert "phase 1" in texts[f"{NOTES}/phases/discovery.md"]
    assert sorted(path for path in texts if "iter-" in path) == [f"{NOTES}/iterations/iter-00{n}.md" for n in (1, 2)]
    assert f"{TICKET}/.gitignore" in texts


def test_a_decision_that_left_its_session_before_it_was_deleted_leaves_the_handoff(memory, sessions, files):
    decision = only(memory, sessions[0], "decision")
    memory.patch(decision, kind="note", session="elsewhere")
    memory.delete(decision)
    memory.compact()

    assert "decision 0" not in files()[f"{NOTES}/sessions/session-001.md"][0]


def test_a_ticket_with_no_run_left_loses_its_folder_and_a_half_written_file_goes(memory, sessions, files, state_dir):
    folder = state_dir / "projects/default/global"
    for path, (text, _) in files().items():
        parent, _, name = path.rpartition("/")
        (folder / parent / f".{name}.0123.partial").write_text(text, encoding="utf-8")
    for session in sessions:
        memory.delete(only(memory, session, "run"))
    memory.compact()

    assert not (folder / "syntheticMemory").exists()
    assert (len(files()), list(folder.rglob("*.partial"))) == (9, [])


def test_files_that_an_editor_saved_with_a_bom_and_crlf_are_still_known(memory, sessions, files, state_dir):
    before = files()
    for path, (text, _) in before.items():
        (state_dir / "projects/default/global" / path).write_text(text, encoding="utf-8-sig", newline="\r\n")

    memory.delete(only(memory, sessions[0], "decision"))
    memory.compact()

    assert files().keys() == before.keys()
    assert "decision 0" not in files()[f"{NOTES}/sessions/session-001.md"][0]
