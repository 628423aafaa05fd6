import pytest


@pytest.fixture
def memory(migrated, open_memory):
    return open_memory()
