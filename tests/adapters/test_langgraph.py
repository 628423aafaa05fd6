import asyncio
import json
import random
from datetime import UTC, datetime

import pytest
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from memoryd import AsyncClient, Client, InvalidInputError
from memoryd.adapters.langgraph import MemorydStore

pytestmark = pytest.mark.adapters

LABELS = ["a", "a", "a", "ab", "A", "a/b", "%", "_", " ", "global", "日本", "x" * 450, "x" * 451]
KEYS = ["k", "k ", "", ".", "..k", "b..k", "a\nb", "y" * 500, "y" * 501]
PARTS = [None, True, False, 2, 2.5, 10**20, "", "red", "Red", "2", [], ["red"], ["red", 2], {}, {"in": "red"}]
NAMES = ["colour", "with.dot", "größe", "two words"]
NOTES = ("notes",)


@pytest.fixture
def store(memory, clock):
    return MemorydStore(memory, clock=clock)


def some_op(pick):
    def labels(least, most, choices=LABELS):
        return tuple(pick.choices(choices, k=pick.randint(least, most)))

    def fields(most):
        return {name: pick.choice(PARTS) for name in pick.sample(NAMES, pick.randint(0, most))}

    match pick.choice(["put"] * 4 + ["delete", "get", "get", "search", "search", "search", "namespaces"]):
        case "put":  # InMemoryStore can only order a field that every item has
            value = fields(4) | {"n": pick.choice([-1, 2, 2.5, 10])}
            return PutOp(labels(1, 2), pick.choice(KEYS), value, pick.choice([None, None, False, ["colour"]]))
        case "delete":
            return PutOp(labels(1, 1), pick.choice(KEYS), None)
        case "get":
            return GetOp(labels(1, 1), pick.choice(KEYS))
        case "search":
            ordering = {"n": {pick.choice(["$gt", "$gte", "$lt", "$lte"]): pick.choice([2, 2.5])}}
            equality = {pick.choice(NAMES): {pick.choice(["$eq", "$ne"]): pick.choice(PARTS)}}
            wanted = pick.choice([None, fields(1), ordering, equality, ordering | equality])
            return SearchOp(labels(0, 1), wanted, limit=1_000, query=pick.choice([None, "red", "nowhere"]))
    sides = pick.sample(["prefix", "suffix"], pick.randint(0, 2))
    conditions = tuple(MatchCondition(side, labels(1, 2, ["*", "*", "*", *LABELS])) for side in sides)
    return ListNamespacesOp(conditions, pick.choice([None, 1, 2]), pick.choice([2, 100]), pick.choice([0, 0, 1]))


def comparable(op, result):
    """JSON keeps true apart from 1, and names in their order. No store promises the order of a search."""
    if isinstance(op, SearchOp):
        return sorted((item.namespace, item.key, json.dumps(item.value)) for item in result)
    return (result.namespace, result.key, json.dumps(result.value)) if isinstance(op, GetOp) and result else result


def reference_holding(items):
    """A new one each time, since InMemoryStore goes on listing a namespace that was emptied, or only read."""
    reference = InMemoryStore()
    reference.batch([PutOp(item.namespace, item.key, item.value) for item in items])
    return reference


def test_generated_operations_give_what_they_give_on_langgraphs_own_store(backend):
    for seed in range(3):
        pick, ours, items = random.Random(seed), MemorydStore(backend, project=f"seed-{seed}"), []
        for step in range(100):
            ops = [some_op(pick) for _ in range(pick.randint(1, 4))]
            ops.sort(key=lambda op: not isinstance(op, ListNamespacesOp))  # see reference_holding
            reference = reference_holding(items)
            expected = reference.batch(ops)
            found = asyncio.run(ours.abatch(ops)) if step % 2 else ours.batch(ops)
            assert [*map(comparable, ops, found)] == [*map(comparable, ops, expected)], (seed, step, ops)
            items = reference.search((), limit=1_000)
        assert comparable(SearchOp(()), ours.search((), limit=1_000)) == comparable(SearchOp(()), items)


@pytest.mark.parametrize("query", [None, "tea"])
def test_pages_hold_every_item_once_even_past_what_one_call_to_memoryd_returns(store, query):
    store.batch([PutOp(NOTES, str(n), {"text": "tea" if n % 3 else "milk"}) for n in range(1_050)])
    pages = [store.search(NOTES, query=query, limit=400, offset=offset) for offset in (0, 400, 800)]
    assert sorted(int(item.key) for page in pages for item in page) == [*range(1_050)]


