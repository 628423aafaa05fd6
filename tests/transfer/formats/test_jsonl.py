import codecs
import gzip
import json

import pytest

from memoryd import InvalidInputError, MemorydError
from memoryd.transfer.formats import limits, lines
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


@pytest.mark.parametrize("text", ["Größe “café” – 5 €", "naïve", "price: £5", "mañana", "à la carte", "5 µs"])
def test_western_text_saved_by_windows_is_read_and_the_report_says_so(memory, text):
    report = load(memory, '{"content": "记忆"}\n'.encode() + f'{{"content": "{text}"}}'.encode("cp1252"))

    assert contents(memory) == ["记忆", text]
    assert [(one.line, "read as windows-1252" in one.reason) for one in report.remarks] == [(2, True)]


@pytest.mark.parametrize(
    ("text", "encoding"), [("Wdrożenie w piątek", "windows-1250"), ("привет", "cp1251"), ("表示する", "Shift_JIS")]
)
def test_a_named_encoding_is_used(memory, text, encoding):
    report = load(memory, f'{{"content": "{text}"}}'.encode(encoding), encoding=encoding)

    assert (contents(memory), report.errors, report.remarks) == ([text], [], [])


def test_a_line_that_does_not_fit_the_named_encoding_is_refused(memory):
    report = load(memory, b'{"content": "caf\xe9"}\n{"content": "tea"}', encoding="utf-8")

    assert [(one.line, "is not UTF-8" in one.reason) for one in report.errors] == [(1, True)]
    assert contents(memory) == ["tea"]


@pytest.mark.parametrize("encoding", ["polish", "base64", "idna", "utf-16"])
def test_an_encoding_that_cannot_read_the_file_is_refused(memory, encoding):
    with pytest.raises(InvalidInputError, match="encoding"):
        load(memory, b'{"content": "ab"}\n', encoding=encoding)


def test_damaged_utf_16_costs_only_its_line(memory):
    data = '{"content": "a\ud800"}\n{"content": "b"}\n'.encode("utf-16", "surrogatepass")

    assert ([one.line for one in load(memory, data).errors], contents(memory)) == ([1], ["b"])


def test_progress_is_reported_after_each_batch(memory):
    seen = []
    load(memory, [{"content": f"n{number}"} for number in range(300)], on_progress=lambda *step: seen.append(step))

    assert seen == [(256, 300), (300, 300)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"content": "torn', "cut off"),
        ('{"content": "torn 记'.encode()[:-1], "cut off"),
        (b"plain words", "not valid JSON"),
        (b"\x00\x00\x00\x00", "not valid JSON"),
        (b'["a"]', "not a JSON object"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b'{"iteration": ' + b"9" * 5000 + b"}", "too long", id="long number"),
        (b"{}", "blank"),
        (b'{"contnet": "a"}', "did you mean content"),
        (b'{"content": "abc\\ud83d"}', "surrogate"),
        (b'{"content": "a\\u0000"}', "NUL"),
        (b'{"content": "a", "metadata": {"n": NaN}}', "NaN"),
        (b'{"content": "a", "created_at": "01/02/2024"}', "created_at"),
        (b'{"content": ["a"], "pinned": "later", "format_version": 3}', "newer release"),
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


OBJECTS = [{"content": "a", "links": [{"url": "u"}, {"url": "v"}]}, {"content": "b"}, {"content": "c"}]
COMPACT = [json.dumps(one) for one in OBJECTS]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        json.dumps(OBJECTS, indent=0),
        json.dumps({"records": OBJECTS}, indent="\t"),
        "[\n" + ",\n".join(COMPACT) + "\n]",
        '{"items": [\n' + ",\n".join(COMPACT) + "\n]}",
        "\n".join(json.dumps(one, indent=2) for one in OBJECTS),
        "\n".join([COMPACT[0], json.dumps(OBJECTS[1], indent=2), COMPACT[2]]),
        "".join(COMPACT),
    ],
)
def test_json_reads_the_same_in_any_layout(memory, text):
    assert load(memory, text.encode()).errors == []
    assert contents(memory) == ["a", "b", "c"]


@pytest.mark.parametrize("cut", range(1, len(COMPACT[0])))
def test_a_line_torn_anywhere_costs_only_itself(memory, cut):
    report = load(memory, "\n".join([COMPACT[0][:cut], *COMPACT[1:]]).encode())

    assert ([error.line for error in report.errors], contents(memory)) == ([1], ["b", "c"])


def test_a_fault_in_a_pretty_printed_array_is_named_by_its_line(memory):
    report = load(memory, json.dumps(OBJECTS, indent=2).replace('"b"', "b").encode())

    assert ([error.line for error in report.errors], contents(memory)) == ([14], ["a", "c"])


def test_any_object_with_a_text_is_read_as_people_write_it_and_nothing_is_dropped(memory):
    entry = {"ID": 7, "Fact": "x", "Subject": "s", "Tags": "a, b", "createdAt": "1772616600000", "Confidence": "0.5"}
    load(memory, [entry | {"status": {"code": 1}, "Reason": "why", "summary": "also", "metadata": {"Reason": 1}}])

    [record] = memory.list().records
    text = "x\nReason: why\nsummary: also"
    assert (record.kind, record.title, record.content, record.tags) == ("fact", "s", text, ["a", "b"])
    assert (record.created_at.isoformat(), record.confidence) == ("2026-03-04T09:30:00+00:00", 0.5)
    assert record.metadata == {"Reason": 1, "Reason_": "why", "summary": "also", "status": {"code": 1}}


def test_a_file_that_gives_no_record_says_why(memory):
    assert "no entries" in load(memory, b"[]").remarks[0].reason
    assert "ambiguous" in load(memory, [{"text": "x", "date": "03/04/2026"}]).errors[0].reason
    with pytest.raises(InvalidInputError, match=r"known formats are .*jsonl"):
        load(memory, b"\x89PNG\r\n\x1a\n\x00\x00")


def test_a_dry_run_reports_the_same_and_writes_nothing(memory):
    entries = [{"content": "a", "id": "1"}, {"content": "b"}, {}]
    predicted = load(memory, entries, dry_run=True)

    assert (exported(memory), memory.projects().projects) == (b"", [])
    assert predicted == load(memory, entries)


def test_a_gzip_bomb_is_refused(memory, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE", 1000)

    with pytest.raises(MemorydError, match="unpacks to over 200 times"):
        load(memory, gzip.compress(b'{"content": "a"}\n' + b" " * 10**7))


def test_an_overlong_line_is_one_error(memory, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 100)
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
    report = load(memory, b"bad\n" * 1200, format="jsonl")

    assert (len(report.errors), report.unlisted) == (1000, 200)


def test_an_empty_file_imports_nothing(memory):
    report = load(memory, b"")

    assert (report.imported, report.errors) == (0, [])
