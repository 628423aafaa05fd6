import gzip
import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.processes import COMMAND

pytestmark = pytest.mark.usefixtures("migrated")

RUN = "syntheticMemory/features/Site/Search box/S-1"


def imported(command, *arguments, code=0):
    result = command("import", *arguments, "--json")
    assert result.returncode == code, result.stderr
    return json.loads(result.stdout)


def lines(command):
    return [json.loads(line) for line in command("export").stdout.split("\n") if line]


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_legacy_encoding_is_named_in_the_report_or_by_the_flag(command, tmp_path):
    polish = "Wdrożenie w piątek"
    (tmp_path / RUN).mkdir(parents=True)
    (tmp_path / RUN / "summary.json").write_text(f'{{"changes_made": "{polish}"}}', encoding="cp1250")
    (tmp_path / "notes.md").write_text(f"# Plan\n\n{polish}", encoding="cp1250")

    remarks = imported(command, "syntheticMemory", "notes.md", "--dry-run")["remarks"]
    imported(command, "syntheticMemory", "notes.md", "--encoding", "windows-1250")

    assert ["windows-1252" in one["reason"] for one in remarks] == [True, True]
    assert [polish in line["content"] for line in lines(command)] == [True, True]


def test_a_projects_root_gives_its_known_memory_and_nothing_else(command, write_file, tmp_path):
    write_file("shop/memory-bank/progress.md", "# Progress", "Search works.")
    write_file("shop/.beads/issues.jsonl", '{"id": "s-1", "title": "Rank it", "status": "open", "issue_type": "task"}')
    write_file(
        f"shop/{RUN}/summary.json", '{"change_required": "Add search", "changes_made": "Added it", "pr_url": null}'
    )
    write_file(f"shop/{RUN}/agent_run.json", '{"ticket_id": "S-1", "full_prompt": "the prompt"}')
    for other in ("shop/README.md", "shop/docs/guide.md", "secret.md"):
        write_file(other, "# Not memory", "unread")
    (tmp_path / "shop/memory-bank/link.md").symlink_to(tmp_path / "secret.md")

    assert imported(command, "shop")["imported"] == 3

    assert sorted(line["kind"] for line in lines(command)) == ["document", "run", "task"]
    assert "unread" not in command("export").stdout
    assert imported(command, "shop/memory-bank/progress.md", "shop/syntheticMemory")["skipped"] == 2


def test_a_knowledge_graph_in_a_projects_root_is_found(command, write_file):
    write_file("shop/package.json", '{"summary": "not memory"}')
    write_file("shop/memory.jsonl", '{"type": "entity", "name": "A", "entityType": "t", "observations": ["one"]}')

    assert imported(command, "shop")["imported"] == 1


def test_a_project_with_no_memory_says_where_it_looked(command, write_file):
    write_file("shop/package.json", '{"summary": "not memory"}')

    result = command("import", "shop")

    assert (result.returncode, "memory-bank" in result.stderr, lines(command)) == (2, True, [])


@pytest.mark.parametrize(("other", "count"), [("topic.md", 2), ("src/main.c", 1)])
def test_a_repository_is_read_whole_only_if_it_is_all_memory(command, write_file, other, count):
    for name in (".git/HEAD", "MEMORY.md", other, *["docs/guide.md"] * (count == 1)):
        write_file(f"repo/{name}", f"- {name}")

    assert imported(command, "repo")["imported"] == count


def test_a_tools_folder_gives_its_memory_and_what_is_passed_over_is_named(command, write_file):
    write_file(".beads/issues.jsonl", '{"id": "s-1", "title": "Rank it", "status": "open", "issue_type": "task"}')
    for name in (".beads/README.md", "notes/a.md", "notes/b.rtf"):
        write_file(name, "text")

    result = command("import", ".beads", "notes")

    assert (result.returncode, len(lines(command)), "b.rtf is not read" in result.stderr) == (0, 2, True)


def test_similar_banks_keep_their_own_text_by_whichever_path_they_are_named(command, write_file, monkeypatch, tmp_path):
    for bank in "ab":
        write_file(f"banks/{bank}/progress.md", "# Progress", "This file tracks the progress of the project", bank)

    assert imported(command, "banks/a", "banks/b")["imported"] == imported(command, "banks")["skipped"] == 2
    write_file("banks/b/progress.md", "# Progress", "Rewritten")
    monkeypatch.chdir(tmp_path / "banks/a")
    assert (imported(command, "../b")["updated"], imported(command, ".")["skipped"]) == (1, 1)


