"""Similar records on an add, newer records on a lookup, and records that supersede one another."""

import io
import json

import pytest

from memoryd.api.key_scope import KeyScoped
from tests.contents import found


def supersedes(record_id):
    return [{"type": "supersedes", "to": record_id}]


def test_an_add_names_the_live_records_that_it_resembles_and_is_stored_anyway(memory):
    berlin = memory.add("Bob lives in Berlin.", kind="fact").id
    memory.add("Invoices close on the 25th.", kind="fact")
    memory.add("Bob lives in Berlin, he said.", kind="message")
    memory.add("Bob lives in Berlin.", kind="fact", project="other")
    memory.add("Nothing on that.", relations=supersedes(memory.add("Bob lived near Berlin.").id))

    added = memory.add("Bob moved from Berlin to Lisbon.", kind="fact", similar=True, idempotency_key="k")

    assert added.added
    assert [one.id for one in added.similar] == [berlin]
    assert memory.add("Bob moved from Berlin to Lisbon.", kind="fact", similar=True, idempotency_key="k") == added
    assert memory.add("Backups run at night.", similar=True).similar == []
    assert memory.add("Bob lives in Porto.").similar is None


def test_upserts_batches_and_rest_give_similar_records_too(memory, api):
    old = memory.add("Use npm.", kind="preference").id
    new = {"content": "We use pnpm now, and no longer npm.", "similar": True, "dedup": False}

    assert [one.id for one in memory.upsert(key="packages", **new).similar] == [old]
    assert old in [one.id for one in memory.add_batch([new]).results[0].similar]
    assert old in [one["id"] for one in api.post("/v1/records", json=new).json()["similar"]]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("Bob lives in Berlin.", "Bob moved from Berlin to Lisbon.", "Where do I live?"),
        ("Bob lives in Berlin with his wife.", "Bob moved from Berlin to Lisbon.", "Where do I live?"),
        ("Bob lives in Berlin.", "Bob moved to Lisbon.", "Where does Bob live?"),
        ("Alice works at Acme.", "Alice left Acme and joined Globex.", "Where does Alice work?"),
        ("Our database is MySQL.", "We migrated from MySQL to Postgres.", "Which database?"),
        ("Bob wohnt in Berlin.", "Bob ist von Berlin nach Lissabon gezogen.", "Wo wohnt Bob?"),
        ("Vivo en Berlín.", "Me mudé de Berlín a Lisboa.", "¿Dónde vivo?"),
        ("Я живу в Берлине.", "Я переехал из Берлина в Лиссабон.", "Где я живу?"),
        ("我住在柏林。", "我从柏林搬到了里斯本。", "我住在哪里"),
        ("I live in Berlin.", "I moved from Berlin to Lisbon.", "Where do I live?"),
        ("We install packages with npm.", "We switched from npm to pnpm.", "how do we install packages?"),
        (
            "The upload timeout is 30 seconds.",
            "The upload timeout is now 90 seconds, for large files.",
            "upload timeout",
        ),
        ("Боб живёт в Берлине.", "Боб теперь живёт в Лиссабоне, у моря.", "Где живёт Боб?"),
    ],
)
@pytest.mark.parametrize("kind", ["fact", "note"])
def test_a_hit_brings_a_newer_record_on_its_subject_and_no_lower(memory, clock, kind, old, new, query):
    memory.add(old, kind=kind, created_at=clock.ago(days=60))
    memory.add(new, kind=kind)
    memory.add("Invoices close on the 25th.", kind=kind)

    results, context = memory.lookup(query).results, memory.context(query).text

    assert [one.content for one in results] == [new, old]
    assert all(one.score == pytest.approx(sum(one.why.values()), abs=1e-3) for one in results)
    assert context.index(f"{clock():%Y-%m-%d}] {kind}: {new}") < context.index(old)


