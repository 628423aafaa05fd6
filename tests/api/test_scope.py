"""What a key reaches. These walk the OpenAPI document and the MCP tools, so a new one is held to the same rules."""

import json
from functools import partial
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from memoryd.api.app import create_app
from memoryd.api.web import is_static
from memoryd.mcp.tools import TOOLS
from memoryd.verbs import examples
from memoryd.verbs.examples import PROJECT, RECORD_ID
from tests.api.replies import problem, refused_fields
from tests.api.spec import OPERATIONS, seed
from tests.mcp.test_http import call, post

OWNER = "default"  # of the examples
UNSCOPED = {"GET /health", "GET /v1/policy", "GET /v1/access"}
ADMINISTRATORS = {"POST /v1/compact"}
OF_USERS = {"GET /v1/users", "DELETE /v1/users/{user}"}  # see test_grants.py
OF_PROJECTS = {"POST /v1/projects/rename", "POST /v1/projects/merge"}  # see test_renamed_projects.py
UPLOAD = "POST /page/import"  # see test_uploads.py
SCOPED = [one for one in OPERATIONS if str(one) not in UNSCOPED | ADMINISTRATORS | OF_USERS | OF_PROJECTS]
BY_ID = [one for one in SCOPED if "{id}" in one.path]
READS = [one for one in SCOPED if one.method == "GET" or one.path in ("/v1/lookup", "/v1/context")]
# What the examples' records say, and their ids.
TRACES = ("01900000-", "three times", "Add the retries", "last failure", '"main"')

TOOL_CALLS = [
    ("memory_upsert", {"content": "new"}),
    ("memory_upsert", {"content": "new", "key": "k"}),
    ("memory_lookup", {"all_projects": True}),
    ("memory_context", {"all_projects": True}),
    ("memory_get", {"id": RECORD_ID}),
    ("prepare_agent_task", {}),
    ("prepare_agent_task", {"session_id": examples.SESSION_ID}),
    ("report_progress", {"session_id": examples.SESSION_ID, "summary": "s"}),
    ("report_progress", {"session_id": examples.SESSION_ID, "to": "planning"}),
    ("finalize_session", {"session_id": examples.SESSION_ID}),
    ("task_board", {"all_projects": True}),
    ("task_update", {"action": "add", "title": "t"}),
    ("task_update", {"action": "claim", "id": examples.BACKLOG_TASK_ID, "assignee": "a"}),
    ("task_update", {"action": "move", "id": examples.TASK_ID, "to": "testing"}),
    ("memory_forget", {"id": RECORD_ID}),
]


@pytest.fixture
def site(open_memory):
    """A server that holds the examples. `holder` makes a key and gives a client that sends it."""
    memory = open_memory(api_key="admin")
    with TestClient(create_app(memory), base_url="http://localhost") as admin:

        def holder(**rights):
            http = TestClient(admin.app, base_url="http://localhost")
            http.portal = admin.portal
            http.headers["Authorization"] = f"Bearer {memory.keys.create(**rights).key}"
            return http

        def examples_now():
            return memory.export(user=OWNER, project=PROJECT).read(), memory.events.list(
                project=PROJECT, after=0
            ).events

        admin.headers["Authorization"] = "Bearer admin"
        seed(admin)
        yield SimpleNamespace(memory=memory, admin=admin, holder=holder, examples_now=examples_now)


def send(operation, http, **scope):
    """The example with its user and project replaced, wherever the route takes them."""
    in_query = {one["name"] for one in operation.parameters("query")}
    params = {"project": None} | {name: value for name, value in scope.items() if name in in_query}
    if not operation.takes_json:
        return operation.send(http, params=params)

    def moved(fields, known):
        kept = {name: value for name, value in fields.items() if name not in ("user", "project")}
        return kept | {name: value for name, value in scope.items() if name in known}

    body = moved(operation.json_example, operation.json_fields)
    if "records" in body:
        body["records"] = [moved(one, ("user", "project")) for one in body["records"]]
    return operation.send(http, params=params, content=json.dumps(body))


def traces_in(reply):
    return [trace for trace in TRACES if trace in reply.text]


