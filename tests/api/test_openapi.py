import json
import re

import pytest

from memoryd.verbs.examples import PROJECT
from tests.api.replies import refused_fields
from tests.api.spec import ALL_OPERATIONS, JSON_OPERATIONS, OPERATIONS, SPEC, seed


def test_the_committed_document_is_what_the_server_serves(api):
    assert api.get("/openapi.json").json() == SPEC, "run `make openapi`"


def test_every_reference_resolves(api):
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', api.get("/openapi.json").text))
    assert named == SPEC["components"]["schemas"].keys()


@pytest.mark.parametrize("operation", OPERATIONS, ids=str)
def test_a_route_succeeds_from_its_example_and_touches_only_the_example_project(api, operation):
    api.post("/v1/records", json={"content": "the user's own"})
    own = api.get("/v1/export?project=global").content
    seed(api)
    response = operation.send(api)
    assert response.is_success, response.text
    assert response.headers["content-type"] in operation.description["responses"][str(response.status_code)]["content"]
    assert {one["project"] for one in api.get("/v1/projects").json()["projects"]} <= {"global", PROJECT}
    assert api.get("/v1/export?project=global").content == own


def test_the_example_of_a_key_is_refused_until_it_is_edited(api):
    named = {one.description["operationId"]: one for one in ALL_OPERATIONS}
    create, listing, revoke = named["create_key"], named["list_keys"], named["revoke_key"]
    assert "closes an open server for good" in create.description["description"]
    assert refused_fields(create.send(api)) == ["user"]
    assert revoke.send(api).status_code == 404
    assert listing.send(api).json() == {"keys": []}
    assert create.send(api, content=json.dumps(create.json_example | {"user": "ann"})).status_code == 201
    assert listing.send(api).status_code == 401


def test_no_default_is_declared_for_a_generated_client_to_send(api):
    served = api.get("/openapi.json")
    assert '"default":' not in served.text
    limit = next(one for one in served.json()["paths"]["/v1/records"]["get"]["parameters"] if one["name"] == "limit")
    assert limit["schema"]["x-default"] == 50
    assert limit["description"].endswith("Default: `50`.")
    kind = served.json()["components"]["schemas"]["NewRecord"]["properties"]["kind"]
    assert kind["description"].endswith('. Default: `"note"`.')


def test_a_reply_is_declared_to_have_just_the_fields_that_it_always_has(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    record = api.get(f"/v1/records/{api.post('/v1/records', json={'content': 'x'}).json()['id']}").json()
    assert set(schemas["Record"]["required"]) == record.keys()
    assert set(schemas["Problem"]["required"]) == api.get("/v1/records/unknown").json().keys()


@pytest.mark.parametrize("operation", JSON_OPERATIONS, ids=str)
def test_a_field_of_the_body_is_refused_in_the_query_string(api, operation):
    seed(api)
    before = api.get("/v1/export").content
    for name in operation.json_fields.keys() - {one["name"] for one in operation.parameters("query")}:
        response = operation.send(api, params={name: "x"})
        assert refused_fields(response) == [name]
        assert response.json()["detail"].endswith("send it in the JSON body")
    assert api.get("/v1/export").content == before


def test_the_docs_page_loads_nothing_from_another_host(api):
    page = api.get("/docs")
    assets = [link for link in re.findall(r'(?:src|href)="([^"]+)"', page.text) if not link.startswith("data:")]
    assert len(assets) == 3
    for asset in assets:
        assert asset.startswith("static/")
        assert api.get(f"/{asset}").status_code == 200
    policy = page.headers["content-security-policy"]
    assert policy.startswith("default-src 'self';")
    assert not re.search(r"http|\*", policy)
