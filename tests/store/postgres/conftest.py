import os

import psycopg
import pytest

from benchmarks.postgres_server import postgres_server
from tests.recall.embeddings.conftest import endpoint  # noqa: F401 - a fixture


@pytest.fixture
def url():
    """Of this test's store."""
    return os.environ["MEMORY_DATABASE_URL"]


@pytest.fixture
def replica(open_memory, url, tmp_path):
    """Opens the one store from a state folder of its own."""
    return lambda name, **options: open_memory(
        **{"state_dir": tmp_path / name, "database_url": url, "keep_files": None, **options}
    )


@pytest.fixture
def sql(url):
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def own_server():
    """One that the test may stop."""
    with postgres_server(fsync="off") as server:
        yield server
