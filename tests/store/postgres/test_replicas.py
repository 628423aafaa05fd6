"""What must hold across replicas. The races of four processes in tests/durability run on PostgreSQL too."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from fastapi.testclient import TestClient

from benchmarks import replicas
from memoryd import UnavailableError
from memoryd.api.app import create_app
from memoryd.records.change import first_version
from memoryd.schemas.records import NewRecord
from memoryd.store import backend, changes, rows
from memoryd.store.postgres import engine

pytestmark = pytest.mark.postgres


def found(memory, query):
    return [match.content for match in memory.lookup(query).results]


def test_a_replica_sees_at_once_what_another_added_changed_and_deleted(replica):
    one, other = replica("one"), replica("other")
    record_id = one.add("the queue is kafka").id
    assert found(other, "queue") == ["the queue is kafka"]
    one.patch(record_id, content="the broker is nats")
    assert (found(other, "queue"), found(other, "broker")) == ([], ["the broker is nats"])
    one.delete(record_id)
    assert found(other, "broker") == []


def test_a_write_that_began_first_and_commits_late_is_not_skipped_by_a_listener(replica):
    slow, quick, listener = replica("slow"), replica("quick"), replica("listener")
    begun, go_on = threading.Event(), threading.Event()

    def dawdle(tx):
        rows.add(tx, first_version(tx, NewRecord(content="slow", key="slow")))
        changes.append(tx)  # takes its place in the log now
        tx.pending.clear()
        begun.set()
        go_on.wait(30)

    with ThreadPoolExecutor() as pool:
        first = slow._store.submit(dawdle)
        begun.wait(30)
        second = pool.submit(quick.add, "quick", key="quick")
        wait([second], timeout=0.5)
        early = listener.events.list(after=0)
        go_on.set()
        first.result(), second.result()

    late = listener.events.list(after=early.position)
    assert [event.key for event in early.events + late.events] == ["slow", "quick"]


def test_a_key_revoked_on_one_replica_is_refused_by_another(replica):
    one, other = replica("one"), replica("other")
    made = one.keys.create(user="kim")
    with TestClient(
        create_app(other), base_url="http://localhost", headers={"Authorization": f"Bearer {made.key}"}
    ) as api:
        assert api.get("/v1/records").status_code == 200
        one.keys.revoke(made.id)
        assert api.get("/v1/records").status_code == 401


def test_one_replica_at_a_time_holds_a_lease(replica):
    one, other = replica("one")._store, replica("other")._store
    with one.lease("compaction") as first, other.lease("compaction") as second, other.lease("files") as unrelated:
        assert (first, second, unrelated) == (True, False, True)
    with other.lease("compaction") as later:
        assert later


def test_stores_in_two_schemas_share_no_lock(memory, open_memory, tmp_path):
    neighbour = open_memory(state_dir=tmp_path / "neighbour")
    with memory._store.lease("compaction") as ours, neighbour._store.lease("compaction") as theirs:
        assert (ours, theirs) == (True, True)


def test_replicas_that_start_at_once_migrate_once(replica):
    with ThreadPoolExecutor(4) as pool:
        assert len({memory._store.id for memory in pool.map(replica, "abcd")}) == 1


def test_a_held_write_lock_is_a_retryable_error_while_reads_go_on(replica, monkeypatch):
    holder, other = replica("holder"), replica("other")
    other.add("readable")
    monkeypatch.setattr(backend, "LOCK_WAIT_SECONDS", 0.05)

    def meanwhile(tx):
        with pytest.raises(UnavailableError) as refusal:
            other.add("refused")
        return refusal.value.code, found(other, "readable")

    assert holder._store.write(meanwhile) == ("busy", ["readable"])
    assert other.add("refused").added


def test_a_replica_that_freezes_loses_the_write_lock_and_its_write(replica, monkeypatch):
    frozen, other = replica("frozen"), replica("other")
    monkeypatch.setattr(engine, "_FROZEN_SECONDS", 0.5)

    def freeze(tx):
        rows.add(tx, first_version(tx, NewRecord(content="never acknowledged")))
        monkeypatch.undo()
        other.add("got through")

    with pytest.raises(UnavailableError):
        frozen._store.write(freeze)
    assert [record.content for record in frozen.list().records] == ["got through"]


def test_a_replica_that_freezes_in_the_middle_of_a_statement_loses_the_lock_too(replica, monkeypatch):
    frozen, other = replica("frozen"), replica("other")
    monkeypatch.setattr(backend, "LOCK_WAIT_SECONDS", 0.2)

    def freeze(tx):
        with tx.connection.connection.cursor().copy("COPY meta FROM STDIN"):
            for patience in (30, 30, 0.1):
                monkeypatch.setattr(engine, "_FROZEN_SECONDS", patience)
                with pytest.raises(UnavailableError, match="held the database"):
                    other.add("refused")
            monkeypatch.undo()
            other.add("got through")

    with pytest.raises(UnavailableError):
        frozen._store.write(freeze)
    assert [record.content for record in frozen.list().records] == ["got through"]


def test_what_one_replica_embedded_is_found_by_another_until_it_changes(replica, endpoint):
    one, other = (replica(name, embedding_model=endpoint.url) for name in ("one", "other"))
    record_id = one.add("the automobile is red").id
    one._embedder.follow(seconds=30)
    assert found(other, "car") == ["the automobile is red"]

    one.patch(record_id, content="the puppy is red")
    assert found(other, "car") == []
    other._embedder.follow(seconds=30)
    assert (found(one, "car"), found(one, "dog")) == ([], ["the puppy is red"])


def test_a_replica_keeps_nothing_in_its_state_folder(replica, tmp_path, sql):
    memory = replica("one")
    session = memory.sessions.start("ship refunds", ticket="T-1").session_id
    ended = memory.sessions.finalize(session, changes_made="refunds are queued")
    assert (bool(ended.files), ended.written, ended.warnings) == (True, [], [])
    memory.clear(user="default", all_projects=True)
    memory.compact()
    memory.close()

    assert list((tmp_path / "one").iterdir()) == []
    assert sql.execute("SELECT count(*) FROM scopes").fetchone() == (0,)


def test_no_acknowledged_write_is_lost_when_a_replica_and_the_database_die(own_server):
    assert replicas.run(own_server, rounds=1, clients=4, writes_between=20)["retries"] > 0
