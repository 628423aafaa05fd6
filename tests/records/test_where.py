"""The filter language: what each operator means, through every verb that takes it."""

import json
import operator
import random
from datetime import UTC, datetime

import pytest

from memoryd import InvalidInputError
from memoryd.records import clear, listing
from memoryd.store import field_cache

SCOPE = {"user": "ann", "project": "shop"}
RECORDS = {
    "nine": {"metadata": {"n": 9, "plan": {"name": "free"}, "labels": ["a", "bc"]}, "tags": ["Billing"]},
    "twenty": {"metadata": {"n": 20.0, "plan": {"name": "freedom"}}, "kind": "fact", "pinned": True},
    "hundred": {"metadata": {"n": 100, "lines": [{"sku": "x"}, {"sku": "y"}]}, "paths": ["src/a.py"], "iteration": 3},
    "text": {"metadata": {"n": "30", "labels": "abc"}, "created_at": "2026-01-02T23:30:00Z", "author": "bo"},
    "flag": {"metadata": {"n": True, "big": 2**60 + 1}, "key": "a%b"},
    "null": {"metadata": {"n": None, "big": 2**60}, "key": "a_b"},
    "bare": {},
}


def all_but(*names):
    return set(RECORDS) - set(names)


CASES = [
    ({"metadata.n": {"$gt": 20}}, {"hundred"}),
    ({"metadata.n": {"$gte": 9, "$lt": 100}}, {"nine", "twenty"}),
    ({"metadata.n": {"$lte": 9.5}}, {"nine"}),
    ({"metadata.n": {"$gt": "2"}}, {"text"}),
    ({"metadata.n": 20}, {"twenty"}),
    ({"metadata.n": 1}, set()),
    ({"metadata.n": True}, {"flag"}),
    ({"metadata.n": None}, {"null", "bare"}),
    ({"metadata.n": {"$ne": None}}, all_but("null", "bare")),
    ({"metadata.n": {"$ne": 9}}, all_but("nine")),
    ({"metadata.n": {"$in": [9, "30"]}}, {"nine", "text"}),
    ({"metadata.n": {"$in": []}}, set()),
    ({"metadata.n": {"$nin": [9, None]}}, all_but("nine", "null", "bare")),
    ({"metadata.n": {"$exists": False}}, {"bare"}),
    ({"metadata.n": {"$not": {"$gt": 9}}}, all_but("twenty", "hundred")),
    ({"metadata.big": {"$gt": 2**60}}, {"flag"}),
    ({"metadata.big": 2**60}, {"null"}),
    ({"metadata.plan.name": "free"}, {"nine"}),
    ({"metadata.plan.name": {"$prefix": "free"}}, {"nine", "twenty"}),
    ({"metadata.plan": {"$eq": {"name": "free"}}}, {"nine"}),
    ({"metadata.labels": {"$contains": "bc"}}, {"nine", "text"}),
    ({"metadata.labels": {"$contains": "b"}}, {"text"}),
    ({"metadata.labels": ["a", "bc"]}, {"nine"}),
    ({"metadata.labels": "a"}, {"nine"}),
    ({"metadata.lines.sku": "y"}, {"hundred"}),
    ({"metadata.lines.0.sku": "y"}, set()),
    ({"tags": {"$contains": "#billing"}}, {"nine"}),
    ({"tags": {"$exists": False}}, all_but("nine")),
    ({"paths": {"$prefix": "src/"}}, {"hundred"}),
    ({"kind": "Fact"}, {"twenty"}),
    ({"key": {"$prefix": "a%"}}, {"flag"}),
    ({"pinned": False}, all_but("twenty")),
    ({"content": {"$contains": "twe"}}, {"twenty"}),
    ({"created_at": {"$lte": "2026-01-02"}}, {"text"}),
    ({"created_at": "2026-01-02"}, {"text"}),
    ({"created_at": {"$gt": "2026-01-03T00:30:00+01:00"}}, all_but("text")),
    ({"$or": [{"author": "bo"}, {"iteration": {"$gte": 3}}]}, {"text", "hundred"}),
    ({"$and": [{"metadata.n": {"$gt": 0}}, {"$not": {"kind": "fact"}}]}, {"nine", "hundred"}),
]


@pytest.fixture(params=["read directly", "from columns"])
def filled(memory, request, monkeypatch):
    if request.param == "from columns":
        monkeypatch.setattr(field_cache, "READ_DIRECTLY", 0)
        monkeypatch.setattr(listing, "_WALKED_FIRST", 0)
    memory.add_batch([{"content": f"walrus {name}", **SCOPE, **fields} for name, fields in RECORDS.items()])
    return memory


