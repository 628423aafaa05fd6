import json

import pytest

from memoryd import ConflictError, InvalidInputError, NotFoundError
from tests.contents import exported, found, listed, load


def only(memory, kind, **filters):
    [record] = memory.list(kinds=[kind], **filters).records
    return record


def test_a_first_session_has_an_empty_context_and_a_prompt_that_says_how_to_end(api):
    reply = api.post("/v1/sessions", json={"task": "Fix the {login} page.", "ticket": 42})

    started = reply.json()
    assert (reply.status_code, started["context"]) == (201, "")
    assert started["prompt"].startswith("# Task\n\nFix the {login} page.\n\nTicket: 42\nPhase: discovery\n")
    assert f'`finalize_session` with session_id "{started["session_id"]}"' in started["prompt"]
    assert api.post("/v1/sessions").status_code == 201


def test_a_session_survives_a_restart_with_its_root_and_exact_prompt(open_memory):
    with open_memory() as memory:
        memory.add("Logins use passkeys.")
        started = memory.sessions.start("Fix login", project_root="/srv/shop", feature="auth", phase="building")
        memory.sessions.iterate(started.session_id, "Looked around.")
        memory.clear(user="default", project="global", kinds=["note"])

    session = open_memory().sessions.get(started.session_id)

    assert (session.project_root, session.phase, session.iterations, session.status) == (
        "/srv/shop",
        "building",
        1,
        "open",
    )
    assert session.prompt == started.prompt
    assert "passkeys" in started.context in started.prompt
    assert "Looked around." in session.context
    assert "passkeys" not in session.context


def test_sessions_are_listed_by_scope_status_and_page(memory):
    ids = [memory.sessions.start(project="p", ticket=f"T-{number}").session_id for number in range(5)]
    memory.sessions.start(project="q")
    memory.sessions.start(project="p", user="kim")
    memory.sessions.finalize(ids[3])

    first = memory.sessions.list(project="p", status="open", limit=2)
    rest = memory.sessions.list(project="p", status="open", cursor=first.next_cursor)

    assert [one.session_id for one in first.sessions + rest.sessions] == [ids[4], ids[2], ids[1], ids[0]]
    assert [one.session_id for one in memory.sessions.list(project="p", ticket="T-3").sessions] == [ids[3]]


def test_decisions_and_learnings_become_permanent_records_once(memory, clock):
    session = memory.sessions.start().session_id
    for _ in range(2):
        memory.sessions.iterate(session, "same", decisions=["Use a queue."], learnings="Redis is there.")
    memory.sessions.phase(session, "planning", decisions=["Use a queue.", "Keep it small."])

    assert [one.iteration for one in memory.list(kinds=["iteration"]).records] == [2, 1]
    clock.advance(days=400)
    memory.compact()
    assert listed(memory, kinds=["decision", "learning"]) == ["Keep it small.", "Redis is there.", "Use a queue."]
    assert found(memory, "redis") == ["Redis is there."]


def test_a_phase_summary_is_assembled_from_that_visit_alone(memory):
    session = memory.sessions.start().session_id
    memory.sessions.iterate(session, "Read the code.", decisions=["Start with the parser."])
    memory.sessions.iterate(session, completed=["Listed the callers"])
    for to in ("planning", "discovery"):
        memory.sessions.phase(session, to)
    memory.sessions.iterate(session, "Read it again.")
    memory.sessions.phase(session, "building", summary="Nothing new.", artifacts=["notes.md"])

    assert [(one.phase, one.content) for one in reversed(memory.list(kinds=["phase"]).records)] == [
        ("discovery", "Read the code.\nCompleted: Listed the callers\nDecisions: Start with the parser."),
        ("planning", "Nothing was reported in this phase."),
        ("discovery", "Nothing new.\nArtifacts: notes.md"),
    ]


def test_phases_are_configurable_and_an_unknown_one_names_them(open_memory):
    memory = open_memory(phases="red,green")
    session = memory.sessions.start().session_id

    assert memory.sessions.phase(session, "green").closed == "red"
    with pytest.raises(InvalidInputError, match="to: must be one of the phases red, green"):
        memory.sessions.phase(session, "planning")
    with pytest.raises(InvalidInputError, match="phase: "):
        memory.sessions.start(phase="blue")


def test_one_handoff_is_kept_current(memory):
    session = memory.sessions.start("Add search", ticket="S-1").session_id
    memory.sessions.iterate(session, "Half way.", completed=["Index"], blocked=["Ranking"], error="OOM")
    assert only(memory, "handoff").content == (
        "Changed: Index\nLast step: Half way.\nBlocked: Ranking\nError: OOM\nRequest: Add search"
    )

    memory.sessions.finalize(session, changes_made="Search works.", notes="Tune it.", files_modified=["a.py"])

    handoff = only(memory, "handoff")
    assert (handoff.status, handoff.version) == ("finalized", 2)
    assert handoff.content == "Changed: Search works.\nNotes: Tune it.\nRequest: Add search\nFiles: a.py"


