"""What a read grant adds to a key, and which keys may list and delete users."""

import json

import httpx
import pytest

from memoryd import Client
from memoryd.mcp.tools import TOOLS
from memoryd.verbs import VERBS
from memoryd.verbs.examples import PROJECT, RECORD_ID
from tests.api.replies import problem
from tests.api.test_scope import BY_ID, OWNER, SCOPED, send, site, traces_in  # noqa: F401 - a fixture
from tests.mcp.test_http import call

HANDBOOK = {"user": OWNER, "project": PROJECT}
SHARING = [
    verb for verb in VERBS.values() if "shared" in getattr(verb.request, "model_fields", ()) and verb.tag != "keys"
]

# ruff: noqa: F811 - `site` is a fixture


@pytest.fixture(params=["fast path", "router"])
def ask(request):
    """Sends `shared` to every verb that takes it."""
    headers = {"Content-Type": "application/json" + "; charset=utf-8" * (request.param == "router")}

    def ask_each(http, *shared, **fields):
        body = json.dumps({"query": "upload", "shared": shared, **fields})
        return [http.post(verb.path, content=body, headers=headers) for verb in SHARING]

    assert {verb.name for verb in SHARING} >= {"lookup", "context"}
    return ask_each


def test_a_granted_scope_is_read_only_when_it_is_named(site, ask):
    http = site.holder(user="ann", shared=[HANDBOOK])
    assert all("three times" in reply.raise_for_status().text for reply in ask(http, HANDBOOK))
    assert not any(traces_in(reply.raise_for_status()) for reply in ask(http, all_projects=True))


def test_a_grant_brings_no_other_project_of_its_owner(site, ask):
    for project in ("global", "private"):
        site.memory.add("upload secret", user=OWNER, project=project, pinned=True)
    http = site.holder(user="ann", shared=[HANDBOOK])
    assert not any("secret" in reply.raise_for_status().text for reply in ask(http, HANDBOOK, all_projects=True))
    for other in ({"user": OWNER}, {"user": OWNER, "project": "private"}, {"user": "bob", "project": PROJECT}):
        for reply in ask(http, HANDBOOK, other):
            problem(reply, 403, "forbidden")


@pytest.mark.parametrize(
    ("rights", "scope", "status"),
    [
        ({"user": "ann"}, {"user": "ann", "project": "blog"}, 200),
        ({"user": "ann"}, HANDBOOK, 403),
        ({"user": "ann", "project": "shop"}, {"user": "ann"}, 200),
        ({"user": "ann", "project": "shop"}, {"user": "ann", "project": "blog"}, 403),
        ({"all_users": True}, HANDBOOK, 200),
        ({"all_users": True, "project": "shop"}, {"user": OWNER, "project": "shop"}, 200),
        ({"all_users": True, "project": "shop"}, HANDBOOK, 403),
        ({"all_users": True, "project": "shop", "shared": [HANDBOOK], "read_only": True}, HANDBOOK, 200),
    ],
    ids=str,
)
def test_only_a_scope_beyond_the_keys_reach_needs_a_grant(site, ask, rights, scope, status):
    assert {reply.status_code for reply in ask(site.holder(**rights), scope, user="ann")} == {status}


def test_a_refusal_does_not_show_whether_a_scope_exists(site, ask):
    http = site.holder(user="ann")
    existing = [reply.text for reply in ask(http, HANDBOOK)]
    site.memory.users.delete(OWNER)
    assert [reply.text for reply in ask(http, HANDBOOK)] == existing


def test_the_tools_obey_grants(site):
    granted, plain = site.holder(user="ann", shared=[HANDBOOK]), site.holder(user="ann")
    for name in (name for name, tool in TOOLS.items() if "shared" in tool.model_fields):
        assert "three times" in str(call(granted, name, query="upload", shared=[HANDBOOK]))
        assert call(plain, name, query="upload", shared=[HANDBOOK])["code"] == "forbidden"
    assert "three times" in call(granted, "memory_get", id=RECORD_ID)["content"]
    assert call(granted, "memory_forget", id=RECORD_ID)["code"] == "forbidden"
    assert call(plain, "memory_get", id=RECORD_ID)["code"] == "not_found"


@pytest.mark.parametrize("rights", [{"user": "ann"}, {"user": OWNER, "project": "other"}], ids=str)
def test_a_grant_opens_no_route_but_getting_a_record(site, rights):
    http, before = site.holder(**rights, shared=[HANDBOOK]), site.examples_now()
    for operation in SCOPED:
        for scope in [HANDBOOK, *[{}, {"user": rights["user"]}] * (operation in BY_ID)]:
            reply = send(operation, http, **scope)
            if str(operation) == "GET /v1/records/{id}":
                assert reply.json()["id"] == RECORD_ID
            else:
                problem(reply, 403, "forbidden")
    problem(http.get(f"/v1/records/{RECORD_ID}?user=bob"), 403, "forbidden")
    assert site.examples_now() == before