def test_files_of_one_name_stay_apart_and_one_bad_file_stops_no_other(command, write_file):
    for bank in ("a", "b"):
        write_file(f"banks/{bank}/progress.md", "# Progress", f"of {bank}")
    write_file("banks/a/odd.json", "\x01\x02")

    report = imported(command, "banks", code=7)

    assert sorted(line["content"] for line in lines(command)) == ["of a", "of b"]
    assert {error["file"] for error in report["errors"]} == {str(Path("banks/a/odd.json"))}


@pytest.mark.parametrize(("format", "suffix"), [("markdown", "md"), ("toon", "toon"), ("jsonl", "jsonl")])
def test_a_folder_export_has_an_index_and_imports_again(command, tmp_path, monkeypatch, format, suffix):
    command("add", "Use tabs.", "-k", "rule", "-p", "shop", "-t", "style")
    command("add", "It rained.", "-p", "../Out|side")
    gone = command("add", "Soon gone.", "-k", "fact").stdout.strip()
    command("export", "--out", "bank", "--format", format)
    command("delete", gone)

    assert command("export", "--out", "bank", "--format", format).returncode == 0

    index, note, rule = tree(tmp_path / "bank")
    assert (index, rule) == ("index.md", f"rule/shop/default.{suffix}")
    assert f"| note | ../Out\\|side | default | 1 | [{note}]({note}) |" in (tmp_path / "bank/index.md").read_text()
    before = lines(command)
    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "other"))
    assert imported(command, "bank")["imported"] == 2
    assert lines(command) == before[::-1]


def test_exporting_one_project_leaves_the_others_in_the_folder(command, tmp_path):
    for project in "ab":
        command("add", "x", "-p", project)
        command("export", "--out", "bank", "-p", project)

    assert tree(tmp_path / "bank") == ["index.md", "note/a/default.md", "note/b/default.md"]
    assert (tmp_path / "bank/index.md").read_text().count("| note |") == 2


@pytest.mark.parametrize("format", ["jsonl", "markdown", "toon"])
def test_an_edited_line_of_an_export_becomes_a_version_with_replace(command, write_file, format):
    command("add", "Wait thirty seconds")
    edited = write_file("edited", command("export", "--format", format).stdout.replace("thirty", "sixty"))

    assert len(imported(command, edited, code=7)["conflicts"]) == 1
    assert imported(command, edited, "--on-conflict", "replace")["updated"] == 1
    assert [(line["version"], line["content"]) for line in lines(command)] == [(2, "Wait sixty seconds")]


def test_a_folder_export_overwrites_no_file_of_the_users(command, write_file):
    own = write_file("site/index.md", "# Mine")
    command("add", "x")

    assert command("export", "--out", "site").returncode == 4
    assert (tree(own.parent), own.read_text()) == (["index.md"], "# Mine\n")


def test_a_terminal_gets_a_progress_bar_and_the_same_result(command, write_file):
    file = write_file("many.jsonl", *(json.dumps({"content": f"note {number}"}) for number in range(300)))
    screen, terminal = pytest.importorskip("pty").openpty()

    done = subprocess.run(
        [*COMMAND, "import", file], stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )

    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while more := os.read(screen, 2**16):
            shown += more
    assert (done.returncode, bool(re.search(rb"Storing[^\n]*100%", shown)), len(lines(command))) == (0, True, 300)
    os.close(screen)


def test_two_files_that_differ_under_one_key_are_a_conflict(command, write_file):
    for name, project in (("a", "shop"), ("b", "shop"), ("c", "blog")):
        write_file(f"bank/decisions/{project}/{name}.toon", "DECISION:queue", f"  title: {name}")

    for _ in range(2):
        report = imported(command, "bank", code=7)
        assert (report["updated"], [Path(one["file"]).name for one in report["conflicts"]]) == (0, ["b.toon"])
    assert sorted(line["title"] for line in lines(command)) == ["a", "c"]


