import time

import pytest

from memoryd.recall.text.terms import document_terms, fold
from tests.contents import found


@pytest.fixture
def memory(open_memory):
    return open_memory(max_matches=20)


def talk(memory, session, *turns, **fields):
    for index, text in enumerate(turns):
        memory.add(text, kind="message", session=session, **{"author": ("Ana", "Bo")[index % 2], **fields})


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("raise MAX_POOL to 20", "maxPool"),
        ("raise MAX_POOL to 20", "pool"),
        ("the HTTPServer class", "server"),
        ("rewrote it in C++", "c++"),
        ("the café opens at nine", "CAFE"),
        ("the cafe opens at nine", "cafe\u0301"),
        ("Größe der Straße", "strasse"),
        ("Łódź office", "lodz"),
        ("ошибка подключения", "ОШИБКА"),
        ("データベースの接続", "接続"),
        ("사용자 인증을 수정했다", "인증"),
        ("ภาษาไทยง่าย", "ไทย"),
        ("यह किताब अच्छी है", "किताब"),
        ("كَتَبَ الولد", "كتب"),
        ("修改parseHeader函数", "header"),
        ("猫が好き", "猫"),
        ("we bought a licence", "buy"),
        ("to be or not to be", "to be"),
        ("the user’s token", "user"),
        ("we target C++17", "c++"),
        ("we target C#10", "c#"),
        ("OAuth2 tokens expire", "oauth"),
        ("GitHub-hosted runners", "github"),
        ("needs Node.js 20", "nodejs"),
        ("supprimer l'utilisateur", "utilisateur"),
        ("می\u200cخواهم", "میخواهم"),
        ("the DNS zone", "**with** `the`—what DNS"),
    ],
)
def test_a_term_is_found_however_it_is_written(memory, stored, query):
    memory.add(stored)
    memory.add("plain C, with nothing else")

    assert found(memory, query) == [stored]


@pytest.mark.parametrize(
    "query", ["", "   ", "?!", "...", "\n", "the", "🙂", "in 0000-13-45", "999 years ago", "31 Feb"]
)
def test_an_odd_query_gets_an_ordinary_reply(api, query):
    api.post("/v1/records", json={"content": "anything"})

    for route in ("/v1/lookup", "/v1/context"):
        assert api.post(route, json={"query": query}).status_code == 200


def test_a_query_is_refused_only_past_the_stated_size(api):
    api.post("/v1/records", json={"content": "word1999"})
    longest = " ".join(f"word{number}" for number in range(1000, 2200))[:10_000]

    assert len(api.post("/v1/lookup", json={"query": longest}).json()["results"]) == 1
    refusal = api.post("/v1/lookup", json={"query": longest + "x"})
    assert refusal.status_code == 422
    assert "query" in refusal.json()["detail"]
    assert "10000" in refusal.json()["detail"]


def test_a_title_or_tag_outranks_a_passing_mention(memory):
    memory.add("one two", title="backups")
    memory.add("three four", tags=["backups"])
    memory.add("five six backups")

    results = memory.lookup("backup").results

    assert [match.content for match in results] == ["three four", "one two", "five six backups"]
    assert ["title" in match.why for match in results] == [True, True, False]


def test_a_long_document_does_not_win_by_length(memory):
    memory.add("The cache is flushed on deploy.")
    for number in range(20):
        memory.add(f"Note {number} is about something else.")
    memory.add(
        " ".join(f"word{number} filler" + " cache flushed deploy" * (number % 400 == 0) for number in range(4000))
    )

    assert found(memory, "when is the cache flushed on deploy")[0] == "The cache is flushed on deploy."


def test_other_scopes_do_not_move_a_score(memory):
    memory.add("alpha beta", project="ours")
    memory.add("alpha gamma gamma", project="ours")
    before = memory.lookup("beta gamma", project="ours")

    memory.add_batch([{"content": f"beta {number}", "project": "theirs"} for number in range(50)])
    memory.add_batch([{"content": f"beta {number}", "project": "ours", "user": "kim"} for number in range(50)])

    assert memory.lookup("beta gamma", project="ours") == before


