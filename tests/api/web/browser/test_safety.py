import pytest
from playwright.sync_api import Error, expect

pytestmark = pytest.mark.browser

MARKUP = '"><img class="planted" src=x onerror="document.title=1"><script class="planted">1</script>' + "W" * 90
LINKS = ["javascript:document.title=1", " JaVa\tScript:1", "data:text/html,<b>", "https://example.org/a"]


def test_markup_stays_text_and_fits_a_phone_in_every_view(page, visit, agent):
    scope = {"user": MARKUP, "project": MARKUP}
    fields = dict.fromkeys(("title", "content", "kind", "key", "author", "source", "session", "status"), MARKUP)
    task = agent.tasks.add(MARKUP, assignee=MARKUP, **scope)
    record_id = agent.add(
        **fields,
        **scope,
        tags=[MARKUP],
        paths=[MARKUP],
        metadata={MARKUP: MARKUP, "__proto__": {"a": 1}},
        links=[{"url": url, "type": MARKUP} for url in LINKS],
        relations=[{"type": MARKUP, "to": task.id}],
    ).id
    agent.patch(record_id, content=f"[click]({LINKS[0]}) {MARKUP}", user=MARKUP)
    session = agent.sessions.start(task=MARKUP, ticket=MARKUP, **scope).session_id
    agent.sessions.iterate(session, summary=MARKUP, decisions=[MARKUP], user=MARKUP)
    agent.sessions.finalize(session, changes_made=MARKUP, pr_url=LINKS[0], user=MARKUP)
    agent.events.publish("agent_invoke", name=MARKUP, **scope)

    page.set_viewport_size({"width": 360, "height": 700})
    for path, part in {
        "": ".feed",
        "records": "mark >> xpath=ancestor::ul",
        f"records/{record_id}": "article",
        "context": "pre",
        "sessions": ".rows",
        f"sessions/{session}": ".timeline",
        "board": ".board",
        "data": "[aria-label=Export]",
    }.items():
        visit(path, q="planted", **scope)
        expect(page.locator(part).first).to_contain_text('<img class="planted"')
        assert page.locator(".planted").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        leading_out = {link.get_attribute("href") for link in page.locator("main a:not([href^='#/'])").all()}
        assert leading_out == ({LINKS[-1]} if record_id in path else set()), path


def test_the_browser_enforces_the_policy(tab, server):
    tab.goto(server.url)  # not `page`, which takes a breach for a failure
    with pytest.raises(Error, match="TrustedHTML"):
        tab.evaluate("document.body.innerHTML = '<b>'")
    tab.goto("about:blank")


def test_with_keys_on_the_page_asks_for_one_and_offers_what_it_allows(page, start_server, refusals):
    refusals.add(401)
    server = start_server(api_key="right-key")
    page.goto(f"{server.url}/#/?project=shop")
    page.get_by_label("API key").fill("wrong-key")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text(
        "That key was not accepted. It may be mistyped, or have been revoked."
    )

    page.get_by_label("API key").fill("right-key")
    with page.expect_response(lambda response: "/v1/events?" in response.url):
        page.keyboard.press("Enter")
    server.http.headers["Authorization"] = "Bearer right-key"
    server.http.post("/v1/records", json={"project": "shop", "content": "Behind a key."})
    expect(page.get_by_role("region", name="Activity")).to_contain_text("Behind a key.")
    assert page.evaluate("localStorage.length") == 0

    page.reload()
    page.get_by_role("link", name="Import & export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert "Behind a key." in download.value.path().read_text()
    page.get_by_role("button", name="Forget key").click()

    # The same server, to spare starting another: a key for reading one project, which is then revoked.
    server.http.post("/v1/records", json={"user": "ann", "project": "garden", "content": "Water the roses."})
    key = server.http.post("/v1/keys", json={"user": "ann", "project": "garden", "read_only": True}).json()
    page.get_by_label("API key").fill(key["key"])
    page.keyboard.press("Enter")
    expect(page.locator(".scope option")).to_have_text(["ann", "garden"])
    expect(page.locator("main h2")).to_have_text(["Export"])
    page.get_by_role("link", name="Records").click()
    page.get_by_text("Water the roses.").click()
    expect(page.get_by_role("article")).to_contain_text("Water the roses.")
    expect(page.locator("main").get_by_role("button")).to_have_count(0)
    server.http.delete(f"/v1/keys/{key['id']}").raise_for_status()
    expect(page.get_by_label("API key")).to_be_visible()
    expect(page.get_by_text("Water the roses.")).to_have_count(0)

    # An application's key is offered the users.
    page.get_by_label("API key").fill(server.http.post("/v1/keys", json={"all_users": True}).json()["key"])
    page.goto(f"{server.url}/#/records")
    page.keyboard.press("Enter")
    expect(page.locator(".passage")).to_have_text(["Behind a key."])
    page.get_by_label("User").select_option("ann")
    expect(page.locator(".passage")).to_have_text(["Water the roses."])
    expect(page.locator(".scope option")).to_have_text(["ann", "default", "All projects", "garden"])