def names(records):
    return {record.content.split()[1] for record in records}


def test_each_operator_means_the_same_to_every_read(filled):
    for where, expected in CASES:
        assert names(filled.list(where=where, **SCOPE).records) == expected, where
        assert names(filled.lookup("walrus", where=where, limit=20, **SCOPE).results) == expected, where
        context = filled.context("walrus", where=where, **SCOPE)
        assert (names(map(filled.get, context.record_ids)), context.omitted) == (expected, 0), where


def test_and_to_every_write(filled):
    for where, expected in (case for case in CASES if "null" not in json.dumps(case[0])):  # refused in a write
        assert filled.clear(where=where, dry_run=True, **SCOPE).cleared == len(expected), where
        assert filled.patch_where(where=where, set={"sha": "1"}, dry_run=True, **SCOPE).matched == len(expected), where


def test_a_day_is_the_callers_and_a_time_may_be_an_object(filled):
    assert names(filled.list(where={"created_at": "2026-01-03"}, timezone="Europe/Berlin", **SCOPE).records) == {"text"}
    assert names(filled.list(where={"created_at": {"$lt": datetime(2026, 1, 3, tzinfo=UTC)}}, **SCOPE).records) == {
        "text"
    }


def test_a_query_string_carries_it_as_json(filled, api):
    reply = api.get("/v1/records", params={**SCOPE, "where": json.dumps({"metadata.n": {"$gt": 20}})})
    assert [record["content"] for record in reply.json()["records"]] == ["walrus hundred"]


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"kind": "fact"}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"amount": {"$gt": 20}}, "unknown field amount; for an entry of the metadata, write metadata.amount"),
        ({"sesion": "a"}, "unknown field sesion; did you mean session"),
        ({"metadata": {"a": 1}}, "names no entry"),
        ({"metadata.a": {"$regex": "x"}}, r"unknown operator \$regex"),
        ({"metadata.a": {"gt": 1}}, r"unknown operator gt; did you mean \$gt"),
        ({"metadata.a": {"b": 1}}, "write metadata.a.b"),
        ({"$nor": [{"kind": "a"}]}, r"unknown operator \$nor"),
        ({"$gt": 1}, "where a field should be"),
        ({"metadata.a": {}}, "no operator"),
        ({"$and": []}, "one or more"),
        ({"$or": [{}]}, "needs an object with a condition"),
        ({"$not": {}}, "needs an object with a condition"),
        ({"metadata.a": {"$in": "abc"}}, "takes a list"),
        ({"metadata.a": {"$exists": "false"}}, "takes true or false"),
        ({"metadata.a": {"$gt": [1]}}, "takes a number or text"),
        ({"pinned": {"$ne": "true"}}, "takes true or false"),
        ({"iteration": {"$gt": "3"}}, "takes a number"),
        ({"created_at": {"$lt": "3/4/2026"}}, "needs a time"),
        ({"created_at": {"$prefix": "2026"}}, "does not apply"),
        ({"metadata.a": float("nan")}, "NaN"),
        ({"metadata.a": {"$in": list(range(1_001))}}, "1,000 values"),
        ({"$or": [{"kind": "a"}] * 101}, "100 conditions"),
        ({f"metadata.a{n}": 1 for n in range(21)}, "20 fields"),
        (nested(9), "8 levels"),
        ("kind = fact", "must be a JSON object"),
    ],
)
def test_a_fault_is_refused_by_name(where, message, memory):
    for verb in (memory.list, memory.lookup, memory.context, memory.clear):
        with pytest.raises(InvalidInputError, match=f"where: .*{message}"):
            verb(where=where, **SCOPE)


def test_a_slip_never_widens_a_write(filled, api):
    for where in (
        *({}, None, "", "null", []),
        {"key": {"$prefix": ""}},
        {"content": {"$contains": ""}},
        {"id": {"$nin": []}},
        {"$not": {"id": {"$in": []}}},
        {"metadata.m": {"$ne": 9}},
        {"metadata.m": None},
        {"session": None},
        {"expires_at": {"$in": [None]}},
        {"metadata.n": {"$ne": None}},
        {"metadata.big": {"$ne": "7"}},
        {"$not": {"metadata.plan.nam": "free"}},
    ):
        request = {**SCOPE, "where": where}
        for reply in (
            api.post("/v1/clear", json=request),
            api.patch("/v1/records", json=request | {"set": {"content": "a b"}}),
        ):
            assert (reply.status_code, "where" in reply.json()["detail"]) == (422, True), where
    assert api.post("/v1/clear", json={**SCOPE, "where": {"metadata.m": {"$exists": False}}}).status_code == 422
    assert api.post("/v1/clear", json={**SCOPE, "wher": {"kind": "fact"}}).status_code == 422
    assert names(filled.list(**SCOPE).records) == set(RECORDS)


