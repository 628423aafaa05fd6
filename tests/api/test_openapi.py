import re

import pytest

from memoryd.verbs.examples import PROJECT
from tests.api.spec import OPERATIONS, SPEC, seed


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
