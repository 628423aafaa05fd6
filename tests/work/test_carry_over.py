import re

import pytest

from memoryd.recall.context.token_count import estimate_tokens


def sections(text):
    return dict(re.findall(r"^## (.*)\n((?:(?:- |  \| ).*\n)+)", text, re.MULTILINE))


def context_of(memory, session):
    return sections(memory.sessions.get(session).context)


def worked(memory, clock, name, *, finalize=True, files=(), **fields):
    clock.advance(minutes=1)
    session = memory.sessions.start(**fields).session_id
    memory.sessions.iterate(session, completed=[f"work-{name}"])
    if finalize:
        memory.sessions.finalize(session, changes_made=f"work-{name}", files_modified=list(files))
    return session


def test_the_planner_sees_discovery_the_builder_the_plan_and_the_validator_what_was_built_and_why(memory):
    session = memory.sessions.start("task").session_id

    memory.sessions.phase(session, "planning", summary="FOUND")
    assert "FOUND" in context_of(memory, session)["Previous phase"]
    memory.sessions.phase(session, "building", summary="PLAN")
    assert "PLAN" in context_of(memory, session)["Previous phase"]
    memory.sessions.iterate(session, "BUILT", decisions=["REASON"])
    assert "REASON" in context_of(memory, session)["Current phase"]
    memory.sessions.phase(session, "validation")

    validator = memory.sessions.get(session).context
    assert re.search("BUILT.*REASON", sections(validator)["Previous phase"], re.DOTALL)
    assert "PLAN" in validator
    assert validator.count("REASON") == 1


def test_going_back_shows_what_sent_the_work_back_and_the_plan(memory):
    session = memory.sessions.start(phase="planning").session_id
    for to, summary in (("building", "PLAN"), ("validation", "BUILT"), ("building", "FAILED")):
        memory.sessions.phase(session, to, summary=summary)

    context = context_of(memory, session)

    assert "FAILED" in context["Previous phase"]
    assert re.search("PLAN.*BUILT", context["Earlier phases"], re.DOTALL)


def test_a_new_session_on_a_ticket_sees_that_tickets_plan_and_no_others(memory):
    for ticket in ("A", "B"):
        session = memory.sessions.start(ticket=ticket, phase="planning").session_id
        memory.sessions.phase(session, "building", summary=f"plan-{ticket}")

    assert "plan-A" in sections(memory.sessions.start(ticket="A", phase="building").context)["Previous phase"]
    assert "Previous phase" not in sections(memory.sessions.start(ticket="C", phase="building").context)
    assert "plan-B" in sections(memory.context(current_phase="building").text)["Previous phase"]


def test_only_the_last_three_iterations_are_shown(memory):
    session = memory.sessions.start("step").session_id
    for number in range(1, 6):
        memory.sessions.iterate(session, f"step-{number}")

    for text in (memory.sessions.get(session).context, memory.context("step", current_session=session).text):
        assert re.findall(r"step-\d", text) == ["step-5", "step-4", "step-3"]


def test_the_best_handoff_is_the_same_ticket_then_a_finalized_one_then_the_newest(memory, clock):
    def handed(**fields):
        return re.findall(
            r"work-(\w+)", sections(memory.sessions.start(**fields).context)["Handoff from an earlier session"]
        )

    worked(memory, clock, "ticket", ticket="T", finalize=False)
    worked(memory, clock, "unfinished", finalize=False)
    assert handed() == ["unfinished"]

    worked(memory, clock, "older")
    worked(memory, clock, "newer")
    worked(memory, clock, "newest", finalize=False)
    assert handed() == ["newer"]
    assert handed(ticket="T") == ["ticket"]


def test_earlier_runs_on_the_same_feature_or_files_are_shown(memory, clock):
    worked(memory, clock, "feature", feature="search")
    worked(memory, clock, "files", files=["src/index/build.py"])
    worked(memory, clock, "unrelated", feature="billing", files=["pay.py"])
    worked(memory, clock, "last")

    context = memory.sessions.start("zzz", feature="search", paths=["src/index"]).context

    assert re.findall(r"work-(\w+)", sections(context)["Earlier runs"]) == ["feature", "files"]
    assert "work-unrelated" not in context


