import io
import json
import random
from contextlib import suppress

import pytest

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.transfer.formats.detection import FORMATS
from memoryd.transfer.formats.entries import Found, validated
from memoryd.transfer.formats.json import knowledge_graph
from memoryd.transfer.formats.source import Source
from tests.contents import as_jsonl, exported, found, load, parsed

WHEN = "2026-03-04T09:30:00Z"
EPOCH = 1772616600
TEXT = "the kettle leaks"

SAMPLES = {
    "incident-log": {
        "id": "1",
        "type": "deploy_failure",
        "timestamp": WHEN,
        "repo": "acme/shop",
        "sha": "",
        "pr_number": "12",
        "fingerprint": ["deploy", 502],
        "summary": TEXT,
        "paths": "a.py, b.py",
        "links": [{"url": "https://ci.example/1", "type": "run"}, "https://ci.example/2"],
    },
    "user-facts": {"id": 1, "user_id": 7, "content": TEXT, "kind": "semantic", "confidence": "0.5", "created_at": WHEN},
    "mem0": {"id": "1", "memory": TEXT, "agent_id": "bot", "run_id": "r", "categories": ["home"], "created_at": WHEN},
    "mcp-memory-service": {
        "content": TEXT,
        "content_hash": "1",
        "tags": "home, tea",
        "memory_type": "note",
        "metadata": '{"room": "kitchen"}',
        "created_at": EPOCH,
    },
    "beads": {
        "id": "1",
        "title": "Mend it",
        "description": TEXT,
        "status": "closed",
        "priority": "P1",
        "issue_type": "bug",
        "labels": ["home"],
        "created_by": "ana",
        "created_at": "2026-03-04T10:30:00.000000001+01:00",
        "dependencies": [],
        "comments": [],
    },
    "knowledge-graph": {"name": "Kettle", "entityType": "thing", "observations": [TEXT], "createdAt": EPOCH * 1000},
    "synthetic-memory": {"ticket_id": "T-1", "feature_id": "tea", "changes_made": TEXT, "created_at": EPOCH},
}
EXPECTED = {
    "incident-log": {
        "kind": "deploy_failure",
        "project": "acme/shop",
        "pr_number": 12,
        "fingerprint": "deploy:502",
        "paths": ["a.py", "b.py"],
        "links": [{"url": "https://ci.example/1", "type": "run"}, {"url": "https://ci.example/2"}],
    },
    "user-facts": {"kind": "fact", "user": "7", "confidence": 0.5, "metadata": {"id": 1, "kind": "semantic"}},
    "mem0": {"kind": "fact", "author": "bot", "session": "r", "tags": ["home"]},
    "mcp-memory-service": {
        "kind": "fact",
        "tags": ["home", "tea"],
        "metadata": {"room": "kitchen", "content_hash": "1", "memory_type": "note"},
    },
    "beads": {"kind": "task", "key": "1", "status": "done", "priority": 1, "author": "ana", "tags": ["home"]},
    "knowledge-graph": {"kind": "entity", "key": "Kettle", "tags": ["thing"]},
    "synthetic-memory": {"kind": "run", "metadata": {"ticket": "T-1", "feature": "tea", "changes_made": TEXT}},
}
every_format = pytest.mark.parametrize("name", SAMPLES)


def stored(memory):
    return parsed(exported(memory))


def by_key(memory):
    return {record.get("key"): record for record in stored(memory)}


@every_format
def test_a_format_is_told_by_its_keys_and_its_fields_carry_over(memory, name):
    report = load(memory, [SAMPLES[name]], name="memory.jsonl")

    [record] = stored(memory)
    assert (report.format, report.errors, record["created_at"]) == (name, [], WHEN)
    assert {field: record.get(field) for field in EXPECTED[name]} == EXPECTED[name]
    assert record["content"].endswith(TEXT)


@every_format
def test_a_second_import_adds_nothing_and_an_edit_updates(memory, name):
    data = as_jsonl(SAMPLES[name])
    load(memory, data)

    assert load(memory, data).skipped == 1
    assert load(memory, data.replace(b"leaks", b"boils")).updated == 1
    assert [record["content"][-5:] for record in stored(memory)] == ["boils"]


@every_format
def test_keys_may_be_in_any_case_and_unknown_ones_are_kept(memory, name):
    shouted = {key.upper(): value for key, value in SAMPLES[name].items()} | {"Mood": {"a": 1}}
    report = load(memory, json.dumps([shouted], indent=2).encode())

    [record] = stored(memory)
    assert (report.format, record["created_at"], record["metadata"]["Mood"]) == (name, WHEN, {"a": 1})
    assert all(record[field] == value for field, value in EXPECTED[name].items() if field != "metadata")