def test_a_grant_takes_nothing_from_a_key_that_reaches_the_scope_anyway(site):
    http = site.holder(all_users=True, shared=[HANDBOOK])
    assert http.get(f"/v1/records/{RECORD_ID}?user=ann").json()["id"] == RECORD_ID
    assert http.delete(f"/v1/records/{RECORD_ID}?user=ann").status_code == 403
    assert http.delete(f"/v1/records/{RECORD_ID}?user={OWNER}").status_code == 200


@pytest.mark.parametrize("project", [PROJECT, "global"])
def test_a_granted_record_names_its_successor_only_if_that_is_in_reach(site, project):
    relations = [{"type": "supersedes", "to": RECORD_ID}]
    successor = site.memory.add("five times", user=OWNER, project=project, relations=relations).id
    http = site.holder(user="ann", shared=[HANDBOOK])
    assert site.memory.get(RECORD_ID).superseded_by == successor
    assert (successor in http.get(f"/v1/records/{RECORD_ID}").text) == (project == PROJECT)
    assert http.get(f"/v1/records/{successor}").status_code == (200 if project == PROJECT else 404)


def test_a_grant_is_shown_once_and_ends_with_its_owner(site, ask):
    made = site.admin.post("/v1/keys", json={"user": "ann", "shared": [HANDBOOK, HANDBOOK]}).json()
    http = site.holder(user="ann")
    http.headers["Authorization"] = f"Bearer {made['key']}"
    listed = next(key for key in site.admin.get("/v1/keys").json()["keys"] if key["id"] == made["id"])
    assert made["shared"] == listed["shared"] == http.get("/v1/access").json()["shared"] == [HANDBOOK]

    site.memory.users.delete(OWNER)
    site.memory.add("upload notes of someone who took the name", **HANDBOOK)
    assert http.get("/v1/access").json()["shared"] == []
    assert {reply.status_code for reply in ask(http, HANDBOOK)} == {403}


@pytest.mark.parametrize(
    ("rights", "listed", "deletes"),
    [
        ({"all_users": True}, ["bob", OWNER], True),
        ({"all_users": True, "read_only": True}, ["bob", OWNER], False),
        ({"all_users": True, "project": PROJECT}, [OWNER], False),
        ({"user": OWNER}, None, False),
        ({"user": "ann", "shared": [HANDBOOK]}, None, False),
    ],
    ids=str,
)
def test_users_are_listed_and_deleted_by_keys_for_all_users(site, rights, listed, deletes):
    site.memory.add("x", user="bob")
    http = site.holder(**rights)
    reply = http.get("/v1/users")
    assert [one["user"] for one in reply.json()["users"]] == listed if listed else reply.status_code == 403
    assert http.get("/v1/users?project=global").is_success == (listed == ["bob", OWNER])
    for query in ("?dry_run=true", ""):
        assert site.memory.stats(user=OWNER).records
        assert http.delete(f"/v1/users/{OWNER}{query}").status_code == (200 if deletes else 403)
    assert (site.memory.stats(user=OWNER).records == 0) == deletes


def test_a_client_deletes_the_user_that_it_names_whatever_the_name(memory, api):
    def forward(sent):
        reply = api.request(sent.method, str(sent.url), headers=sent.headers.multi_items(), content=sent.content)
        return httpx.Response(reply.status_code, headers=reply.headers.multi_items(), content=reply.content)

    names = ["..", "a/b", "ann ", "ann/", "ann?dry_run=true", "用户#1"]
    memory.add_batch([{"content": "x", "user": name} for name in ("ann", *names)])
    with Client("http://localhost", user="ann", transport=httpx.MockTransport(forward)) as client:
        assert [client.users.delete(name).records for name in names] == [1] * len(names)
        assert [one.user for one in client.users.list().users] == ["ann"]


@pytest.mark.parametrize("path", ["ann/", "/ann", "ann/records", "ann%2F/"])
def test_a_stray_slash_in_a_users_path_is_refused(memory, api, path):
    memory.add_batch([{"content": "x", "user": name} for name in ("ann", "ann/")])
    reply = api.delete(f"/v1/users/{path}")
    assert (reply.status_code, "stray slash" in reply.json()["detail"]) == (422, True)
    assert [one.user for one in memory.users.list().users] == ["ann", "ann/"]
