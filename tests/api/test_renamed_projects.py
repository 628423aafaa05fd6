"""Which keys may rename a project, and what keys and grants reach afterwards."""

import pytest

from memoryd import ConflictError
from memoryd.verbs.examples import PROJECT, RECORD_ID
from tests.api.replies import problem, refused_fields
from tests.api.spec import OPERATIONS, seed
from tests.api.test_scope import OF_PROJECTS, OWNER, SCOPED, send, site, traces_in  # noqa: F401 - a fixture
from tests.mcp.test_http import call

# ruff: noqa: F811 - `site` is a fixture

GRANT = {"user": OWNER, "project": PROJECT}
LIMITED = [
    {"user": OWNER, "project": PROJECT},
    {"all_users": True, "project": PROJECT},
    {"user": "ann", "shared": [GRANT]},
]


def test_only_a_key_that_writes_all_of_a_users_projects_may_move_one(site):
    for operation in (one for one in OPERATIONS if str(one) in OF_PROJECTS):
        for rights in (*LIMITED, {"user": "ann"}, {"user": OWNER, "read_only": True}):
            problem(send(operation, site.holder(**rights), **GRANT), 403, "forbidden")
        problem(send(operation, site.holder(user="ann"), project=PROJECT), 404, "not_found")
        assert refused_fields(send(operation, site.holder(all_users=True), project=PROJECT)) == ["user"]
        assert send(operation, site.holder(user=OWNER), project=PROJECT).json()["records"] == 6


@pytest.mark.parametrize(("bound", "named"), [(PROJECT, PROJECT), (PROJECT, "store"), ("store", PROJECT)])
def test_a_projects_key_works_on_every_route_under_either_name(site, bound, named):
    site.admin.post("/v1/projects/rename", json={"project": PROJECT, "to": "store"}).raise_for_status()
    http = site.holder(user=OWNER, project=bound)
    for operation in (one for one in SCOPED if one.path != "/v1/clear"):
        site.memory.clear(user=OWNER, all_projects=True)
        seed(site.admin)
        reply = send(operation, http, user=OWNER, project=named)
        assert reply.is_success, (str(operation), reply.text)
        assert {one.project for one in site.memory.projects().projects} == {"store"}


def test_tools_and_grants_follow(site):
    own, granted = site.holder(**GRANT), site.holder(user="ann", shared=[GRANT])
    site.memory.rename_project(PROJECT, "store")
    assert site.memory.get(call(own, "memory_upsert", content="new")["id"]).project == "store"
    assert call(own, "memory_lookup", query="upload")["results"]
    assert granted.get(f"/v1/records/{RECORD_ID}").json()["project"] == "store"
    for name in (PROJECT, "store"):
        assert traces_in(granted.post("/v1/lookup", json={"query": "upload", "shared": [GRANT | {"project": name}]}))


def test_one_users_rename_opens_no_project_of_another_and_shows_no_other_name(site):
    http = site.holder(all_users=True, project=PROJECT)
    site.memory.add("private", user="bob", project="store")
    site.memory.add("private", project="payroll")
    site.memory.rename_project("payroll", "wages")
    site.memory.rename_project(PROJECT, "store")
    problem(http.get("/v1/records?user=bob&project=store"), 403, "forbidden")
    problem(http.get(f"/v1/records?user={OWNER}&project=payroll"), 403, "forbidden")
    assert http.get(f"/v1/projects?user={OWNER}").json()["renamed"] == {PROJECT: "store"}
    assert [one["user"] for one in http.get("/v1/users").json()["users"]] == [OWNER]


@pytest.mark.parametrize("rights", LIMITED, ids=str)
def test_a_move_that_would_widen_a_key_is_refused_until_that_is_revoked(site, rights):
    memory, key = site.memory, site.memory.keys.create(**rights)
    memory.add("private", project="payroll")
    memory.rename_project(PROJECT, "store")
    for move, names in (
        (memory.merge_project, ("payroll", "store")),
        (memory.merge_project, ("store", "payroll")),
        (memory.rename_project, ("payroll", PROJECT)),
    ):
        with pytest.raises(ConflictError, match=key.id):
            move(*names)
    memory.keys.revoke(key.id)
    assert memory.merge_project("payroll", "store").records == 1