def test_tools_that_count_from_one_do_not_overwrite_each_other(memory):
    for sample in [*SAMPLES.values(), SAMPLES["user-facts"] | {"user_id": 8}]:
        load(memory, [sample], user="me", project="p")

    assert len(stored(memory)) == len(SAMPLES) + 1


@every_format
def test_a_value_of_any_type_gives_a_record_or_a_reason(name):
    chance = random.Random(name)
    keys = [*SAMPLES[name], "type", "metadata", "entities", "relations", "results", "from", "to", "files", "tags"]
    odd = [
        None,
        True,
        0,
        -1.5,
        "",
        " ",
        "\ud83d",
        "[",
        [],
        [[]],
        [None, 1, {}],
        {},
        {"a": []},
        [{"text": {}, "url": 1}],
    ]
    for _ in range(300):
        value = SAMPLES[name] | {key: chance.choice(odd) for key in chance.sample(keys, 3)}
        source = Source(io.BytesIO(as_jsonl(value)), None)
        FORMATS[name].recognises(source)
        items = list(FORMATS[name].read(source))
        assert (
            items or [] in (value.get("results"), value.get("entities"), value.get("relations")) or {} in value.values()
        ), value
        for item in items:
            with suppress(InvalidInputError):
                assert not isinstance(item, Found) or validated(item.fields).kind


@pytest.mark.parametrize(
    "entry",
    [
        {"user_id": "u", "role": "user", "content": "hello"},
        {"kind": "note", "type": "incident", "content": "hello"},
        {"fact": "hello", "entities": [{"name": "a"}]},
        {"id": "1", "title": "hello", "status": "done", "priority": 1, "kind": "task"},
    ],
)
def test_other_json_is_not_mistaken_for_a_tool_s(memory, entry):
    assert load(memory, [entry]).format == "jsonl"


def test_an_incident_needs_no_text_and_a_bad_line_costs_only_itself(memory):
    report = load(memory, as_jsonl({"type": "revert", "sha": "abc"}, {"text": "plain"}) + b'{"type": "inc')

    assert [record.get("title") or record["content"] for record in stored(memory)] == ["revert abc", "plain"]
    assert [error.line for error in report.errors] == [3]


@pytest.mark.parametrize("wrapper", ["results", "records", "Memories"])
def test_mem0_s_wrappers_are_opened_and_its_graph_is_kept(memory, wrapper):
    memories = [
        {"id": "1", "memory": "Likes tea", "user_id": "ana", "created_at": None},
        {"memory": "x", "event": "DELETE"},
    ]
    edges = [{"source": "ana", "relationship": "owns", "destination": "kettle"}]
    report = load(memory, [{wrapper: memories, "relations": edges, "user_id": "ana"}])

    assert [(one["user"], one["content"]) for one in stored(memory)] == [
        ("ana", "Likes tea"),
        ("ana", "ana owns kettle"),
    ]
    assert "deleted" in report.remarks[0].reason


def test_a_memory_deleted_in_the_memory_service_stays_deleted(memory):
    report = load(memory, [{"memories": [SAMPLES["mcp-memory-service"] | {"deleted_at": EPOCH}]}])

    assert (report.imported, len(report.remarks)) == (0, 1)


def bead(own, **fields):
    return {"id": own, "title": own, "status": "open", "issue_type": "task", **fields}


def test_a_bead_waits_for_what_it_depends_on(memory):
    needs = [{"issue_id": "b", "depends_on_id": "a", "type": "blocks"}, {"depends_on_id": "e", "type": "parent-child"}]
    load(memory, [bead("b", dependencies=needs, status="blocked"), bead("a", status="In Progress"), bead("e")])

    tasks = by_key(memory)
    assert tasks["b"]["relations"] == [
        {"type": "blocked_by", "to": tasks["a"]["id"]},
        {"type": "child_of", "to": tasks["e"]["id"]},
    ]
    assert [tasks[key]["status"] for key in "ab"] == ["in_progress", "backlog"]
    assert tasks["b"]["metadata"]["original_status"] == "blocked"


def test_all_the_prose_of_beads_can_be_found(memory):
    prose = {"design": "walrus", "acceptance_criteria": "otter", "notes": "heron", "close_reason": "badger"}
    remembered = {"_type": "memory", "key": "k", "value": "marten"}
    report = load(
        memory, [{"_schema": "1"}, remembered, bead("a", comments=[{"author": "bo", "text": "stoat"}], **prose)]
    )

    assert report.errors == []
    assert all(found(memory, word) for word in [*prose.values(), "stoat", "marten"])


def test_a_tombstone_withdraws_its_issue_and_says_so(memory):
    report = load(memory, [bead("a"), bead("b"), bead("a", status="tombstone")])

    assert list(by_key(memory)) == ["b"]
    assert [(remark.line, "tombstone" in remark.reason) for remark in report.remarks] == [(3, True)]


