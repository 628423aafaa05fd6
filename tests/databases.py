"""Which database the tests run on. Under `make test-postgres`, each state folder gets a schema of its own."""

import functools
import hashlib
import os
from contextlib import contextmanager

SERVER_VARIABLE = "TEST_POSTGRES_URL"
SERVER = os.environ.get(SERVER_VARIABLE)

_schemas = set()


def settings_for(state_dir):
    """With the files on, so that their tests run on both databases."""
    if SERVER is None or state_dir is None:
        return {}
    return {"database_url": schema_url(state_dir), "keep_files": True}


def schema_url(name):
    schema = "test_" + hashlib.sha256(str(name).encode()).hexdigest()[:20]
    if schema not in _schemas:
        _administrator().execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        _schemas.add(schema)
    return f"{SERVER}?options=-csearch_path%3D{schema}"


@contextmanager
def schemas_dropped_afterwards():
    """Those made meanwhile. A server that outlives the test keeps its own."""
    earlier = set(_schemas)
    yield
    for schema in _schemas - earlier:
        _administrator().execute(f"DROP SCHEMA {schema} CASCADE")
        _schemas.remove(schema)


@functools.cache
def _administrator():
    import psycopg

    return psycopg.connect(SERVER, autocommit=True)
