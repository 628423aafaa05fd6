"""What stays in memory between lookups."""

import pytest

from memoryd.recall import catalog
from memoryd.store import scans

PROJECTS = ["a", "b", "c", "d"]


@pytest.fixture
def memory(migrated, open_memory, monkeypatch):
    monkeypatch.setattr(catalog, "ROWS_KEPT", 0)
    return open_memory()


@pytest.fixture
def loads(memory, monkeypatch):
    """The partitions read whole from the database, with no room to keep any."""
    for project in PROJECTS:
        memory.add(f"deploy {project}", project=project)
    read, features_on = [], scans.features_on
    monkeypatch.setattr(
        scans, "features_on", lambda tx, partition: read.append(partition) or features_on(tx, partition)
    )
    return read


def test_a_scope_that_lost_its_place_is_read_again(memory, loads):
    for project in PROJECTS * 2:
        assert [one.content for one in memory.lookup("deploy", project=project).results] == [f"deploy {project}"]
    assert len(loads) == 2 * len(PROJECTS)


def test_a_lookup_over_many_projects_does_not_evict_its_own(memory, loads):
    for _ in range(2):
        assert len(memory.lookup("deploy", all_projects=True, limit=10).results) == len(PROJECTS)
    assert len(loads) == len(PROJECTS)


def test_a_wide_lookup_reads_only_the_scopes_that_are_not_there(memory, loads):
    for project in PROJECTS[-2:]:
        memory.lookup("deploy", project=project)
    memory.lookup("deploy", all_projects=True)
    assert len(loads) == len(PROJECTS)