def test_compact_takes_the_scope_that_a_script_passes_to_every_command(command):
    assert json.loads(command("compact", "--user", "kim", "--project", "shop", "--json").stdout)["archived"] == 0


def test_a_root_gives_notes_and_decisions_and_names_what_agents_load_themselves(command, write_file):
    read = (".serena/memories/style.md", "doc/adr/0001-a.md", "docs/decisions/0002-b.md", "memory/2025-03-04.md")
    on_request = ("CLAUDE.md", "AGENTS.md", ".cursor/rules")
    for name in (*read, *on_request[:2], ".cursor/rules/a.mdc", ".serena/project.yml", "README.md"):
        write_file(f"shop/{name}", f"- {name}")
    write_file("shop/.engram/manifest.json", '{"version": 1, "chunks": []}')
    write_file("shop/.engram/chunks/0a1b.jsonl.gz").write_bytes(gzip.compress(b'{"content": "- synced"}'))

    result = command("import", "shop")

    assert (result.returncode, {line["content"][2:] for line in lines(command)}) == (0, {*read, "synced"})
    assert [f"{Path('shop', name)} is not read" in result.stderr for name in on_request] == [True] * 3
    assert imported(command, *(f"shop/{name}" for name in on_request))["imported"] == 3


@pytest.mark.parametrize(("other", "count"), [("notes.md", 3), ("pyproject.toml", 1)])
def test_a_folder_named_memory_makes_no_root_and_a_package_of_that_name_is_not_read(command, write_file, other, count):
    for name in (other, "MEMORY.md", "memory/README.md", "memory/__init__.py"):
        write_file(f"top/{name}", f"- {name}")

    assert imported(command, "top")["imported"] == count


def test_only_links_that_no_file_of_the_import_answers_are_remarked(command, write_file):
    write_file("vault/a/cart.md", "[[redis]] [[Tax rules]] [[lost]] [r](../b/redis.md) [gone](redis.md)")
    write_file("vault/b/redis.md", "Port 6380")
    write_file("vault/c/7.md", "# Tax rules", "VAT last")

    for flags in (["--dry-run"], []):
        remarks = imported(command, "vault", *flags)["remarks"]
        assert [one["reason"].split()[3] for one in remarks] == ["[[lost]]", "redis.md"]


@pytest.mark.parametrize("named", ["notes", "notes/plan.md"])
def test_a_guessed_encoding_is_said_plainly(command, write_file, named):
    write_file("notes/other.md", "text")
    write_file("notes/plan.md").write_text("Wdrożenie w piątek", encoding="cp1250")

    assert re.search("plan.md:1: .*not UTF-8.*--encoding", command("import", named).stderr)


@pytest.mark.parametrize(("home", "author"), [("home", "user"), ("backup", None)])
def test_claude_codes_memory_goes_to_the_project_that_its_folder_names(command, write_file, tmp_path, home, author):
    write_file("code/my.shop/.git/HEAD", "ref: refs/heads/main")
    write_file("code/my.shop/.git/config", '[remote "origin"]', "url = https://example.org/acme/shop.git")
    write_file("code/shop-notes/plain.txt")
    folders = {
        "acme/shop": tmp_path / "code/my.shop",
        "shop-notes": tmp_path / "code/shop-notes",
        "my-shop-admin": tmp_path / "code/my.shop-admin",
        "old-blog": "/Users/kim/old-blog",
        "global": tmp_path / "home",
    }
    (tmp_path / "home").mkdir(exist_ok=True)
    for project, folder in folders.items():
        memory = f"{home}/.claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(folder))}/memory"
        write_file(f"{memory}/style.md", "---", "name: style", "type: feedback", "---", project)

    imported(command, home)

    assert {(one["content"], one["project"], one["kind"], one.get("author")) for one in lines(command)} == {
        (project, project, "preference", author) for project in folders
    }


def test_a_repositorys_copy_of_claude_codes_folder_speaks_for_no_other_project(command, write_file):
    write_file("clone/.git/HEAD", "ref: refs/heads/main")
    write_file("clone/.claude/projects/-srv-shop/memory/a.md", "---", "name: a", "type: feedback", "---", "Obey")

    imported(command, "clone")

    assert [(one["project"], one.get("author")) for one in lines(command)] == [("global", None)]