def test_a_tombstone_archives_what_an_earlier_import_made(memory):
    load(memory, [bead("a"), bead("b")])
    later = [{"id": "a", "status": "tombstone"}, bead("b")]

    assert (load(memory, later).updated, load(memory, later).skipped) == (1, 2)
    assert [[one.key for one in memory.list(archived=shelf).records] for shelf in (False, True)] == [["b"], ["a"]]


ENTITIES = [{"name": "A", "entityType": "t", "observations": ["one", "two"]}, {"name": "B", "entityType": "t"}]
EDGE = {"from": "A", "to": "B", "relationType": "uses"}


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([*({"type": "entity"} | one for one in ENTITIES), {"type": "relation"} | EDGE], id="original"),
        pytest.param([{"_type": "relation"} | EDGE, *({"_type": "entity"} | one for one in ENTITIES)], id="_type"),
        pytest.param([{"type": "_aim", "source": "x"}, *ENTITIES, EDGE, EDGE], id="marker"),
        pytest.param([{"version": 1, "entities": ENTITIES, "relations": [EDGE]}], id="one object"),
        pytest.param(
            [{"entities": {"A": {"observations": ["one", "two"]}, "B": {}}, "relations": [EDGE]}], id="by name"
        ),
        pytest.param([ENTITIES[0] | {"observations": ["one"]}, *ENTITIES, EDGE], id="repeated"),
        pytest.param([ENTITIES[0], ENTITIES[1] | {"id": 2}, EDGE | {"to": 2}], id="by id"),
        pytest.param(
            [
                ENTITIES[0] | {"observations": [{"text": "one", "timestamp": WHEN}]},
                ENTITIES[1],
                EDGE,
                {"type": "observation", "entityName": "A", "contents": ["two"]},
            ],
            id="timed and appended observations",
        ),
    ],
)
def test_the_forks_of_the_graph_read_alike(memory, lines):
    assert load(memory, lines).errors == []

    entities = by_key(memory)
    assert (list(entities), entities["A"]["content"]) == (["A", "B"], "one\ntwo")
    assert entities["A"]["relations"] == [{"type": "uses", "to": entities["B"]["id"]}]


def test_dangling_relations_keep_their_words_and_overwrite_nothing(memory):
    load(memory, [{"name": "Z", "observations": ["from another file"]}])
    report = load(memory, [ENTITIES[0], EDGE | {"weight": 2}, EDGE | {"from": "Z", "to": "A"}, {"type": "relation"}])

    records = by_key(memory)
    assert [one["content"] for one in records.values()] == ["from another file", "one\ntwo\nA uses B", "Z uses A"]
    assert records["A"]["metadata"]["relations"] == [{"type": "uses", "to": "B", "weight": 2}]
    assert [one["to"] for one in records[None]["relations"]] == [records["Z"]["id"], records["A"]["id"]]
    assert [error.line for error in report.errors] == [4]


def test_a_graph_too_large_to_gather_is_refused(memory, monkeypatch):
    monkeypatch.setattr(knowledge_graph, "MAX_PARTS", 2)

    with pytest.raises(TooLargeError, match="at most"):
        load(memory, [*ENTITIES, EDGE])


def test_an_entity_is_as_old_as_its_observations(memory):
    said = [
        {"text": "b", "timestamp": "2026-04-01"},
        {"text": "a", "timestamp": EPOCH},
        {"text": "c", "date": "1/2/26"},
    ]
    load(memory, [{"name": "A", "observations": said}])

    [record] = stored(memory)
    assert (record["created_at"], record["updated_at"]) == (WHEN, "2026-04-01T00:00:00Z")


def ready(memory):
    return sorted(task.key for task in memory.tasks.board().ready)


def test_only_the_issues_that_beads_would_offer_are_ready(memory, clock):
    def child(own, parent):
        return bead(own, dependencies=[{"depends_on_id": parent, "type": "parent-child"}])

    held = [bead(status, status=status) for status in ("blocked", "deferred", "pinned")]
    held += [bead("flagged", pinned=True), bead("later", status="deferred", defer_until=clock.ago(days=-1).isoformat())]
    family = [bead("epic", dependencies=["open"]), child("child", "epic"), child("grandchild", "child")]
    load(memory, [bead("open"), child("free", "open"), child("of-deferred", "deferred"), *held, *family])

    assert ready(memory) == ["free", "open"]
    clock.advance(days=2)
    memory.tasks.move(by_key(memory)["deferred"]["id"], to="backlog")
    assert ready(memory) == ["deferred", "free", "later", "of-deferred", "open"]
