"""A store that another analyser indexed opens at once, and is searched rightly while it catches up."""

import pytest

from memoryd.recall import lookup
from memoryd.recall.text import analyzer
from memoryd.store import columns, reindex, scopes
from tests.contents import found


@pytest.fixture
def outdated(migrated, open_memory, monkeypatch):
    """A store as the first release indexed it: with no tails of paths, and with tags only as they were spelt."""
    with monkeypatch.context() as earlier:
        earlier.setattr(analyzer, "VERSION", 2)
        earlier.setattr(analyzer, "tails", lambda path: [path])
        earlier.setattr(columns, "plain_tag", lambda tag: tag)
        with open_memory() as memory:
            for project in ("shop", "till"):
                fields = {"project": project, "tags": ["Billing"]}
                memory.add_batch([{"content": f"w{n}", "paths": [f"/srv/src/{n}.ts"], **fields} for n in range(12)])
    monkeypatch.setattr(reindex, "_STEP_RECORDS", 2)
    return open_memory()


def behind(memory):
    with memory._store.read() as tx:
        return [one.project for one in scopes.matching(tx) if reindex.outdated_below(tx, [one.id])]


def test_opening_indexes_nothing_and_a_lookup_catches_its_own_scope_up(outdated):
    assert behind(outdated) == ["shop", "till"]

    assert found(outdated, paths=["src/0.ts"], tags=["billing"], project="till") == ["w0"]
    assert behind(outdated) == ["shop"]


def test_a_scope_too_large_to_wait_for_answers_by_its_old_tokens_and_takes_writes(outdated, monkeypatch):
    monkeypatch.setattr(lookup, "_CATCH_UP_SECONDS", 0)  # one step for each lookup
    oldest, second = outdated.list(project="shop").records[:-3:-1]

    assert found(outdated, "w0", tags=["Billing"], project="shop") == ["w0"]
    outdated.patch(oldest.id, content="otter")
    outdated.delete(second.id)
    outdated.add("seal", project="shop")
    assert found(outdated, "w0 w1 otter seal", project="shop") == ["seal", "otter"]
    assert "still being indexed" in outdated.lookup("seal", project="shop").hint

    position = outdated.events.list().position
    assert not outdated._store.catch_up_index(seconds=60)
    assert (behind(outdated), outdated.events.list().position) == ([], position)
    assert found(outdated, paths=["src/2.ts"], project="shop") == ["w2"]


def test_it_goes_on_where_another_process_stopped(outdated, open_memory):
    assert outdated._store.catch_up_index(seconds=0)
    other = open_memory()

    assert not other._store.catch_up_index(seconds=60)
    assert len(outdated.list(tags=["billing"], all_projects=True).records) == 24
