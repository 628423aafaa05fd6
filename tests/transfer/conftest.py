import pytest


@pytest.fixture
def other(open_memory, tmp_path):
    """A second, empty store."""
    return open_memory(state_dir=tmp_path / "other")


@pytest.fixture
def eventful(memory, clock):
    """`memory`, holding records that were pinned, related, superseded, updated, verified and archived."""
    first = memory.add("timeout is thirty", kind="fact", project="shop").id
    memory.add("pinned\u2028and odd\x85", pinned=True, user="kim", metadata={"a": [1, None]})
    memory.patch(memory.add("long ago", project="shop", key="k").id, content="edited long ago")
    clock.advance(days=100)
    last = memory.add("timeout is sixty", kind="fact", project="shop", relations=[{"type": "supersedes", "to": first}])
    memory.patch(first, relations=[{"type": "see", "to": last.id}])
    memory.verify(last.id)
    memory.compact()
    memory.add("took the key", project="shop", key="k", created_at=clock.ago(days=3))
    return memory
