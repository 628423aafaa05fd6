import json

import pytest

from memoryd.project.placing import place
from memoryd.schemas.sessions import ProjectFile


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "work" / "shop").mkdir(parents=True)
    return folder


@pytest.fixture
def memory(open_memory, root):
    return open_memory(project_roots=[root.parent])


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def start(memory, root, **fields):
    return memory.sessions.start(project_root=str(root), **fields).session_id


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_a_session_leaves_readable_files_in_its_project(memory, root):
    started = memory.sessions.start("Add search", project_root=str(root), ticket="S-1", feature="Site/Search box")
    session = started.session_id
    memory.sessions.iterate(session, "Read it.", completed=["Index"], decisions=["Use BM25."], error="## boom")
    memory.sessions.phase(session, "planning")
    result = memory.sessions.finalize(session, changes_made="Done ✓", files_modified=["a.py"], score=0.9)

    run = root / "syntheticMemory/features/Site/Search box/S-1"
    assert (result.files, result.warnings, len(result.written)) == ([], [], 5)
    assert tree(run) == [".gitignore", "agent_run.json", "summary.json"]
    assert read_json(run / "summary.json") == {"change_required": None, "changes_made": "Done ✓", "pr_url": None}
    details = read_json(run / "agent_run.json")
    assert (details["full_prompt"], details["score"], details["files_modified"]) == (started.prompt, 0.9, ["a.py"])
    assert (details["completed_at"], "telemetry" in details) == ("2026-03-18T12:00:00Z", False)
    assert "agent_run.json" in (run / ".gitignore").read_text().splitlines()

    def page(name):
        return (root / ".ralph/memory" / name).read_text(encoding="utf-8").rpartition("\n<!--")[0]

    assert page("iterations/iter-001.md") == (
        f"## Iteration 1 (discovery)\n\n**Time**: 2026-03-18 12:00\n"
        f"**Session ID**: {session}\n**Progress**: Read it.\n\n"
        "### Tasks Completed\n\n- Index\n\n### Tasks Blocked\n\n- None\n\n### Error\n\n\\## boom\n"
    )
    assert page("phases/discovery.md") == (
        f"# Discovery Phase Memory\n\n**Completed**: 2026-03-18 12:00\n**Iterations**: 1\n**Session ID**: {session}\n\n"
        "## Summary\n\nRead it.\nCompleted: Index\nError: ## boom\n\n"
        "## Key Decisions\n\n- Use BM25.\n\n## Artifacts\n\n- None\n"
    )
    assert "## Task In Progress\n\nAdd search\n\n## Notes for Next Session\n\nChanged: Done ✓" in page(
        "sessions/session-001.md"
    )
    assert "**Iterations**: 0" in page("phases/planning.md")
    assert "## Summary\n\nDone ✓\n" in page("phases/planning.md")
    assert len(tree(root / ".ralph")) == 4


@pytest.mark.parametrize(
    ("phases", "said", "summaries"),
    [
        (["planning"], {"changes_made": "Did it."}, {"discovery": "Read it.", "planning": "Did it."}),
        (["planning"], {}, {"discovery": "Read it.", "planning": "Nothing was reported in this phase."}),
        (["discovery"], {"changes_made": "Did it."}, {"discovery": "Read it."}),
    ],
)
def test_a_last_phase_with_no_iterations_gets_one_summary_and_its_file(memory, root, phases, said, summaries):
    session = start(memory, root)
    for phase in phases:
        memory.sessions.phase(session, phase, summary="Read it.")
    for _ in range(2):
        memory.sessions.finalize(session, **said)

    assert sorted((one.phase, one.content) for one in memory.list(kinds=["phase"]).records) == [*summaries.items()]
    for phase, summary in summaries.items():
        assert summary in (root / f".ralph/memory/phases/{phase}.md").read_text(encoding="utf-8")


def test_a_repeated_ticket_keeps_its_earlier_runs_and_each_can_still_be_amended(memory, root):
    sessions = [start(memory, root, ticket="T") for _ in range(3)]
    for number, session in enumerate(sessions):
        memory.sessions.finalize(session, changes_made=f"run {number}")

    memory.sessions.finalize(sessions[0], pr_url="pr")

    folder = root / "syntheticMemory/features/general/T"
    summaries = [read_json(folder / place_ / "summary.json") for place_ in ("runs/001", "runs/002", ".")]
    assert [(one["changes_made"], one["pr_url"]) for one in summaries] == [
        ("run 0", "pr"),
        ("run 1", None),
        ("run 2", None),
    ]
    assert len(tree(folder)) == 7