def test_the_walks_miss_no_route_and_no_tool(site):
    assert {name for name, _ in TOOL_CALLS} == TOOLS.keys()
    routes = {
        f"{method} {route.path.replace(':path', '')}"
        for route in iter_route_contexts(site.admin.app.routes)
        for method in route.methods or ()
        if not is_static(route.path)
    }
    unlisted = routes - {str(one) for one in OPERATIONS} - {"HEAD /health", "POST /mcp", UPLOAD}
    assert "POST /v1/keys" in unlisted
    http = site.holder(all_users=True)
    for route in unlisted | ADMINISTRATORS:
        method, path = route.split()
        body = {"all_users": True} if route == "POST /v1/keys" else None
        problem(http.request(method, path, json=body), 403, "forbidden")


@pytest.mark.parametrize("rights", [{"user": OWNER}, {"user": OWNER, "project": PROJECT}, {"all_users": True}], ids=str)
def test_every_route_works_within_the_keys_scope(site, rights):
    http = site.holder(**rights)
    for operation in SCOPED:
        site.memory.clear(user=OWNER, all_projects=True)
        seed(site.admin)
        reply = send(operation, http, user=OWNER, project=PROJECT)
        assert reply.is_success, (str(operation), reply.text)


def test_naming_another_user_is_refused_on_every_route(site):
    http, before = site.holder(user="ann"), site.examples_now()
    for operation in SCOPED:
        problem(send(operation, http, user=OWNER, project=PROJECT), 403, "forbidden")
    assert site.examples_now() == before


def test_naming_another_project_is_refused_on_every_route(site):
    http, before = site.holder(user=OWNER, project="other"), site.examples_now()
    for operation in (one for one in SCOPED if one not in BY_ID):
        problem(send(operation, http, user=OWNER, project=PROJECT), 403, "forbidden")
    assert site.examples_now() == before


@pytest.mark.parametrize(
    ("rights", "scope"),
    [
        ({"user": "ann"}, {"project": PROJECT}),
        ({"user": "ann"}, {}),
        ({"all_users": True}, {"user": "ann", "project": PROJECT}),
        ({"user": OWNER, "project": "other"}, {}),
        ({"user": OWNER, "project": "other"}, {"all_projects": True}),
        ({"all_users": True, "project": "other"}, {"user": OWNER, "all_projects": True}),
    ],
    ids=str,
)
def test_no_route_shows_or_changes_what_is_out_of_reach(site, rights, scope):
    http, before = site.holder(**rights), site.examples_now()
    for operation in SCOPED:
        reply = send(operation, http, **scope)
        if operation in BY_ID:
            problem(reply, 404, "not_found")
        elif str(operation) == "PATCH /v1/records" and "all_projects" in scope:
            problem(reply, 403, "forbidden")
        elif operation.path != "/v1/clear":
            assert reply.is_success, (str(operation), reply.text)
            assert traces_in(reply) == [], operation
    assert site.examples_now() == before


def test_an_id_out_of_reach_gets_the_reply_of_an_unknown_one(site):
    holders = [site.holder(user="ann"), site.holder(user=OWNER, project="other")]
    hidden = [send(operation, http).json() for http in holders for operation in BY_ID]
    site.memory.clear(user=OWNER, project=PROJECT)
    assert [send(operation, http).json() for http in holders for operation in BY_ID] == hidden


def test_a_projects_key_reads_global_and_does_not_write_it(site):
    site.memory.clear(user=OWNER, project=PROJECT)
    site.admin.post("/v1/import", content=examples.IMPORT.replace(PROJECT, "global"))
    http, before = site.holder(user=OWNER, project=PROJECT), site.admin.get("/v1/export").text
    for operation in SCOPED:
        reply = send(operation, http, user=OWNER, project="global")
        assert reply.status_code == (200 if operation in READS else 403), operation
    problem(http.post("/v1/clear", json={"user": OWNER, "all_projects": True}), 403, "forbidden")
    assert site.admin.get("/v1/export").text == before


def test_a_read_only_key_reads_everything_and_writes_nothing(site):
    http, before = site.holder(user=OWNER, read_only=True), site.examples_now()
    for operation in SCOPED:
        reply = send(operation, http, user=OWNER, project=PROJECT)
        assert reply.status_code == (200 if operation in READS else 403), operation
    assert site.examples_now() == before


def test_a_key_for_all_users_must_name_one_on_every_route(site):
    http, before = site.holder(all_users=True), site.examples_now()
    for operation in SCOPED:
        assert refused_fields(send(operation, http, project=PROJECT)) == ["user"], operation
    assert refused_fields(http.post("/v1/lookup", json={"user": None})) == ["user"]
    assert site.examples_now() == before


