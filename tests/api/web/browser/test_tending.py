"""Selecting records and changing them together, with a time to undo."""

import io
import re

import pytest
from playwright.sync_api import expect

from tests.api.web.browser.test_records import press

pytestmark = pytest.mark.browser


def tick(page, name, **how):
    page.get_by_role("checkbox", name=name).click(**how)


def delete_selected(page):
    press(page.get_by_role("group", name="Selection"), "Delete")
    press(page.get_by_role("dialog"), "Delete")


def send_now(page, outcome):
    press(page, "Do it now")
    expect(page.locator(".notice")).to_contain_text(outcome)


def contents(agent, **filters):
    return sorted(record.content for record in agent.list(**filters).records)


@pytest.mark.parametrize(
    ("params", "selected", "spared"),
    [({}, 31, []), ({"kind": "note"}, 30, ["Worth keeping."]), ({"q": "junk"}, 30, ["Worth keeping."])],
)
def test_deleting_all_matches_takes_just_what_was_counted(page, visit, agent, params, selected, spared):
    agent.add("Junk from elsewhere.", project="garden")
    agent.add("Worth keeping.", kind="fact")
    agent.add_batch([{"content": f"Junk {number}."} for number in range(30)])
    visit("records", **params)

    press(page, "Select all matches")
    expect(page.get_by_text(f"{selected} selected")).to_be_visible()
    agent.add("Junk that came later.")
    delete_selected(page)
    send_now(page, f"Deleted {selected} records.")

    expect(page.locator(".passage")).to_contain_text(["Junk that came later."])
    assert contents(agent, all_projects=True) == ["Junk from elsewhere.", "Junk that came later.", *spared]


def test_a_selection_that_is_not_every_match_says_where_it_stopped(page, visit, agent):
    agent.import_(io.BytesIO("".join(f'{{"content": "Junk {number}."}}\n' for number in range(5001)).encode()))
    bar = page.get_by_role("group", name="Selection")
    visit("records")
    press(page, "Select all matches")
    expect(bar).to_contain_text("5,000 selectedOnly the newest 5,000 can be selected at once.")

    page.get_by_label("Search").fill("junk")
    expect(page.locator("mark").first).to_be_visible()
    press(page, "Select all matches")
    expect(bar).to_contain_text("200 selectedA search stops at the best 200.")
    expect(page.locator(".tick :checked")).to_have_count(200)


@pytest.mark.parametrize("change", ["Delete", "Archive", "Pin"])
def test_undo_leaves_no_trace(page, visit, agent, change):
    agent.add_batch([{"content": "One."}, {"content": "Two."}])
    before = agent.list().records
    visit("records")
    tick(page, "Select all shown")
    delete_selected(page) if change == "Delete" else press(page, change)
    expect(page.locator(".row:not(:has(.good))")).to_have_count(0)

    page.keyboard.press("Control+z") if change == "Pin" else press(page, "Undo")

    expect(page.locator(".row:not(:has(.good))")).to_have_count(2)
    expect(page.locator(".notice")).to_have_text("Undone. Nothing was changed.")
    assert agent.list().records == before


def test_a_deletion_is_sent_when_its_time_is_up_in_whatever_view(browser, server, agent, user):
    agent.add("Junk.")
    with browser.new_context() as context:  # a clock cannot be taken out of a tab again
        page = context.new_page()
        page.clock.install()
        page.goto(f"{server.url}/#/records?user={user}")
        tick(page, "Junk.")
        delete_selected(page)
        page.get_by_role("link", name="Tasks").click()
        expect(page.locator(".notice")).to_contain_text("Deleting 1 record in")
        page.clock.run_for(8000)
        expect(page.locator(".notice")).to_have_text("Deleted 1 record.")
    assert contents(agent) == []


def test_closing_the_tab_asks_first_and_then_deletes_nothing(browser, server, agent, user):
    agent.add("Junk.")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/#/records?user={user}")
        tick(page, "Junk.")
        delete_selected(page)
        with page.expect_event("dialog") as asked:
            page.close(run_before_unload=True)
        assert asked.value.type == "beforeunload"
        with page.expect_event("close"):
            asked.value.accept()
    assert contents(agent) == ["Junk."]


