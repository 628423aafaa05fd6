import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from fastapi.testclient import TestClient

from memoryd import StorageError, UnavailableError
from memoryd.api.app import create_app
from memoryd.store.tables import metadata
from tests import databases
from tests.processes import run_command

pytestmark = pytest.mark.postgres


def test_the_migrations_build_the_declared_tables(replica):
    with replica("one")._store.read() as tx:
        context = MigrationContext.configure(tx.connection, opts={"include_name": lambda name, *_: name != "postings"})
        assert compare_metadata(context, metadata) == []


def test_a_stopped_database_is_a_retryable_503_and_heals(replica, own_server):
    memory = replica("one", database_url=own_server.url)
    with TestClient(create_app(memory), base_url="http://localhost") as api:
        api.post("/v1/records", json={"content": "before"}).raise_for_status()
        own_server.stop()
        for reply in (api.post("/v1/records", json={"content": "during"}), api.get("/v1/records"), api.get("/health")):
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
            assert reply.json()["code"] == "database_unavailable"
            assert own_server.password not in reply.text
            assert "127.0.0.1" not in reply.text
        own_server.start()
        api.post("/v1/records", json={"content": "after"}).raise_for_status()

        own_server.stop(crash=True)  # unnoticed, so that every pooled connection is dead
        own_server.start()
        api.post("/v1/records", json={"content": "later"}).raise_for_status()
        assert [one["content"] for one in api.get("/v1/records").json()["records"]] == ["later", "after", "before"]


def test_a_connection_lost_in_the_commit_says_that_the_outcome_is_unknown(memory, sql):
    def cut_off(tx):
        pid = tx.connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        tx.keep_part = lambda: sql.execute("SELECT pg_terminate_backend(%s, 30000)", [pid])  # its last step

    with pytest.raises(UnavailableError, match="may or may not be stored"):
        memory._store.write(cut_off)
    assert memory.add("afterwards").added


def test_a_failover_to_a_standby_that_was_behind_leaves_no_stale_ranking_data(replica, own_server):
    memory = replica("one", database_url=own_server.url)
    for number in range(3):
        memory.add(f"never replicated {number}")
    assert memory.lookup("replicated").results
    with psycopg.connect(own_server.url, autocommit=True) as sql:
        sql.execute("TRUNCATE records, postings, changes, counters, claims RESTART IDENTITY")
    own_server.stop()
    own_server.start()

    memory.add("a fact written afterwards", kind="fact")
    assert memory.context("afterwards", kinds=["fact"]).record_ids


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: url.replace("@", "hunter2@"), "password authentication failed"),
        (lambda url: url.removesuffix("postgres") + "absent", 'database "absent" does not exist'),
    ],
)
def test_a_database_that_cannot_be_entered_is_one_line_without_the_password(change, cause):
    password = databases.SERVER.partition("@")[0].rpartition(":")[2]
    done = run_command("serve", "--port", "0", database_url=change(databases.SERVER))
    assert (done.returncode > 0, done.stderr.count("\n"), cause in done.stderr) == (True, 1, True), done.stderr
    assert password not in done.stderr


def test_a_schema_that_is_missing_or_another_programs_is_refused(replica, sql):
    with pytest.raises(StorageError, match="no schema"):
        replica("one", database_url=f"{databases.SERVER}?options=-csearch_path%3Dabsent")
    sql.execute("CREATE TABLE invoices (total int)")
    with pytest.raises(StorageError, match="belongs to another program"):
        replica("one")


def test_the_table_of_an_extension_is_no_sign_of_another_program(replica, sql):
    sql.execute("CREATE TABLE spatial_ref_sys (srid int); ALTER EXTENSION plpgsql ADD TABLE spatial_ref_sys")
    try:
        assert replica("one").add("beside PostGIS").added
    finally:
        sql.execute("ALTER EXTENSION plpgsql DROP TABLE spatial_ref_sys")


def test_a_database_from_a_newer_release_is_refused(replica, sql):
    replica("one").close()
    sql.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="schema 9999, from a newer release"):
        replica("one")


def test_a_database_that_cannot_hold_all_text_is_refused(replica, sql):
    sql.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    try:
        with pytest.raises(StorageError, match="stores text as LATIN1"):
            replica("one", database_url=databases.SERVER.removesuffix("postgres") + "latin")
    finally:
        sql.execute("DROP DATABASE latin")


@pytest.mark.parametrize("pooled", [False, True])
def test_statements_are_prepared_unless_a_pooler_is_between(replica, monkeypatch, pooled):
    if pooled:  # it gives the client a process id of its own making
        monkeypatch.setattr(psycopg.ConnectionInfo, "backend_pid", 1)
    memory = replica("one")
    for _ in range(10):
        memory.health()
    with memory._store.read() as tx:
        assert bool(tx.connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()) != pooled