def test_open_tasks_are_shown_with_those_under_way_first(memory):
    memory.tasks.add("later", priority=3)
    memory.tasks.add("urgent", priority=0)
    memory.tasks.add("finished", status="done")
    memory.tasks.claim(memory.tasks.add("started").id, "ana")

    shown = sections(memory.sessions.start("zzz").context)["Open tasks"]

    assert re.findall(r"\] (.*)", shown) == [
        "task (in_progress, ana): started",
        "task (backlog): urgent",
        "task (backlog): later",
    ]


def test_nothing_crosses_users_or_projects(memory, clock):
    theirs = worked(memory, clock, "kim", user="kim", ticket="T")
    worked(memory, clock, "other", project="other", ticket="T")

    assert memory.sessions.start("work", project="p", ticket="T").context == ""
    assert memory.context(project="p", current_session=theirs).text == ""


def test_a_superseded_decision_is_not_carried_over(memory):
    memory.sessions.iterate(memory.sessions.start().session_id, decisions=["Use tabs."])
    [old] = memory.list(kinds=["decision"]).records
    memory.add("Use spaces.", kind="decision", relations=[{"type": "supersedes", "to": old.id}])

    assert "tabs" not in memory.sessions.start().context


@pytest.mark.parametrize("budget", [0, 150, 1000])
def test_long_reports_stay_within_the_budget(memory, clock, budget):
    worked(memory, clock, "before")
    session = memory.sessions.start("task").session_id
    memory.sessions.phase(session, "planning", summary="FOUND first. " + "Then more. " * 2000)
    for number in range(5):
        memory.sessions.iterate(session, f"step-{number}. " + "Words here. " * 2000, decisions=[f"choice-{number}"])

    context = memory.sessions.get(session, budget_tokens=budget).context

    assert estimate_tokens(context) <= budget
    assert ("FOUND first" in context) == (budget > 0)
    if budget == 1000:
        assert all(part in context for part in ("step-4", "choice-4", "work-before"))


def test_each_thing_is_said_once(memory):
    session = memory.sessions.start("uploads", ticket="T").session_id
    for phase, word in (("planning", "FOUND"), ("building", "PLAN"), ("validation", "BUILT")):
        memory.sessions.iterate(session, f"{word}-summary", completed=[f"{word}-done"], decisions=[f"{word}-why"])
        memory.sessions.phase(session, phase)
    said = [f"{word}-{part}" for word in ("FOUND", "PLAN", "BUILT") for part in ("summary", "done", "why")]

    context = memory.sessions.get(session).context
    assert [context.count(one) for one in said] == [1] * 9
    assert "BUILT-done" in sections(context)["Previous phase"]

    memory.sessions.finalize(session, changes_made="Mended uploads.")
    for context in (memory.sessions.get(session).context, memory.sessions.start("uploads", ticket="T").context):
        assert context.count("Mended uploads.") == 1


def test_a_step_that_reads_like_an_earlier_phases_is_still_shown(memory):
    session = memory.sessions.start().session_id
    memory.sessions.iterate(session, "Ran the tests.")
    memory.sessions.phase(session, "planning")
    memory.sessions.iterate(session, "Ran the tests.")

    assert re.findall(r"Iteration \d", memory.sessions.get(session).context) == ["Iteration 2"]


def test_passing_through_a_phase_does_not_hide_the_plan(memory):
    first = memory.sessions.start(ticket="T", phase="planning").session_id
    memory.sessions.phase(first, "building", summary="PLAN")
    second = memory.sessions.start(ticket="T").session_id
    for to in ("planning", "building"):
        memory.sessions.phase(second, to)

    assert "PLAN" in context_of(memory, second)["Previous phase"]
    assert "Nothing was reported" not in memory.sessions.get(second).context


def test_work_left_idle_is_carried_over_after_busier_sessions_archived_it(memory, clock):
    idle = worked(memory, clock, "idle", ticket="T", finalize=False)
    clock.advance(days=2)
    for number in range(21):
        worked(memory, clock, number)
    memory.compact()
    assert memory.list(kinds=["iteration", "handoff"], session=idle).records == []

    assert "work-idle" in context_of(memory, idle)["This session so far, newest first"]
    assert "work-20" in context_of(memory, idle)["Handoff from an earlier session"]
    assert "work-idle" in sections(memory.sessions.start(ticket="T").context)["Handoff from an earlier session"]


def test_learnings_on_the_same_feature_are_carried_over(memory, clock):
    memory.sessions.iterate(memory.sessions.start(feature="f").session_id, learnings=["LEARNT"])
    worked(memory, clock, "other")

    assert "LEARNT" in memory.sessions.start("zzz", feature="f").context
