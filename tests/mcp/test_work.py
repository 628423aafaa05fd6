"""Sessions, their project files, and the board."""

import pytest

from memoryd.mcp.caller import Roots

ITERATION = ".ralph/memory/iterations/iter-001.md"


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "project").mkdir()
    return folder


def test_what_one_session_reports_reaches_the_next(host):
    session = host.call("prepare_agent_task", task="Add refunds", ticket=12)["session_id"]
    assert host.call("report_progress", session_id=session, summary="Read", decisions="Use a queue")["iteration"] == 1
    assert host.call("report_progress", session_id=session, to="building", learnings=[])["closed"] == "discovery"
    resumed = host.call("prepare_agent_task", session_id=session)
    assert (resumed["phase"], resumed["iterations"]) == ("building", 1)
    host.call("finalize_session", session_id=session, changes_made="Refunds are queued")
    prompt = host.call("prepare_agent_task", task="Continue", ticket="12")["prompt"]
    assert "Use a queue" in prompt
    assert "Refunds are queued" in prompt
    assert host.refusal("report_progress", session_id=session, summary="Late").startswith("session_finalized: ")


def test_an_argument_that_the_chosen_verb_would_drop_is_refused(host):
    session = host.call("prepare_agent_task")["session_id"]
    assert "learnings: does not" in host.refusal("report_progress", session_id=session, to="building", learnings="x")
    assert "artifacts: does not" in host.refusal("report_progress", session_id=session, artifacts="x")
    assert "task: does not" in host.refusal("prepare_agent_task", session_id=session, task="x")
    assert "to: does not" in host.refusal("task_update", action="add", title="x", to="done")
    assert "id: is required" in host.refusal("task_update", action="move", to="done")


def test_a_local_server_writes_under_the_root_that_its_caller_named(connect, root):
    host = connect(roots=Roots())
    started = host.call("prepare_agent_task", project_root=str(root))
    reported = host.call("report_progress", session_id=started["session_id"], summary="Read the code")
    assert (started["warnings"], reported["warnings"], reported["files"]) == ([], [], [])
    assert "Read the code" in (root / ITERATION).read_text(encoding="utf-8")


def test_a_stored_root_is_not_written_until_the_caller_names_it(connect, memory, root):
    session = memory.sessions.start(project_root=str(root)).session_id
    host = connect(roots=Roots())
    host.call("prepare_agent_task", session_id=session)
    reported = host.call("report_progress", session_id=session, summary="Read the code")
    assert "pass project_root" in reported["warnings"][-1]
    assert list(root.iterdir()) == []
    written = host.call("finalize_session", session_id=session, project_root=str(root))["written"]
    assert written
    assert all((root / path).is_file() for path in written)


def test_a_relative_root_is_refused_before_anything_is_stored(connect, memory):
    host = connect(roots=Roots())
    for tool in ("prepare_agent_task", "report_progress", "finalize_session"):
        assert "must be an absolute path" in host.refusal(tool, session_id="s", project_root=".")


def test_project_files_too_large_for_a_reply_are_left_out_whole(host, root):
    session = host.call("prepare_agent_task", project_root=str(root))["session_id"]
    reported = host.call("report_progress", session_id=session, summary="word " * 10_000)
    assert reported["files"] == []
    assert "too large" in reported["warnings"][-1]


def test_a_task_is_added_claimed_once_and_moved(host):
    first = host.call("task_update", action="add", title="Schema", priority=0)["id"]
    host.call("task_update", action="add", title="API", relations=[{"type": "blocked_by", "to": first}])
    assert [task["title"] for task in host.call("task_board")["ready"]] == ["Schema"]
    assert host.call("task_update", action="claim", id=first, assignee="ann")["status"] == "in_progress"
    assert host.refusal("task_update", action="claim", id=first, assignee="bob").startswith("already_claimed: ")
    host.call("task_update", action="move", id=first, to="testing")
    host.call("task_update", action="move", id=first, to="verified", verified_by="CI")
    assert [task["id"] for task in host.call("task_board", assignee="ann")["columns"]["verified"]] == [first]