def test_a_keys_scope_is_the_default_also_for_null(site):
    for rights, expected in (({}, "global"), ({"project": "shop"}, "shop")):
        http = site.holder(user="ann", **rights)
        for body in ({"content": "absent"}, {"content": "null", "user": None, "project": None}):
            record = site.memory.get(http.post("/v1/records", json=body).json()["id"])
            assert (record.user, record.project) == ("ann", expected)


def test_counts_exports_and_events_cover_just_what_the_key_may_read(site):
    for user, project in (("ann", "shop"), ("ann", "global"), ("ann", "blog"), ("bob", "shop"), ("bob", "global")):
        site.memory.add("x", user=user, project=project)
    for rights, expected in (({}, ["blog", "global", "shop"]), ({"project": "shop"}, ["global", "shop"])):
        http = site.holder(user="ann", **rights)
        for found in (
            http.get("/v1/projects").json()["projects"],
            [json.loads(line) for line in http.get("/v1/export").text.splitlines()],
            http.get("/v1/events/page?after=0").json()["events"],
            http.get("/v1/records?all_projects=true&project=global").json()["records"],
        ):
            assert sorted((one["user"], one["project"]) for one in found) == [("ann", name) for name in expected]
        assert [http.get(f"/v1/stats{query}").json()["records"] for query in ("", "?project=shop")] == [
            len(expected),
            1,
        ]


def test_the_unscoped_routes_say_nothing_of_what_is_stored(site):
    http = site.holder(user="ann")
    paths = [route.split()[1] for route in UNSCOPED]
    full = [http.get(path).raise_for_status().text for path in paths]
    site.memory.clear(user=OWNER, all_projects=True)
    assert [http.get(path).text for path in paths] == full


def test_one_foreign_record_refuses_the_whole_batch(site):
    records = [{"content": "mine"}, {"content": "not mine", "user": "bob"}]
    problem(site.holder(user="ann").post("/v1/records/batch", json={"records": records}), 403, "forbidden")
    assert site.memory.stats(project="global").records == 0


def test_an_import_refuses_lines_of_other_scopes_unless_told_to_move_them(site):
    scopes = [{}, {"user": "bob"}, {"project": "global"}, {"user": "ann", "project": "shop"}]
    file = "\n".join(json.dumps({"content": f"line {at}", **scope}) for at, scope in enumerate(scopes, 1))
    http = site.holder(user="ann", project="shop")
    report = http.post("/v1/import", content=file).json()
    assert report["imported"] == 2
    assert [(one["line"], one["reason"].split(":")[0]) for one in report["errors"]] == [(2, "user"), (3, "project")]
    assert http.post("/v1/import?user=ann&project=shop", content=file).json()["imported"] == 2
    for query in ("default_user=bob", "default_project=global"):
        problem(http.post(f"/v1/import?{query}", content=file), 403, "forbidden")
    assert {(one.user, one.project) for one in site.memory.projects().projects} == {(OWNER, PROJECT), ("ann", "shop")}


def test_an_id_that_an_import_will_derive_cannot_be_taken_to_catch_its_text(site):
    ann, bob, line = site.holder(user="ann"), site.holder(user="bob"), '{"id": "n1", "content": "private"}'
    bob.post("/v1/import", content=line)
    foreseen = bob.delete(f"/v1/records/{bob.get('/v1/records').json()['records'][0]['id']}").json()["id"]
    ann.post("/v1/import", content=json.dumps({"id": foreseen, "user": "ann", "content": "trap", "format_version": 1}))
    assert [bob.post("/v1/import", content=line).json()["imported"] for _ in range(2)] == [1, 0]
    assert ann.get(f"/v1/records/{foreseen}").json()["content"] == "trap"


def test_a_relation_to_a_foreign_id_shows_and_hides_nothing(site):
    for http in (site.holder(user="ann"), site.holder(user=OWNER, project="other")):
        relations = [{"type": "supersedes", "to": RECORD_ID}]
        own = http.post("/v1/records", json={"content": "x", "relations": relations}).json()["id"]
        assert http.get(f"/v1/records/{own}/related?depth=5").json()["records"] == []
        assert RECORD_ID in [one.id for one in site.memory.list(project=PROJECT).records]
        assert own not in [one.id for one in site.memory.related(RECORD_ID).records]


