import io
import json
import subprocess
import sys

import pytest


def as_json(command, *arguments):
    result = command(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def contents(command, *arguments):
    return sorted(one["content"] for one in as_json(command, "list", *arguments)["records"])


@pytest.fixture
def git(tmp_path, monkeypatch):
    (repository := tmp_path / "shop").mkdir()
    monkeypatch.chdir(repository)

    def run(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=repository, check=True, capture_output=True)

    run("init")
    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_content_comes_from_standard_input(command, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("café\nline two\n".encode(encoding))))

    record_id = command("add").stdout.strip()

    assert as_json(command, "get", record_id)["content"] == "café\nline two"


def test_a_table_shows_stored_text_as_text(command):
    command("add", "[bold]red[/bold] \x1b[31m alert")

    for arguments in (["lookup", "red", "alert"], ["list"], ["bank"]):
        shown = command(*arguments).stdout
        assert "[bold]red[/bold]" in shown
        assert "\x1b" not in shown


def test_bank_sums_up_this_project_and_global(command):
    for project, kind in (("a", "fact"), ("a", "note"), ("global", "fact"), ("b", "fact")):
        command("add", "x", "-p", project, "-k", kind)

    def counts(*flags):
        return {one["project"]: one["kinds"] for one in as_json(command, "bank", "-p", "a", *flags)["projects"]}

    assert counts() == {"a": {"fact": 1, "note": 1}, "global": {"fact": 1}}
    assert counts("--all", "--kind", "fact") == {name: {"fact": 1} for name in ("a", "b", "global")}
    assert counts("--no-global", "--kind", "Fact") == {"a": {"fact": 1}}
    assert counts("--all", "--no-global").keys() == {"a", "b"}
    assert {one["project"] for one in as_json(command, "bank", "-p", "a", "--no-global")["records"]} == {"a"}


def test_add_warns_of_a_space_after_the_project(command):
    assert '"shop " is not "shop"' in command("add", "x", "-p", "shop ").stderr


@pytest.mark.parametrize(
    ("arguments", "left"),
    [
        (["clear"], ["global", "other", "s1", "s2"]),
        (["clear", "--session", "s1"], ["global", "long", "other", "s2"]),
        (["reset", "--session", "s1"], ["global", "other", "s2"]),
        (["reset"], ["global", "other"]),
        (["clear", "--all-projects"], ["s1", "s2"]),
        (["clear", "--project", "global"], ["long", "other", "s1", "s2"]),
    ],
)
def test_clear_and_reset_take_what_they_name_and_can_be_repeated(command, git, arguments, left):
    command("add", "long")
    for name in ("s1", "s2"):
        command("add", name, "--kind", "message", "--session", name)
    for name in ("global", "other"):
        command("add", name, "--project", name)
    command("add", "theirs", "--user", "kim")

    counts = [as_json(command, *arguments, *flags)["cleared"] for flags in (["--dry-run"], [], [])]

    assert counts == [5 - len(left), 5 - len(left), 0]
    assert contents(command, "--all") == left
    assert contents(command, "--user", "kim") == ["theirs"]


@pytest.mark.parametrize(("flags", "cleared"), [([], 2), (["--kind", "exchange"], 1), (["--kind", "note"], 1)])
def test_clear_takes_what_the_hooks_captured(command, git, flags, cleared):
    for kind in ("note", "exchange", "message"):
        command("add", kind, "--kind", kind, "--session", "monday")
    assert as_json(command, "clear", *flags)["cleared"] == cleared


@pytest.mark.parametrize(
    "arguments",
    [["clear"], ["reset"], ["clear", "-p", "global", "--session", ""], ["clear", "-p", "", "--all-projects"]],
)
def test_nothing_unsaid_or_blank_reaches_global(command, monkeypatch, arguments):
    command("add", "kept")

    assert command(*arguments).returncode == 2
    monkeypatch.setenv("MEMORY_PROJECT", "global")
    assert command(*arguments).returncode == 2
    assert contents(command) == ["kept"]


def test_status_names_the_rule_and_says_that_memory_followed_a_new_remote(command, git):
    command("add", "before the remote")
    assert "Project: shop (from the git repository's folder)" in command("status").stdout

    git("remote", "add", "origin", "git@example.org:acme/shop.git")

    status = as_json(command, "status")
    assert (status["project"], status["project_rule"]) == ("shop", "git remote")
    assert "`memoryd project rename shop acme/shop`" in status["hint"]


