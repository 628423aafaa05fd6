import gzip
import itertools
import json

import pytest

from tests.contents import found, listed, load

CART = {
    "id": 1,
    "sync_id": "obs-1",
    "session_id": "s1",
    "type": "architecture",
    "title": "Cart",
    "content": "In Redis",
    "topic_key": "arch/basket",
    "created_at": "2020-04-02 09:05:00",
}


def store(*observations, **others):
    return {"sessions": None, "observations": list(observations), "prompts": None, **others}


def mutation(op, day, entity="observation", **payload):
    at = f"2020-04-0{day} 00:00:00"
    return {"entity": entity, "entity_key": "obs-1", "op": op, "occurred_at": at, "payload": json.dumps(payload)}


def test_observations_stay_for_good_and_deleted_ones_are_not_live(memory, clock):
    deleted = {"id": 2, "type": "decision", "content": "In cookies", "deleted_at": "2020-04-02 09:00:00"}
    sessions = [{"id": "s1", "summary": "Moved the cart"}, {"id": "s2"}]
    export = [store(CART, deleted, sessions=sessions, prompts=[{"id": 1, "content": "yes go on"}])]
    report = load(memory, export)

    assert (report.format, report.errors, report.past_retention) == ("engram", [], 0)
    kinds = {one.content: one.kind for one in memory.list().records}
    assert kinds == {"In Redis": "decision", "Moved the cart": "document", "yes go on": "message"}
    assert found(memory, "basket") == ["In Redis"]
    clock.advance(days=1000)
    memory.compact()
    assert sorted(listed(memory)) == ["In Redis", "Moved the cart"]
    assert load(memory, export).skipped == 4


def test_an_observation_goes_to_its_project_as_memoryd_names_it(memory):
    places = [{"project": "shop"}, {"project": "blog"}, {"project": "shop", "scope": "personal"}, {"project": ""}]
    observations = [CART | {"sync_id": f"obs-{n}"} | place for n, place in enumerate(places)]
    load(memory, [store(*observations)], default_project="acme/Shop")

    counts = [len(listed(memory, project=one, include_global=False)) for one in ("acme/Shop", "blog", "global")]
    assert counts == [2, 1, 1]


CHUNKS = {
    "added": store(CART),
    "edited": store(CART | {"content": "In Postgres", "updated_at": "2020-04-03 00:00:00"}),
    "edited again": store(mutations=[mutation("upsert", 4, type="architecture", content="In SQLite")]),
    "deleted": store(mutations=[mutation("delete", 5, hard_delete=True)]),
}


@pytest.mark.parametrize(("last", "live"), [("edited again", ["In SQLite"]), ("deleted", [])])
def test_chunks_give_the_same_in_any_order(memory, last, live):
    for number, order in enumerate(itertools.permutations(["added", "edited", last])):
        for name in order:
            report = load(memory, gzip.compress(json.dumps(CHUNKS[name]).encode()), project=f"p{number}")
            assert (report.errors, report.conflicts) == ([], [])

        assert listed(memory, project=f"p{number}") == live, order


def test_an_observation_that_another_supersedes_is_not_current(memory):
    judged = mutation("upsert", 4, "relation", source_id="obs-2", target_id="obs-1", relation="supersedes")
    load(memory, [store(CART, CART | {"sync_id": "obs-2", "content": "In Postgres"}, mutations=[judged])])

    assert listed(memory) == ["In Postgres"]


def test_the_manifest_is_no_error(memory):
    report = load(memory, [{"version": 1, "chunks": [{"id": "a1", "memories": 2}]}])

    assert (report.imported, report.errors, len(report.remarks)) == (0, [], 1)
