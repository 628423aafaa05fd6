"""A program that uses every verb. Each recorded release keeps its own copy, as the `__main__` of its `client.zip`."""

import io
import json
import sys
from operator import attrgetter

import memoryd

SCOPE = {"user": "ann", "project": "shop"}
EVERY_FIELD = {
    **{name: f"a {name}" for name in ("title", "author", "source", "phase", "status", "assignee", "category", "key")},
    "severity": "high",
    "fingerprint": "f1",
    "sha": "abc123",
    "pr_number": 5,
    "priority": 1,
    "iteration": 2,
    "tags": ["zoo"],
    "paths": ["src/pool.py"],
    "links": [{"url": "https://example.org", "type": "doc"}],
    "confidence": 0.5,
    "pinned": True,
    "metadata": {"nested": [1.0, None]},
    "expires_at": "2099-01-01T00:00:00Z",
}


def perform(door, verb, arguments, keywords):
    """Calls are kept as JSON, so the file of an import is given as its text."""
    if verb == "import_":
        arguments = [io.BytesIO(arguments[0].encode())]
    return attrgetter(verb)(door)(*arguments, **keywords)


class Calls:
    """Makes calls on a `Memory` or a `Client`, and lists them."""

    def __init__(self, door):
        self.door, self.made = door, []

    def __call__(self, verb, /, *arguments, **keywords):
        self.made.append({"verb": verb, "arguments": arguments, "keywords": keywords})
        return perform(self.door, verb, arguments, keywords)

    def write(self, verb, /, *arguments, **keywords):
        return self(verb, *arguments, **keywords, idempotency_key=f"write-{len(self.made)}")


def refusal(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except memoryd.MemorydError as error:
        return type(error).__name__, error.code
    return None


def use_records(call):
    walrus = call.write("add", 'the walrus swims 用户 \u2028\n# "far"', kind="incident", **EVERY_FIELD, **SCOPE).id
    batch = [{"content": "timeout is 30 seconds", "kind": "fact", **SCOPE}, {"content": "a passing remark", **SCOPE}]
    old, remark = (one.id for one in call.write("add_batch", batch).results)
    assert call("add", "a passing remark", **SCOPE).existing_id == remark
    timeout = {"kind": "fact", "key": "timeout", **SCOPE}
    fact = call.write("upsert", "timeout is 45 seconds", **timeout).id
    assert call.write("upsert", "timeout is 50 seconds", relations=[{"type": "supersedes", "to": old}], **timeout).id
    assert call.write("patch", fact, content="timeout is 60 seconds", expected_version=2, user="ann").version == 3
    assert refusal(call, "patch", fact, content="late", expected_version=2)[0] == "ConflictError"
    assert call.write("verify", fact, user="ann").verified_at
    assert call.write("delete", remark, user="ann").content == "a passing remark"
    assert refusal(call, "get", remark) == ("NotFoundError", "not_found")
    assert call("get", walrus).metadata == EVERY_FIELD["metadata"]
    assert len(call("history", fact).versions) == 3
    assert old in [one.id for one in call("related", fact, depth=2).records]
    assert [one.id for one in call("lookup", "timeout", **SCOPE).results] == [fact]
    assert "the walrus swims" in call("context", "walrus", budget_tokens=500, **SCOPE).text
    assert [one.id for one in call("list", kinds=["incident"], tags=["zoo"], **SCOPE).records] == [walrus]


def use_sessions(call):
    session = call.write("sessions.start", "build a pool", ticket="T-1", **SCOPE).session_id
    assert call.write("sessions.iterate", session, "dug a hole", decisions=["use salt water"]).iteration == 1
    assert call.write("sessions.phase", session, "building", summary="planned").phase == "building"
    assert call.write("sessions.finalize", session, changes_made="a pond").run_id
    assert call.write("sessions.finalize", session, changes_made="a pool").changes_made == "a pool"
    assert call("sessions.get", session).ticket == "T-1"
    still_open = call.write("sessions.start", "fill the pool", **SCOPE).session_id
    assert [one.session_id for one in call("sessions.list", **SCOPE).sessions] == [still_open, session]
    assert call.write("scratch.put", still_open, "depth", 2).version == 1
    assert call.write("scratch.delete", still_open, "depth").deleted
    assert call.write("scratch.put", still_open, "depth", {"metres": 3}).key == "depth"
    assert call("scratch.get", still_open, "depth").value == {"metres": 3}
    assert call("scratch.list", still_open).values == {"depth": {"metres": 3}}


def use_tasks_and_events(call):
    task = call.write("tasks.add", "feed the seals", priority=1, **SCOPE).id
    assert call.write("tasks.claim", task, "kim").assignee == "kim"
    assert refusal(call, "tasks.claim", task, "bob") == ("ConflictError", "already_claimed")
    assert call.write("tasks.move", task, "testing").status == "testing"
    assert call.write("tasks.move", task, "verified", verified_by="bob").status == "verified"
    assert [one.id for one in call("tasks.board", **SCOPE).columns["verified"]] == [task]
    position = call("events.list", **SCOPE).position
    assert call.write("events.publish", "skill_invoke", name="digging", **SCOPE).published
    assert [one.name for one in call("events.list", after=position, **SCOPE).events] == ["digging"]


def use_the_store(call):
    assert call.write("import_", '{"id": "line-1", "content": "an imported heron"}\n', user="kim").imported == 1
    call("add", "cleared away", user="kim", project="Attic")
    assert call.write("clear", user="kim", project="Attic").cleared == 1
    call("add", "written after the clearing", user="kim", project="Attic")
    beaver = call("add", "an ancient beaver", created_at="2020-01-01T00:00:00Z", **SCOPE).id
    call("add", "an ancient otter", created_at="2020-01-01T00:00:00Z", **SCOPE)
    assert call.write("compact").archived == 2
    assert call.write("restore", beaver, user="ann").archived_at is None
    with call("export", user="kim") as export:
        assert len(export.readlines()) == call("stats", user="kim").records == 2
    assert {one.project for one in call("projects", user="kim").projects} == {"global", "Attic"}
    assert call("policy").retention_days == 90
    assert call("access").administrator
    assert call("health").status == "ok"


def use_keys(call):
    """Returns the secrets of a key that works and of one that was revoked."""
    live = call("keys.create", read_only=True, name="reader", **SCOPE)
    revoked = call("keys.create", all_users=True)
    assert call("keys.revoke", revoked.id).revoked_at
    assert {one.id for one in call("keys.list").keys} == {live.id, revoked.id}
    return {"live": live.key, "revoked": revoked.key}


def use_everything(call):
    for use in (use_records, use_sessions, use_tasks_and_events, use_the_store):
        use(call)
    return use_keys(call)


if __name__ == "__main__":
    with memoryd.Client(sys.argv[1], api_key=sys.argv[2]) as client:
        use_everything(calls := Calls(client))
    print(json.dumps({"package": memoryd.__file__, "verbs": [one["verb"] for one in calls.made]}))
