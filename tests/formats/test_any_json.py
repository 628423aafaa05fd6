import json

import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from memoryd.formats import json_values
from memoryd.formats.lines import Line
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

    assert [(one["content"], one["metadata"]["notes"]) for one in stored(memory)] == [("d", ["n"])]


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
    ]
    doubtful = ["04.03.2026", "2026-03-04 09:30 CST", "2026/13/01", "4 Smarch 2026"]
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
