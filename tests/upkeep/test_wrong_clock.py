"""What a clock leaves behind that was a year ahead for a moment."""

from contextlib import contextmanager

import pytest

from tests.contents import found, listed


@contextmanager
def a_year_ahead(clock):
    clock.advance(days=365)
    yield
    clock.advance(days=-365)


@pytest.mark.parametrize("compactions", [0, 1])
def test_the_duplicate_window_is_still_a_day(memory, clock, compactions):
    memory.add("before")
    with a_year_ahead(clock):
        memory.add("meanwhile")
    assert not memory.add("before").added
    clock.advance(hours=25)
    for _ in range(compactions):
        memory.compact()

    assert [memory.add(text).added for text in ("before", "meanwhile", "meanwhile")] == [True, True, False]


def test_a_clock_that_is_set_back_a_little_keeps_the_window(memory, clock):
    memory.add("once")
    clock.advance(minutes=-30)
    memory.compact()

    assert not memory.add("once").added


def test_a_retry_still_has_no_second_effect_and_its_key_is_free_a_day_later(memory, clock):
    before = memory.add("yes", kind="message", idempotency_key="before")
    with a_year_ahead(clock):
        meanwhile = memory.add("yes", kind="message", idempotency_key="meanwhile")
        memory.compact()
    memory.compact()

    assert [memory.add("yes", kind="message", idempotency_key=key) for key in ("before", "meanwhile")] == [
        before,
        meanwhile,
    ]
    clock.advance(days=1)
    assert memory.add("another request", idempotency_key="meanwhile").added


def test_what_it_archived_comes_back_by_itself_unless_it_is_due(open_memory, clock):
    with open_memory() as memory:
        memory.add("a young walrus")
        due = memory.add("an old walrus", created_at=clock.ago(days=100)).id
        memory.add("a keyed walrus", key="k")
        session = memory.sessions.start().session_id
        memory.scratch.put(session, "depth", 4)
        with a_year_ahead(clock):
            assert memory.compact().archived == 4
        memory.add("the key's new walrus", key="k")

    memory = open_memory()
    assert sorted(found(memory, "walrus")) == ["a young walrus", "the key's new walrus"]
    assert memory.get(due).archived_at == clock.now
    assert (memory.sessions.get(session).status, memory.scratch.get(session, "depth").value) == ("open", 4)


def test_a_background_run_deletes_nothing_until_another_agrees_about_the_time(open_memory, clock):
    with open_memory(archive_days=30) as memory:
        memory.add("walrus", created_at=clock.ago(days=100))
        memory.compact()
        clock.advance(days=365)

    with open_memory(archive_days=30) as memory:
        assert (memory.stats().compacted_at, listed(memory, archived=True)) == (clock.now, ["walrus"])
        clock.advance(hours=1)

    assert listed(open_memory(), archived=True) == []


def test_its_events_do_not_keep_later_ones_in_the_log(memory, clock):
    with a_year_ahead(clock):
        memory.add("meanwhile")
    memory.events.publish("agent_invoke", name="private")
    clock.advance(days=8)
    memory.compact()

    assert memory.events.list(after=0).events == []
