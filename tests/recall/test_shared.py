"""A user's own memory and shared projects, ranked as one."""

import pytest

HANDBOOK = {"user": "acme", "project": "handbook"}
ANN = {"user": "ann", "project": "shop", "shared": [HANDBOOK]}


def found(memory, **more):
    return [(one.user, one.content) for one in memory.lookup("refund window", **ANN | more).results]


def supersedes(record_id):
    return [{"type": "supersedes", "to": record_id}]


def test_both_are_ranked_together_and_only_the_named_project_comes(memory):
    memory.add("Ann asked about a refund.", user="ann")
    memory.add("The refund window is 30 days.", **HANDBOOK)
    memory.add("The refund window of staff is 90 days.", user="acme")
    memory.add("The refund window is under review.", user="acme", project="board")
    assert found(memory) == [("acme", "The refund window is 30 days."), ("ann", "Ann asked about a refund.")]
    assert found(memory, where={"user": "ann"}) == [("ann", "Ann asked about a refund.")]


@pytest.mark.parametrize("project", ["handbook", "global"])
def test_what_its_owner_superseded_stays_hidden(memory, project):
    old = memory.add("The refund window is 30 days.", **HANDBOOK).id
    memory.add("It is now a fortnight.", user="acme", project=project, relations=supersedes(old))
    assert found(memory) == []
    assert old not in memory.context(**ANN).record_ids
    assert len(found(memory, include_superseded=True)) == 1


def test_a_reader_can_override_a_shared_record_but_not_the_reverse(memory):
    theirs = memory.add("The refund window is 30 days.", **HANDBOOK).id
    mine = memory.add("My refund window is 60 days.", user="ann", relations=supersedes(theirs)).id
    memory.add("Unrelated.", **HANDBOOK, relations=supersedes(mine))
    assert found(memory) == [("ann", "My refund window is 60 days.")]
    assert found(memory, user="bob") == [("acme", "The refund window is 30 days.")]


def test_a_context_says_whose_a_shared_record_is_and_carries_over_only_the_readers_work(memory):
    memory.add("Never promise a refund.", kind="rule", **HANDBOOK)
    memory.add("Ann likes tea.", kind="preference", user="ann")
    memory.add("Their private chat.", kind="message", session="t1", **HANDBOOK)
    memory.tasks.add("Their open task", **HANDBOOK)
    text = memory.context("weather", current_session="t1", **ANN).text
    assert "rule (shared by acme): Never promise a refund." in text
    assert "preference: Ann likes tea." in text
    assert "Their" not in text


def test_a_shared_project_that_holds_nothing_is_named(memory):
    for reply in (memory.lookup("refund", **ANN), memory.context("refund", **ANN)):
        assert reply.hint == "The shared project handbook of the user acme holds nothing."
