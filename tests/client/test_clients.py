import asyncio
import inspect
import io

import httpx
import pytest

from memoryd import AsyncClient, Client, InvalidInputError, MemorydError, NotFoundError, UnavailableError
from memoryd.client import exchange


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(exchange, "_LONGEST_PAUSE", 0)


class Line:
    """A transport to the in-process server, which does what `faults` says to the next requests."""

    def __init__(self, api):
        self.api = api
        self.faults = []
        self.requests = 0

    def __call__(self, request):
        self.requests += 1
        fault = self.faults.pop(0) if self.faults else None
        if fault == "down":
            raise httpx.ConnectError("refused")
        if isinstance(fault, httpx.Response):
            return fault
        reply = self.api.request(
            request.method, str(request.url), headers=dict(request.headers), content=request.read()
        )
        if fault == "reply lost":
            raise httpx.ReadTimeout("timed out")
        return httpx.Response(reply.status_code, headers=list(reply.headers.items()), content=reply.content)


class Awaited:
    """Runs an async client's calls to their end."""

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        found = getattr(self._target, name)
        return (lambda *given, **named: asyncio.run(found(*given, **named))) if callable(found) else Awaited(found)


@pytest.fixture
def line(api):
    return Line(api)


@pytest.fixture(params=["sync", "async"])
def connect(request, line):
    def make(**options):
        options |= {"url": "http://localhost", "transport": httpx.MockTransport(line)}
        return Client(**options) if request.param == "sync" else Awaited(AsyncClient(**options))

    return make


def methods(target):
    found = {name: getattr(target, name) for name in dir(target) if not name.startswith("_")}
    return {
        name: {
            one.name: one.annotation for one in inspect.signature(method).parameters.values() if one.name != "request"
        }
        for name, method in found.items()
        if callable(method)
    }


@pytest.mark.parametrize("group", [None, "sessions", "scratch", "tasks", "events", "keys", "threads", "users"])
def test_the_library_and_both_clients_have_the_same_methods(memory, group):
    library, sync, awaited = (
        methods(getattr(one, group) if group else one) for one in (memory, Client(), AsyncClient())
    )

    if group is None:
        del library["sync_folder"]  # a server must not read or write a folder because a caller names it

    assert sync == awaited
    assert {name: list(one) for name, one in sync.items()} == {name: list(one) for name, one in library.items()}
    assert {name: one.get("fields") for name, one in sync.items()} == {
        name: one.get("fields") for name, one in library.items()
    }


def test_every_verb_reaches_its_route(connect, memory):
    client = connect(project="p", user="kim")
    first = client.add_batch([{"content": "one", "metadata": {"a": 1}, "tags": ["x", "y"]}]).results[0].id
    second = client.add("two", relations=[{"type": "uses", "to": first}]).id
    session = client.sessions.start("task").session_id
    client.scratch.put(session, "../a?b", None)
    client.events.publish("skill_invoke", name="n")

    assert client.patch(first, title="t").version == len(client.history(first).versions) == 2
    assert client.verify(first) == client.restore(first) == memory.get(first)
    assert [one.id for one in client.related(first).records] == [second]
    assert [one.id for one in client.list(metadata={"a": 1}, tags=["x", "y"], since="2020-01-01").records] == [first]
    assert client.scratch.list(session).values == {"../a?b": client.scratch.get(session, "../a?b").value}
    assert client.scratch.delete(session, "..").deleted is False
    assert client.sessions.list().sessions[0].session_id == client.sessions.get(session).session_id
    assert client.events.list(after=0) == memory.events.list(user="kim", project="p", after=0)
    assert (client.stats(), client.projects(), client.policy()) == (memory.stats(), memory.projects(), memory.policy())
    data = client.export().read()
    assert client.clear(user="kim", project="p").cleared == 4
    assert client.import_(io.BytesIO(data)).imported == 4
    assert (client.compact().archived, client.health().status) == (0, "ok")


@pytest.mark.parametrize("record_id", ["", "..", "a/history", "?user=x", "\ud83d"])
def test_an_odd_id_cannot_name_another_route(connect, record_id):
    with pytest.raises(NotFoundError, match="id"):
        connect().get(record_id)


def test_a_write_whose_reply_is_lost_is_retried_with_one_effect(connect, line, memory):
    line.faults = ["reply lost", httpx.Response(503)]

    result = connect().add("yes", kind="message")

    assert (line.requests, [one.id for one in memory.list().records]) == (3, [result.id])


def test_retries_run_out_and_a_refusal_is_not_retried(connect, line):
    line.faults = ["down"] * 2
    with pytest.raises(UnavailableError, match="Check that memoryd is running"):
        connect(retries=1).lookup("x")
    with pytest.raises(NotFoundError):
        connect().get("nope")

    assert line.requests == 3


def test_fail_soft_turns_an_outage_into_a_warning_and_recovers(connect, line, caplog):
    client = connect(fail_soft=True, retries=0)
    line.faults = ["down"] * 5

    assert client.add("x").model_dump() == {"added": False, "reason": "unavailable"}
    assert (client.lookup("x").results, client.context("x").text) == ([], "")
    started = client.sessions.start("the task")
    with pytest.raises(UnavailableError):
        client.get("any")

    assert (started.prompt, caplog.text.count("Going on without memory")) == ("the task", 4)
    assert client.sessions.finalize(started.session_id).reason == "unavailable"
    assert client.add("x").added


def test_fail_soft_hides_neither_bad_input_nor_a_refused_key(connect, line):
    client = connect(fail_soft=True)
    line.faults = [httpx.Response(401, json={"title": "", "status": 401, "code": "unauthorized", "detail": "no"})]

    with pytest.raises(InvalidInputError, match="tag"):
        client.add("x", tag="a")
    with pytest.raises(MemorydError, match="no"):
        client.add("x")


def test_returned_files_are_written_under_the_root_that_the_caller_named(connect, tmp_path):
    root, client = tmp_path / "work", connect()
    started = client.sessions.start("task", ticket="T", project_root=str(root))

    stranger = connect().sessions.iterate(started.session_id, "step")
    assert (len(stranger.files), root.exists()) == (2, False)
    result = client.sessions.finalize(started.session_id, changes_made="done")

    assert (started.warnings, result.warnings, result.files) == ([], [], [])
    assert (root / "syntheticMemory/features/general/T/summary.json").is_file()
    assert connect(project_root=root).sessions.finalize(started.session_id, pr_url="pr").written == result.written


def test_a_server_cannot_make_the_client_write_elsewhere(connect, line, tmp_path):
    files = [{"path": path, "content": "x"} for path in ("../x", ".git/hooks/pre-commit", str(tmp_path / "y"))]
    line.faults = [httpx.Response(200, json={"session_id": "s", "files": files})]

    result = connect(project_root=tmp_path / "work" / "shop").sessions.finalize("s")

    assert (result.written, len(result.warnings)) == ([], 3)
    assert not (tmp_path / "work").exists()
    assert not (tmp_path / "y").exists()