@pytest.mark.parametrize("few", [0, 500])
def test_a_clear_takes_what_matches_in_its_project_and_the_archive_too(filled, few, monkeypatch, clock):
    monkeypatch.setattr(clear, "FEW", few)
    elsewhere = filled.add("walrus elsewhere", user="ann", kind="fact", metadata={"n": 50}).id
    clock.advance(days=400)
    filled.compact()
    assert filled.clear(where={"metadata.n": {"$ne": 9}}, **SCOPE).cleared == len(RECORDS) - 1
    assert names(filled.list(archived=True, **SCOPE).records) == {"nine"}
    assert [record.id for record in filled.list(**SCOPE).records] == [elsewhere]


def test_a_record_that_stops_matching_before_the_write_is_spared(filled, monkeypatch):
    [saved] = filled.list(where={"metadata.n": 9}, **SCOPE).records
    find = clear.matching_seqs

    def find_and_then_edit(*arguments, **keywords):
        found = find(*arguments, **keywords)
        filled.patch(saved.id, metadata={"n": 10})
        return found

    monkeypatch.setattr(clear, "matching_seqs", find_and_then_edit)
    assert filled.clear(where={"metadata.n": {"$in": [9, 20]}}, **SCOPE).cleared == 1
    assert filled.get(saved.id).version == 2


def test_the_metadata_filter_keeps_its_meaning_and_points_to_where(filled):
    literal = filled.add("walrus literal", metadata={"n": {"$gt": 20}}, **SCOPE).id
    asked = {"metadata": {"n": {"$gt": 20}}, **SCOPE}
    page, found, context = filled.list(**asked), filled.lookup("walrus", **asked), filled.context("walrus", **asked)
    assert [one.id for one in page.records] == [one.id for one in found.results] == context.record_ids == [literal]
    assert all("Use where" in reply.hint for reply in (page, found, context))
    assert filled.context("walrus", metadata={"labels": "a"}, **SCOPE).record_ids == []
    assert filled.list(metadata={"n": 9}, **SCOPE).hint is None


def test_a_long_record_is_tested_whole(filled):
    filled.add("walrus long " + "x " * 20_000, metadata={"n": 777}, **SCOPE)
    assert filled.clear(where={"metadata.n": 777}, **SCOPE).cleared == 1


def test_a_past_version_is_tested_as_it_was(memory, clock):
    record_id = memory.add("walrus", metadata={"n": 1}).id
    then = clock()
    clock.advance(days=1)
    memory.patch(record_id, metadata={"n": 2})
    assert [one.version for one in memory.list(where={"metadata.n": 1}, as_of=then).records] == [1]
    assert memory.list(where={"metadata.n": 2}, as_of=then).records == []


def test_a_large_scope_agrees_with_a_plain_model_while_another_process_writes(memory, open_memory, clock):
    chance, writer = random.Random(5), open_memory()
    drafts = [{"content": f"walrus {n}", "metadata": {"n": chance.randrange(500)}} for n in range(700)]
    ids = [one.id for one in memory.add_batch(drafts).results]
    amounts = {record_id: draft["metadata"]["n"] for record_id, draft in zip(ids, drafts, strict=True)}
    updated = list(ids)
    for _ in range(12):
        clock.advance(seconds=1)
        writer.delete(gone := ids.pop(chance.randrange(len(ids))))
        updated.remove(gone)
        amounts[edited := chance.choice(ids)] = chance.choice([-1, 600]) + chance.random()
        writer.patch(edited, merge_metadata={"n": amounts[edited]})
        updated.append(updated.pop(updated.index(edited)))
        name, test, bound = chance.choice([("$lt", operator.lt, 12), ("$gte", operator.ge, 490)])
        where = {"metadata.n": {name: bound}}
        for order, everything in (("oldest", ids), ("newest", ids[::-1]), ("updated", updated[::-1])):
            expected = [one for one in everything if test(amounts[one], bound)]
            assert every_page(memory, where=where, order=order, limit=7) == expected
        assert {one.id for one in memory.lookup("walrus", where=where, limit=50).results} == set(expected)


def every_page(memory, **request):
    found, cursor = [], None
    while True:
        page = memory.list(cursor=cursor, **request)
        found += [record.id for record in page.records]
        if (cursor := page.next_cursor) is None:
            return found
