"""A record's history comes back whole from an export and from the files, however long it is."""

import gzip
import json

import pytest

from memoryd.errors import TooLargeError
from memoryd.store import versions
from memoryd.transfer.formats import lines
from tests.contents import as_jsonl, exported, found, listed, load, parsed

OURS = {"id": "r", "format_version": 2}


def texts(memory, record_id="r"):
    return [one.content for one in memory.history(record_id).versions]


@pytest.fixture
def long_export(memory, monkeypatch):
    """Three records, of which the second has a line many times too long to read at once."""
    memory.add("before")
    record_id = memory.add("first", metadata={"format_version": 1, "history": [{"content": "no version"}]}).id
    for number in range(20):
        memory.patch(record_id, content=f'{number} "],}} 用户\u2028' * (1 + number % 7))
    memory.add("after")
    monkeypatch.setattr(lines, "MAX_LINE", 700)
    return exported(memory)


SAVED = {
    "as it is": lambda data: data,
    "with spaces, as other programs write JSON": lambda data: as_jsonl(*parsed(data)),
    "CRLF and gzip": lambda data: gzip.compress(data.replace(b"\n", b"\r\n")),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_line_that_is_too_long_is_read_version_by_version(long_export, other, saved):
    report = load(other, SAVED[saved](long_export))

    assert (report.imported, report.errors, report.remarks) == (3, [], [])
    assert exported(other) == long_export


def test_the_place_where_a_long_line_is_split_does_not_matter(long_export, monkeypatch, tmp_path):
    path = tmp_path / "export"
    path.write_bytes(as_jsonl(*parsed(long_export)))
    read = set()
    for width in range(700, 1200):
        monkeypatch.setattr(lines, "MAX_LINE", width)
        with path.open("rb") as file:
            read.add(tuple(lines.read_lines(file)))

    [only] = read
    assert [line.number for line in only] == [1, *[2] * 22, 3]


def test_a_long_line_that_is_cut_off_gives_the_record_and_an_error(long_export, memory, other):
    before, long, after = long_export.splitlines()

    report = load(other, b"\n".join([before, long[: len(long) // 2], after]))

    assert [error.line for error in report.errors] == [2]
    assert listed(other) == listed(memory)


@pytest.mark.slow
def test_80_edits_of_a_megabyte_come_back_from_the_export_and_from_the_files(memory, open_memory, state_dir, tmp_path):
    record_id = memory.add("0" + " " * 999_000).id
    for number in range(1, 81):
        memory.patch(record_id, content=str(number) + " " * 999_000)
    memory.compact()

    with memory.export() as export:
        for name, source in (("export", export), ("files", state_dir / "files/default/global/memory.jsonl")):
            copy = open_memory(state_dir=tmp_path / name)
            assert copy.import_(source).errors == []
            assert [int(text) for text in texts(copy, record_id)] == list(range(81))


def test_what_could_not_be_imported_is_not_stored(memory, monkeypatch):
    record_id = memory.add("small").id
    monkeypatch.setattr(versions, "_LARGEST", 1000)

    for metadata in ({"a": "x" * 1000}, {"a": "\u2028" * 200}):
        with pytest.raises(TooLargeError, match="metadata"):
            memory.add("large", metadata=metadata)
        with pytest.raises(TooLargeError, match="metadata"):
            memory.patch(record_id, metadata=metadata)
    assert (listed(memory), texts(memory, record_id)) == (["small"], ["small"])


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 1, 2), (2, 3, 2, 1, 3)])
def test_lines_with_one_id_are_the_versions_of_one_record(memory, order):
    report = load(memory, [OURS | {"version": number, "content": f"v{number}"} for number in order])

    assert (report.imported, report.remarks, texts(memory)) == (1, [], ["v1", "v2", "v3"])


def test_a_line_of_format_2_continues_one_of_format_1(memory):
    first = OURS | {"format_version": 1, "version": 2, "content": "v2", "history": [{"content": "v1"}]}
    load(memory, [first, OURS | {"version": 3, "content": "v3"}])

    assert texts(memory) == ["v1", "v2", "v3"]


def test_a_deletion_takes_the_earlier_versions_with_it(memory):
    gone = [OURS | {"version": number, "content": "secret"} for number in (1, 2)]
    load(memory, [*gone, {"id": "r", "deleted": True}, OURS | {"version": 3, "content": "v3"}])

    assert texts(memory) == ["v3"]


def test_of_two_texts_for_one_version_the_report_names_the_one_left_out(memory):
    report = load(memory, [OURS | {"content": "mine"}, OURS | {"content": "theirs"}])

    assert ([remark.line for remark in report.remarks], texts(memory)) == ([1], ["theirs"])


def test_each_version_names_the_store_that_made_it_and_its_parent(memory, other):
    record_id = memory.add("here").id
    load(other, exported(memory))
    other.patch(record_id, content="there")
    other.verify(record_id)
    load(memory, exported(other))
    memory.patch(record_id, content="here again")

    [line] = parsed(exported(memory))
    here, there = (one._store.id[-12:] for one in (memory, other))
    assert [(one["origin"], one.get("parents")) for one in (*line["history"], line)] == [
        (here, None),
        (there, [f"1@{here}"]),
        (here, [f"2@{there}"]),
    ]


@pytest.mark.parametrize("format", ["jsonl", "markdown", "toon"])
def test_a_later_releases_field_survives_edits_and_every_export(memory, other, format):
    later = OURS | {"format_version": 3, "content": "the walrus", "audience": {"team": ["ops"]}}
    report = load(memory, [later, later | {"id": "s", "content": "the otter"}])
    memory.patch("r", title="edited")
    load(other, exported(memory, format=format))

    assert (report.imported, report.errors, found(other, "walrus")) == (2, [], ["the walrus"])
    assert ["audience" in remark.reason for remark in report.remarks] == [True]
    assert [line["audience"] for line in parsed(exported(other))] == [{"team": ["ops"]}] * 2


def test_a_later_releases_field_reaches_a_record_that_is_already_here(memory):
    memory.add("one")
    later = [parsed(exported(memory))[0] | {"audience": "ops"}]

    assert [load(memory, later).updated for _ in range(2)] == [1, 0]
    assert json.loads(exported(memory)) == later[0]


def test_a_mistyped_field_is_named_with_the_one_that_was_meant(memory):
    [remark] = load(memory, [OURS | {"content": "one", "tagz": ["a"]}]).remarks

    assert remark.reason.endswith("tagz; did you mean tags?")
