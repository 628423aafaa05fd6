import pytest

from tests.agents.hooks.conftest import event, hook, shop  # noqa: F401 - fixtures
from tests.cli.conftest import command  # noqa: F401 - fixtures
from tests.store.conftest import database, store  # noqa: F401 - fixtures
from tests.transfer.conftest import eventful, other  # noqa: F401 - fixtures


@pytest.fixture
def for_commands(monkeypatch, tmp_path):
    """Commands run outside any project, and on the real clock, to which the fake one's records are long overdue."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMORY_COMPACT_INTERVAL_SECONDS", "0")


@pytest.fixture
def stocked(memory, clock):
    """A store with history, an archive and a relation, whose files are up to date."""
    old = memory.add("the walrus sleeps", kind="fact", tags=["zoo"]).id
    memory.patch(old, content="the walrus swims")
    memory.add("the seal barks", kind="fact", project="shop", relations=[{"type": "about", "to": old}])
    memory.add("an ancient otter", created_at=clock.ago(days=100))
    memory.compact()
    return memory
