import json
import uuid
from datetime import UTC, datetime

import pytest

from memoryd import InvalidInputError, NotFoundError
from tests.contents import found, listed

EVERY_FIELD = {
    "user": "kim@example.org",
    "project": "Shop / EU",
    "kind": "incident",
    "key": "outage",
    "title": " Checkout down ",
    "content": "  two\r\nlines\u2028é e\u0301 😀\t",
    "session": "s1",
    "author": "kim",
    "source": "pager",
    "phase": "review",
    "iteration": 0,
    "tags": ["b", "a"],
    "paths": [".\\src\\cart.py"],
    "links": [{"url": "https://example.org/1", "type": "ticket"}],
    "relations": [{"type": "caused_by", "to": "another"}],
    "severity": "high",
    "fingerprint": "f1",
    "sha": "abc123",
    "pr_number": 5,
    "status": "todo",
    "assignee": "lee",
    "priority": 0,
    "category": "config",
    "confidence": 0.0,
    "pinned": True,
    "metadata": {"n": 2**70, "none": None, "deep": [{"yes": True, "half": 0.5}]},
    "created_at": "2024-01-02T03:04:05.000006Z",
    "updated_at": "2024-02-02T00:00:00Z",
    "verified_at": "2024-03-02T00:00:00Z",
    "expires_at": "2024-04-02T00:00:00Z",
}


def test_every_field_comes_back_exactly_as_given(api):
    reply = api.post("/v1/records", json=EVERY_FIELD)
    record_id = reply.json()["id"]

    assert (reply.status_code, reply.json()) == (201, {"added": True, "id": record_id})
    from_server = {"id": record_id, "version": 1, "archived_at": None, "stale": False}
    assert api.get(f"/v1/records/{record_id}").json() == EVERY_FIELD | from_server


def test_a_bare_record_gets_the_defaults(memory, clock):
    record = memory.get(memory.add("plain").id)

    assert (record.user, record.project, record.kind, record.version) == ("default", "global", "note", 1)
    assert record.created_at == record.updated_at == clock.now
    assert uuid.UUID(record.id).version == 7


def test_a_given_time_is_returned_in_utc_and_starts_updated_at(api):
    record_id = api.post("/v1/records", json={"title": "t", "created_at": "2024-01-01T01:30:00+02:00"}).json()["id"]
    record = api.get(f"/v1/records/{record_id}").json()

    assert record["created_at"] == record["updated_at"] == "2023-12-31T23:30:00Z"


@pytest.mark.parametrize("year", [1, 1969, 9999])
def test_times_far_from_now_are_stored_and_compacted(memory, year):
    moment = datetime(year, 6, 1, tzinfo=UTC)
    record_id = memory.add("far", created_at=moment, expires_at=moment).id
    memory.compact()

    assert memory.get(record_id).created_at == moment


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("content", "a\x00b"),
        ("content", "abc\ud83d"),
        ("title", "\x00"),
        ("tags", ["\ud800"]),
        ("links", [{"url": "\x00"}]),
        ("metadata", {"a": ["\x00"]}),
        ("metadata", {"\udc00": 1}),
        ("metadata", {"a": float("nan")}),
        ("metadata", [1]),
        ("user", "a\nb"),
        ("project", "p" * 201),
        ("project", " "),
        ("confidence", 1.5),
        ("confidence", True),
        ("pr_number", "five"),
        ("pr_number", 2**63),
        ("created_at", "yesterday"),
        ("created_at", 20240304),
        ("id", "mine"),
        ("archived_at", "2024-01-01T00:00:00Z"),
        ("contnet", "x"),
    ],
)
def test_a_bad_field_is_refused_by_name_and_nothing_is_stored(api, memory, field, value):
    body = json.dumps({"content": "fine", field: value})
    reply = api.post("/v1/records", content=body, headers={"Content-Type": "application/json"})

    assert reply.status_code == 422
    assert reply.json()["errors"][0]["field"].startswith(field)
    assert memory.stats().records == 0


def test_content_and_title_cannot_both_be_blank(memory):
    with pytest.raises(InvalidInputError, match="content and title"):
        memory.add(" \n", title="\t")


@pytest.mark.parametrize("record_id", ["missing", "a\x00b", "\ud800"])
def test_an_unknown_id_is_not_found(memory, record_id):
    with pytest.raises(NotFoundError):
        memory.get(record_id)


def test_a_deleted_record_leaves_every_read_at_once(memory, clock):
    record_id = memory.add("walrus one").id
    clock.advance(hours=1)
    memory.patch(record_id, content="walrus two")
    assert found(memory, "walrus") == ["walrus two"]

    assert memory.delete(record_id).content == "walrus two"

    assert listed(memory) == listed(memory, as_of=clock.ago(minutes=30)) == found(memory, "walrus") == []
    for read in (memory.get, memory.history, memory.delete):
        with pytest.raises(NotFoundError):
            read(record_id)


def test_disabled_memory_accepts_writes_and_stores_nothing(open_memory):
    memory = open_memory()
    memory.add("stored earlier")
    off = open_memory(enabled=False)

    assert off.add("new").model_dump() == {"added": False, "reason": "disabled"}
    assert [result.reason for result in off.add_batch([{"content": "a"}, {"content": "b"}]).results] == ["disabled"] * 2
    assert off.upsert("new", key="k").model_dump() == {
        "id": None,
        "version": None,
        "created": False,
        "reason": "disabled",
    }
    assert found(off, "stored") == found(off) == []
    assert listed(memory) == ["stored earlier"]