def test_with_no_ticket_the_folder_is_named_by_the_session(memory, root):
    session = start(memory, root, feature="f")
    memory.sessions.finalize(session)

    assert (root / "syntheticMemory/features/f" / session / "summary.json").is_file()


def test_older_files_rotate_and_a_number_is_never_used_again(memory, root):
    notes = root / ".ralph/memory"
    (notes / "iterations").mkdir(parents=True)
    (notes / "iterations/iter-002.md").write_text("another tool's")
    session = start(memory, root)
    for _ in range(22):
        memory.sessions.iterate(session)
    for _ in range(2):
        memory.sessions.phase(session, "discovery")

    assert tree(notes / "iterations") == [f"iter-{number:03}.md" for number in range(5, 25)]
    assert tree(notes / "archive") == ["iter-002.md", "iter-003.md", "iter-004.md", "phase-discovery-001.md"]
    assert (notes / "archive/iter-002.md").read_text() == "another tool's"
    assert tree(notes / "sessions") == ["session-001.md"]


def test_numbers_go_on_after_the_files_are_deleted(memory, root):
    for path in memory.sessions.iterate(start(memory, root)).written:
        (root / path).unlink()

    assert memory.sessions.iterate(start(memory, root)).written == [
        ".ralph/memory/iterations/iter-002.md",
        ".ralph/memory/sessions/session-002.md",
    ]


@pytest.mark.parametrize(
    "name", ["..", "../../../../x", "/etc", "C:\\x", ".git", "CON", "a ", "é" * 200, "a/../../../../b"]
)
def test_no_name_leads_outside_its_folder(open_memory, root, name):
    memory = open_memory(project_roots=[root], phases=[name, "next"])
    session = start(memory, root, ticket=name, feature=name)

    results = [memory.sessions.phase(session, "next"), memory.sessions.finalize(session)]

    assert [result.warnings for result in results] == [[], []]
    written = {path for result in results for path in result.written}
    assert tree(root.parent) == sorted(f"shop/{path}" for path in written)
    assert all(
        path.startswith((".ralph/memory/phases/", ".ralph/memory/sessions/", "syntheticMemory/features/"))
        for path in written
    )


