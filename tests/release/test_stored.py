"""What a release stored opens whole: its state folder, its JSONL files and its exports."""

import zipfile
from datetime import datetime

import httpx
import pytest

from memoryd import Client
from tests.contents import exported, found, load, parsed
from tests.release.program import SCOPE, perform
from tests.release.recordings import EXPORTS, each_release, read_json, read_surface

pytestmark = each_release

ADMINISTRATOR = "the-administrators-key"


@pytest.fixture
def calls(release, clock):
    """What the release was asked and what it answered. The clock is set to that moment."""
    calls = read_json(release / "calls.json")
    clock.now = datetime.fromisoformat(calls["clock"]["now"])
    return calls


@pytest.fixture
def memory(release, calls, state_dir, open_memory):
    """The release's state folder. The `api` fixture serves it too."""
    with zipfile.ZipFile(release / "state.zip") as archive:
        archive.extractall(state_dir)
    return open_memory(api_key=ADMINISTRATOR)


@pytest.fixture(params=["library", "rest"])
def door(request, memory, api):
    def forward(sent):
        reply = api.request(sent.method, str(sent.url), headers=sent.headers.multi_items(), content=sent.content)
        return httpx.Response(reply.status_code, headers=reply.headers.multi_items(), content=reply.content)

    with Client("http://localhost", api_key=ADMINISTRATOR, transport=httpx.MockTransport(forward)) as client:
        yield memory if request.param == "library" else client


def without_additions(today, released):
    """`today`, less the fields that the release did not have."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {name: without_additions(one, released[name]) for name, one in today.items() if name in released}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return [*map(without_additions, today, released)]
    return today


def assert_same_reply(door, call):
    reply = perform(door, call["verb"], call["arguments"], call["keywords"]).model_dump(mode="json")
    assert without_additions(reply, call["reply"]) == call["reply"], call["verb"]


def assert_holds_every_record(memory, release):
    today, released = (
        sorted(parsed(export), key=lambda line: line["id"])
        for export in (exported(memory), (release / "export.jsonl").read_bytes())
    )
    assert without_additions(today, released) == released
    assert found(memory, "timeout", **SCOPE) == ["timeout is 60 seconds"]
    assert found(memory, "otter", archived=True, **SCOPE) == ["an ancient otter"]
    assert found(memory, "heron", user="kim") == ["an imported heron"]
    for asked in ({"query": "用户"}, {"paths": ["src/pool.py"]}, {"fingerprint": "f1"}):
        assert memory.lookup(**asked, **SCOPE).results[0].content.startswith("the walrus swims")


@pytest.mark.sqlite
def test_the_store_gives_the_answers_that_the_release_gave(release, memory, calls):
    assert_holds_every_record(memory, release)
    for call in calls["reads"]:
        assert_same_reply(memory, call)


@pytest.mark.sqlite
def test_work_that_was_left_open_goes_on(memory):
    session = memory.sessions.list(**SCOPE).sessions[0].session_id
    [task] = memory.tasks.board(**SCOPE).columns["verified"]

    assert "fill the pool" in memory.sessions.get(session).prompt
    assert memory.scratch.put(session, "depth", 4).version == 2
    assert memory.sessions.iterate(session, "opened the tap").iteration == 1
    assert memory.tasks.move(task.id, "done").status == "done"
    assert memory.upsert("timeout is 90 seconds", kind="fact", key="timeout", **SCOPE).version == 4
    assert memory.add("written after the clearing", user="kim", project="Attic").reason == "duplicate"


@pytest.mark.sqlite
def test_its_keys_reach_what_they_reached(api, calls):
    live, revoked = ({"Authorization": f"Bearer {calls['keys'][name]}"} for name in ("live", "revoked"))

    assert api.get("/v1/records", params=SCOPE, headers=live).json()["records"]
    assert api.get("/v1/records", params={"user": "kim"}, headers=live).status_code == 403
    assert api.post("/v1/records", json={"content": "one more", **SCOPE}, headers=live).status_code == 403
    assert api.get("/v1/records", params=SCOPE, headers=revoked).status_code == 401


@pytest.mark.sqlite
def test_a_retry_of_each_write_is_answered_as_before_and_has_no_second_effect(release, memory, door, calls, clock):
    writing_verbs = {
        name.removeprefix("python Memory.")
        for name, entry in read_surface(release).items()
        if name.startswith("python Memory.") and "idempotency_key" in entry.get("takes", ())
    }
    assert {call["verb"] for call in calls["retries"]} == writing_verbs
    clock.advance(minutes=5)  # so that a second `verify` would show
    before = exported(memory), memory.events.list(**SCOPE).position

    for call in calls["retries"]:
        assert_same_reply(door, call)
        assert (exported(memory), memory.events.list(**SCOPE).position) == before, call["verb"]


@pytest.mark.parametrize("name", EXPORTS.values())
@pytest.mark.usefixtures("calls", "migrated")
def test_an_export_imports_whole(release, name, open_memory):
    memory = open_memory()
    assert memory.import_(release / name).errors == []
    assert_holds_every_record(memory, release)


@pytest.mark.usefixtures("calls", "migrated")
def test_the_jsonl_files_import_whole(release, open_memory):
    memory = open_memory()
    with zipfile.ZipFile(release / "state.zip") as archive:
        for name in (name for name in archive.namelist() if name.endswith(".jsonl")):
            assert load(memory, archive.read(name)).errors == []
    assert_holds_every_record(memory, release)
