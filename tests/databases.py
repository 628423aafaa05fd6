"""Which database the tests run on. Under `make test-postgres`, each state folder gets a schema of its own."""

import functools
import hashlib
import os
from contextlib import contextmanager

from memoryd.store.tables import metadata

SERVER_VARIABLE = "TEST_POSTGRES_URL"
SERVER = os.environ.get(SERVER_VARIABLE)

_schemas, _recycled, _spare = set(), set(), []


def settings_for(state_dir):
    """With the files on, so that their tests run on both databases."""
    if SERVER is None or state_dir is None:
        return {}
    return {"database_url": schema_url(state_dir), "keep_files": True}


def schema_url(name):
    if (schema := _schema_of(name)) not in _schemas:
        _administrator().execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        _schemas.add(schema)
    return f"{SERVER}?options=-csearch_path%3D{schema}"


def take_spare_schema(name):
    """Let this store start with the tables of an earlier test, emptied: making them takes longer than most tests."""
    _recycled.add(schema := _schema_of(name))
    if _spare and not _administrator().execute("SELECT to_regclass(%s)", [f"{schema}.meta"]).fetchone()[0]:
        _administrator().execute(f"DROP SCHEMA IF EXISTS {schema}; ALTER SCHEMA {_spare.pop()} RENAME TO {schema}")


@contextmanager
def schemas_dropped_afterwards():
    """Those made meanwhile. A server that outlives the test keeps its own."""
    earlier = set(_schemas)
    yield
    for schema in _schemas - earlier:
        _schemas.remove(schema)
        if schema in _recycled and not _spare:
            emptied = [f"DELETE FROM {schema}.{table}" for table in (*metadata.tables, "postings")]
            restarted = "SELECT setval(format('%I.%I', schemaname, sequencename), 1, false) FROM pg_sequences"
            _administrator().execute("; ".join([*emptied, f"{restarted} WHERE schemaname = '{schema}'"]))
            _administrator().execute(f"ALTER SCHEMA {schema} RENAME TO {schema}_spare")
            _spare.append(f"{schema}_spare")
        else:
            _administrator().execute(f"DROP SCHEMA {schema} CASCADE")


def _schema_of(name):
    return "test_" + hashlib.sha256(str(name).encode()).hexdigest()[:20]


@functools.cache
def _administrator():
    import psycopg

    return psycopg.connect(SERVER, autocommit=True)