def test_finalize_is_safe_to_repeat_and_merges_what_is_new(memory):
    session = memory.sessions.start("task").session_id

    first = memory.sessions.finalize(session, feedback="Went well.", files_modified=["a"], telemetry={"turns": 3})
    assert (first.change_required, first.changes_made, first.pr_url) == (None, "Went well.", None)
    before = exported(memory)
    assert memory.sessions.finalize(session, feedback="Went well.") == first
    assert exported(memory) == before

    memory.sessions.finalize(session, changes_made="Did it.", score=0, files_modified=["b"], telemetry={"cost": 1})
    last = memory.sessions.finalize(session, pr_url="https://example.org/pr/1", feedback="Later thoughts.")

    run = only(memory, "run")
    assert (last.run_id, last.changes_made, last.pr_url) == (first.run_id, "Did it.", "https://example.org/pr/1")
    assert (run.paths, run.metadata["score"], run.metadata["telemetry"]) == (["a", "b"], 0, {"turns": 3, "cost": 1})


def test_an_unknown_session_is_404_and_a_finalized_one_409(api):
    session = api.post("/v1/sessions", json={}).json()["session_id"]
    note = api.post("/v1/records", json={"content": "x"}).json()["id"]
    api.post(f"/v1/sessions/{session}/finalize")

    for path, body in (("iterations", {}), ("phase", {"to": "planning"})):
        refusal = api.post(f"/v1/sessions/{session}/{path}", json=body)
        assert (refusal.status_code, refusal.json()["code"]) == (409, "session_finalized")
        assert api.post(f"/v1/sessions/{session}/{path}?user=kim", json=body).status_code == 404
    for unknown in ("nope", note):
        assert api.get(f"/v1/sessions/{unknown}").status_code == 404
        assert api.post(f"/v1/sessions/{unknown}/finalize").status_code == 404
        assert api.put(f"/v1/sessions/{unknown}/scratch/a", json={"value": 1}).status_code == 404


@pytest.mark.parametrize("idle_days", [1, 200])
@pytest.mark.parametrize("compactions", [0, 2])
def test_a_day_idle_closes_a_session_and_a_write_opens_it_again(memory, clock, idle_days, compactions):
    session = memory.sessions.start().session_id
    clock.advance(hours=20)
    memory.sessions.iterate(session, "one")
    clock.advance(hours=23)
    memory.compact()
    assert memory.sessions.get(session).status == "open"

    for _ in range(compactions or 1):
        clock.advance(days=idle_days)
        if compactions:
            memory.compact()
    assert memory.sessions.get(session).status == "closed"

    assert memory.sessions.iterate(session, "two").iteration == 2
    assert [one.status for one in memory.sessions.list().sessions] == ["open"]
    assert "two" in only(memory, "handoff").content


def test_any_record_written_in_a_closed_session_opens_it(memory, clock):
    session = memory.sessions.start().session_id
    clock.advance(days=2)
    memory.compact()

    memory.add("hello", kind="message", session=session)

    assert memory.sessions.get(session).status == "open"


def test_an_open_session_keeps_all_its_iterations_until_it_ends(memory):
    session = memory.sessions.start().session_id
    for _ in range(23):
        memory.sessions.iterate(session)

    assert memory.compact().archived == 0
    memory.sessions.finalize(session)
    assert memory.compact().archived == 3


def test_retried_calls_have_one_effect_and_the_first_reply(memory):
    memory.add("first", kind="rule")
    started = memory.sessions.start("task", idempotency_key="a")
    memory.add("second", kind="rule")

    assert memory.sessions.start("task", idempotency_key="a") == started
    for key, call in (("b", memory.sessions.iterate), ("c", memory.sessions.phase)):
        assert call(started.session_id, "planning", idempotency_key=key) == call(
            started.session_id, "planning", idempotency_key=key
        )
    assert memory.stats().kinds == {"rule": 2, "session": 1, "iteration": 1, "phase": 1, "handoff": 1}


def test_a_session_goes_on_after_moving_to_another_store_and_project(memory, open_memory, tmp_path):
    session = memory.sessions.start("task", project="old").session_id
    memory.sessions.iterate(session, "first step")
    other = open_memory(state_dir=tmp_path / "other")
    load(other, exported(memory), project="new")

    [moved] = other.sessions.list(project="new").sessions

    assert other.sessions.iterate(moved.session_id, "second step").iteration == 2
    assert "first step" in other.sessions.get(moved.session_id).context
    assert other.stats().kinds["handoff"] == 1


