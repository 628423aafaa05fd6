import pytest


@pytest.fixture
def store(memory):
    return memory._store


@pytest.fixture
def database(state_dir):
    """Where the SQLite file goes."""
    state_dir.mkdir(exist_ok=True)
    return state_dir / "memory.db"
