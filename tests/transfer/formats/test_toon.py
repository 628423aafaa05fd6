from itertools import count

import pytest
import toon_format
from hypothesis import HealthCheck, example, given, seed, settings
from hypothesis import strategies as st

from tests.contents import exported, load, parsed
from tests.transfer.test_round_trip import FIELDS


@pytest.fixture
def other(open_memory, tmp_path):
    return open_memory(state_dir=tmp_path / "other")


def as_toon(memory, **extent):
    return exported(memory, format="toon", **extent)


def test_any_records_and_edits_survive_the_round_trip(memory, other):
    users = (f"user{n}" for n in count())

    @seed(1)
    @settings(max_examples=30, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(st.lists(FIELDS, min_size=1, max_size=2), min_size=1, max_size=3))
    @example([[{"content": "floats", "metadata": {"a": [-0.0, 1e300, 5e-324, 2**200, 1.0]}}, {"content": "5"}]])
    @example([[{"content": "a", "metadata": {"x": 1, "y": 2}}], [{"content": "b", "metadata": {"y": 1, "x": 2}}]])
    @example([[{"content": "a", "metadata": {"x": 1}}], [{"content": "b", "metadata": {"x": True}}]])
    @example([[{"content": "# a", "tags": ["a, b"]}], [{"content": "null", "tags": ["a", "b"], "paths": [" c"]}]])
    @example([[{"content": "", "title": "no content", "tags": ["7"]}, {"title": "still none"}]])
    def round_trip(lives):
        user = next(users)
        for first, *edits in lives:
            record_id = memory.add(user=user, dedup=False, **first).id
            for edit in edits:
                memory.patch(record_id, **edit)
        memory.compact()
        data = as_toon(memory, user=user)

        toon_format.decode(data.decode(), strict=True)
        assert load(other, data).imported == load(memory, data, on_conflict="replace").skipped == len(lives)
        assert exported(other, user=user) == exported(memory, user=user)

    round_trip()


def test_records_that_differ_in_their_fields_still_share_a_table(memory):
    when = {"created_at": "2026-03-04T00:00:00Z", "format_version": 1}
    first = {"id": "a", "content": "one", "tags": ["x", "y"], "metadata": {"ref": 1}, **when}
    second = {"id": "b", "content": "two", "links": [{"url": "u"}], "metadata": {"ref": 2}, **when}
    load(memory, [first, second])

    assert as_toon(memory).decode().split("\n")[8:] == [
        "  records[2]{id,content,tags,metadata{ref}}:",
        '    a,one,"x, y",1',
        "    b,two,null,2",
        "  details[1]:",
        "    - id: b",
        "      links[1]{url}:",
        "        u",
        "",
    ]


def test_an_export_of_several_tables_keeps_its_order(memory, other):
    load(memory, [{"content": f"note {n}", "project": f"p{n % 3}"} for n in range(201)])
    data = as_toon(memory)

    assert list(toon_format.decode(data.decode()))[1:] == ["part_1", "part_2"]
    assert load(other, data).format == "toon"
    assert exported(other) == exported(memory)


def test_an_edited_row_is_a_conflict_on_its_line_until_it_replaces(memory):
    memory.add("first")
    record_id = memory.add("timeout is thirty").id
    data = as_toon(memory).replace(b"thirty", b"sixty")

    (conflict,) = load(memory, data).conflicts
    assert b"sixty" in data.split(b"\n")[conflict.line - 1]
    assert load(memory, data, on_conflict="replace").updated == 1
    assert (memory.get(record_id).version, memory.get(record_id).content) == (2, "timeout is sixty")


@pytest.mark.parametrize(
    "text",
    [
        "[2]{text,tags}:\n  one,a\n  two,b",
        "notes[2|]{content|tags}:\n\n    one|a\n\n    two|b\n",
        "source: elsewhere\nitems[2]:\n  - content: one\n    tags[1]: a\n  - content: two\n    tags[1]: b\n",
    ],
)
def test_other_toon_is_read_as_its_json_would_be(memory, text):
    assert load(memory, text.encode()).format == "toon"
    assert [(one["content"], one["tags"]) for one in parsed(exported(memory))] == [("one", ["a"]), ("two", ["b"])]


def test_comments_are_kept(memory):
    load(memory, b"# from the wiki\nnotes[1]{content}:\n  one\n")

    assert parsed(exported(memory))[0]["metadata"] == {"comments": ["# from the wiki"]}


@pytest.mark.parametrize(
    ("text", "line", "reason", "imported"),
    [
        ("notes[2]{content,date}:\n  one,2026-03-04\n\n  two,03/04/2026", 4, "ambiguous", 1),
        ("notes[3]{content}:\n  one\n  two", 1, "Declared length 3", 2),
        ('notes[2]{content}:\n  one\n  "tw', 3, "cut off", 0),
        ("memoryd_format_version: 3\npart_1:\n  records[1]{id,pinned}:\n    a,one", 4, "newer release", 0),
        ("memoryd_format_version: 1\npart_1: 5", 2, "table named records", 0),
    ],
)
def test_a_fault_names_its_line(memory, text, line, reason, imported):
    report = load(memory, text.encode())

    assert (report.imported, [error.line for error in report.errors]) == (imported, [line])
    assert reason in report.errors[0].reason