def test_equal_matches_come_newest_first(memory, clock):
    memory.add("deploy two", created_at=clock.ago(days=1))
    memory.add("deploy one", created_at=clock.ago(days=2))
    memory.add("deploy six", created_at=clock.ago(days=1))

    assert found(memory, "deploy") == ["deploy six", "deploy two", "deploy one"]


def test_an_answer_is_found_through_its_question_but_not_across_sessions(memory):
    talk(memory, "s1", "Which database did you pick?", "Postgres, in the end.")
    talk(memory, "s2", "Lunch now.")
    talk(memory, "s1", "Good.")

    results = {match.content: match for match in memory.lookup("database", limit=10).results}

    assert set(results) == {"Which database did you pick?", "Postgres, in the end.", "Good."}
    assert results["Postgres, in the end."].why["neighbours"] > results["Good."].why["neighbours"]
    assert "text" not in results["Postgres, in the end."].why


def test_notes_in_one_session_lend_each_other_nothing(memory):
    memory.add("the database is slow", session="s1")
    memory.add("lunch is at noon", session="s1")

    assert found(memory, "database") == ["the database is slow"]


def test_a_session_about_the_subject_lifts_its_turns(memory):
    talk(memory, "s1", "the rollout failed", *["filler"] * 6, "kafka lagged")
    talk(memory, "s2", "the rollout worked", *["filler"] * 6, "nothing else")

    order = found(memory, "kafka rollout", limit=50)

    assert order.index("the rollout failed") < order.index("the rollout worked")


def test_a_note_is_not_buried_by_turns_that_match_no_better(memory):
    memory.add("rollout of kafka")
    talk(memory, "s1", "rollout of kafka, perhaps", "sure", "fine")

    assert found(memory, "kafka rollout")[0] == "rollout of kafka"


def test_a_when_question_prefers_the_turn_that_tells_a_time(memory):
    talk(memory, "s1", "we moved house last week")
    talk(memory, "s2", "we moved house for space")

    best = memory.lookup("When did they move house?").results[0]

    assert (best.content, "answer" in best.why) == ("we moved house last week", True)


@pytest.mark.parametrize(
    ("author", "query"),
    [
        ("Ana Lima", "what did ana say of the budget"),
        ("build-agent", "the build agent on the budget"),
        ("kim@example.org", "Kim's budget"),
        ("Will", "what did Will say of the budget"),
        ("王芳", "王芳说的budget"),
    ],
)
def test_a_named_author_comes_first(memory, author, query):
    memory.add("budget is tight", author=author)
    memory.add("budget is loose", author="Someone Else")

    best = memory.lookup(query).results[0]

    assert (best.content, "author" in best.why) == ("budget is tight", True)


@pytest.mark.parametrize(("author", "query"), [("build-agent", "build budget"), ("Will", "will the budget hold")])
def test_an_ordinary_word_names_no_author(memory, author, query):
    memory.add("budget is tight", author=author)

    assert "author" not in memory.lookup(query).results[0].why


def test_paths_order_by_severity_then_newest_then_overlap(memory, clock):
    for content, severity, days, path in (
        ("no severity", None, 0, "src/app/main.py"),
        ("old error", "error", 3, "src/app/main.py"),
        ("folder", "high", 1, "src"),
        ("equal", "HIGH", 1, ".\\src\\app\\main.py"),
        ("fatal", "fatal", 9, "src/app/"),
        ("sibling", "critical", 0, "src/app/other.py"),
        ("prefix only", "critical", 0, "src/ap"),
    ):
        memory.add(content, severity=severity, created_at=clock.ago(days=days), paths=[path])

    assert found(memory, paths=["./src/app/main.py"]) == ["fatal", "equal", "folder", "old error", "no severity"]
    assert "sibling" in found(memory, paths=["src/app"])


def test_paths_and_fingerprint_raise_a_text_match(memory):
    memory.add("timeout one", fingerprint="f-1")
    memory.add("timeout two", paths=["db/pool.rs"])
    memory.add("timeout six")

    assert found(memory, "timeout", paths=["db"])[0] == "timeout two"
    assert found(memory, "timeout", fingerprint="f-1")[0] == "timeout one"
    assert found(memory, fingerprint="f-1") == ["timeout one"]


