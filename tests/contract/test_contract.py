"""One set of expectations, for every way in."""

import asyncio
import itertools

import pytest

from memoryd import AsyncClient, Client, Memory
from tests.contract.interfaces import CommandInterface, McpInterface, PythonInterface, RefusedError
from tests.mcp.hosts import connected
from tests.processes import running_server

_users = (f"user-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    (folder / "memory.yml").write_text("memory: {}")
    with running_server(state_dir=folder / "state", config=folder / "memory.yml") as server:
        yield server


@pytest.fixture(params=["library", "client", "async client", "MCP", "command", "command over HTTP"])
def interface(request, server, command, monkeypatch):
    """Each test has a user of its own, set the way that its interface sets a default."""
    user = next(_users)
    monkeypatch.setenv("MEMORY_USER", user)
    match request.param:
        case "library":
            with Memory(background=False) as memory:
                yield PythonInterface(memory)
        case "client":
            with Client(server.url) as client:
                yield PythonInterface(client)
        case "async client":
            with asyncio.Runner() as runner:
                yield PythonInterface(client := AsyncClient(server.url), runner.run)
                runner.run(client.close())
        case "MCP":
            with connected(f"{server.url}/mcp?user={user}") as host:
                yield McpInterface(host)
        case _:
            if request.param == "command over HTTP":
                monkeypatch.setenv("MEMORY_URL", server.url)
            yield CommandInterface(command)


def found(interface, *query, **filters):
    return [one["content"] for one in interface("lookup", *query, **{"limit": 10, **filters})["results"]]


def test_a_record_is_added_once_found_read_and_deleted(interface):
    text = 'the pipe is 3"wide — 用户'
    first = interface("add", text, kind="fact", tags=["a"], metadata={"n": 1})

    assert interface("add", text, kind="fact") == {"added": False, "reason": "duplicate", "existing_id": first["id"]}
    assert found(interface, '3"wide') == found(interface, "用户") == [text]
    record = interface("get", first["id"])
    assert (record["content"], record["tags"], record["metadata"]) == (text, ["a"], {"n": 1})
    assert interface("delete", first["id"])["id"] == first["id"]
    with pytest.raises(RefusedError, match=r"^not found"):
        interface("get", first["id"])
    assert interface("add", text, kind="fact")["added"]


def test_an_upsert_keeps_what_it_does_not_send_and_checks_the_version(interface):
    first = interface("upsert", "timeout is 30", kind="fact", key="t", tags=["net"])

    assert interface("upsert", "timeout is 60", kind="fact", key="t") == {
        "id": first["id"],
        "version": 2,
        "created": False,
    }
    assert interface("get", first["id"])["tags"] == ["net"]
    with pytest.raises(RefusedError, match=r"^conflict.*version 2"):
        interface("upsert", "timeout is 90", kind="fact", key="t", expected_version=1)
    assert found(interface, "timeout") == ["timeout is 60"]


def test_every_filter_narrows_a_lookup(interface):
    marks = {"session": "s", "phase": "p", "author": "ana", "sha": "abc", "pr_number": 5, "metadata": {"n": 1}}
    interface("add", "cache marked", kind="incident", tags=["a", "b"], paths=["src/x.py"], fingerprint="f", **marks)
    interface("add", "cache plain", kind="message", tags=["a"])

    for name, value in (marks | {"kinds": ["incident"], "tags": ["a", "b"], "term": "long"}).items():
        assert found(interface, "cache", **{name: value}) == ["cache marked"], name
    assert found(interface, paths=["src"]) == found(interface, fingerprint="f") == found(interface) == ["cache marked"]
    assert found(interface, "cache", since="2999-01-01") == found(interface, "cache", until="2000-01-01") == []
    assert found(interface, "cache", archived=True) == []


def test_a_read_sees_its_project_and_global(interface):
    for project in ("3f2a", "3F2A", "3f%", "global"):
        interface("add", f"in {project}", project=project)
    theirs = interface("add", "in another user's", project="3f2a", user="kim@example.org", fingerprint=next(_users))

    assert found(interface, project="3f2a") == ["in global", "in 3f2a"]
    assert found(interface, project="3f%", include_global=False) == ["in 3f%"]
    assert len(found(interface, all_projects=True)) == 4
    with pytest.raises(RefusedError, match=r"^not found"):
        interface("delete", theirs["id"], user="someone-else")


@pytest.mark.parametrize(
    ("verb", "fields", "named"),
    [
        ("add", {"expires_at": "03/04/2026"}, "expires_at"),
        ("lookup", {"limit": 999}, "limit"),
        ("add", {"tagz": "a"}, "tagz"),
    ],
)
def test_bad_input_is_refused_by_name(interface, verb, fields, named):
    with pytest.raises(RefusedError, match=rf"(?s)^bad input.*{named}"):
        interface(verb, "text", **fields)

    assert found(interface) == []


def test_context_keeps_to_its_budget(interface):
    ids = [interface("add", f"cache note {number}")["id"] for number in range(4)]

    context = interface("context", "cache", max_chars=300)

    assert 0 < interface("context", "cache", budget_tokens=130)["tokens"] <= 130
    assert len(context["text"]) <= 300
    assert (context["record_ids"], context["omitted"]) == (ids[:1:-1], 2)


def test_a_session_hands_its_work_to_the_next(interface):
    session = interface("sessions.start", "Add search", ticket="T")["session_id"]

    assert interface("sessions.iterate", session, "Read it.", decisions=["Use BM25."])["iteration"] == 1
    assert interface("sessions.phase", session, "planning")["phase"] == "planning"
    assert "Read it." in interface("sessions.get", session)["context"]
    assert interface("sessions.finalize", session, feedback="It works.")["changes_made"] == "It works."
    with pytest.raises(RefusedError, match=r"^conflict"):
        interface("sessions.iterate", session, "more")
    prompt = interface("sessions.start", "Other work")["prompt"]
    assert ("Use BM25." in prompt, "It works." in prompt) == (True, True)


def test_the_board_obeys_its_rules(interface):
    task = interface("tasks.add", "Ship it")["id"]
    assert [one["id"] for one in interface("tasks.board")["ready"]] == [task]

    assert interface("tasks.claim", task, "ana")["status"] == "in_progress"
    for verb, argument in (("tasks.claim", "bo"), ("tasks.move", "done")):
        with pytest.raises(RefusedError, match=r"^conflict"):
            interface(verb, task, argument)
    interface("tasks.move", task, "testing")
    assert interface("tasks.move", task, "verified", verified_by="ci")["status"] == "verified"
