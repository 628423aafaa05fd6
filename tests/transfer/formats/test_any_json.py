import json

import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from memoryd.transfer.formats.json import json_values
from memoryd.transfer.formats.lines import Line
from tests.contents import exported, load, parsed


def stored(memory):
    return parsed(exported(memory))


def test_what_was_kept_on_purpose_does_not_become_a_note(memory):
    lists = {"version": 2, "facts": ["a"], "decisions": [{"text": "b"}], "notes": ["c"], "other": [{"text": "d"}]}
    report = load(memory, [lists, {"type": "Preference", "text": "e"}, {"lesson": "f"}, {"type": "bug", "text": "g"}])

    kinds = {one["content"]: one["kind"] for one in stored(memory)}
    assert kinds == {"a": "fact", "b": "decision", "e": "preference", "f": "learning"} | dict.fromkeys("cdg", "note")
    assert '"version"' in report.remarks[0].reason


def test_other_names_for_the_usual_fields(memory):
    entry = {"title": "t", "details": ["one", "two"], "ts": 1772616600, "agent": "bot", "related_files": ["a.py"]}
    load(memory, [entry])

    [one] = stored(memory)
    assert (one["content"], one["author"], one["paths"]) == ("one\ntwo", "bot", ["a.py"])
    assert one["created_at"] == "2026-03-04T09:30:00Z"


def test_an_entry_with_a_list_of_its_own_is_no_wrapper(memory):
    load(memory, [{"title": "t", "description": "d", "notes": ["n"], "rules": []}])

    assert [(one["content"], one["metadata"]["notes"]) for one in stored(memory)] == [("d\nnotes: n", ["n"])]


def test_a_key_that_only_sounds_like_a_time_costs_no_entry(memory):
    odd = {"time": 1.5, "updated": True, "date": "last week"}
    load(memory, [{"text": "a", **odd}])
    load(memory, [{"memory": "b", "user_id": "u", **odd}])

    assert [one["metadata"] for one in stored(memory)] == [odd, odd]


def test_a_time_with_one_reading_is_read_however_it_is_spelled(memory):
    spellings = [
        "2026/3/4 09:30",
        " 2026-03-04 09:30:00 UTC",
        "2026-03-04 10:30:00 +0100 CET",
        "Wed, 04 Mar 2026 09:30:00 GMT",
        "March 4, 2026 09:30",
        "4 Mar 2026, 09:30",
        "/Date(1772616600000)/",
        "Wed Mar 04 2026 10:30:00 GMT+0100 (Central European Time)",
        "4-Mar-2026 13:30 PM +04:00",
    ]
    doubtful = ["04.03.2026", "2026-03-04 09:30 CST", "2026/13/01", "4 Smarch 2026"]
    doubtful += ["March 2026", "Mon March 2026", "March 4", "25/12/26", "09:30", "20260304", "4 Mar 2026 9"]
    doubtful += ["2026/3/4 09:30 GMT+3", "2026/3/4-05:00", "4 Mar 2026-05:00", "2026/3/4 09:30 +9900"]
    report = load(memory, [{"text": one, "created_at": one} for one in [*spellings, *doubtful]])

    assert {one["content"]: one["created_at"] for one in stored(memory)} == dict.fromkeys(
        spellings, "2026-03-04T09:30:00Z"
    )
    assert len(report.errors) == len(doubtful)


@pytest.mark.parametrize(
    ("wrapper", "entry"),
    [
        ("items", {"text": "a"}),
        ("results", {"memory": "a", "hash": "h"}),
        ("entities", {"name": "a", "entityType": "t"}),
    ],
)
def test_a_fault_within_a_wrapper_names_the_line_of_its_item(memory, wrapper, entry):
    bad = {"created_at": "03/04/2026", **{name: value * 2 for name, value in entry.items()}}
    text = json.dumps({"about": "]", wrapper: [entry, bad]}, indent=2)
    report = load(memory, text.encode())

    assert report.imported == 1
    assert "03/04/2026" in text.split("\n")[report.errors[0].line]


