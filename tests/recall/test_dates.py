from datetime import date

import pytest

from memoryd.recall.signals.dates import periods

WEDNESDAY = date(2026, 3, 18)


@pytest.mark.parametrize(
    ("query", "first", "after_last"),
    [
        ("on 8 May, 2023", "2023-05-08", "2023-05-09"),
        ("the 3rd of Feb 2024", "2024-02-03", "2024-02-04"),
        ("on October 13, 2023?", "2023-10-13", "2023-10-14"),
        ("at 2026-03-04T10:00", "2026-03-04", "2026-03-05"),
        ("2025年12月的决定", "2025-12-01", "2026-01-01"),
        ("in December 2025", "2025-12-01", "2026-01-01"),
        ("last May", "2025-05-01", "2025-06-01"),
        ("last january", "2026-01-01", "2026-02-01"),
        ("in June", "2026-06-01", "2026-07-01"),
        ("during 2024", "2024-01-01", "2025-01-01"),
        ("since 2024", "2024-01-01", "2025-01-01"),
        ("today", "2026-03-18", "2026-03-19"),
        ("Yesterday", "2026-03-17", "2026-03-18"),
        ("the day before yesterday", "2026-03-16", "2026-03-17"),
        ("three days ago", "2026-03-15", "2026-03-16"),
        ("2 weeks ago", "2026-03-02", "2026-03-09"),
        ("4 months ago", "2025-11-01", "2025-12-01"),
        ("last week", "2026-03-09", "2026-03-16"),
        ("this month", "2026-03-01", "2026-04-01"),
        ("last year", "2025-01-01", "2026-01-01"),
        ("the past 3 days", "2026-03-15", "2026-03-19"),
        ("the last 24 hours", "2026-03-17", "2026-03-19"),
        ("on 2 May we left", "2026-05-02", "2026-05-03"),
        ("in the last week", "2026-03-11", "2026-03-19"),
        ("last Wednesday", "2026-03-11", "2026-03-12"),
        ("on Monday", "2026-03-16", "2026-03-17"),
        ("last weekend", "2026-03-14", "2026-03-16"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
    ],
)
def test_a_date_is_read(query, first, after_last):
    [(_, meant)] = periods(query, WEDNESDAY)

    assert meant[-1] == (date.fromisoformat(first), date.fromisoformat(after_last))


@pytest.mark.parametrize(
    "query", ["it may fail", "step 2 may fail", "march on", "port 2024", "03/04/2026", "2026-13-45", "30 February"]
)
def test_what_only_looks_like_a_date_is_not_one(query):
    assert list(periods(query, WEDNESDAY)) == []


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("outage yesterday", "outage 1"),
        ("outage on 26 February", "outage 20"),
        ("outage on 2026-02-24", "outage 20"),
        ("what happened in January?", "outage 60"),
        ("outage", "outage 0"),
    ],
)
def test_a_named_date_brings_its_records_first(memory, clock, query, first):
    for days in (0, 1, 20, 60):
        memory.add(f"outage {days}", created_at=clock.ago(days=days))

    assert memory.lookup(query).results[0].content == first


def test_a_bound_lifts_everything_on_its_side(memory, clock):
    for days in (0, 60):
        memory.add(f"outage {days}", created_at=clock.ago(days=days))

    assert memory.lookup("outage before 2026-03-01").results[0].content == "outage 60"


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("what is the weather today?", 0),
        ("any good films this week?", 0),
        ("today", 2),
        ("what did we work on today?", 2),
        ("what broke the cache today?", 1),
    ],
)
def test_the_present_alone_makes_a_match_only_when_nothing_else_is_asked(memory, query, count):
    memory.add("the cache is cold")
    memory.add("lunch at noon")

    assert len(memory.lookup(query).results) == count