@pytest.mark.parametrize(
    "link", ["syntheticMemory", "syntheticMemory/features/general/T", ".ralph", ".ralph/memory/sessions"]
)
def test_no_symlink_leads_outside_and_the_record_is_kept(memory, root, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to(outside)

    result = memory.sessions.finalize(start(memory, root, ticket="T"), changes_made="kept")

    assert tree(outside) == []
    assert "symbolic link" in result.warnings[0]
    assert result.files
    assert memory.get(result.run_id).metadata["changes_made"] == "kept"


def test_a_failed_write_is_a_warning_that_says_what_to_do(memory, root):
    (root / ".ralph").write_text("a file in the way")

    result = memory.sessions.iterate(start(memory, root), "step")

    assert "The record is saved. Mend the folder" in result.warnings[0]
    assert memory.get(result.id).content == "step"


@pytest.mark.parametrize("case", ["unlisted", "sibling", "dots", "link", "relative", "another user's"])
def test_any_other_root_gets_nothing_written_and_the_files_come_back(open_memory, root, tmp_path, case, monkeypatch):
    (outside := root.with_name("shop-2")).mkdir()
    (root / "link").symlink_to(outside)
    monkeypatch.chdir(root)
    memory = open_memory(project_roots=[] if case == "unlisted" else [root, {"path": outside, "user": "kim"}])
    named = {"unlisted": root, "dots": root / ".." / "shop-2", "link": root / "link", "relative": "."}.get(
        case, outside
    )

    started = memory.sessions.start(project_root=str(named), ticket="T")
    result = memory.sessions.finalize(started.session_id)

    assert tree(root.parent) == result.written == []
    assert "project_roots" in started.warnings[0]
    assert result.warnings == started.warnings
    assert len(place(outside, result.files).written) == len(tree(outside)) == 4


def test_a_root_tied_to_a_user_serves_that_user(open_memory, root):
    memory = open_memory(project_roots=[{"path": root, "user": "kim"}])

    assert memory.sessions.finalize(start(memory, root, user="kim")).written


def test_a_session_with_no_root_uses_the_configured_default(open_memory, root):
    memory = open_memory(default_project_root=root)
    memory.sessions.iterate(memory.sessions.start().session_id)

    assert len(tree(root)) == 2


@pytest.mark.parametrize(
    ("user", "keys", "listed", "shares"),
    [("bo", False, None, True), ("bo", True, None, False), ("bo", True, "bo", True), ("kim", True, None, True)],
)
def test_keys_close_the_default_root_to_other_users(open_memory, root, user, keys, listed, shares):
    roots = [{"path": root, "user": listed}] if listed else []
    memory = open_memory(default_project_root=root, user="kim", project_roots=roots)
    if keys:
        memory.keys.create(user=user)

    assert memory.sessions.iterate(memory.sessions.start(user=user).session_id, user=user).written
    assert bool(tree(root)) == shares


def test_files_in_the_state_folder_are_erased_with_their_records(memory, state_dir):
    def state_bytes():
        return b"".join(
            (state_dir / name).read_bytes() for name in tree(state_dir / "projects") for name in [f"projects/{name}"]
        )

    sessions = [memory.sessions.start(project="p").session_id for _ in range(2)]
    for session, word in zip(sessions, ("zebra", "walrus"), strict=True):
        memory.sessions.iterate(session, word)
        memory.sessions.finalize(session, changes_made=word)
    assert b"zebra" in state_bytes()

    memory.clear(user="default", project="p", session=sessions[0])
    memory.compact()
    assert (b"zebra" in state_bytes(), b"walrus" in state_bytes()) == (False, True)

    memory.clear(user="default", project="p")
    memory.compact()
    assert list((state_dir / "projects").iterdir()) == []


@pytest.mark.parametrize(
    "path",
    [
        "README.md",
        "../x",
        "/tmp/x",
        ".ralph/hooks.md",
        ".ralph/memory/../x.md",
        ".ralph/memory/run.sh",
        "syntheticMemory/x.py",
    ],
)
def test_a_client_writes_nothing_but_a_sessions_files(root, path):
    placed = place(root, [ProjectFile(path=path, content="x")])

    assert (placed.written, len(placed.warnings), tree(root.parent)) == ([], 1, [])


def test_finalize_writes_the_last_phases_page_once(memory, root):
    session = start(memory, root, phase="building")
    memory.sessions.phase(session, "validation")
    memory.sessions.iterate(session, "All tests pass.")
    for _ in range(2):
        memory.sessions.finalize(session)

    assert "## Summary\n\nAll tests pass." in (root / ".ralph/memory/phases/validation.md").read_text()
    assert (memory.stats().kinds["phase"], tree(root / ".ralph/memory/archive")) == (2, [])


def test_iterations_that_overtake_each_other_keep_their_numbers(memory, root):
    session = memory.sessions.start(project_root="/srv/shop").session_id
    pages = [memory.sessions.iterate(session).files[0] for _ in range(22)]

    written = [place(root, [page]).written[0] for page in reversed(pages)]

    assert [path[-6:-3] for path in written] == [f"{number:03}" for number in range(22, 0, -1)]
    assert sorted(written) == tree(root)


def test_a_folder_tied_to_one_user_is_closed_to_others_even_inside_a_shared_one(open_memory, root):
    memory = open_memory(project_roots=[root.parent, {"path": root, "user": "kim"}])

    assert memory.sessions.finalize(start(memory, root, user="bo")).written == tree(root) == []
    assert memory.sessions.finalize(start(memory, root, user="kim")).written
    assert memory.sessions.finalize(start(memory, root.with_name("other"), user="bo")).written


def test_erasing_leaves_the_latest_run_on_top(memory, state_dir):
    first, second = (memory.sessions.start(ticket="T").session_id for _ in range(2))
    memory.sessions.finalize(second, changes_made="earlier")
    memory.sessions.finalize(first, changes_made="latest")
    memory.delete(memory.add("x").id)
    memory.compact()

    summary = state_dir / "projects/default/global/syntheticMemory/features/general/T/summary.json"
    assert read_json(summary)["changes_made"] == "latest"


@pytest.mark.parametrize("there", [b"\xef\xbb\xbfagent_run.json\r\n", b"*.log", b"x\ragent_run.json\r"])
def test_an_existing_gitignore_is_kept_and_ends_up_with_the_rule_as_git_reads_it(memory, root, there):
    (folder := root / "syntheticMemory/features/general/T").mkdir(parents=True)
    (folder / ".gitignore").write_bytes(there)

    memory.sessions.finalize(start(memory, root, ticket="T"))

    now = (folder / ".gitignore").read_bytes()
    assert now.startswith(there)
    assert [line.removesuffix("\r") for line in now.decode("utf-8-sig").split("\n")].count("agent_run.json") == 1
