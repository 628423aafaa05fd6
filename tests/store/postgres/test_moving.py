"""The two databases, side by side."""

from itertools import count

import pytest

from benchmarks.durability.upgrades import STORED, head_revision
from benchmarks.notes import notes
from tests.contents import exported

pytestmark = pytest.mark.postgres


@pytest.fixture
def on_sqlite(replica):
    return lambda name, **options: replica(name, database_url="sqlite:///memory.db", **options)


def test_an_export_moves_a_store_to_postgres_and_back_unchanged(replica, on_sqlite):
    first, second, third = on_sqlite("first"), replica("second"), on_sqlite("third")
    first.import_(STORED / head_revision() / "export.jsonl")
    for source, target in ((first, second), (second, third)):
        with source.export() as file:
            report = target.import_(file)
        assert (report.imported > 10, report.errors, report.conflicts) == (True, [], [])
        assert exported(target) == exported(first)


def test_lookup_list_and_context_are_the_same_on_both(replica, on_sqlite):
    def ids():
        numbers = count()
        return lambda: f"id-{next(numbers)}"

    turns = [
        {"content": note["content"], "kind": "message", "session": f"s{index // 9}", "author": ["Ana", "Bo"][index % 2]}
        for index, note in enumerate(notes(90, projects=1, seed=1))
    ]
    odd = [
        {"content": text, "kind": kind} for text in ("用户身份验证", "Ärger c++ 100%", "{a,b} \\ 'x'") for kind in "aBÉ"
    ]
    records = [*notes(300, projects=1), *turns, *odd]
    project = records[0]["project"]
    asks = [{"query": record["content"][:60]} for record in records[::7] + odd]
    asks += [{"paths": records[0]["paths"]}, {"query": "What did Ana say?"}, {"kinds": ["a", "B", "É"]}, {}]

    answers = []
    for memory in (on_sqlite("small", new_id=ids()), replica("large", new_id=ids())):
        memory.add_batch(records)
        memory.patch("id-3", content=records[200]["content"])
        found = [memory.lookup(project=project, limit=20, **ask) for ask in asks]
        contexts = [memory.context(project=project, **ask) for ask in asks[::10]]
        answers.append([found, contexts, memory.list(project=project).records, memory.projects()])

    assert all(one.results for one in answers[0][0])
    assert answers[0] == answers[1]
