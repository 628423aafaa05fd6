import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_search_as_you_type_marks_matches_says_why_and_survives_a_reload(page, visit, agent):
    agent.add("Deploying needs a migration first.", kind="decision", tags=["ops"])
    agent.add("We deployed on Friday.")
    agent.add("Refunds use the queue.")
    visit("records")
    rows = page.locator(".row")
    expect(rows).to_have_count(3)

    page.get_by_label("Search").press_sequentially("deploys migr")
    expect(page.locator("mark")).to_have_text(["Deploying", "migration", "deployed"])
    expect(rows.first).to_contain_text("words in the text 0.63 · another form of a word 0.32")
    page.get_by_label("Kind").select_option("note")
    expect(rows).to_contain_text(["Friday"])

    page.reload()
    expect(page.get_by_label("Search")).to_have_value("deploys migr")
    expect(page.locator("mark")).to_have_text(["deployed"])
    press(page, "Filters")
    page.get_by_label("Tag").fill("ops")
    page.get_by_role("link", name="Remove the filters").click()
    expect(rows).to_have_count(2)


def test_no_typing_is_lost_while_the_browser_refuses_to_change_the_address(page, visit):
    visit("records")
    expect(page.get_by_text("No records here")).to_be_visible()
    page.evaluate("() => { history.replaceState = () => { throw new Error('too often'); }; }")
    page.get_by_label("Search").press_sequentially("held")
    expect(page.get_by_text("Try other words")).to_be_visible()
    page.evaluate("delete history.replaceState")
    expect(page).to_have_url(re.compile("&q=held$"))


def test_the_pickers_change_whose_records_are_shown(page, visit, agent, user):
    agent.add("In the shop.")
    agent.add("In the garden.", project="garden")
    agent.add("Someone else's.", user=f"{user} & co/#?")
    visit("records")
    rows = page.locator(".passage")
    expect(rows).to_have_text(["In the shop."])
    page.get_by_label("Project").select_option("")
    expect(rows).to_have_text(["In the garden.", "In the shop."])
    page.get_by_label("User").select_option(f"{user} & co/#?")
    expect(rows).to_have_text(["Someone else's."])


def test_lists_are_paged_and_back_returns_to_the_same_place(page, visit, agent):
    agent.add_batch([{"content": f"Note {number}."} for number in range(30)])
    visit("records")
    rows = page.locator(".passage")
    expect(rows).to_have_count(25)
    page.get_by_role("link", name="Older").click()
    expect(rows).to_have_text([f"Note {number}." for number in (4, 3, 2, 1, 0)])
    page.go_back()
    expect(page.get_by_text("Note 5.")).to_be_in_viewport()

    page.get_by_label("Search").fill("note")
    press(page, "More matches")
    expect(rows).to_have_count(30)


def test_a_record_is_added_edited_pinned_verified_and_deleted(page, visit, agent, refusals):
    refusals.add(404)  # an event may have the record loaded again just as it is deleted
    visit("new")
    page.get_by_label("Content").fill("The timeout is 30 seconds.")
    page.get_by_label("Tags").fill("http\nlimits, hard")
    press(page, "Save")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Content").fill("The timeout is 60 seconds.")
    press(page, "Save")
    expect(page.locator("del")).to_have_text("30")
    expect(page.locator("ins")).to_have_text("60")
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    press(page, "Verify")
    expect(page.get_by_role("region", name="Details")).to_contain_text("Verified")
    [record] = agent.list().records
    assert (record.project, record.tags, record.pinned, record.version) == ("shop", ["http", "limits, hard"], True, 3)

    press(page, "Delete")
    press(page.get_by_role("dialog"), "Cancel")
    assert agent.list().records
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    press(page, "Do it now")
    expect(page.get_by_text("No records here")).to_be_visible()
    assert not agent.list().records


def test_an_edit_leaves_alone_what_a_form_would_mangle(page, visit, agent):
    fields = {"content": "one\r\ntwo", "tags": [" padded "], "metadata": {"id": 2**63 - 1, "state": "old"}}
    record_id = agent.add(**fields, author="ann").id
    visit(f"records/{record_id}/edit")
    page.get_by_text("Key, links, relations").click()
    others = page.get_by_label("Other fields")
    others.fill(others.input_value().replace('"old"', '"new"').replace('"author": "ann",', ""))
    press(page, "Save")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    saved = agent.get(record_id).model_dump(include={*fields, "author"})
    assert saved == fields | {"metadata": {"id": 2**63 - 1, "state": "new"}, "author": None}


