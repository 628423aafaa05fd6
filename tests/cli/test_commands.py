import json
import subprocess
import sys
from pathlib import Path

import pytest

from memoryd import __version__
from tests.processes import COMMAND, run_command

NOTE = '{"content": "Café opens at nine", "project": "p"}'
OLD_NOTE = '{"content": "old", "user": "kim", "created_at": "2020-01-01T00:00:00Z", "format_version": 1}'


def records(export):
    return [json.loads(line) for line in export.stdout.split("\n") if line]


@pytest.mark.parametrize("way", ["no server", "the folder's server", "MEMORY_URL"])
def test_the_commands_do_the_same_wherever_the_store_is(way, command, write_file, start_server, monkeypatch, tmp_path):
    url = None if way == "no server" else start_server(api_key="key").url
    if way == "MEMORY_URL":
        monkeypatch.setenv("MEMORY_URL", url)
        monkeypatch.setenv("MEMORY_API_KEY", "key")
        monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "unused"))
    path = write_file("notes & more.jsonl", NOTE, "{torn", OLD_NOTE)

    first = command("import", path)
    assert (first.returncode, first.stdout) == (7, f"{path}: 2 imported, 0 updated, 0 already here\n")
    assert f"{path}:2: is not valid JSON" in first.stderr
    assert "past retention" in first.stderr
    again = json.loads(command("import", path, "--json").stdout)
    assert (again["imported"], again["skipped"], again["errors"][0]["line"]) == (0, 2, 2)

    assert command("compact").stdout.startswith("Archived 1, deleted 0")
    assert json.loads(command("compact", "--json").stdout)["archived"] == 0

    status = json.loads(command("status", "--json").stdout)
    assert (status["url"], status["status"], status["records"], status["archived"]) == (url, "ok", 1, 1)
    shown = command("status", "--user", "kim")
    assert (shown.returncode, shown.stdout.split()[-4:]) == (0, ["kim", "global", "0", "1"])

    assert [one["content"] for one in records(command("export"))] == ["Café opens at nine", "old"]
    assert [one["content"] for one in records(command("export", "--project", "p"))] == ["Café opens at nine"]
    blank = command("export", "--user", "")
    assert (blank.returncode, blank.stdout, blank.stderr) == (2, "", "memoryd: user: must not be blank\n")
    assert not (tmp_path / "unused").exists()


def test_with_no_server_the_files_are_current_when_a_command_ends(command, write_file, state_dir):
    assert command("import", write_file("a.jsonl", NOTE)).returncode == 0
    assert (state_dir / "files/default/p/memory.jsonl").read_text(encoding="utf-8") == command("export").stdout


def test_importing_the_files_folder_rebuilds_a_lost_database(command, write_file, state_dir):
    command("import", write_file("a.jsonl", NOTE, OLD_NOTE))
    command("compact")
    before = sorted(command("export").stdout.split("\n"))
    for path in state_dir.glob("memory.db*"):
        path.unlink()
    assert command("import", state_dir / "files").returncode == 0
    assert sorted(command("export").stdout.split("\n")) == before


def test_flags_move_records_and_settings_only_fill_gaps(command, write_file, monkeypatch):
    path = write_file("a.jsonl", NOTE, OLD_NOTE)
    monkeypatch.setenv("MEMORY_USER", "lee")
    monkeypatch.setenv("MEMORY_PROJECT", "mine")
    command("import", path)
    command("import", path, "--user", "u", "--project", "q")
    scopes = [(one["user"], one["project"]) for one in records(command("export"))]
    assert scopes == [("lee", "p"), ("kim", "mine"), ("u", "q"), ("u", "q")]


def test_several_files_give_one_json_reply_in_which_each_counts_once(command, write_file):
    good, torn = write_file("in/a.jsonl", NOTE), write_file("in/deep/b.jsonl", OLD_NOTE, "{torn")
    report = json.loads(command("import", good.parent, good, "--json").stdout)
    assert (report["format"], report["imported"], report["skipped"]) == ("jsonl", 2, 0)
    assert [(error["file"], error["line"]) for error in report["errors"]] == [(str(torn), 2)]


def test_a_conflict_is_reported_until_replace_is_asked_for(command, write_file, memory):
    memory.upsert("30 s", key="timeout")
    path = write_file("a.jsonl", '{"key": "timeout", "content": "60 s"}')
    conflict = command("import", path)
    assert (conflict.returncode, f"{path}:1: conflict" in conflict.stderr) == (7, True)
    assert command("import", path, "--on-conflict", "replace").returncode == 0
    assert memory.list().records[0].content == "60 s"


def test_a_wrong_path_stops_an_import_before_it_starts(command, write_file, tmp_path, state_dir):
    good = write_file("a.jsonl", NOTE)
    for wrong in (tmp_path / "absent.jsonl", write_file("empty/readme.txt").parent):
        result = command("import", good, wrong)
        assert (result.returncode, str(wrong) in result.stderr) == (2, True)
    assert not state_dir.exists()


def test_when_disabled_the_commands_say_so(command, write_file, monkeypatch):
    monkeypatch.setenv("MEMORY_ENABLED", "false")
    assert "memory is disabled" in command("import", write_file("a.jsonl", NOTE)).stdout
    assert command("status").stdout.startswith(f"memoryd {__version__}: ok, disabled")


def test_a_bad_setting_stops_every_command_with_one_line(command, write_file, monkeypatch):
    config = write_file("memory.yml", "memory:", "  max_match: 5")
    monkeypatch.setenv("MEMORY_CONFIG", str(config))
    for arguments in (["serve", "--port", "0"], ["status"], ["compact"], ["export"], ["import", config]):
        result = command(*arguments)
        message = f"memoryd: {config}:2: max_match: is not a setting; did you mean max_matches?\n"
        assert (result.returncode, result.stderr) == (2, message)


def test_a_state_folder_that_is_a_file_is_named(command, state_dir):
    state_dir.write_text("")
    result = command("status")
    assert (result.returncode, str(state_dir) in result.stderr) == (1, True)


def test_a_pipe_carries_utf8_both_ways_whatever_the_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert run_command("import", "-", stdin=NOTE).stdout == "-: 1 imported, 0 updated, 0 already here\n"
    assert records(run_command("export"))[0]["content"] == "Café opens at nine"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_an_export_to_a_full_disk_fails_with_one_line(memory):
    memory.add("x")
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*COMMAND, "export"], stdout=full, stderr=subprocess.PIPE, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (1, "memoryd: No space left on device\n")


def test_version_and_usage_errors(command):
    assert command("--version").stdout == f"memoryd {__version__}\n"
    assert command("serve", "--port", "65536").returncode == 2


def test_help_loads_neither_the_database_nor_an_http_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "memoryd", "--help"], capture_output=True, encoding="utf-8"
    )
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "typer" in loaded) == (0, True)
    assert not loaded & {"sqlmodel", "sqlalchemy", "httpx", "fastapi", "numpy", "pydantic"}
