import csv
import io

import pytest

from tests.contents import found, listed, load

ROWS = [
    ["ID", "Date", "Decision", "Rationale", "Owner"],
    ["1", "2020-03-04", 'Bill in euros, "net"; no more', "One ledger,\nnot two", "Zoë"],
    ["2", "2020-03-25", "Keep the cart in Redis", "", ""],
]
EXPECTED = [
    ("decision", "2020-03-25", "Keep the cart in Redis"),
    ("decision", "2020-03-04", 'Bill in euros, "net"; no more\nRationale: One ledger,\nnot two\nOwner: Zoë'),
]


def saved(rows=ROWS, **style):
    csv.writer(text := io.StringIO(), **style).writerows(rows)
    return text.getvalue()


def stored(memory):
    return [(one.kind, one.created_at.date().isoformat(), one.content) for one in memory.list().records]


@pytest.mark.parametrize("name", ["log.csv", None])
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(saved().encode(), id="plain"),
        pytest.param(saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"), id="BOM, all quoted"),
        pytest.param(saved(delimiter=";").encode("cp1252"), id="semicolons"),
        pytest.param(saved(delimiter="\t").encode("utf-16"), id="tabs"),
        pytest.param(f"sep=|\r\n{saved(delimiter='|')}".encode(), id="sep="),
        pytest.param(saved([["Decisions; 2020, Q1"], ["Date", "1 May"], [""] * 5, *ROWS]).encode(), id="title rows"),
        pytest.param(saved([ROWS[0], [], ROWS[1], [""] * 5, ROWS[0], ROWS[2], [" "]]).encode(), id="empty rows"),
        pytest.param(saved([["", *row, ""] for row in ROWS]).encode(), id="empty columns"),
        pytest.param(saved().replace("2020-03-04", "3/4/20").replace("2020-03-25", "3/25/20").encode(), id="US"),
        pytest.param(saved().replace("2020-03-04", "04/03/2020").replace("2020-03-25", "25/03/2020").encode(), id="UK"),
        pytest.param(saved().replace("2020-03-04", "43894").encode(), id="a count of days"),
        pytest.param(saved().replace("2020-03-04", "04.03.2020").encode(), id="dots"),
    ],
)
def test_a_row_is_a_record_however_the_table_was_saved(memory, data, name):
    report = load(memory, data, name=name)

    assert (report.format, report.errors, stored(memory)) == ("csv", [], EXPECTED)


def test_an_edited_row_updates_its_record(memory):
    load(memory, saved().encode(), name="log.csv")
    report = load(memory, saved(delimiter=";").replace("Redis", "cookies").encode(), name="log.csv")

    assert (report.imported, report.updated, report.skipped) == (0, 1, 1)


def test_title_rows_are_named(memory):
    [remark] = load(memory, saved([["Our decisions"], *ROWS]).encode()).remarks

    assert (remark.line, "Our decisions" in remark.reason) == (1, True)


def test_columns_of_any_name_are_searchable(memory):
    report = load(memory, b"Thema;Beschluss\nKorb;Redis, nicht Cookies\n", name="a.csv")

    assert found(memory, "Redis") == ["Thema: Korb\nBeschluss: Redis, nicht Cookies"]
    assert "taken for the header" in report.remarks[0].reason


@pytest.mark.parametrize("header", ["note", "id,note"])
def test_commas_that_were_not_quoted_stay_in_the_last_column(memory, header):
    load(memory, f"{header}\n{'1,' * (',' in header)}red, green, and blue\n".encode(), name="a.csv")

    assert listed(memory) == ["red, green, and blue"]


def test_an_ambiguous_date_is_kept_as_text(memory):
    report = load(memory, b"Date,Decision\n3/4/2026,Bill in euros\n", name="a.csv")

    assert (report.errors, listed(memory)) == ([], ["Bill in euros\nDate as written: 3/4/2026"])
    assert [(one.line, "ambiguous" in one.reason) for one in report.remarks] == [(2, True)]


def test_numbers_and_dates_are_searchable(memory):
    load(memory, b"Decision,Limit,Effective,Order\nCap refunds,500,2026-05-01,12345678\n", name="a.csv")

    assert found(memory, "500") == ["Cap refunds\nLimit: 500\nEffective: 2026-05-01\nOrder: 12345678"]


def test_a_bad_row_costs_only_itself(memory):
    report = load(memory, b'note,date\na,\n"never closed,\nc,\n', name="a.csv")

    assert [(one.line, "quote" in one.reason) for one in report.errors] == [(3, True)]
    assert sorted(listed(memory)) == ["a", "c"]


@pytest.mark.parametrize("text", ["# Columns\n\nid,text\n1,a\n2,b\n", "| id | note |\n|--|--|\n| 1 | a |\n\n- b\n"])
def test_markdown_that_shows_a_table_is_still_markdown(memory, text):
    assert load(memory, text.encode()).format == "markdown-bank"