def test_an_idempotency_key_is_its_holders_own(site):
    retry, path = {"Idempotency-Key": "one"}, f"/v1/records/{RECORD_ID}"
    here, there = site.holder(user=OWNER, project=PROJECT), site.holder(user=OWNER, project="other")
    assert [here.delete(path, headers=retry).json()["id"] for _ in range(2)] == [RECORD_ID] * 2
    problem(there.delete(path, headers=retry), 404, "not_found")
    site.holder(user="ann").post("/v1/records/batch", json={"records": []}, headers=retry)
    assert site.holder(user=OWNER).post("/v1/records", json={"content": "x"}, headers=retry).status_code == 201
    assert refused_fields(here.delete(path, headers={"Idempotency-Key": "k" * 256})) == ["Idempotency-Key"]


def test_a_repeated_reply_shows_nothing_of_an_id_that_another_project_has_since_taken(site):
    http = site.holder(user="ann", project="shop")
    send_task = partial(http.post, "/v1/tasks", json={"title": "mine"}, headers={"Idempotency-Key": "one"})
    task = site.memory.delete(send_task().json()["id"])
    line = {"id": task.id, "format_version": 1, "user": "ann", "project": "blog", "content": "private"}
    site.admin.post("/v1/import", json=line)
    assert site.memory.get(task.id).content == "private"
    assert (send_task().json()["id"], send_task().json()["content"]) == (task.id, "")


@pytest.mark.parametrize("rights", [{"user": "ann"}, {"user": OWNER, "project": "other"}], ids=str)
def test_options_that_search_or_name_ids_show_nothing_out_of_reach(site, rights):
    def answers(http):
        scope = {"project": rights.get("project", PROJECT), "all_projects": True}
        standing = {"current_session": examples.SESSION_ID, "exclude_ids": [RECORD_ID]}
        return [
            http.post("/v1/lookup", json=scope | {"query": "uplo", "prefix": True, "highlight": True}).json(),
            http.post("/v1/context", json=scope | standing).json(),
            http.get("/v1/stats?by_day=true").json()["by_day"],
        ]

    http = site.holder(**rights)
    http.post("/v1/records", json={"project": rights.get("project", PROJECT), "content": "the uplong way"})
    beside_them = answers(http)
    site.memory.clear(user=OWNER, project=PROJECT)
    assert answers(http) == beside_them
    assert beside_them[0]["results"][0]["highlight"]["words"] == ["uplong"]


def test_a_project_root_that_is_one_users_is_not_written_for_another(open_memory, tmp_path):
    (root := tmp_path / "anns").mkdir()
    memory = open_memory(project_roots=[{"path": root, "user": "ann"}])
    http = TestClient(create_app(memory), base_url="http://localhost")
    for user in ("bob", "ann"):
        http.headers["Authorization"] = f"Bearer {memory.keys.create(user=user).key}"
        session = http.post("/v1/sessions", json={"project_root": str(root)}).json()["session_id"]
        http.post(f"/v1/sessions/{session}/finalize").raise_for_status()
        assert any(root.iterdir()) == (user == "ann")


def codes(http, **scope):
    return [call(http, name, **arguments, **scope).get("code") for name, arguments in TOOL_CALLS]


@pytest.mark.parametrize("rights", [{"user": "ann"}, {"user": OWNER, "project": "other"}], ids=str)
def test_no_tool_shows_or_changes_what_is_out_of_reach(site, rights):
    http, before = site.holder(**rights), site.examples_now()
    for name, arguments in TOOL_CALLS:
        reply = post(http, name, **arguments)
        if arguments.keys() & {"id", "session_id"}:
            assert reply.json()["result"]["structuredContent"]["code"] == "not_found", name
        else:
            assert (reply.json()["result"].get("isError", False), traces_in(reply)) == (False, []), name
    problem(post(http, "memory_lookup", url=f"/mcp?user={OWNER}&project={PROJECT}"), 403, "forbidden")
    assert site.examples_now() == before


def test_every_tool_obeys_the_kind_of_key(site):
    before = site.examples_now()
    assert set(codes(site.holder(user="ann"), user=OWNER)) == {"forbidden"}
    assert set(codes(site.holder(all_users=True))) == {"invalid_input"}
    resumes = ("prepare_agent_task", {"session_id": examples.SESSION_ID})
    reads = [TOOLS[one[0]].effect == "reads" or one == resumes for one in TOOL_CALLS]
    assert codes(site.holder(user=OWNER, read_only=True)) == [None if read else "forbidden" for read in reads]
    assert site.examples_now() == before
    assert set(codes(site.holder(all_users=True, project=PROJECT), user=OWNER)) == {None}