def test_a_change_that_is_told_in_a_later_conversation_comes_too(memory, clock):
    memory.add("I live in Berlin.", kind="message", author="user", session="s1", created_at=clock.ago(days=60))
    memory.add("I moved from Berlin to Lisbon.", kind="message", author="user", session="s2")

    assert found(memory, "Where do I live?") == ["I moved from Berlin to Lisbon.", "I live in Berlin."]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("Bob lives in Berlin.", "Ana moved from Berlin to Rome.", "Where does Bob live?"),
        ("Bob lives in Berlin.", "Bob works in Berlin.", "Where does Bob live?"),
        ("Bob lives in Berlin.", "Bob's sister lives in Paris, by the river.", "Where does Bob live?"),
        ("Bob lives in Berlin.", "Bob changed his flight to Berlin.", "Where does Bob live?"),
        ("Bob lives in Berlin.", "I moved from Berlin to Rome.", "Where does Bob live?"),
        ("I live in Berlin.", "My dentist moved to Berlin.", "Where do I live?"),
        ("The staging port is 5433.", "The staging port is firewalled from the office.", "staging port"),
        ("Bob is allergic to peanuts.", "Bob switched to a new phone.", "allergic peanuts"),
    ],
)
def test_news_of_someone_else_or_of_something_else_does_not_take_the_hits_place(memory, clock, old, new, query):
    memory.add(old, kind="fact", created_at=clock.ago(days=60))
    memory.add(new, kind="fact")

    assert found(memory, query)[0] == old
    assert not [one for one in memory.lookup(query, min_strength=0.9).results if "text" not in one.why]


def test_the_last_of_several_changes_comes_and_an_edit_to_an_old_record_does_not_make_it_new(memory, clock):
    texts = ["Bob moved from Lisbon to Oslo.", "Bob moved from Berlin to Lisbon.", "Bob lives in Berlin."]
    ids = [memory.add(text, kind="fact", created_at=clock.ago(days=9 * age + 9)).id for age, text in enumerate(texts)]

    memory.patch(ids[-1], tags=["home"])

    assert found(memory, "Where do I live?") == [texts[0], texts[-1]]


def test_a_circle_between_a_project_and_global_is_opened_but_not_by_a_projects_key(memory):
    shared = memory.add("region east").id
    own = memory.add("region west", project="shop", relations=supersedes(shared)).id
    assert memory.lookup("east", project="shop", include_superseded=True).results[-1].superseded_by == own

    memory.patch(shared, relations=supersedes(own))
    assert found(memory, "region", project="shop") == ["region east"]

    KeyScoped(memory, memory.keys.create(user="default", project="shop")).patch(own, relations=supersedes(shared))
    assert memory.get(shared).version == 2


def test_a_newer_record_must_pass_the_filters(memory, clock):
    memory.add("Bob lives in Berlin.", tags=["t"], created_at=clock.ago(days=60))
    memory.add("Bob moved from Berlin to Lisbon.")

    assert found(memory, "live", tags=["t"]) == ["Bob lives in Berlin."]


def test_a_superseded_record_names_its_successor_until_that_goes(memory):
    old = memory.add("the region is east").id
    new = memory.add("the region is west", relations=supersedes(old)).id
    memory.add("not hers to replace", user="kim", relations=supersedes(old))

    assert memory.get(old).superseded_by == memory.history(old).versions[-1].superseded_by == new
    assert [one.superseded_by for one in memory.list(include_superseded=True).records] == [None, new]
    assert memory.lookup("east", include_superseded=True).results[-1].superseded_by == new
    assert b"superseded_by" not in memory.export().read()
    memory.delete(new)
    assert memory.get(old).superseded_by is None


@pytest.mark.parametrize("length", [2, 4])
def test_the_record_that_closes_a_circle_is_the_current_one(memory, length):
    ids = [memory.add("region 0").id]
    for number in range(1, length):
        ids.append(memory.add(f"region {number}", relations=supersedes(ids[-1])).id)

    memory.patch(ids[0], relations=supersedes(ids[-1]))

    assert found(memory, "region") == ["region 0"]
    assert [len(one.relations) for one in memory.history(ids[1]).versions] == [1, 0]


def test_compaction_opens_a_circle_that_was_imported(memory, clock):
    lines = [
        {
            "id": own,
            "content": f"region {own}",
            "relations": supersedes(other),
            "created_at": clock.ago(days=days).isoformat(),
        }
        for own, other, days in (("a", "b", 1), ("b", "a", 2))
    ]
    memory.import_(io.BytesIO("\n".join(map(json.dumps, lines)).encode()))

    memory.compact()

    assert found(memory, "region") == ["region a"]


def test_a_correction_lives_as_long_as_what_it_replaced(memory, clock):
    first = memory.add("the limit is 10", kind="fact").id
    second = memory.add("the limit is 20", relations=supersedes(first)).id
    memory.add("the limit is 30", relations=supersedes(second))
    memory.add("the port is 81", relations=supersedes(memory.add("the port is 80").id))

    clock.advance(days=400)
    memory.compact()
    memory.compact()

    assert found(memory, "limit port") == ["the limit is 30"]