JSON = st.recursive(
    st.none() | st.integers() | st.text('a"\\[]{},: \n', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a]}", max_size=2), inner, max_size=3),
    max_leaves=8,
)


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.dictionaries(st.text("ab", max_size=2), JSON), max_size=3), st.sampled_from([None, 0, 2]), st.booleans()
)
@example([{"a": [None, {}]}], 0, False)
def test_any_objects_are_read_back_from_any_layout(objects, indent, in_array):
    text = (
        json.dumps(objects, indent=indent) if in_array else "\n".join(json.dumps(one, indent=indent) for one in objects)
    )

    assert [one.value for one in json_values.read(Line(*line) for line in enumerate(text.split("\n"), 1))] == objects


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"m1": {"content": "a"}, "m2": {"content": "b"}}, {"a": "note", "b": "note"}),
        ({"memories": {"m1": {"content": "a"}, "m2": "b"}}, {"a": "fact", "b": "fact"}),
        ({"history": [{"content": "a"}], "kim": [{"text": "b"}]}, {"a": "note", "b": "note"}),
        ({"status": "ok", "data": {"memories": [{"content": "a"}]}}, {"a": "fact"}),
        (
            {"facts": ["a"], "goals": ["b"], "preferences": {"editor": "c"}},
            {"a": "fact", "b": "note", "c": "preference"},
        ),
        ({"facts": [{"id": 1, "text": "a"}], "rules": [{"id": 1, "text": "b"}]}, {"a": "fact", "b": "rule"}),
        ({"description": "x", "facts": ["a"]}, {"a": "fact"}),
        ({"summary": "a", "facts": ["b", "c"]}, {"a": "note", "b": "fact", "c": "fact"}),
        ({"description": "x", "documents": ["a", "b"]}, {"a": "note", "b": "note"}),
        ({"description": "x", "files": [{"content": "a"}, {"content": "b"}]}, {"a": "note", "b": "note"}),
        ({"title": "x", "history": [{"id": "1", "content": "a"}]}, {"a": "note"}),
        ({"id": "e", "description": "a", "history": [{"content": "b"}]}, {"a\nb": "note"}),
        ({"ids": ["1", "2"], "documents": ["a", "b"], "metadatas": None}, {"a": "note", "b": "note"}),
        ({"ids": [["1", "2"]], "documents": [["a", "b"]], "distances": [[0.1, 0.2]]}, {"a": "note", "b": "note"}),
        ({"result": [{"id": 1, "score": 0.5, "payload": {"page_content": "a"}}]}, {"a": "note"}),
        ({"summary": "a", "documents": [{"content": "b"}]}, {"a": "note", "b": "note"}),
        ({"tags": ["x"], "metadata": {"summary": "y"}, "items": ["a"]}, {"a": "note"}),
    ],
)
def test_entries_are_found_wherever_a_wrapper_keeps_them(memory, document, expected):
    assert load(memory, [document]).errors == []

    assert {one["content"]: one["kind"] for one in stored(memory)} == expected
    assert load(memory, [document]).skipped == len(expected)


def test_a_vector_store_keeps_its_metadata_and_says_when_it_has_more(memory):
    load(memory, [{"ids": ["c1"], "documents": ["a"], "metadatas": [{"city": "Oslo"}], "embeddings": [[0.1]]}])
    points = [{"id": 1, "payload": {"data": "b", "city": "Faro"}, "vector": [0.1]}]
    report = load(memory, [{"result": {"points": points, "next_page_offset": 2}, "status": "ok"}])

    assert [(one["content"], one["metadata"]["city"]) for one in stored(memory)] == [("a", "Oslo"), ("b", "Faro")]
    assert any("one page" in one.reason for one in report.remarks)


def test_the_name_of_a_list_or_an_entry_is_kept(memory):
    load(memory, [{"kim": [{"text": "a"}], "m1": {"text": "b"}}])

    assert [one["metadata"] for one in stored(memory)] == [{"list": "kim"}, {"name": "m1"}]


def test_an_object_with_no_text_is_told_what_it_needs(memory):
    [error] = load(memory, [{"city": "Oslo"}]).errors

    assert "needs one of content" in error.reason
    assert '"city"' in error.reason


def test_two_files_that_count_from_one_keep_their_own_entries_and_relations(memory):
    for name in "ab":
        load(
            memory, [{"id": 1, "text": name}, {"id": 2, "text": "x", "relations": [{"type": "t", "to": 1}]}], name=name
        )

    assert load(memory, [{"id": 1, "text": "edited"}], name="a.jsonl.gz").updated == 1
    texts = {one["id"]: one["content"] for one in stored(memory)}
    assert [texts[one["relations"][0]["to"]] for one in stored(memory) if "relations" in one] == ["edited", "b"]


def test_an_entry_that_a_later_one_replaces_is_named(memory):
    report = load(memory, [{"id": "a", "text": text} for text in ("old", "new", "new")])

    assert [(one.line, "line 2" in one.reason) for one in report.remarks] == [(1, True)]


WRAPPED = json.dumps({"user_id": "kim", "results": [{"memory": one, "hash": one} for one in "abc"]}, indent=2)


@pytest.mark.parametrize(
    ("text", "line", "kept"),
    [
        pytest.param(WRAPPED.replace('"memory": "b"', '"memory": b'), 9, "ac", id="one item"),
        pytest.param(WRAPPED[: WRAPPED.index('"c"')], 13, "ab", id="cut off"),
        pytest.param(WRAPPED.replace("}\n  ]", "},\n  ]"), None, "abc", id="trailing comma"),
    ],
)
def test_a_syntax_error_in_a_wrapper_costs_only_its_item(memory, text, line, kept):
    [error] = load(memory, text.encode()).errors

    assert line in (None, error.line)
    assert [(one["user"], one["content"]) for one in stored(memory)] == [("kim", one) for one in kept]
    assert load(memory, WRAPPED.encode()).imported == 3 - len(kept)


def test_a_broken_entry_is_not_taken_for_a_wrapper(memory):
    text = json.dumps({"notes": [{"text": "a"}], "content": "b"}, indent=2)

    assert load(memory, text.replace('"b"', "b").encode()).imported == 0


def test_a_day_above_twelve_and_a_twelve_hour_clock_have_one_reading(memory):
    load(memory, [{"text": "a", "date": one} for one in ("25/12/2025 9:30 PM", "12/25/2025 21:30", "25.12.2025 21:30")])
    load(memory, [{"text": "b", "date": "2025-12-25 12:05 am"}])

    assert [one["created_at"][5:16] for one in stored(memory)] == [*["12-25T21:30"] * 3, "12-25T00:05"]