def test_a_query_puts_matches_first_and_reads_only_the_indexed_fields(store):
    store.put(NOTES, "best", {"text": "Drinks:\ngreen tea"})
    store.put(NOTES, "good", {"text": "a green door", "aside": "tea"}, index=["text"])
    store.put(NOTES, "tea", {"text": "green tea"}, index=False)
    store.put(NOTES, "other", {"text": "coffee", "aside": "green tea"}, index=["text"])
    store.put(("elsewhere",), "best", {"text": "green tea"})
    found = store.search(NOTES, query="green teas")
    assert [item.key for item in found] == ["best", "good", "other", "tea"]
    assert found[0].score > found[1].score > 0
    assert [item.score for item in found[2:]] == [None, None]


def test_a_filter_applies_before_the_ranking_is_cut_off(store):
    store.put(NOTES, "wanted", {"text": "tea, among a good many other words", "shelf": 7})
    store.batch([PutOp(NOTES, str(n), {"text": "tea", "shelf": 1}) for n in range(250)])
    [found] = store.search(NOTES, query="tea", filter={"shelf": {"$gt": 5}})
    assert (found.key, found.score > 0) == ("wanted", True)


def test_a_put_replaces_the_value_its_text_and_its_ttl(store, memory, clock):
    store.put(NOTES, "k", {"old": "tea"}, ttl=1)
    created = clock.now
    clock.advance(seconds=1)
    store.put(NOTES, "k", {"new": "milk"})
    clock.advance(days=4_000)
    memory.compact()
    item = store.get(NOTES, "k")
    assert (item.value, item.created_at, item.updated_at > created) == ({"new": "milk"}, created, True)
    assert [(record.title, record.content) for record in memory.list().records] == [("notes/k", "new: milk")]


def test_an_item_ends_with_its_ttl_unless_it_is_read(memory, clock):
    store = MemorydStore(memory, ttl={"default_ttl": 10}, clock=clock)
    for name in ("got", "searched", "peeked"):
        store.put((name,), "k", {"text": "tea"})
    written = clock.now
    clock.advance(minutes=9)
    assert all([store.get(("got",), "k"), store.search(("searched",)), store.get(("peeked",), "k", refresh_ttl=False)])
    clock.advance(minutes=9, seconds=59)
    assert store.list_namespaces() == [("got",), ("searched",)]
    assert store.get(("peeked",), "k") is None
    assert [item.updated_at for item in store.search((), query="tea", refresh_ttl=False)] == [written] * 2
    clock.advance(minutes=2)
    assert store.search(()) == []


def test_frequent_reads_renew_an_item_once(store, memory, clock):
    store.put(NOTES, "k", {}, ttl=60)
    for _ in range(5):
        clock.advance(seconds=1)
        store.get(NOTES, "k")
    assert memory.list().records[0].version == 2


def test_a_renewal_does_not_give_its_ttl_to_a_later_put(store, memory, clock, before_next):
    store.put(NOTES, "k", {"n": 1}, ttl=1)
    clock.advance(seconds=30)
    before_next(memory, "patch", lambda: store.put(NOTES, "k", {"n": 2}))
    store.get(NOTES, "k")
    clock.advance(days=1)
    assert store.get(NOTES, "k").value == {"n": 2}


def test_a_delete_takes_an_expired_item_out_of_the_archive(store, memory, clock):
    store.put(NOTES, "k", {}, ttl=1)
    clock.advance(days=400)
    memory.compact()
    assert memory.stats().archived == 1
    store.delete(NOTES, "k")
    assert memory.stats().archived == 0


def test_a_store_sees_neither_global_nor_another_user(memory):
    MemorydStore(memory, user="ada").put(NOTES, "k", {"text": "tea"})
    MemorydStore(memory, user="bob", project="shop").put(NOTES, "k", {"text": "tea"})
    store = MemorydStore(memory, user="ada", project="shop")
    assert (store.get(NOTES, "k"), store.search((), query="tea"), store.list_namespaces()) == (None, [], [])
    store.delete(NOTES, "k")
    assert memory.stats().records == 2


def test_redaction_changes_a_secret_but_never_an_address(open_memory):
    store, secret = MemorydStore(open_memory(redact_secrets=True)), "ghp_" + "aB3" * 12
    store.put((secret, "x" * 400), secret, {"text": secret})
    [item] = store.search((secret,))
    assert (item.namespace, item.key) == ((secret, "x" * 400), secret)
    assert secret not in item.value["text"]


def test_values_come_back_as_json_and_unlike_types_are_not_ordered(store):
    store.put(NOTES, "k", {"pair": (1, 2), "at": datetime(2026, 3, 4, tzinfo=UTC)})
    assert store.get(NOTES, "k").value == {"pair": [1, 2], "at": "2026-03-04T00:00:00Z"}
    assert store.search(NOTES, filter={"at": {"$gt": "2026-03"}, "pair": (1, 2)})
    assert not store.search(NOTES, filter={"at": {"$gt": 1}})
    assert not store.search(NOTES, filter={"absent": {"$lt": 1}})


