"""What reads every record holds only a few at a time."""

import tracemalloc

import pytest

from memoryd.upkeep import doctor

_COUNT, _SIZE = 100, 200_000


def export(memory):
    memory.export().close()


def archive(memory):
    assert memory.compact().archived == _COUNT


def examine(memory):
    assert doctor.examine(memory.settings, repair=False).records == _COUNT


@pytest.mark.slow
@pytest.mark.sqlite
@pytest.mark.parametrize("work", [export, archive, examine])
def test_it_takes_less_memory_than_the_records_do(memory, open_memory, clock, work):
    fields = {"created_at": clock.ago(days=100), "metadata": {"log": "x" * _SIZE}}
    memory.add_batch([{"content": f"large {number}", **fields} for number in range(_COUNT)])
    memory.close()
    with open_memory() as reopened:
        tracemalloc.start()
        try:
            work(reopened)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak < 0.75 * _COUNT * _SIZE
