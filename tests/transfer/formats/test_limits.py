import gzip
import io
import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.errors import TooLargeError
from memoryd.system import json_text
from memoryd.transfer.formats import limits
from memoryd.transfer.formats.json import json_values, long_array, long_lines
from tests.contents import exported, listed, load
from tests.transfer.formats.test_chats import CHATGPT

OUR_LINE = '{"id":"a","version":1,"user":"u","project":"p","format_version":1,"content":"x"'

# Each gives a file of about `count` values.
FILES = {
    "a line": lambda count: '{"content":"x","metadata":{"a":[' + "[]," * (count // 2) + "0]}}\n",
    "a document": lambda count: '{\n"content":"x",\n"a":[\n' + ("0," * 99 + "0,\n") * (count // 100) + "0]}",
    "blank lines in a document": lambda count: '{\n"content":"x"' + "\n" * count + "}",
    "a version": lambda count: '{"format_version":1,' + OUR_LINE[1:] + ',"history":[{"a":[' + "0," * count + "0]}]}",
    "TOON": lambda count: f"content: x\na[{count}|]: " + "0|" * (count - 1) + "0",
    "CSV, wide": lambda count: "sep=;\ncontent;tags\nx" + ";" * count + "\ny;z",
    "CSV, long": lambda count: "content,tags\n" + "x,y\n" * (count // 2),
    "front matter": lambda count: "---\na: [" + "0," * count + "0]\n---\n# A\ntext",
    "Markdown comments": lambda count: (
        '# Notes\n<!-- record {"format_version":1} -->\n'
        + ('<!-- earlier {"a":[' + "0," * 97 + "0]} -->\n") * (count // 100)
    ),
}
PACKED_ONLY = {
    "our line": lambda count: OUR_LINE + ',"metadata":{"a":[' + "0," * count + "0]}}\n",
    "many lines": lambda count: ('{"content":"x","a":[' + "0," * 997 + "0]}\n") * (count // 1000),
    "JSON in a string": lambda count: json.dumps({"content": "x", "metadata": "[" + "0," * count + "0]"}),
}


def zipped(*members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, data in enumerate(members):
            archive.writestr(f"conversations-{number}.json", data)
    return file.getvalue()


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRY_VALUES", 500)
    monkeypatch.setattr(limits, "MAX_PARSED_VALUES", 2_000)
    monkeypatch.setattr(long_lines, "_FIRST_WIDTH", 100)


@pytest.mark.parametrize("shape", FILES | PACKED_ONLY)
def test_a_small_gzip_file_of_a_great_many_values_is_refused(memory, shape):
    data = gzip.compress((FILES | PACKED_ONLY)[shape](2_000_000).encode())

    with pytest.raises(TooLargeError, match=f"unpacks to over {500_000 + 50 * len(data):,} values. Unpack it"):
        load(memory, data)
    assert listed(memory) == []


@pytest.mark.parametrize("inner", [bytes, gzip.compress])
def test_the_files_of_a_zip_share_one_limit(memory, inner):
    member = inner(json.dumps([CHATGPT | {"a": [0] * 400_000}]).encode())

    assert load(memory, zipped(member)).format == "chatgpt"
    with pytest.raises(TooLargeError, match=r"unpacks to over [0-9,]+ values"):
        load(memory, zipped(*[member] * 4))


@pytest.mark.parametrize("shape", FILES)
def test_too_many_values_to_hold_at_once_are_refused_in_a_plain_file_too(memory, small_limits, shape):
    with pytest.raises(TooLargeError, match="may hold 2,000 values"):
        load(memory, FILES[shape](3_000).encode())
    assert listed(memory) == []


def test_an_item_of_a_long_array_has_the_same_limit(memory, small_limits, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_DOCUMENT", 10_000)
    monkeypatch.setattr(long_array, "_PIECE", 100)
    items = [{"content": f"item {number}", "a": [0] * 100} for number in range(40)]

    assert load(memory, json.dumps(items).encode()).imported == 40
    with pytest.raises(TooLargeError, match="may hold 2,000 values"):
        load(memory, json.dumps([*items, {"content": "x", "a": [0] * 3_000}]).encode())


def test_an_entry_with_too_many_values_costs_only_itself(memory, small_limits):
    many = {"a": [0] * 600}
    earlier = {"id": "a", "version": 2, "format_version": 1, "history": [{"content": "was", "metadata": many}]}
    report = load(memory, [{"content": "x", **many}, {"content": "y", **earlier}, {"content": "z", "a": ",[{" * 900}])

    assert [(one.line, "more than 500 JSON values" in one.reason) for one in report.errors] == [(1, True), (2, True)]
    assert report.imported == 1


def test_the_empty_rows_that_end_a_spreadsheet_count_once_each(memory, small_limits):
    assert load(memory, b"content,a,b,c\nx,1,2,3\n" + b",,,\n" * 1_000, name="a.csv").imported == 1


def test_json_in_a_string_stays_text_if_it_has_too_many_values():
    text = "[" + "0," * 600_000 + "0]"
    assert json_text.parse_if_json(text) is text


@pytest.mark.parametrize("format", ["jsonl", "markdown", "toon"])
def test_an_export_imports_however_many_values_a_record_has(memory, other, small_limits, format):
    memory.add("dense", metadata={"a": [0] * 3_000})
    report = load(other, exported(memory, format=format))

    assert (report.imported, report.errors) == (1, [])
    assert exported(other) == exported(memory)


def test_a_file_that_comes_with_a_key_gains_nothing_by_looking_like_an_export(memory, api, small_limits):
    memory.add("dense", user="kim", metadata={"a": [0] * 3_000})
    headers = {"Authorization": f"Bearer {memory.keys.create(user='kim').key}"}
    reply = api.post("/v1/import", content=exported(memory), headers=headers)

    assert (reply.status_code, "administrator imports it unpacked" in reply.json()["detail"]) == (413, True)


def test_a_history_may_hold_any_number_of_values(memory, other, small_limits):
    record_id = memory.add("first", metadata={"a": list(range(200))}).id
    for number in range(15):
        memory.patch(record_id, content=f"edit {number}")
    report = load(other, gzip.compress(exported(memory)))

    assert (report.imported, report.errors) == (1, [])
    assert exported(other) == exported(memory)


def _separators_in(value):
    items = list(value.values()) if isinstance(value, dict) else value
    return max(len(items), 1) + sum(map(_separators_in, items)) if isinstance(items, list) else 0


_TEXTS = st.text(',[{"\\a', max_size=5)


@settings(max_examples=25)
@given(st.recursive(_TEXTS, lambda inner: st.lists(inner) | st.dictionaries(_TEXTS, inner), max_leaves=10))
def test_values_are_counted_as_a_parser_would_wherever_the_text_is_cut(value):
    text, count = json.dumps(value), _separators_in(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_text, "_STRETCH", 3)
        assert [json_text.holds_more_values(text, most) for most in (count - 1, count)] == [True, False]


_CAPPED = """
import pathlib, resource, sys
from memoryd import Memory
from memoryd.errors import TooLargeError

with Memory(state_dir=sys.argv[1]) as memory:
    used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
    for path in sys.argv[2:]:
        try:
            memory.import_(path)
        except TooLargeError:
            print("refused")
"""


@pytest.mark.slow
@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_ten_million_values_are_refused_under_a_memory_cap(tmp_path):
    line = b'{"content":"x","metadata":{"a":[' + b"{}," * 10_000_000 + b"0]}}"
    for name, pack in {"plain": bytes, "gzip": gzip.compress, "zip": zipped}.items():
        (tmp_path / name).write_bytes(pack(line))
    command = [sys.executable, "-c", _CAPPED, "state", "plain", "gzip", "zip"]

    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout == "refused\n" * 3
