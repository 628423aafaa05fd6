"""Short, seeded runs of the checks in benchmarks/durability."""

import pytest

from benchmarks import soak
from benchmarks.durability import faults, kills, model, races, retries
from memoryd.config import load_settings
from memoryd.transfer.imports import importing
from memoryd.upkeep import compaction

pytestmark = pytest.mark.slow


@pytest.mark.sqlite  # tests/postgres kills replicas and the database
def test_kills_lose_no_acknowledged_write_and_the_files_converge(new_store):
    tally = kills.run(new_store, count=len(kills.CUES), seed=1)
    assert any(name.startswith("killed during") for name in tally)
    assert all(tally[f"acknowledged {verb}"] for verb in ("add", "batch", "import", "compact"))


def test_the_store_agrees_with_the_model(new_store):
    tally = model.run(new_store, count=1_000, seed=0)
    assert all(tally[name] for name in ("archived", "clock jumps", "duplicates", "replayed", "restarts"))


@pytest.mark.parametrize("verb", faults.WRITES)
def test_a_failure_at_any_statement_leaves_the_old_state_or_the_new(verb, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_ENTRIES", 2)
    monkeypatch.setattr(compaction, "BATCH", 2)

    tally = faults.inject(load_settings(), verb, size=3)

    assert tally[f"{verb}: left the old state"] >= 10
    assert bool(tally[f"{verb}: left whole batches"]) == (verb in ("import", "archive"))


def test_a_write_retried_after_a_lost_reply_and_a_restart_has_one_effect(new_store):
    assert retries.run(new_store, count=2, seed=0)["replies dropped"] >= 9


def test_each_race_of_four_processes_has_one_winner(new_store):
    wins = races.run(new_store, count=10, seed=0)
    assert (wins.total(), len(wins) > 1) == (40, True)


@pytest.mark.sqlite
def test_mixed_load_beside_compaction_meets_no_error():
    outcome = soak.own_server(load_settings(compact_threshold=5), clients=16, seconds=3).outcome
    assert not outcome.errors
    assert outcome.latencies["add"]


def test_the_soak_tells_growth_from_a_plateau():
    assert soak.levels_off([50, 90, 120, 118, 121, 119])
    assert not soak.levels_off([50, 80, 110, 140, 170, 200])
