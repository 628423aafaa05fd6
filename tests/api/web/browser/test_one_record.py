"""A record's own view and its form, at their awkward moments."""

import io
import re

import pytest
from playwright.sync_api import expect

from tests.api.web.browser.test_records import press

pytestmark = pytest.mark.browser

LOSE_NEXT_REPLY = """(arrives) => {
  const real = fetch;
  window.fetch = async (url, options) => {
    if (options.method === "GET") return real(url, options);
    window.fetch = real;
    if (arrives) await real(url, options);
    throw new TypeError("Failed to fetch");
  };
}"""


def superseding(record_id):
    return [{"type": "supersedes", "to": record_id}]


def test_deleting_a_record_leads_back_to_the_list_it_was_opened_from(page, visit, agent):
    agent.add_batch([{"content": "Carts are slow."}, {"content": "Carts are cached."}, {"content": "Refunds wait."}])
    visit("records", q="carts", kind="note")
    page.get_by_text("are slow").click()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator(".passage")).to_have_text(["Carts are cached."])
    expect(page.get_by_label("Search")).to_have_value("carts")
    expect(page.get_by_label("Kind")).to_have_value("note")
    press(page, "Undo")
    expect(page.locator(".passage")).to_have_count(2)


def test_deleting_a_successor_names_the_records_that_return(page, visit, agent):
    returns, stays_hidden = agent.add("Use MySQL.").id, agent.add("Use Oracle.").id
    agent.add("Never use Oracle.", relations=superseding(stays_hidden))
    new = agent.add("Use PostgreSQL.", relations=[*superseding(returns), *superseding(stays_hidden)]).id
    visit(f"records/{new}")
    press(page, "Delete")
    expect(page.locator(".returning p")).to_have_text(["Agents will again recall what it supersedes:", "Use MySQL."])


def test_a_record_is_archived_by_hand_and_cannot_be_pinned_there(page, visit, agent):
    record_id = agent.add("The old warehouse closed.").id
    visit(f"records/{record_id}")
    press(page, "Archive")
    expect(page.locator(".heading button")).to_have_text(["Restore", "Delete"])
    assert agent.get(record_id).archived_at


def test_the_stale_count_agrees_with_its_list(page, visit, agent):
    old = agent.add("The limit is 10.", expires_at="2020-01-01T00:00:00Z").id
    agent.add("The limit is 20.", expires_at="2020-01-01T00:00:00Z", relations=superseding(old))
    visit()
    page.get_by_role("link", name="Stale 1").click()
    expect(page.locator(".passage")).to_have_text(["The limit is 20."])


def test_an_earlier_version_comes_back_as_a_new_one(page, visit, agent):
    record_id = agent.add("Retry three times.", tags=["http"], metadata={"id": 2**63 - 1}).id
    first = agent.get(record_id)
    agent.patch(record_id, content="Retry for ever.", title="Retries", tags=[], metadata={"new": 1}, kind="rule")
    agent.add("Never retry.", relations=superseding(record_id))
    visit(f"records/{record_id}")
    press(page, "Go back to version 1")
    expect(page.get_by_role("dialog").locator("dt")).to_have_text(["Kind", "Title", "Content", "Tags", "Metadata"])
    press(page.get_by_role("dialog"), "Go back")
    expect(page.get_by_role("article")).to_contain_text("Retry three times.")
    assert agent.get(record_id).says_the_same_as(first)
    assert [one.content for one in agent.history(record_id).versions][1:] == ["Retry for ever.", first.content]


@pytest.mark.parametrize("project", ["shop", "global"])
def test_the_agents_view_follows_a_change(page, visit, agent, project):
    record_id = agent.add("Carts live in Redis.", project=project).id
    with page.expect_response(lambda response: "/v1/events?" in response.url):
        visit("context")
    expect(page.locator("pre")).to_contain_text("Redis")
    agent.patch(record_id, content="Carts live in PostgreSQL.")
    expect(page.locator("pre")).to_contain_text("PostgreSQL")


def test_a_bad_budget_and_a_blank_form_are_refused_in_the_pages_words(page, visit):
    visit("context")
    for budget in ("-5", "1.5", "2000000"):
        page.get_by_label("Budget").fill(budget)
        expect(page.get_by_role("alert")).to_have_text("The budget must be a whole number from 0 to 1,000,000.")
        page.get_by_label("Budget").fill("1e3")
        expect(page.get_by_text("of 1,000 tokens")).to_be_visible()
    visit("new")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_have_text("Write some content or a title first.")
    page.get_by_label("Content").fill("Worth keeping.")
    page.get_by_label("Kind").fill(" ")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_have_text("Give the record a kind, such as note.")
    press(page, "Cancel")


def test_an_edit_of_a_record_that_was_deleted_is_saved_as_a_new_one(page, visit, agent, refusals):
    refusals.add(404)
    record_id = agent.add("Retry three times.", kind="rule", key="retries", tags=["http"], project="global").id
    visit(f"records/{record_id}/edit")
    page.get_by_label("Content").fill("Retry four times.")
    agent.delete(record_id)
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    page.go_back()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("deleted while you were editing")
    press(page, "Save as a new record")
    expect(page.get_by_role("article")).to_contain_text("Retry four times.")
    [new] = agent.list().records
    assert (new.project, new.kind, new.key, new.tags) == ("global", "rule", "retries", ["http"])


@pytest.mark.parametrize(("arrives", "then"), [(True, "Second."), (True, "Third."), (False, "Third.")])
@pytest.mark.parametrize("is_new", [False, True])
def test_saving_again_after_a_lost_reply_is_no_conflict_and_no_repeat(page, visit, agent, is_new, arrives, then):
    visit("new" if is_new else f"records/{agent.add('First.').id}/edit")
    page.get_by_label("Content").fill("Second.")
    page.evaluate(LOSE_NEXT_REPLY, arrives)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.get_by_label("Content").fill(then)
    press(page, "Save")
    expect(page.get_by_role("article")).to_contain_text(then)
    assert [record.content for record in agent.list().records] == [then]


def test_a_turn_with_no_text_says_what_it_is(page, visit, agent):
    said = {
        "Tool call: weather": {"tool": "weather", "city": "Oslo"},
        "Tool call: weather, clock": {"tool_calls": [{"name": "weather"}, {"function": {"name": "clock"}}]},
        "Tool call: refund": {"item": {"type": "function_call", "name": "refund", "arguments": "{}"}},
        "Tool result": {"item": {"type": "function_call_output", "output": "done"}},
        "Reasoning": {"item": {"type": "reasoning"}},
        'No text: {"tool_calls":7}': {"tool_calls": 7},
    }
    agent.add_batch([{"kind": "message", "metadata": metadata} for metadata in said.values()])
    visit("records")
    expect(page.locator(".passage")).to_have_text([*reversed(said)])
    page.get_by_text("Tool call: refund").click()
    expect(page.get_by_role("article")).to_contain_text("Tool call: refund")


def test_a_record_that_came_by_sync_says_from_whom(page, visit, agent):
    agent.import_(io.BytesIO(b'{"content": "Deploy on Mondays.", "synced_from": "bob"}'))
    visit("records")
    expect(page.locator(".row")).to_contain_text("shared by bob")
    page.locator(".row").click()
    expect(page.locator(".heading")).to_contain_text("shared by bob")
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("Other fields")).not_to_have_value(re.compile("synced_from"))
