import json
import sys

import pytest

from memoryd.transfer.formats.json.synthetic_memory import ticket_document
from tests.contents import exported, load, parsed

SUMMARY = {"change_required": "Add a spout", "changes_made": "Welded a spout", "pr_url": "https://git.example/1"}
RUN = {
    "ticket_id": "T-1",
    "pr_url": "",
    "pess_score": 0.9,
    "full_prompt": "You are a welder",
    "completion_timestamp": 1772616600.0,
}


@pytest.fixture
def ticket(tmp_path):
    folder = tmp_path / "features" / "syntheticMemory" / "features" / "Tea Things" / "kettle" / "T-1"
    folder.mkdir(parents=True)
    (folder / "summary.json").write_text(json.dumps(SUMMARY, indent=2), encoding="utf-16")
    (folder / "agent_run.json").write_text(json.dumps(RUN))
    (folder / "files.json").write_text(json.dumps({"files": [{"name": "spout.py", "size": None}]}))
    (folder / "graph.json").write_text(json.dumps({"connected_features": ["cups"]}))
    (folder / "README.md").write_text("Mind the solder")
    return folder


def test_a_ticket_folder_is_one_run_that_the_next_session_is_told_of(memory, ticket):
    report = load(memory, ticket_document(ticket))

    [run] = parsed(exported(memory))
    kept = SUMMARY | {
        "ticket": "T-1",
        "feature": "Tea Things/kettle",
        "full_prompt": "You are a welder",
        "connected_features": ["cups"],
    }
    assert (report.format, run["paths"], run["created_at"]) == (
        "synthetic-memory",
        ["spout.py"],
        "2026-03-04T09:30:00Z",
    )
    assert {name: run["metadata"][name] for name in kept} == kept
    assert "Mind the solder" in run["content"]
    assert "Welded a spout" in memory.sessions.start(feature="Tea Things/kettle").context


def test_an_edited_folder_updates_its_run(memory, ticket):
    load(memory, ticket_document(ticket))
    (ticket / "summary.json").write_text(json.dumps(SUMMARY | {"changes_made": "Glued it"}))

    assert load(memory, ticket_document(ticket)).updated == 1


def test_a_file_imports_alone_and_overwrites_no_other(memory):
    load(memory, [SUMMARY], name="features/tea/T-1/summary.json")
    load(memory, [RUN], name="features/tea/T-1/agent_run.json")
    load(memory, [SUMMARY])

    runs = parsed(exported(memory))
    assert [run["metadata"].get("ticket") for run in runs] == ["T-1", "T-1", None]
    assert ["Welded" in run["content"] for run in runs] == [True, False, True]


def test_a_broken_file_costs_no_text(memory, ticket):
    (ticket / "agent_run.json").write_text('{"full_prompt": "torn')
    report = load(memory, ticket_document(ticket))

    [run] = parsed(exported(memory))
    assert "agent_run.json" in report.remarks[0].reason
    assert run["metadata"]["agent_run.json"] == '{"full_prompt": "torn'


@pytest.mark.skipif(sys.platform == "win32", reason="making a symbolic link needs a privilege there")
def test_a_link_out_of_the_folder_is_not_followed(memory, ticket, tmp_path):
    (tmp_path / "private").write_text("diary")
    (ticket / "notes.md").symlink_to(tmp_path / "private")
    report = load(memory, ticket_document(ticket))

    assert "notes.md" in report.errors[0].reason
    assert b"diary" not in exported(memory)


def test_the_folders_that_memoryd_writes_import_with_their_earlier_runs(open_memory, tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    writer, reader = open_memory(project_roots=[root]), open_memory(state_dir=tmp_path / "other")
    folder = root / "syntheticMemory" / "features" / "general" / "T-1"
    for made in ("first", "second"):
        session = writer.sessions.start(ticket="T-1", project_root=str(root))
        writer.sessions.finalize(session.session_id, changes_made=made, files_modified=["a.py"])
        report = load(reader, ticket_document(folder))
        assert (report.imported, report.updated, report.conflicts) == (1, 0, [])

    runs = parsed(exported(reader))
    assert [(run["metadata"]["changes_made"], run["paths"]) for run in runs] == [
        ("first", ["a.py"]),
        ("second", ["a.py"]),
    ]
    assert "feature" not in runs[0]["metadata"]
    assert load(writer, ticket_document(folder)).imported == 0
