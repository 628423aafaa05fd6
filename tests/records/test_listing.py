from datetime import timedelta

import pytest

from memoryd import InvalidInputError
from memoryd.records import listing
from tests.contents import found, listed


def supersedes(record_id):
    return [{"type": "supersedes", "to": record_id}]


def pages(memory, **filters):
    cursor = None
    while True:
        page = memory.list(cursor=cursor, **filters)
        yield [record.content for record in page.records]
        if (cursor := page.next_cursor) is None:
            return


def test_pages_run_newest_first_across_scopes_and_equal_times(memory, clock):
    memory.add_batch([{"content": str(n), "project": ("a", "global")[n % 2]} for n in range(5)])
    memory.add("backdated", created_at=clock.ago(days=1))

    assert list(pages(memory, project="a", limit=2)) == [["4", "3"], ["2", "1"], ["0", "backdated"]]


def test_writes_between_pages_neither_repeat_nor_skip_a_record(memory):
    ids = [memory.add(str(n)).id for n in range(4)]
    walk = pages(memory, limit=2)
    assert next(walk) == ["3", "2"]

    memory.add("newer")
    memory.delete(ids[2])
    memory.patch(ids[0], tags=["edited"])

    assert list(walk) == [["1", "0"]]


@pytest.mark.parametrize("cursor", ["nonsense", "é", "A" * 100])
def test_a_made_up_cursor_is_refused_by_name(memory, cursor):
    with pytest.raises(InvalidInputError, match="cursor"):
        memory.list(cursor=cursor)


def test_asking_for_two_tags_gives_only_records_with_both(api, memory):
    for tags in (["a"], ["b"], ["a", "b"], ["ab"], ["a b"]):
        memory.add(f"walrus {tags}", tags=tags)

    assert found(memory, "walrus", tags=["a", "b"]) == ["walrus ['a', 'b']"]
    assert [record["tags"] for record in api.get("/v1/records?tags=a&tags=b").json()["records"]] == [["a", "b"]]


@pytest.mark.parametrize(
    ("wanted", "others", "filters"),
    [
        ({"kind": "fact"}, {}, {"kinds": ["fact", "rule"]}),
        ({"tags": ["a%"]}, {"tags": ["ab"]}, {"tags": ["a%"]}),
        ({"kind": "scratch"}, {}, {"term": "short"}),
        ({}, {"kind": "message"}, {"term": "long"}),
        *(({name: "x"}, {name: "X"}, {name: "x"}) for name in ("session", "phase", "author", "sha")),
        ({"pr_number": 0}, {"pr_number": 5}, {"pr_number": "0"}),
        ({"metadata": {"a": 1, "b": 2}}, {"metadata": {"a": 1}}, {"metadata": {"b": 2, "a": 1}}),
        ({"metadata": {"a": 1}}, {"metadata": {"a": True}}, {"metadata": {"a": 1.0}}),
        ({"metadata": {"a": [{"b": 1.0}]}}, {"metadata": {"a": [{"b": "1"}]}}, {"metadata": {"a": [{"b": 1}]}}),
        ({"created_at": "2026-03-02"}, {"created_at": "2026-03-01"}, {"since": "2026-03-02T00:00:00Z"}),
        ({"created_at": "2026-03-01"}, {"created_at": "2026-03-02"}, {"until": "2026-03-01T01:00:00+01:00"}),
        ({}, {"expires_at": "2026-03-17"}, {"include_stale": False}),
    ],
)
def test_each_filter_applies_before_the_limit(memory, wanted, others, filters):
    memory.add("the wanted walrus of the north", **wanted)
    memory.add_batch([{"content": f"walrus {n}", **others} for n in range(20)])

    for answer in (listed(memory, limit=2, **filters), found(memory, "walrus", **filters), found(memory, **filters)):
        assert answer == ["the wanted walrus of the north"]


@pytest.mark.parametrize("name", ["key", "fingerprint"])
def test_a_list_can_ask_for_one_key_or_fingerprint(memory, name):
    memory.add_batch([{"content": value, name: value} for value in ("a", "b")])

    assert listed(memory, **{name: "a"}) == ["a"]