def test_changed_takes_paths_from_the_working_tree_a_commit_or_a_range(command, git, write_file, monkeypatch):
    def found(*flags):
        return sorted(one["content"] for one in as_json(command, "lookup", "--changed", *flags)["results"])

    for name in ("first.py", "src/sé cond.py", "third.py"):
        command("add", name, "--path", name)
        write_file(f"shop/{name}", "x")
        assert found() == [name]
        git("add", ".")
        git("commit", "-m", name)
    monkeypatch.chdir("src")

    assert found() == []
    assert found("HEAD~2") == ["first.py"]
    assert found("HEAD~2..HEAD") == ["src/sé cond.py", "third.py"]
    assert command("lookup", "--changed=--output=x").returncode == 2


def test_the_pull_request_block_keeps_stored_text_inert(command):
    command("add", "Broke <b>prod</b> @team\n# [x](y)", "--path", "a.py", "--pr", "7", "--created-at", "2999-01-02")

    assert command("lookup", "--path", "a.py", "--markdown").stdout == (
        "### Related history\n\n- **note**: Broke \\<b\\>prod\\</b\\> @\u200bteam \\# \\[x\\](y) (2999-01-02, #7)\n"
    )
    assert command("lookup", "--path", "b.py", "--markdown").stdout == ""


def test_session_files_are_written_only_under_the_root_named_on_the_command_line(command, tmp_path):
    root = tmp_path / "work"
    session = as_json(command, "session", "start", "task", "--ticket", "T", "--project-root", "work")["session_id"]

    assert "Give --project-root" in command("session", "iterate", session, "step").stderr
    assert not root.exists()
    result = command("session", "finalize", session, "--changes-made", "done", "--project-root", "work")

    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads((root / "syntheticMemory/features/general/T/summary.json").read_text())["changes_made"] == "done"


def test_the_scratchpad_and_the_board(command):
    session = as_json(command, "session", "start")["session_id"]
    command("scratch", "put", "n", "[1]", "--parse", "-s", session)
    command("task", "add", "Ship it", "--priority", "high")

    assert as_json(command, "scratch", "list", "-s", session) == {"values": {"n": [1]}}
    command("scratch", "delete", "n", "-s", session)
    assert command("scratch", "get", "n", "-s", session).returncode == 3
    assert command("board").stdout.splitlines()[1].split()[1:] == ["backlog", "(ready)", "high", "Ship", "it"]


def test_the_shell_completes_commands():
    environment = {"_MEMORYD_COMPLETE": "complete_bash", "COMP_WORDS": "memoryd loo", "COMP_CWORD": "1"}
    done = subprocess.run([sys.executable, "-m", "memoryd"], env=environment, capture_output=True, text=True)

    assert done.stdout.split() == ["lookup"]


def test_where_narrows_a_list_a_patch_and_a_clear(command):
    for amount in (5, 50):
        command("add", f"order {amount}", "--key", str(amount), "--metadata", json.dumps({"n": amount}), "-p", "shop")
    large = ("--where", '{"metadata.n": {"$gt": 20}}', "-p", "shop")
    assert contents(command, *large) == ["order 50"]
    assert command("patch", *large, "--set", '{"tags": ["large"]}').stdout == "Changed 1 of 1 matching.\n"
    command("upsert", "--key", "5", "--merge-metadata", '{"m": 1}', "-p", "shop")
    listed = as_json(command, "list", "-p", "shop", "--order", "oldest")["records"]
    assert [(one["tags"], one["metadata"]) for one in listed] == [([], {"n": 5, "m": 1}), (["large"], {"n": 50})]
    for slip in ("", "null", "{}"):
        assert "where" in command("clear", "--where", slip, "-p", "shop").stderr
    command("add", "a turn", "--kind", "message", "--metadata", '{"n": 70}', "-p", "shop")
    assert as_json(command, "clear", *large) == {"cleared": 2}
    assert contents(command, "-p", "shop") == ["order 5"]


def test_a_lookup_reads_a_shared_project(command):
    command("add", "Refunds take five days.", "-u", "org:acme", "-p", "acme/handbook")
    assert "five days" in command("lookup", "refunds", "--shared", "org:acme:acme/handbook").stdout


def test_threads_are_listed_with_their_first_question(command):
    command("add", "Where is my order?", "--kind", "message", "--session", "t1", "--author", "user", "-p", "shop")
    assert "Where is my order?" in command("threads", "-p", "shop").stdout
