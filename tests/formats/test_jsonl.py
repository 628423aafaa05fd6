import codecs
import gzip
import json

import pytest

from memoryd.formats import lines
from tests.contents import as_jsonl, exported, listed, load, parsed

TEXTS = ["café “quoted”", "line\u2028para\u2029next\x85 记忆 😀"]
FILE = "".join(f'{{"content": "{text}"}}\n' for text in TEXTS)


def contents(memory):
    return [line["content"] for line in parsed(exported(memory))]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(FILE.encode(), id="UTF-8"),
        pytest.param(FILE.encode("utf-8-sig"), id="BOM"),
        pytest.param(("\ufeff" + FILE.replace("\n", "\n\ufeff", 1)).encode(), id="two files with BOMs, joined"),
        pytest.param(FILE.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(FILE.replace("\n", "\n \t\n\n").encode(), id="blank lines"),
        pytest.param(FILE.rstrip("\n").encode(), id="no last newline"),
        pytest.param(FILE.replace("\n", "\r\n").encode("utf-16"), id="UTF-16 from PowerShell"),
        pytest.param(codecs.BOM_UTF16_BE + FILE.encode("utf-16-be"), id="UTF-16 BE"),
        pytest.param(FILE.encode("utf-16-le"), id="UTF-16 without BOM"),
        pytest.param(FILE.encode("utf-32"), id="UTF-32"),
        pytest.param(gzip.compress(FILE.encode(), mtime=0), id="gzip"),
        pytest.param(gzip.compress(FILE.encode("utf-16"), mtime=0), id="gzip of UTF-16"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(memory, data):
    assert load(memory, data).errors == []
    assert contents(memory) == TEXTS


def test_western_text_saved_by_windows_is_read(memory):
    load(memory, '{"content": "Größe “café” – 5 €"}'.encode("cp1252"))

    assert contents(memory) == ["Größe “café” – 5 €"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"content": "torn', "cut off"),
        ('{"content": "torn 记'.encode()[:-1], "cut off"),
        (b"plain words", "not valid JSON"),
        (b"\x00\x00\x00\x00", "not valid JSON"),
        (b'[{"content": "a"}]', "not a JSON object"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b'{"iteration": ' + b"9" * 5000 + b"}", "too long", id="long number"),
        (b"{}", "blank"),
        (b'{"contnet": "a"}', "did you mean content"),
        (b'{"content": "abc\\ud83d"}', "surrogate"),
        (b'{"content": "a\\u0000"}', "NUL"),
        (b'{"content": "a", "metadata": {"n": NaN}}', "NaN"),
        (b'{"content": "a", "created_at": "01/02/2024"}', "created_at"),
        (b'{"content": "a", "format_version": 2}', "newer release"),
        (b'{"content": "a", "version": 2, "history": [{"content": "b", "version": 2}]}', "history"),
        ('{"content": "привет"}'.encode("cp1251"), "UTF-8"),
        ('{"content": "用户身份"}'.encode("gbk"), "UTF-8"),
        ('{"content": "记忆"}'.encode().replace(b"\xbf", b"?"), "UTF-8"),
    ],
)
def test_a_bad_line_is_reported_by_number_and_the_rest_go_in(memory, line, reason):
    report = load(memory, b'{"content": "before"}\r\n\n' + line + b'\n{"content": "after"}\n')

    assert [error.line for error in report.errors] == [3]
    assert reason in report.errors[0].reason
    assert contents(memory) == ["before", "after"]


@pytest.mark.parametrize("document", [{"content": "a"}, [{"content": "a"}, {"content": "b"}]])
def test_pretty_printed_json_is_refused_as_such(memory, document):
    report = load(memory, json.dumps(document, indent=2).encode())

    assert report.imported == 0
    assert "one object on each line" in report.errors[0].reason


def test_an_overlong_line_is_one_error(memory, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 100)
    report = load(memory, [{"content": "x" * 500}, {"content": "after"}, {}])

    assert [error.line for error in report.errors] == [1, 3]
    assert listed(memory) == ["after"]


def test_a_cut_gzip_file_gives_what_can_be_read_and_says_where_it_ends(memory):
    data = gzip.compress(as_jsonl(*({"content": f"record {n}"} for n in range(600))))
    report = load(memory, data[: len(data) * 3 // 4])

    [error] = report.errors
    assert "gzip" in error.reason
    assert error.line - 1 == report.imported > 0


def test_a_flood_of_bad_lines_gives_a_bounded_report(memory):
    report = load(memory, b"bad\n" * 1200)

    assert (len(report.errors), report.unlisted) == (1000, 200)


def test_an_empty_file_imports_nothing(memory):
    report = load(memory, b"")

    assert (report.imported, report.errors) == (0, [])