def test_as_of_lists_the_version_that_was_current_then(memory, clock):
    start = clock.now
    memory.upsert("thirty", key="timeout", tags=["old"])
    for text in ("sixty", "ninety"):
        clock.advance(days=1)
        memory.upsert(text, key="timeout", tags=["new"])
    memory.add("later")

    by_day = [listed(memory, as_of=start + timedelta(days=days)) for days in (-0.1, 0, 0.9, 1, 2)]

    assert by_day == [[], ["thirty"], ["thirty"], ["sixty"], ["later", "ninety"]]
    assert listed(memory, as_of=start, tags=["old"]) == ["thirty"]
    assert listed(memory, as_of=start, tags=["new"]) == listed(memory, as_of=start, user="kim") == []


@pytest.mark.parametrize("revised_again", [False, True])
def test_as_of_lists_a_record_once_when_a_version_was_backdated(memory, clock, revised_again):
    record_id = memory.add("first", created_at=clock.ago(days=9)).id
    memory.patch(record_id, content="second", updated_at=clock.ago(days=2))
    memory.patch(record_id, content="third", updated_at=clock.ago(days=6))
    if revised_again:
        memory.patch(record_id, content="fourth")

    assert listed(memory, as_of=clock.ago(days=4)) == ["third"]


def test_as_of_pages_through_past_and_present_versions(memory, clock):
    ids = [memory.add(str(n)).id for n in range(4)]
    clock.advance(days=1)
    for record_id in ids[::2]:
        memory.patch(record_id, content="edited")

    assert list(pages(memory, as_of=clock.ago(hours=1), limit=3)) == [["3", "2", "1"], ["0"]]


def test_as_of_sees_a_record_from_before_it_was_archived_or_superseded(memory, clock):
    start = clock.now
    memory.add("a note")
    old = memory.add("thirty", kind="fact").id
    clock.advance(days=100)
    memory.add("sixty", kind="fact", relations=supersedes(old))
    memory.compact()

    assert listed(memory, as_of=start) == ["thirty", "a note"]
    assert listed(memory, as_of=clock.now) == ["sixty"]


def test_a_superseded_record_is_hidden_but_kept(memory):
    old = memory.add("timeout thirty").id
    memory.add("timeout sixty", relations=supersedes(old))

    assert listed(memory) == found(memory, "timeout") == found(memory) == ["timeout sixty"]
    assert listed(memory, include_superseded=True) == ["timeout sixty", "timeout thirty"]
    assert memory.get(old).content == "timeout thirty"


@pytest.mark.parametrize("verb", ["delete", "patch"])
def test_a_superseded_record_returns_when_the_relation_goes(memory, verb):
    new = memory.add("sixty", relations=supersedes(memory.add("thirty").id)).id

    memory.delete(new) if verb == "delete" else memory.patch(new, relations=[])

    assert "thirty" in listed(memory)


def test_only_a_supersedes_from_another_record_in_view_hides_one(memory):
    old = memory.add("shared").id
    memory.patch(old, relations=supersedes(old))
    memory.add("related", project="b", relations=[{"type": "relates_to", "to": old}])
    memory.add("intruder", user="lee", relations=supersedes(old))
    memory.add("local", project="a", relations=supersedes(old))

    assert listed(memory, project="a") == ["local"]
    assert listed(memory, project="b") == ["related", "shared"]


@pytest.mark.parametrize("as_of", [None, "2100-01-01T00:00:00Z"])
def test_a_page_of_long_records_ends_early_and_the_next_goes_on(memory, monkeypatch, as_of):
    monkeypatch.setattr(listing, "PAGE_CHARACTERS", 25_000)
    monkeypatch.setattr(listing, "_READ_AT_A_TIME", 2)
    ids = [memory.add(f"{number}", metadata={"long": "x" * 10_000}).id for number in range(7)]

    pages = [memory.list(as_of=as_of)]
    while cursor := pages[-1].next_cursor:
        pages.append(memory.list(as_of=as_of, cursor=cursor))

    assert [len(page.records) for page in pages] == [3, 3, 1]
    assert [one.id for page in pages for one in page.records] == ids[::-1]