def test_a_record_that_changed_since_it_was_counted_is_spared_and_reported(page, visit, agent, refusals):
    refusals.add(409)
    agent.add("Junk.")
    mended = agent.add("Half a thought").id
    visit("records")
    tick(page, "Select all shown")
    delete_selected(page)
    agent.patch(mended, content="A whole thought.")
    send_now(page, "Deleting 2 records: 1 done, 1 skipped (changed in the meantime).")
    expect(page.locator(".passage")).to_have_text(["A whole thought."])


def test_a_deletion_that_gets_no_answer_is_not_claimed(page, visit, agent):
    agent.add("Junk.")
    visit("records")
    tick(page, "Junk.")
    delete_selected(page)
    page.evaluate(
        "() => { const real = fetch; fetch = (to, how) => how.method === 'DELETE' ? Promise.reject() : real(to, how); }"
    )
    send_now(page, "Deleting 1 record: 0 confirmed. memoryd did not answer.")
    expect(page.locator(".passage")).to_have_text(["Junk."])


def test_changes_follow_one_another_without_waiting(page, visit, agent):
    agent.add_batch([{"content": text, "tags": [text]} for text in ("one", "two", "three", "four")])
    visit("records")
    dialog = page.get_by_role("dialog")
    for change, confirm, name in (
        ("Tag", "Add the tag", "old"),
        ("Change kind", "Change", "fact"),
        ("Pin", None, None),
    ):
        tick(page, "three")
        tick(page, "one", modifiers=["Shift"])
        press(page, change)
        if name:
            dialog.get_by_role("textbox").or_(dialog.get_by_role("combobox")).fill(name)
            press(dialog, confirm)
        expect(page.get_by_label("Select all shown")).to_be_focused()
    send_now(page, "Pinned 3 records.")
    assert [(one.kind, one.tags, one.pinned) for one in agent.list().records] == [
        ("note", ["four"], False),
        *(("fact", [text, "old"], True) for text in ("three", "two", "one")),
    ]

    tick(page, "Select all shown")
    press(page, "Archive")
    send_now(page, "Archived 4 records.")
    page.get_by_label("Show", exact=True).select_option("archived")
    tick(page, "two")
    expect(page.get_by_role("group", name="Selection").get_by_role("button").first).to_have_text("Restore")
    press(page, "Restore")
    send_now(page, "Restored 1 record.")
    assert contents(agent) == ["two"]


def test_a_selection_lasts_across_pages_but_not_into_another_list(page, visit, agent):
    agent.add_batch([{"content": f"Note {number}."} for number in range(26)])
    visit("records")
    tick(page, "Note 25.")
    page.get_by_role("link", name="Older").click()
    tick(page, "Note 0.")
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.get_by_label("Search").fill("25")
    expect(page.locator(".row")).to_have_text([re.compile("Note 25")])
    expect(page.get_by_role("group", name="Selection")).to_have_text("Select all shown")


def test_a_projects_key_selects_nothing_in_global_and_a_reading_key_nothing_at_all(page, start_server, refusals):
    refusals.add(401)
    server = start_server(api_key="right-key")
    server.http.headers["Authorization"] = "Bearer right-key"
    for project in ("shop", "global"):
        server.http.post("/v1/records", json={"user": "ann", "project": project, "content": f"In {project}."})
    page.goto(f"{server.url}/#/records")
    for read_only, offered in ((False, 2), (True, 0)):
        key = server.http.post("/v1/keys", json={"user": "ann", "project": "shop", "read_only": read_only}).json()
        page.get_by_label("API key").fill(key["key"])
        page.keyboard.press("Enter")
        expect(page.locator(".row")).to_have_count(2)
        expect(page.locator("main [type=checkbox]:enabled")).to_have_count(offered)
        press(page, "Forget key")
