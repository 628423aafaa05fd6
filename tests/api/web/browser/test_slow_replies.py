"""What the reader does while a reply is on its way is neither lost nor overruled."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

HOLD = """(part) => {
  const real = fetch;
  window.held = [];
  window.release = () => ((window.fetch = real), held.forEach((send) => send()));
  window.fetch = (url, options) =>
    url.includes(part) ? new Promise((send) => held.push(send)).then(() => real(url, options)) : real(url, options);
}"""


@pytest.fixture
def hold(page):
    """Keeps back the requests whose address has this part, until the page's `release()` is called."""
    return lambda part: page.evaluate(HOLD, part)


def test_enter_in_the_search_box_waits_for_the_results_of_what_was_typed(page, visit, agent, hold):
    agent.add_batch([{"content": "Carts live in Redis."}, {"content": "Refunds use the queue."}])
    visit("records")
    expect(page.locator(".row")).to_have_count(2)
    hold("v1/lookup")
    page.keyboard.type("carts")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Search")).to_be_focused()
    page.evaluate("release()")
    expect(page.locator(".row:focus")).to_contain_text("Carts")


def test_a_form_takes_no_typing_while_it_saves_and_does_not_call_the_reader_back(page, visit, agent, hold):
    visit("new")
    page.get_by_label("Content").fill("Worth keeping.")
    hold("v1/records")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Content")).not_to_be_editable()
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    page.evaluate("release()")
    expect(page.get_by_text("Added.", exact=True)).to_be_visible()
    assert "#/board" in page.evaluate("location.hash")


def test_a_save_that_fails_after_the_reader_has_left_is_reported_and_kept(page, visit, hold, refusals):
    refusals.add(422)
    visit("new")
    page.get_by_label("Content").fill("Worth keeping.")
    page.get_by_label("Kind").fill("too long " * 100)
    hold("v1/records")
    page.keyboard.press("Control+Enter")
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    page.evaluate("release()")
    expect(page.locator(".notice")).to_contain_text("Not saved")
    page.go_back()
    expect(page.get_by_label("Content")).to_have_value("Worth keeping.")


def test_the_next_task_can_be_typed_while_one_is_being_added(page, visit, hold, refusals):
    refusals.add(422)
    visit("board")
    box = page.get_by_label("New task")
    box.fill(" ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(box).to_have_value(" ")

    box.fill("First")
    hold("v1/tasks")
    page.keyboard.press("Enter")
    page.keyboard.type("Second")
    page.evaluate("release()")
    expect(page.get_by_role("region", name="Backlog")).to_contain_text("First")
    expect(box).to_have_value("Second")


def test_a_view_that_loads_more_slowly_than_events_come_still_changes(page, visit, agent, hold):
    with page.expect_response(lambda response: "/v1/events?" in response.url):
        visit("board")
    expect(page.get_by_role("region", name="Backlog")).to_be_visible()
    hold("v1/board")
    agent.tasks.add("First")
    page.wait_for_function("() => held.length")
    agent.tasks.add("Second")
    page.wait_for_timeout(1000)  # longer than the page takes to hand over its next bunch of events
    page.evaluate("held[0]()")
    expect(page.get_by_role("region", name="Backlog")).to_contain_text("Second")