def test_records_edited_by_hand_do_not_break_a_session(memory):
    session = memory.sessions.start("task").session_id
    memory.sessions.iterate(session, "step")
    memory.sessions.finalize(session)
    odd = {name: [1] for name in ("ticket", "feature", "project_root", "number", "notes", "telemetry", "completed")}
    for record in memory.list().records:
        memory.patch(record.id, metadata=odd, phase=None)

    assert memory.sessions.finalize(session, changes_made="done").warnings == []
    assert memory.sessions.get(session).ticket is None
    with pytest.raises(ConflictError):
        memory.sessions.iterate(session)


def test_disabled_memory_lets_an_agent_run_and_stores_nothing(open_memory):
    memory = open_memory(enabled=False)
    started = memory.sessions.start("the task")
    session = started.session_id

    replies = [
        memory.sessions.iterate(session, "x"),
        memory.sessions.phase(session, "planning"),
        memory.scratch.put(session, "k", 1),
        memory.events.publish("skill_invoke"),
        memory.sessions.finalize(session),
    ]

    assert "the task" in started.prompt
    assert {reply.reason for reply in replies} == {"disabled"}
    assert memory.tasks.add("x").status == "backlog"
    assert exported(memory) == b""


@pytest.mark.parametrize("value", ["text", "", "5", 5, None, False, {"a": [1.5, "\u2028"]}])
def test_the_scratchpad_gives_back_any_json(api, value):
    session = api.post("/v1/sessions").json()["session_id"]
    url = f"/v1/sessions/{session}/scratch/a/b c"
    api.put(url, json={"value": ["earlier"]})
    api.put(url, json={"value": value})

    assert api.get(url).json() == {"key": "a/b c", "value": value}
    assert api.get(f"/v1/sessions/{session}/scratch").json() == {"values": {"a/b c": value}}
    assert [api.delete(url).json()["deleted"] for _ in range(2)] == [True, False]
    assert api.get(url).status_code == 404


def test_scratch_belongs_to_its_session_and_ends_with_it(memory):
    ended, other = (memory.sessions.start().session_id for _ in range(2))
    for session in (ended, other):
        memory.scratch.put(session, "k", session)

    memory.sessions.finalize(ended)

    assert memory.scratch.get(other, "k").value == other
    with pytest.raises(NotFoundError):
        memory.scratch.get(ended, "k")


def test_the_three_clears_can_each_be_repeated(memory):
    one, two = (memory.sessions.start(project="p").session_id for _ in range(2))
    for session in (one, two):
        memory.scratch.put(session, "k", 1)
        memory.add("hi", kind="message", session=session, project="p")
    memory.add("fact", kind="fact", project="p")

    def cleared_twice(**narrowing):
        return [memory.clear(user="default", project="p", **narrowing).cleared for _ in range(2)]

    assert cleared_twice(session=one, term="short") == [2, 0]
    assert memory.scratch.list(two).values == {"k": 1}
    assert cleared_twice(term="long") == [3, 0]
    memory.add("fact", kind="fact", project="p")
    assert cleared_twice() == [3, 0]


def test_a_callers_own_iteration_numbers_do_not_count(memory):
    session = memory.sessions.start().session_id
    memory.add("hello", kind="message", session=session, iteration=7)

    assert memory.sessions.iterate(session).iteration == 1


def test_a_phase_change_with_no_summary_leaves_the_last_step_in_the_handoff(memory):
    session = memory.sessions.start().session_id
    memory.sessions.iterate(session, "First.")
    memory.sessions.iterate(session, "Second.", completed=["Index"])
    memory.sessions.phase(session, "planning")

    assert only(memory, "handoff").content == "Changed: Index\nLast step: Second."


def test_whatever_finalize_accepts_can_be_exported_and_imported(memory, open_memory, tmp_path):
    session = memory.sessions.start(project_root="/srv/shop").session_id
    deep = {}
    for _ in range(30):
        deep = {"a": deep}
    with pytest.raises(InvalidInputError, match="telemetry: is nested"):
        memory.sessions.finalize(session, telemetry={"a": deep})
    files = [f"{number}.py" for number in range(1500)]
    for some in (files[:1000], files[1000:], []):
        result = memory.sessions.finalize(session, files_modified=some, telemetry=deep)

    other = open_memory(state_dir=tmp_path / "other")
    load(other, exported(memory))

    assert exported(other) == exported(memory)
    [run] = [one for one in result.files if one.path.endswith("agent_run.json")]
    assert json.loads(run.content)["files_modified"] == files
