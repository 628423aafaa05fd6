import json

import pytest

from tests.contents import exported, listed, load


def line(own, text, day, **fields):
    return json.dumps({"id": own, "content": text, "updated_at": f"2026-03-0{day}T00:00:00Z", **fields})


def conflict(ours, theirs, ancestor=None):
    middle = [] if ancestor is None else ["||||||| 1a2b3c4", *ancestor]
    return "\r\n".join(["<<<<<<< HEAD", *ours, *middle, "=======", *theirs, ">>>>>>> topic", ""]).encode()


@pytest.mark.parametrize(
    "fields", [{}, {"format_version": 1}, {"format_version": 2, "version": 2}, {"title": "t", "issue_type": "bug"}]
)
@pytest.mark.parametrize("ancestor", [None, [line("a", "first", 1), line("z", "gone", 1)]])
def test_both_sides_are_read_and_the_later_update_wins(memory, fields, ancestor):
    ours = [line("a", "a later", 3, **fields), line("b", "b earlier", 2, **fields), line("c", "ours", 2, **fields)]
    theirs = [line("a", "a earlier", 2, **fields), line("b", "b later", 3, **fields), line("d", "theirs", 2, **fields)]
    report = load(memory, conflict(ours, theirs, ancestor) + line("e", "after", 1, **fields).encode())

    assert sorted(listed(memory)) == ["a later", "after", "b later", "ours", "theirs"]
    assert report.errors == []
    assert any("markers are at lines 1, 5, " in one.reason and "line 3, " in one.reason for one in report.remarks)


def test_an_export_that_two_people_edited_keeps_the_later_edit(memory, other, clock):
    own = memory.add("first").id
    load(other, exported(memory))
    other.patch(own, content="earlier")
    clock.advance(days=1)
    memory.patch(own, content="later")
    merged = conflict(exported(memory).decode().split("\n"), exported(other).decode().split("\n"))
    other.clear(user="default", project="global")

    assert load(other, merged).errors == []
    assert listed(other) == ["later"]


def test_with_no_times_the_side_that_changed_an_entry_wins(memory):
    old, new, shared = '{"id": "a", "text": "old"}', '{"id": "a", "text": "new"}', '{"text": "both"}'
    load(memory, conflict([new, shared], [old, shared], [old]))

    assert sorted(listed(memory)) == ["both", "new"]


def test_an_array_with_an_entry_on_each_line_is_read_like_jsonl(memory):
    report = load(memory, b"[\n" + conflict([f"  {line('a', 'later', 2)},"], [f"  {line('a', 'earlier', 1)}"]) + b"]")

    assert (listed(memory), report.errors) == (["later"], [])


def test_a_conflict_within_a_value_is_named_and_costs_that_value(memory):
    inner = conflict(['    "text": "a"'], ['    "text": "b"']).decode()
    report = load(memory, f'[\n  {{\n    "text": "kept"\n  }},\n  {{\n{inner}  }}\n]'.encode())

    assert (listed(memory), bool(report.errors)) == (["kept"], True)
    assert "resolve the conflict" in report.remarks[0].reason
