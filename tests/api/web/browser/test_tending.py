"""Selecting records and changing them together, with a time to undo."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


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
