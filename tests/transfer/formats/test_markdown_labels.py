"""Dates, statuses and front matter."""

import pytest

from tests.contents import found, listed, load

ADR = "# 3. Keep carts in cookies\n\n{}\n\n## Context\nNo server state.\n\n## Decision\nUse signed cookies.\n"


def days(memory):
    return {one.created_at.date().isoformat() for one in memory.list().records}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("adr.md", ADR.format("Date: 2025-03-04")),
        ("adr.md", ADR.format("* Status: accepted\n* Deciders: all\n* Date: 2025-03-04")),
        ("adr.md", ADR.format("**Status:** Accepted · **Date:** March 4, 2025")),
        ("adr.md", ADR.format("| Field | Value |\n|---|---|\n| Date | 2025-03-04 |")),
        ("adr.md", ADR.format("## Date\n2025-03-04")),
        ("adr.md", ADR.format("_2025-03-04_")),
        ("2025-03-04.md", ADR.format("")),
        ("20250304-cookies.md", ADR.format("")),
        ("session_2025_03_04.md", "---\nname: a\ntype: project\n---\ntext"),
        ("2024-01-01.md", ADR.format("Date: 2025-03-04")),
    ],
)
def test_a_files_date_is_that_of_all_its_sections(memory, name, text):
    assert load(memory, text.encode(), name=name).remarks == []

    assert days(memory) == {"2025-03-04"}


def test_a_date_reaches_the_sections_under_it_and_no_others(memory, clock):
    today = memory.get(memory.add("now").id).created_at.date().isoformat()

    load(memory, b"# Log\n## A\nDate: 2025-03-04\n### Why\none\n## B\ntwo", name="log.md")

    dated = {one.content: one.created_at.date().isoformat() for one in memory.list().records}
    assert (dated["one"], dated["two"]) == ("2025-03-04", today)


@pytest.mark.parametrize(
    "code",
    [
        "```yaml\nupdated: 2020-01-16\n```",
        "```\n2020-01-16 boot\n```",
        "    Date: 2020-01-16",
        "> ```\n> date: 2020-01-16",
    ],
)
def test_a_date_in_code_dates_nothing(memory, code):
    memory.add("now")

    load(memory, ADR.format(code).encode(), name="adr.md")

    assert len(days(memory)) == 1


def test_a_date_with_two_readings_is_remarked(memory):
    [remark] = load(memory, ADR.format("Date: 03/04/2025").encode(), name="adr.md").remarks

    assert "ambiguous" in remark.reason


@pytest.mark.parametrize(
    "text",
    [
        ADR.format("## Status\n\nSuperseded by [9. Redis](0009-redis.md)"),
        ADR.format("## Status\n\nAccepted\n\nSupercedes [1](1.md)\nSuperceded by [9](9.md)"),
        ADR.format("## Status\n- 2024-05-24: Accepted\n- 2025-03-03: Deprecated"),
        ADR.format("- **Status:** ~~Accepted~~ Superseded (2025-04-01)"),
        ADR.format("Status: Accepted, superseded by ADR-9"),
        ADR.format("| Status | Rejected |"),
        ADR.format("> **Superseded by:** ADR-9"),
        ADR.format("## Relations\n- superseded_by [[redis]]"),
        "---\nstatus: superseded by ADR-0009\n---\n" + ADR.format(""),
        "---\nstatus: accepted\nsuperseded_by: adr-9\n---\n" + ADR.format(""),
        "---\nname: cookies\ntype: feedback\ndeprecated: true\n---\nUse signed cookies.",
    ],
)
def test_a_decision_that_no_longer_holds_goes_to_the_archive(memory, clock, text):
    report = load(memory, text.encode(), name="0003.md")
    clock.advance(days=1)

    assert (listed(memory), len(found(memory, "signed", archived=True))) == ([], 1)
    assert "go to the archive" in report.remarks[-1].reason
    assert load(memory, text.encode(), name="0003.md").skipped == report.imported


@pytest.mark.parametrize(
    "said",
    [
        "## Status\nAccepted. Supersedes [1](1.md)",
        "## Status\nAccepted\n\nSuperseded by: none",
        "Status: Superseded in part by ADR-9",
        "## Status\nDeprecated calls are gone.\n- Deleted 3 files\n- v1 (deprecated)\n- Rejected by the store's review",
        "## The v1 API\nStatus: deprecated",
        "- Login\n  - Status: superseded",
        "```\nStatus: superseded\n```",
    ],
)
def test_what_only_mentions_such_a_status_stays(memory, said):
    load(memory, ADR.format(said).encode(), name="0003.md")

    assert listed(memory, archived=True) == []


def test_in_a_log_only_the_superseded_entry_goes(memory):
    load(memory, b"# Log\n## Carts\nStatus: superseded\n### Why\nSmall\n## Prices\nIn cents", name="log.md")

    assert listed(memory) == ["In cents"]


def test_a_later_status_archives_what_was_imported_and_a_restored_record_stays(memory):
    def put(status):
        return load(memory, ADR.format(f"Status: {status}").encode(), name="0003.md", folder="/adr")

    put("Proposed")
    assert {one.status for one in memory.list().records} == {"proposed"}
    assert (put("Deprecated").updated, listed(memory)) == (3, [])

    memory.restore(memory.list(archived=True).records[0].id)
    assert (put("Deprecated").skipped, len(listed(memory))) == (3, 1)
    assert (put("Accepted").updated, len(listed(memory))) == (3, 3)


@pytest.mark.parametrize("more", ["", "type: note\n"])
def test_the_text_of_front_matter_can_be_found(memory, more):
    front = f"title: Basket\ndescription: How checkout works\ndeciders: [Ines]\nreview:\n  by: legal\n{more}"

    load(memory, f"---\n{front}---\n# Cart\nIn Redis".encode(), name="a.md")

    assert [len(found(memory, word)) for word in ("basket", "checkout", "Ines", "legal")] == [1] * 4


@pytest.mark.parametrize("author", [None, "user"])
def test_feedback_is_a_preference_whose_author_only_the_caller_can_name(memory, author):
    load(memory, b"---\nname: tabs\ntype: feedback\nauthor: user\n---\nUse tabs.", author=author)

    assert [(one.kind, one.author) for one in memory.list().records] == [("preference", author)]
