"""A read of many small projects goes through one pool, and gives what the projects would give one by one."""

import random

import pytest

from memoryd.recall import pool
from memoryd.store import postings
from tests.contents import found

WORDS = ["deploy", "Datenbank", "Datenbankverbindung", "password", "cart", "redis", "invoice", "queue", "retry"]
QUESTIONS = [
    {"query": "deploy the cart"},
    {"query": "pasword Datenbank"},
    {"query": "redis que", "prefix": True},
    {"query": "retry", "tags": ["odd"]},
    {"query": "invoice", "archived": True},
    {"paths": ["src/cart.py"]},
    {},
]


def some_record(chance, project):
    return {
        "project": f"p{project}",
        "content": " ".join(chance.choices(WORDS, k=chance.randint(1, 6))),
        "dedup": False,
        **chance.choice(
            [
                {"kind": "message", "session": "one name in every project"},
                {"tags": ["odd"], "title": chance.choice(WORDS)},
                {"paths": ["src/cart.py"], "pinned": True},
                {"kind": "rule"},
                {"created_at": "2020-01-01T00:00:00Z"},
                {"expires_at": "2021-01-01T00:00:00Z"},
            ]
        ),
    }


def answers(memory):
    lookups = [memory.lookup(all_projects=True, limit=30, **asked).results for asked in QUESTIONS]
    context = memory.context("queue", all_projects=True)
    return [[(one.id, one.score, one.strength) for one in results] for results in lookups], context.text


def test_a_pool_answers_as_its_projects_do_whatever_changes(open_memory, monkeypatch):
    chance, pooled, separate = random.Random(0), open_memory(), open_memory()
    monkeypatch.setattr(pool, "LARGEST_SCOPE", 5)
    ids = [one.id for one in pooled.add_batch([some_record(chance, n % 40) for n in range(130)]).results]
    ids += [one.id for one in pooled.add_batch([some_record(chance, 3) for _ in range(10)]).results]

    for step in range(12):
        with monkeypatch.context() as without_pools:
            without_pools.setattr(pool, "STEP", 1000)
            expected = answers(separate)
        assert answers(pooled) == expected
        pooled.patch(chance.choice(ids), content=" ".join(chance.choices(WORDS, k=3)))
        pooled.delete(ids.pop(chance.randrange(len(ids))))
        replaces = [{"type": "supersedes", "to": chance.choice(ids)}]
        ids.append(pooled.add(**some_record(chance, 38 + step), relations=replaces).id)
        if step == 5:
            pooled.compact()
    assert all(answers(pooled)[0])


@pytest.fixture
def crowded(memory):
    memory.add_batch([{"content": f"the walrus of p{n}", "project": f"p{n}"} for n in range(64)])
    return memory


def test_the_databases_index_is_not_searched_for_each_project(crowded, monkeypatch):
    monkeypatch.setattr(postings, "fetch", lambda *_: pytest.fail("searched one project"))

    assert found(crowded, "p7", all_projects=True) == ["the walrus of p7"]


def test_a_pool_holds_nothing_of_another_user_or_of_an_excluded_global(crowded):
    crowded.add("the walrus of kim", user="kim", project="p1")
    crowded.add("the walrus of all")

    assert len(found(crowded, "walrus", all_projects=True, limit=100)) == 65
    assert len(found(crowded, "walrus", all_projects=True, include_global=False, limit=100)) == 64
    assert found(crowded, "walrus", all_projects=True, user="kim") == ["the walrus of kim"]
