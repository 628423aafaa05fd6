import re
from pathlib import Path
from urllib.parse import urljoin

import pytest
from fastapi.testclient import TestClient

import memoryd.api.web
from memoryd.api.app import create_app
from memoryd.schemas.agents import Connected

STATIC = Path(memoryd.api.web.__file__).with_name("static")
REFERENCE = re.compile(r"""(?:(?:src|href)=|\bfrom ?|url\()["']((?:static/|\.\.?/)[^"']+)["']""")


def test_every_file_of_the_page_is_reached_from_it_and_served_without_a_key(memory):
    with TestClient(create_app(memory, api_key="secret"), base_url="http://localhost") as api:
        reached, waiting = {}, ["/"]
        while waiting:
            path = waiting.pop()
            reached[path] = reply = api.get(path).raise_for_status()
            named = {urljoin(path if name[0] == "." else "/", name) for name in REFERENCE.findall(reply.text)}
            waiting += named - reached.keys()
    shipped = [*STATIC.glob("page/**/*.*"), *STATIC.glob("vendor/**/*.js")]
    wanted = {f"/static/{file.relative_to(STATIC).as_posix()}" for file in shipped if "swagger-ui" not in file.parts}
    assert wanted - reached.keys() == set()
    for path, reply in reached.items():
        assert reply.headers["cache-control"] == "no-cache"
        assert reply.headers["content-type"].startswith("text/javascript") == path.endswith(".js")


def test_the_page_may_load_nothing_inline_and_nothing_from_elsewhere(api):
    for path in ("/", "/static/index.html"):
        policy = dict(part.split(" ", 1) for part in api.get(path).headers["content-security-policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
        assert {value for name, value in policy.items() if name.endswith("-src")} == {"'self'", "'none'"}


def test_every_vendored_library_has_its_licence():
    assert [folder.name for folder in (STATIC / "vendor").iterdir() if not (folder / "LICENSE").is_file()] == []


@pytest.mark.parametrize(
    ("client", "headers", "is_told"),
    [
        ("127.0.0.1", {}, True),
        ("192.0.2.7", {}, False),
        ("127.0.0.1", {"Host": "192.0.2.1"}, False),
        ("127.0.0.1", {"X-Forwarded-For": "192.0.2.7"}, False),
    ],
)
def test_only_an_administrator_at_the_machine_is_told_what_is_installed_on_it(memory, client, headers, is_told):
    app = create_app(memory, api_key="secret", agents=lambda: [Connected("codex", True, True, True, None)])
    with TestClient(app, base_url="http://localhost", client=(client, 1), headers=headers) as api:
        told = api.get("/page/agents", headers={"Authorization": "Bearer secret"}).json()
    assert [one["host"] for one in told] == ["codex"] * is_told