def test_the_score_is_the_sum_of_its_reasons(memory):
    talk(memory, "s1", "Where is the office?", "It is in Porto, as of today.")

    for match in memory.lookup("where did Bo put the office today").results:
        assert match.score == pytest.approx(sum(match.why.values()), abs=1e-3)
        assert len(match.why) > 2


@pytest.mark.parametrize(
    "hiding",
    [{"kind": "other"}, {"expires_at": "2020-01-01"}, {"kind": "research", "created_at": "2020-01-01"}, {"tags": []}],
)
def test_filters_apply_before_the_limit(memory, hiding):
    memory.add("a much longer and weaker note on the cache", tags=["t"])
    memory.add_batch([{"content": "cache", "dedup": False, "tags": ["t"], **hiding} for _ in range(40)])
    filters = {"tags": ["t"]} if "tags" in hiding else {"kinds": ["note", "research"]}

    assert found(memory, "cache", limit=1, **filters) == ["a much longer and weaker note on the cache"]


def test_a_replaced_fact_is_not_current_and_stays_in_the_history(memory):
    keyed = memory.upsert("the port is 8080", key="port").id
    memory.upsert("the port is 9090", key="port")
    old = memory.add("the region is east").id
    memory.add("we left for the west", relations=[{"type": "supersedes", "to": old}])

    assert found(memory, "8080") == found(memory, "region east") == []
    assert found(memory, "port") == ["the port is 9090"]
    assert "east" not in memory.context("region east").text
    assert [one.content for one in memory.history(keyed).versions] == ["the port is 8080", "the port is 9090"]
    assert found(memory, "region", include_superseded=True) == ["the region is east"]


def test_a_lookup_sees_what_another_process_changed(open_memory):
    reader, writer = open_memory(), open_memory()
    first = writer.add("alpha one").id
    assert found(reader, "alpha") == ["alpha one"]

    second = writer.add("alpha two").id
    writer.delete(first)
    assert found(reader, "alpha") == ["alpha two"]

    writer.patch(second, content="beta two")
    assert (found(reader, "alpha"), found(reader, "beta")) == ([], ["beta two"])


@pytest.mark.parametrize("stored", ["src/app/main.py:42", "src/app/main.py::test_x", "/home/kim/shop/src/app/main.py"])
@pytest.mark.parametrize("query", ["src/app/main.py", "app/main.py", "D:\\shop\\src\\app\\main.py"])
def test_a_file_is_found_from_any_root_and_with_any_line(memory, stored, query):
    memory.add(f"TypeError at {stored} on empty bodies")
    memory.add("src/lib/main.py is generated")
    memory.add("the app's main loop is in src, py only")

    assert stored in found(memory, query)[0]


@pytest.mark.parametrize(
    ("author", "query", "named"),
    [
        ("Claude", "CLAUDE.md rules", False),
        ("Ana", "logs in /home/ana", False),
        ("Ana", "ana_flag", False),
        ("user", "user table migration", False),
        ("system", "file system limits", False),
        ("user", "what did the user ask?", True),
        ("user", "the user's wishes", True),
        ("ana.silva", "ask ana.silva.", True),
    ],
)
def test_a_file_name_or_a_role_used_as_a_noun_names_no_author(memory, author, query, named):
    memory.add("lunch at noon", author=author)

    assert bool(found(memory, query)) == named


@pytest.mark.parametrize(
    "text",
    ["a" + "\u0301\u0316" * 100_000, "a" + "\u0f72\u0f71\u00ad" * 100_000, "\uff9e\u0316" * 100_000],
    ids=["stacked", "joined by folding", "half-width"],
)
def test_a_pile_of_marks_takes_no_quadratic_time(text):
    started = time.process_time()

    document_terms(text)

    assert time.process_time() - started < 5


def test_ligatures_do_not_multiply_a_text():
    assert len(fold("\ufdfa" * 1000)) < 5000
    assert fold("o\ufb03ce") == "office"
