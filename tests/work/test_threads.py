import io
import json

import pytest

from memoryd.cli.tables import gist
from memoryd.errors import ConflictError, InvalidInputError
from memoryd.recall.embeddings.splitting import passages_of

CALL = {"tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}


def say(memory, session, text="hello", **fields):
    return memory.add(text, kind="message", session=session, **fields).id


def sessions(memory, **options):
    return [one.session for one in memory.threads.list(**options).threads]


def said(memory, **options):
    return [one.content for one in reversed(memory.list(kinds=["message"], **options).records)]


def test_threads_are_listed_by_their_last_message(memory, api, clock):
    began = clock.now
    say(memory, "a", "You are helpful.", author="system")
    say(memory, "a", "Plan a\n trip", author="Ana")
    say(memory, "b")
    clock.advance(hours=1)
    say(memory, "a", "Where to?", author="assistant")
    say(memory, None)
    say(memory, "theirs", user="other")
    memory.add("not a message", session="b")
    memory.add("nor this", session="c")
    first, second = memory.threads.list().threads
    assert vars(first) == {
        "session": "a",
        "project": "global",
        "title": "Plan a trip",
        "messages": 3,
        "first_at": began,
        "last_at": clock.now,
    }
    assert (second.session, second.messages) == ("b", 1)
    assert [one["session"] for one in api.get("/v1/threads?user=other").json()["threads"]] == ["theirs"]


def test_a_title_is_short_and_may_be_given_or_missing(memory):
    say(memory, "long", "word " * 100)
    say(memory, "named", title="Trip")
    say(memory, "silent", "", metadata=CALL)
    assert [one.title for one in memory.threads.list().threads] == ["", "Trip", "word " * 15 + "word…"]


@pytest.mark.parametrize("projects", [2, 12])
def test_pages_hold_each_thread_once_though_all_times_are_equal(memory, projects):
    names = [(f"p{project}", session) for session in "abc" for project in range(projects)]
    memory.add_batch([{"kind": "message", "content": "hi", "project": p, "session": s} for p, s in names * 2])
    found, cursor = [], None
    while cursor or not found:
        page = memory.threads.list(all_projects=True, limit=3, cursor=cursor)
        found, cursor = [*found, *page.threads], page.next_cursor
    assert [(one.project, one.session) for one in found] == names[::-1]
    assert sessions(memory, project="p1") == ["c", "b", "a"]
    with pytest.raises(InvalidInputError, match="cursor"):
        memory.threads.list(cursor="nonsense")


def test_turns_with_no_text_are_separate_turns(memory):
    ids = {say(memory, "t", "", metadata=call, similar=True) for call in (CALL, CALL, {"other": 1})}
    assert len(ids - {None}) == 3
    assert len(memory.lookup(session="t").results) == 3
    assert say(memory, "t", "", metadata=CALL, key="k")
    assert not say(memory, "t", "", metadata=CALL, key="k")
    with pytest.raises(ConflictError):
        say(memory, "t", "", metadata={"tool_calls": []}, key="k")


def test_tables_and_embeddings_take_the_call_for_the_text(memory):
    record = memory.get(say(memory, "t", "", metadata=CALL))
    assert [gist(record)] == passages_of(record, fits=lambda _: True) == ['calls weather({"city": "Oslo"})']


@pytest.mark.parametrize("form", ["jsonl", "markdown", "toon", "the files"])
@pytest.mark.parametrize("texts", [["", "", ""], ["Weather?", "", " ", ""]])
def test_turns_with_no_text_survive_export_and_import(memory, open_memory, tmp_path, state_dir, form, texts):
    for text in texts:
        say(memory, "t", text, metadata=CALL)
    memory.compact()
    with next(state_dir.rglob("*.jsonl")).open("rb") if form == "the files" else memory.export(format=form) as file:
        other = open_memory(state_dir=tmp_path / "other")
        assert other.import_(file).errors == []
    assert other.list().records == memory.list().records


def test_a_plain_list_of_turns_is_imported_with_its_calls(memory):
    lines = [{"kind": "message", "session": "t", "content": text, "metadata": CALL} for text in ("Weather?", "", "")]
    assert memory.import_(io.BytesIO("\n".join(map(json.dumps, lines)).encode())).imported == 3


def test_a_message_ages_from_the_last_of_its_thread(memory, clock):
    for session, project in (("used", "global"), ("used", "p"), ("idle", "global"), (None, "global")):
        say(memory, session, "first", project=project)
    say(memory, "used", "brief", expires_at=clock.now)
    clock.advance(days=80)
    say(memory, "used", "second")
    memory.add("a note is no turn", session="idle", kind="fact")
    clock.advance(days=89)
    assert memory.compact().archived == 4
    assert said(memory, all_projects=True) == ["first", "second"]
    clock.advance(days=1)
    assert memory.compact().archived == 2
    assert (sessions(memory), sessions(memory, archived=True)) == ([], ["used", "idle"])


def test_a_cap_on_messages_takes_whole_threads(open_memory):
    memory = open_memory(lifetimes={"message": {"keep_newest": 2}})
    for session in ("a", "b", None, "b", "a", None):
        say(memory, session, str(session))
    assert [memory.compact().archived, memory.compact().archived] == [3, 0]
    assert said(memory) == ["a", "a", "None"]


def test_a_thread_that_resumes_gets_its_beginning_back(open_memory, clock):
    memory = open_memory(archive_days=30)
    first = say(memory, "t", "first")
    say(memory, "t", "regenerated", metadata={"at_source": "replaced"})
    say(memory, "t", "brief", expires_at=clock.now)
    say(memory, "idle")
    clock.advance(days=91)
    assert memory.compact().archived == 4
    clock.advance(days=31)
    again = say(memory, "t", "again")
    assert memory.context(current_session="t").record_ids == [first, again]
    assert memory.compact().deleted == 3
    assert said(memory) == ["first", "again"]


def test_a_turn_archived_by_hand_stays_out_of_its_thread_until_it_is_restored(memory, clock):
    junk, kept = say(memory, "t", "junk"), say(memory, "t", "kept")
    memory.archive(junk)
    clock.advance(hours=1)
    memory.compact()
    assert memory.context(current_session="t").record_ids == [kept]
    assert said(memory) == ["kept"]
    assert memory.restore(junk).expires_at is None
    assert said(memory) == ["junk", "kept"]


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_import_does_not_call_the_beginning_of_a_thread_in_use_past_retention(memory, clock, dry_run):
    for session in ("in the file", "in the store", "idle"):
        say(memory, session)
    clock.advance(days=100)
    say(memory, "in the file")
    say(memory, "in the store", project="copy")
    with memory.export(project="global") as file:
        assert memory.import_(file, project="copy", dry_run=dry_run).past_retention == 1


def test_threads_behind_a_long_one_are_listed_once_and_in_order(memory):
    for name in "ba":
        say(memory, name)
    say(memory, "of-a-project", project="p")
    memory.add("not a message", session="c")
    memory.add_batch([{"kind": "message", "session": "long", "content": "hi"}] * 1_000)
    say(memory, "z")
    for _ in range(2):
        memory.add_batch([{"kind": "message", "session": "long", "content": "hi"}] * 1_000)
    memory.add("nor this", session="b")
    first = memory.threads.list(project="p", limit=2)
    assert [(one.session, one.messages) for one in first.threads] == [("long", 3_000), ("z", 1)]
    assert sessions(memory, project="p", cursor=first.next_cursor) == ["of-a-project", "a", "b"]


@pytest.mark.parametrize("query", ["parcel", "what did the assistant say?"])
def test_a_turn_with_no_text_is_no_match_and_does_not_part_a_question_from_its_answer(memory, query):
    say(memory, "only-calls", "", metadata=CALL, author="assistant")
    assert memory.lookup(query).results == []
    question = say(memory, "t", "Where is my parcel?", author="user")
    for _ in range(6):
        say(memory, "t", "", metadata=CALL, author="assistant")
    answer = say(memory, "t", "In Porto.", author="assistant")
    assert {one.id for one in memory.lookup(query).results} - {question} == {answer}
