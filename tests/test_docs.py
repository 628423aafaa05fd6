"""The README runs as printed, and the manual leaves nothing out."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from benchmarks.speed import results
from benchmarks.speed.__main__ import ROWS
from benchmarks.speed.chart import chart
from memoryd import Record
from memoryd.cli.app import app
from memoryd.cli.output import ExitCode
from memoryd.config import Settings, load_settings
from memoryd.schemas.reports import Lifetime
from tests.api.spec import OPERATIONS

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)


def first_column(page):
    cells = re.findall(r"^\| (.*?) \|", read(page), re.MULTILINE)
    return {name for cell in cells for name in re.findall("`(.*?)`", cell)}


def run(command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120, **options).stdout


def readme_commands(program):
    lines = "".join(blocks("README.md", "sh")).replace("\\\n", "").split("\n")
    return [shlex.split(line, comments=True) for line in lines if line.startswith(f"{program} ")]


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_readmes_curl_commands_add_a_memory_and_find_it(start_server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    url = start_server().url
    replies = []
    for command in readme_commands("curl"):
        aimed = [word.replace("http://127.0.0.1:8750", url) for word in command]
        assert aimed != command
        replies.append(json.loads(run(aimed)))
    added, found = replies[:2]
    assert found["results"][0]["id"] == added["id"]
    assert not any("code" in reply for reply in replies)


def test_the_readmes_python_prints_what_it_stored():
    assert run([sys.executable, "-c", blocks("README.md", "python")[0]]) == "Refunds go through the payments queue.\n"


def test_the_applications_example_prints_what_it_says():
    assert run([sys.executable, "-c", blocks("docs/applications.md", "python")[0]]) == "1 2\n"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_readmes_make_commands_serve_and_test():
    serve, test = (run([*command, "--dry-run"], cwd=ROOT) for command in readme_commands("make")[:2])
    assert "memoryd serve" in serve
    assert "pytest" in test


def test_the_manuals_samples_are_true(api, tmp_path, monkeypatch):
    (config := tmp_path / "memory.yml").write_text(blocks("docs/configuration.md", "yaml")[0])
    monkeypatch.setenv("MEMORY_CONFIG", str(config))
    assert load_settings().lifetimes["incident"].days == 365

    line = blocks("docs/files.md", "json")[0]
    api.post("/v1/import", content=line)
    assert api.get("/v1/export").text == line

    refusal = api.post("/v1/records", json={"content": "x", "tag": "a"}).json()
    # Python 3.13 renamed the status that `title` spells out.
    assert refusal | {"title": ""} == json.loads(blocks("docs/api.md", "json")[0]) | {"title": ""}


def test_the_documented_settings_are_exactly_those_that_exist():
    assert first_column("docs/configuration.md") == {*Settings.model_fields, *Lifetime.model_fields}


def test_the_documented_defaults_are_the_real_ones():
    documented = dict(re.findall(r"^\| `(\w+)` \| `([^`]+)` \|", read("docs/configuration.md"), re.MULTILINE))
    defaults = {
        name: one.default for name, one in Settings.model_fields.items() if isinstance(one.default, int | float)
    }
    assert {name: json.loads(documented[name]) for name in defaults} == defaults


def test_every_route_and_record_field_is_documented():
    assert {str(operation) for operation in OPERATIONS} <= first_column("docs/api.md")
    assert Record.model_fields.keys() <= first_column("docs/records.md")


def test_every_command_and_exit_code_is_documented():
    assert {usage.split()[1] for usage in first_column("docs/cli.md")} == typer.main.get_command(app).commands.keys()
    assert [int(code) for code in re.findall(r"^\| (\d+) \|", read("docs/cli.md"), re.MULTILINE)] == list(ExitCode)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in read("README.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_within_the_project_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_speed_table_and_chart_are_those_of_the_saved_results():
    rows = results.load(ROOT / "docs/benchmarks.json")
    assert rows.keys() >= ROWS.keys()
    assert results.table(rows) in read("docs/benchmarks.md")
    assert chart(rows) == read("docs/benchmarks.svg")


def test_the_guides_commands_print_what_it_shows(tmp_path, monkeypatch):
    """Ids and dates differ from run to run, and `...` stands for any text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMORY_PROJECT", "acme/shop")
    monkeypatch.setenv("COLUMNS", "120")
    uuid, real = r"[0-9a-f]{8}-[0-9a-f-]{27}", {}
    for step in re.split(r"^\$ memoryd ", "".join(blocks("docs/guide.md", "console")), flags=re.MULTILINE)[1:]:
        command, shown = step.split("\n", 1)
        printed = CliRunner().invoke(app, [real.get(word, word) for word in shlex.split(command)]).output
        pattern = re.escape(re.sub(uuid, "ID", re.sub(r"\d{4}-\d\d-\d\d\b(?!-)", "DATE", " ".join(shown.split()))))
        pattern = pattern.replace(r"\.\.\.", ".*").replace("DATE", r"[\d-]{10}").replace("ID", f"({uuid})")
        match = re.fullmatch(pattern, " ".join(printed.split()))
        assert match, f"memoryd {command}\n{printed}"
        for theirs, ours in zip(re.findall(uuid, shown), match.groups(), strict=True):
            assert real.setdefault(theirs, ours) == ours
