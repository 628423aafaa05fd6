"""Every example of /docs, sent by its Execute button. The routes come from openapi.json."""

import json

import pytest
from playwright.sync_api import expect

from memoryd.verbs import VERBS, Reach, examples
from tests.api.spec import ALL_OPERATIONS
from tests.processes import eventually

pytestmark = pytest.mark.browser

NAMED = {one.description["operationId"]: one for one in ALL_OPERATIONS}
REACH = {verb.operation: verb.reach for verb in VERBS.values()}
# The example of a new key is refused until it is edited, so there is none to revoke.
NOT_AS_THEY_STAND = {"create_key": 422, "revoke_key": 404}

# In the page, since each of Playwright's own clicks waits for two frames of a very long document.
EXECUTE = """async (name) => {
  const found = async (find) => {
    for (let tries = 0; tries < 3000; tries++) {
      if (find()) return find();
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    throw new Error(`${name}: nothing came of ${find}`);
  };
  const part = (selector) => document.querySelector(`.opblock[id$="-${name}"] ${selector}`);
  (await found(() => part(".opblock-summary-control"))).click();
  await found(() => part(".try-out__btn"));
  part(".try-out__btn:not(.cancel):not(.reset)")?.click();
  part(".btn-clear")?.click();
  await found(() => part(".execute") && !part(".live-responses-table"));
  part(".execute").click();
  const reply = await found(() => part(".live-responses-table tbody"));
  const shown = [parseInt(reply.querySelector(".response-col_status").textContent), reply.textContent];
  part(".opblock-summary-control").click();
  await found(() => !part(".opblock-body"));
  return shown;
}"""


class Docs:
    def __init__(self, page, url):
        self.page = page
        page.goto(f"{url}/docs")
        # All at once. Left to itself, Swagger UI parses the whole document again for each route that is opened.
        page.locator(".opblock").first.wait_for()
        page.evaluate("ui.specActions.requestResolvedSubtree(['paths'])")
        eventually(lambda: page.evaluate("Boolean(ui.specSelectors.specResolvedSubtree(['paths']))"))

    def authorize(self, key):
        self.page.get_by_role("button", name="Authorize").click()
        dialog = self.page.locator(".modal-ux")
        dialog.get_by_role("textbox").fill(key)
        dialog.get_by_role("button", name="Apply credentials").click()
        dialog.get_by_role("button", name="Close").last.click()
        expect(dialog).to_have_count(0)

    def execute(self, name):
        """The status and the text that are shown."""
        return self.page.evaluate(EXECUTE, name)

    def shown(self, name):
        status, text = self.execute(name)
        assert status in (200, 201), text
        return text


def check_every_example(docs, *, refused):
    replies = {name: docs.execute(name) for name in NAMED}
    failed = {name: status for name, (status, _) in replies.items() if status not in (200, 201)}
    assert failed == refused, [replies[name] for name in failed.keys() - refused.keys()]
    assert '"errors": []' in replies["import"][1]
    for write, field, read in (
        ("add", "content", "list"),
        ("add", "content", "lookup"),
        ("add", "content", "context"),
        ("start_session", "task", "list_sessions"),
        ("put_scratch", "value", "get_scratch"),
        ("add_task", "title", "board"),
    ):
        assert NAMED[write].json_example[field] in replies[read][1], read


def test_every_example_works_with_no_key_and_a_read_shows_what_was_written(page, server, refusals):
    refusals.update({404, 409, 422})
    docs = Docs(page, server.url)
    check_every_example(docs, refused=NOT_AS_THEY_STAND)

    docs.shown("patch")
    assert f'"{NAMED["patch"].json_example["tags"][0]}"' in docs.shown("get")
    assert NAMED["publish"].json_example["name"] in docs.shown("list_events")
    for name in ("claim_task", "finalize", "change_phase"):  # each was done once, and cannot be done twice
        docs.shown(name)
    docs.shown("clear")
    assert server.http.get("/v1/stats", params={"project": examples.PROJECT}).json()["records"] == 0


def test_every_example_works_with_a_users_key_beside_another_users_examples(page, locked_server, user, refusals):
    refusals.update({403, 404, 409, 422})
    http = locked_server.http
    http.post("/v1/import", content=examples.IMPORT).raise_for_status()
    others = http.get("/v1/export?user=default").text
    docs = Docs(page, locked_server.url)
    docs.authorize(http.post("/v1/keys", json={"user": user}).json()["key"])
    beyond_it = {name: 403 for name, reach in REACH.items() if reach in (Reach.STORE, Reach.USERS)}
    check_every_example(docs, refused=beyond_it | {"create_key": 422})
    assert http.get("/v1/export?user=default").text == others


def test_examples_name_a_user_for_a_key_that_is_for_all_users(page, locked_server, refusals):
    refusals.add(404)
    docs = Docs(page, locked_server.url)
    docs.authorize(locked_server.http.post("/v1/keys", json={"all_users": True}).json()["key"])
    for name in ("add_batch", "patch", "related", "iterate", "import"):
        docs.shown(name)
    assert json.dumps(NAMED["add_batch"].json_example["records"][0]["content"]) in docs.shown("list")
