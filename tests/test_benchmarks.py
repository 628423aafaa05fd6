import sys

import pytest

from benchmarks import hook_time, import_scale
from benchmarks.add_rate import measure, one_repeat
from benchmarks.notes import notes
from benchmarks.server import serving


def test_the_add_rate_benchmark_times_every_request_after_the_warm_up():
    runs = one_repeat(list(notes(100, projects=3)), connections=4)
    assert [(run.statuses, len(run.latencies)) for run in runs] == [({201: 90}, 90)] * 2


def test_a_server_that_stores_nothing_gets_no_figure(state_dir):
    with serving(enabled=False) as url, pytest.raises(SystemExit, match="Expected 20 replies of 201"):
        measure(url, list(notes(20, projects=1)), connections=2)
    assert not state_dir.exists()


def test_the_hook_benchmark_times_every_event_and_both_bare_starts():
    assert [len(times) for times in hook_time.measure(records=100, rounds=1, config=True).values()] == [1] * 6


@pytest.mark.skipif(sys.platform == "win32", reason="it measures with wait4")
def test_the_import_benchmark_gives_a_time_and_a_size_for_both_directions():
    assert [figure > 0 for figure in import_scale.one_size(20)] == [True] * 4
