import json
import socket

import httpx

from tests.contents import exported


def happened(memory, **fields):
    return memory.events.list(**{"after": 0, **fields}).events


def frames(lines):
    frame = {}
    for line in lines:
        if line and not line.startswith(":"):
            name, _, value = line.partition(": ")
            frame[name] = value
        else:
            if "data" in frame:
                yield frame
            frame = {}


def test_each_sort_of_change_is_an_event(memory, clock):
    memory.upsert("one", kind="fact", key="k", project="p")
    memory.add("old", created_at=clock.ago(days=100), project="p")
    memory.compact()
    memory.delete(memory.add("gone", project="p").id)
    session = memory.sessions.start(project="p").session_id
    memory.sessions.phase(session, "planning")
    task = memory.tasks.add("t", project="p").id
    memory.tasks.claim(task, "ana")
    memory.patch(task, status="testing")
    memory.events.publish("skill_invoke", name="review", data={"files": 2}, project="p")

    events = happened(memory, project="p")

    first = events[0]
    assert (first.type, first.kind, first.key, first.project) == ("memory_write", "fact", "k", "p")
    assert [(one.type, one.data) for one in events if one.type != "memory_write"] == [
        ("memory_archive", None),
        ("memory_delete", None),
        ("session_start", {"phase": "discovery", "status": "open"}),
        ("phase_change", {"phase": "planning", "status": "open"}),
        ("task_move", {"status": "in_progress", "assignee": "ana"}),
        ("task_move", {"status": "testing", "assignee": "ana"}),
        ("skill_invoke", {"files": 2}),
    ]
    assert events[-1].name == "review"


def test_events_keep_to_their_scope(memory):
    for user, project in (("default", "p"), ("default", "q"), ("default", "global"), ("kim", "p")):
        memory.add("x", user=user, project=project)
        memory.events.publish("agent_invoke", user=user, project=project)

    def projects(**fields):
        return [one.project for one in happened(memory, **fields)][::2]

    assert projects(project="p") == ["p", "global"]
    assert projects(project="p", include_global=False) == ["p"]
    assert projects() == ["p", "q", "global"]
    assert projects(user="kim") == ["p"]
    assert memory.events.list().events == []


def test_a_listener_that_fell_behind_is_told_to_start_afresh(memory, clock):
    for text in ("a", "b"):
        memory.add(text)
    clock.advance(days=8)
    memory.compact()

    for after in (1, 99):
        assert [(one.type, one.id) for one in happened(memory, after=after)] == [("reset", 2)]


def test_a_published_event_is_no_record_and_is_cleared_and_erased(open_memory, state_dir):
    with open_memory() as memory:
        memory.events.publish("agent_invoke", name="zebrafish")
        memory.compact()
        assert (exported(memory), happened(memory)[0].name) == (b"", "zebrafish")

        memory.clear(user="default", project="global")
        assert happened(memory) == []
        memory.compact()

    assert not any(b"zebrafish" in path.read_bytes() for path in state_dir.rglob("*") if path.is_file())


def test_a_stream_is_live_resumes_after_a_restart_and_lets_the_server_stop(start_server):
    server = start_server()

    def put(http, key):
        http.put("/v1/records", json={"content": "x", "key": key, "project": "p"}).raise_for_status()

    put(server.http, "before")
    with server.http.stream("GET", "/v1/events?project=p") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        put(server.http, "a\nevent: forged\u2028b")
        listener = frames(stream.iter_lines())
        first = next(listener)
        server.process.terminate()
        assert list(listener) == []
    assert (first["event"], json.loads(first["data"])["key"]) == ("memory_write", "a\nevent: forged\u2028b")

    http = start_server().http
    put(http, "missed")
    resumed = http.get("/v1/events?project=p&follow=false", headers={"Last-Event-ID": first["id"]})

    assert [json.loads(frame["data"])["key"] for frame in frames(resumed.iter_lines())] == ["missed"]


def test_a_listener_that_never_reads_holds_nobody_up(start_server):
    server = start_server()
    address = httpx.URL(server.url)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect((address.host, address.port))
        stalled.sendall(b"GET /v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        for _ in range(400):  # 6 MB, more than the sockets buffer
            server.http.post(
                "/v1/events", json={"type": "agent_invoke", "data": {"x": "y" * 15_000}}
            ).raise_for_status()

        server.http.delete(f"/v1/records/{server.http.post('/v1/records', json={'content': 'x'}).json()['id']}")
        assert server.http.post("/v1/compact").status_code == 200
        assert len(list(frames(server.http.get("/v1/events?after=0&follow=false").iter_lines()))) == 402


def test_a_listener_cut_off_before_its_first_event_misses_nothing(api):
    api.post("/v1/records", json={"content": "x", "key": "before"})
    name, _, position = api.get("/v1/events?follow=false").text.partition("\n\n")[0].partition(": ")
    api.post("/v1/records", json={"content": "x", "key": "missed"})

    resumed = api.get("/v1/events?follow=false", headers={"Last-Event-ID": position})

    assert name == "id"
    assert [json.loads(frame["data"])["key"] for frame in frames(resumed.iter_lines())] == ["missed"]


def test_the_example_in_the_docs_page_is_a_stream_that_ends(api):
    parameters = api.get("/openapi.json").json()["paths"]["/v1/events"]["get"]["parameters"]
    [follow] = [one for one in parameters if one["name"] == "follow"]

    assert (follow["schema"]["x-default"], follow["example"]) == (True, False)