def test_edited_text_keeps_its_line_endings(page, visit, agent):
    record_id = agent.add("one\r\ntwo").id
    visit(f"records/{record_id}/edit")
    page.get_by_label("Content").fill("one\nthree")
    press(page, "Save")
    expect(page.locator("ins")).to_have_text("three")
    assert agent.get(record_id).content == "one\r\nthree"


def test_a_repeat_stays_in_the_form_with_a_link_to_the_stored_record(page, visit, agent):
    agent.add("Carts live in Redis.")
    visit("new")
    page.get_by_label("Content").fill("Carts live in Redis.")
    page.get_by_label("Tags").fill("cart")
    press(page, "Save")
    page.get_by_role("alert").get_by_role("link", name="a stored record").click()
    expect(page.get_by_role("article")).to_contain_text("Carts live in Redis.")
    page.go_back()
    expect(page.get_by_label("Tags")).to_have_value("cart")


def test_a_concurrent_change_is_shown_and_not_overwritten(page, visit, agent, refusals):
    refusals.add(409)
    record_id = agent.add("Retry three times.").id
    visit(f"records/{record_id}/edit")
    page.get_by_label("Content").fill("Retry four times.")
    agent.patch(record_id, content="Retry five times.", tags=["theirs"])
    press(page, "Save")

    expect(page.get_by_role("alert").locator("ins")).to_have_text(["five", "theirs"])
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_label("Content")).to_have_value("Retry four times.")
    assert agent.get(record_id).content == "Retry five times."
    press(page, "Save over their version")
    expect(page.get_by_role("article")).to_contain_text("Retry four times.")
    assert agent.get(record_id).tags == ["theirs"]


def test_a_refused_form_shows_the_problems_own_words_and_keeps_the_typing(page, visit, refusals):
    refusals.add(422)
    visit("new")
    page.get_by_label("Content").fill("Worth keeping.")
    page.get_by_text("Key, links, relations").click()
    page.get_by_label("Other fields").fill('{"auther": "ann"}')
    page.set_viewport_size({"width": 1280, "height": 400})
    page.get_by_label("Title").press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text("auther: is not a known field; did you mean author?")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Content")).to_have_value("Worth keeping.")


def test_an_archived_record_is_found_and_restored(page, visit, agent):
    record_id = agent.add("The old warehouse closed.", created_at="2020-01-01T00:00:00Z").id
    agent.compact()
    visit("records", q="warehouse")
    page.get_by_role("link", name="Search the archive").click()
    page.locator(".row").click()
    press(page, "Restore")
    expect(page.get_by_role("button", name="Verify")).to_be_visible()
    assert agent.get(record_id).archived_at is None


def test_relations_are_drawn_and_lead_to_their_records(page, visit, agent):
    old = agent.add("Use MySQL.").id
    new = agent.add(
        "Use PostgreSQL.", relations=[{"type": "supersedes", "to": old}, {"type": "cites", "to": "gone"}]
    ).id
    agent.add("Port the schema" + " incrementally" * 9, relations=[{"type": "follows", "to": new}])
    visit(f"records/{new}")
    expect(page.locator(".graph .edge")).to_have_text(["supersedes", "follows"])
    expect(page.get_by_role("region", name="Relations")).to_contain_text("This record cites gone")
    expect(page.locator(".node").nth(1)).to_have_text("Port the schema" + " incrementally" * 4 + "…")
    page.locator(".graph").get_by_text("Use MySQL.").click()
    expect(page.get_by_text("another supersedes it: Use PostgreSQL.")).to_be_visible()


def test_a_record_is_found_and_corrected_by_keyboard_alone(page, visit, agent):
    record_id = agent.add("Carts live in Redis.").id
    agent.add("Refunds use the queue.")
    visit()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    keys = page.keyboard
    keys.press("/")
    expect(page.get_by_label("Search")).to_be_focused()
    keys.type("cart")
    expect(page.locator("mark")).to_have_text("Carts")
    keys.press("ArrowDown")
    expect(page.locator(".row")).to_be_focused()
    keys.press("Enter")
    expect(page.get_by_role("article")).to_be_visible()
    keys.press("Tab")
    keys.press("Enter")
    expect(page.get_by_label("Content")).to_be_focused()
    keys.press("ControlOrMeta+a")
    keys.type("Carts live in PostgreSQL/16.")
    keys.press("Control+Enter")
    expect(page.get_by_role("article")).to_contain_text("PostgreSQL/16")

    for _ in ("Edit", "Pin", "Verify", "Archive", "Delete"):
        keys.press("Tab")
    keys.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    keys.press("Escape")
    expect(page.get_by_role("button", name="Delete")).to_be_focused()
    assert agent.get(record_id).version == 2
