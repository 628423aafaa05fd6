import json
import sys
from xml.etree import ElementTree

import pytest

from benchmarks import hook_time
from benchmarks.add_rate import measure, one_repeat
from benchmarks.notes import notes, questions
from benchmarks.server import serving
from benchmarks.speed.__main__ import main
from benchmarks.speed.asking import checked

pytestmark = pytest.mark.slow


def test_the_add_rate_benchmark_times_every_request_after_the_warm_up():
    runs = one_repeat(list(notes(100, projects=3)), connections=4)
    assert [(run.statuses, len(run.latencies)) for run in runs] == [({201: 90}, 90)] * 2


def test_a_server_that_stores_nothing_gets_no_figure(state_dir):
    with serving(enabled=False) as url, pytest.raises(SystemExit, match="Expected 20 replies of 201"):
        measure(url, list(notes(20, projects=1)), connections=2)
    assert not state_dir.exists()


def test_the_hook_benchmark_times_every_event_and_both_bare_starts():
    assert [len(times) for times in hook_time.measure(records=100, rounds=1, config=True).values()] == [1] * 7


@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="it watches the server through /proc")
def test_the_import_row_gives_a_time_and_a_size_for_both_directions(tmp_path):
    main(["--scale", "0.0002", "--out", str(tmp_path), "--only", "import-scale"])
    row = json.loads((tmp_path / "benchmarks.json").read_bytes())["import-scale"]
    assert [figure["median"] > 0 for figure in row["figures"]] == [True] * 12


@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="it watches the server through /proc")
def test_rows_measured_in_separate_runs_end_up_in_one_file_table_and_chart(tmp_path, capsys):
    small = ["--scale", "0.0002", "--repeats", "1", "--out", str(tmp_path), "--work", str(tmp_path)]
    main([*small, "--only", "size"])
    main([*small, "--only", "memory", "compaction", "--reuse"])

    saved = json.loads((tmp_path / "benchmarks.json").read_bytes())
    assert list(saved) == ["compaction", "size", "memory"]
    assert all(figure["median"] > 0 for row in saved.values() for figure in row["figures"])
    titles = [target["title"] for row in saved.values() for target in row["targets"]]
    assert len(titles) == 2
    assert set(titles) <= set(ElementTree.parse(tmp_path / "benchmarks.svg").getroot().itertext())
    printed = capsys.readouterr().out
    assert "| `memory` at scale 0.0002 | Resident memory at 140 records" in printed
    assert printed.count("Filling 14 scopes") == 1


@pytest.mark.parametrize("contents", [[], ["something else"]])
def test_a_system_that_finds_nothing_or_the_wrong_records_gets_no_figure(contents):
    asked = questions(list(notes(50, projects=1)), 20)
    assert checked("it", asked, [(0.001, [one.source]) for one in asked]).found == 1
    with pytest.raises(SystemExit, match="found the record of 0%"):
        checked("it", asked, [(0.001, contents)] * 20)