def test_bad_input_is_refused_by_name_and_stores_nothing(store):
    with pytest.raises(InvalidInputError, match=r"\$like is not one of"):
        store.search(NOTES, filter={"a": {"b": {"$like": "x"}}})
    with pytest.raises(InvalidInputError, match="NaN"):
        store.batch([PutOp(NOTES, "good", {}), PutOp(NOTES, "bad", {"n": float("nan")})])
    with pytest.raises(InvalidNamespaceError):
        store.batch([PutOp(("a.b",), "k", {})])
    with pytest.raises(TypeError, match="a Memory or a Client"):
        MemorydStore(AsyncClient())
    assert store.search(()) == []


def test_a_key_that_may_only_read_gets_an_item_that_has_a_ttl(migrated, start_server):
    url = start_server(api_key=(secret := "a-long-enough-administrator-key")).url
    with Client(url, api_key=secret) as administrator:
        MemorydStore(administrator, user="ada").put(NOTES, "k", {"n": 1}, ttl=60)
        key = administrator.keys.create(user="ada", read_only=True).key
    with Client(url, api_key=key) as reader:
        assert MemorydStore(reader).get(NOTES, "k").value == {"n": 1}


def test_a_namespace_may_name_the_user_whose_deletion_takes_its_items(backend):
    store = MemorydStore(backend, user="app", project="shop", user_namespace=("notes", "{user}"))
    places = [("notes", "ada"), ("notes", "ada", "old"), ("notes", "bob"), ("prompts", "ada"), ("notes",)]
    store.batch([PutOp(place, "k", {"text": "tea"}) for place in places])
    assert {one.user: one.records for one in backend.users.list().users} == {"ada": 2, "app": 2, "bob": 1}
    assert store.list_namespaces(prefix=("notes", "ada")) == places[:2]
    assert {item.namespace for item in store.search(("notes", "ada"), query="tea")} == {*places[:2]}
    assert len(store.search(("prompts",))) == 1
    backend.users.delete("ada")
    assert [place for place in places if store.get(place, "k")] == places[2:]


def test_a_read_across_users_and_a_pattern_with_no_user_are_refused(memory):
    store = MemorydStore(memory, user_namespace=("*", "{user}"))
    for read in (lambda: store.search(NOTES), store.list_namespaces, lambda: store.list_namespaces(prefix=("a", "*"))):
        with pytest.raises(InvalidInputError, match="spans several users"):
            read()
    with pytest.raises(InvalidInputError, match="user_namespace: must hold"):
        MemorydStore(memory, user_namespace=("notes", "{user_id}"))


def test_items_are_renewed_and_deleted_whoever_the_memory_defaults_to(open_memory, clock):
    store = MemorydStore(open_memory(user="service"), user_namespace=("{user}",), clock=clock)
    store.put(("ada",), "k", {}, ttl=10)
    for _ in range(2):
        clock.advance(minutes=9)
        assert store.get(("ada",), "k")
    store.delete(("ada",), "k")
    assert store.get(("ada",), "k") is None


DIET = {"note": "No nuts.\nEver.", "n": 2, "likes": ["tea"], "at": {"city": "Porto"}}
REST = "n: 2\nlikes: tea\ncity: Porto"


@pytest.mark.parametrize(
    ("index", "edit", "expected"),
    [
        (None, {"content": f"note: No eggs.\n{REST}"}, DIET | {"note": "No eggs."}),
        (None, {"content": f"No eggs.\n{REST}"}, DIET | {"note": "No eggs."}),
        (None, {"content": "n: 3\nlikes: tea\nlikes: jam"}, {"n": 3, "likes": ["tea", "jam"], "at": {}}),
        (None, {"content": f"Checked.\nnote: {DIET['note']}\n{REST}"}, DIET | {"text": "Checked."}),
        (["note"], {"content": "note: No eggs."}, DIET | {"note": "No eggs."}),
        (False, {"content": "Checked."}, DIET | {"text": "Checked."}),
        (None, {"merge_metadata": {"value": {"n": 3}}}, DIET | {"n": 3}),
        (None, {"merge_metadata": {"address": "zz", "ttl_minutes": "soon"}}, DIET),
        (["n"], {"metadata": {"value": 7}}, {"text": "n: 2"}),
    ],
)
def test_an_edit_through_memoryd_is_what_is_read_until_the_next_put(store, memory, index, edit, expected):
    store.put(NOTES, "k", DIET, index=index, ttl=5)
    memory.patch(memory.list().records[0].id, **edit)
    assert [store.get(NOTES, "k").value] == [item.value for item in store.search(NOTES)] == [expected]
    store.put(NOTES, "k", DIET)
    assert store.get(NOTES, "k").value == DIET
