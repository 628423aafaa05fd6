import json
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from memoryd.capture.exchanges import Turn, exchanges_of

pytestmark = pytest.mark.browser


def test_an_empty_store_shows_how_to_connect_and_then_follows_the_agent(page, visit, agent, server):
    with page.expect_response(lambda response: "/v1/events?" in response.url):
        visit()
    expect(page.get_by_text("memoryd install claude-code")).to_be_visible()
    expect(page.get_by_text(f"{server.url}/mcp")).to_be_visible()

    agent.add("The first thing.", kind="fact")
    feed = page.get_by_role("region", name="Activity").get_by_role("listitem")
    expect(feed).to_contain_text(["The first thing."])
    agent.events.publish("skill_invoke", name="review")
    agent.add("The second thing.", kind="fact")
    expect(feed).to_contain_text(["The second thing.", "review", "The first thing."])
    expect(page.get_by_role("link", name="Records 2")).to_be_visible()


def test_the_overview_counts_and_offers_stale_research_for_a_recheck(page, visit, agent):
    month_ago = datetime.now(UTC) - timedelta(days=30)
    record_id = agent.add("The API allows 100 calls.", kind="research", created_at=month_ago).id
    agent.add_batch([{"content": text, "kind": "decision"} for text in ("One.", "Two.")])
    visit()
    expect(page.locator(".bars a")).to_have_text(["decision2", "research1"])
    expect(page.get_by_role("img", name="3 records created since")).to_be_visible()
    expect(page.get_by_role("region", name="Needs a re-check")).to_contain_text("The API allows 100 calls.")
    page.get_by_role("button", name="Still true").click()
    expect(page.get_by_role("link", name="Stale 0")).to_be_visible()
    assert not agent.get(record_id).stale


def test_the_agents_view_is_the_real_context_and_names_what_was_left_out(page, visit, agent):
    agent.add_batch([{"content": f"Deploy step {number} takes a while."} for number in range(7)])
    visit("context")
    page.get_by_label("task or question").fill("deploy")
    page.get_by_label("Budget").fill("200")
    context = agent.context("deploy", budget_tokens=200)
    rest = [record.content for record in agent.list().records if record.id not in context.record_ids]
    assert rest
    expect(page.get_by_text(f"{context.tokens} of 200 tokens")).to_be_visible()
    assert page.locator("pre").text_content() == context.text
    expect(page.get_by_role("region", name="Left out").get_by_role("link")).to_have_text(rest)


def test_a_session_is_a_timeline_that_grows_as_the_agent_works(page, visit, agent):
    session = agent.sessions.start(task="Retry uploads.", ticket="SHOP-1").session_id
    agent.sessions.iterate(session, summary="Found the timeout.", decisions=["Retry three times."])
    agent.sessions.phase(session, "building", summary="Ready to build.")
    visit("sessions")
    with page.expect_response(lambda response: "/v1/events?" in response.url):
        page.get_by_role("link", name="Retry uploads.").click()
    steps = page.locator(".timeline > li")
    so_far = ["Started", "Discovery", "Found the timeout.", "Retry three times.", "Ready to build.", "Building"]
    expect(steps).to_contain_text([*so_far, "Handoff so far"])
    agent.sessions.iterate(session, summary="Built it.")
    agent.sessions.finalize(session, changes_made="Added retry.py.")
    expect(steps).to_contain_text([*so_far, "Built it.", "Added retry.py."])
    expect(steps).to_have_count(8)


def test_a_captured_session_shows_its_exchanges_branch_and_files(page, visit, agent):
    first = Turn("codex", "monday", "Why do uploads retry?", "They no longer do.", ["src/upload.py"], "uploads")
    for fields in exchanges_of([first, first._replace(prompt="Add a test", reply="Added test_no_retry.")]):
        agent.upsert(**fields)
    agent.sessions.start(project="global")
    visit()
    page.get_by_role("link", name="Sessions 1").click()
    expect(page.locator(".row")).to_have_count(1)
    row = page.get_by_role("link", name="Why do uploads retry?")
    expect(row).to_contain_text("2 exchanges")
    expect(row).to_contain_text("codex")
    row.click()
    expect(page.locator(".timeline > li")).to_contain_text(["Started", "They no longer do.", "Added test_no_retry."])
    expect(page.get_by_role("region", name="Files edited")).to_contain_text("src/upload.py")


def test_a_preference_follows_the_turn_that_it_was_picked_up_from(page, visit, agent):
    first = Turn("codex", "monday", "Why do uploads retry?", "They no longer do.")
    before, after = exchanges_of([first, first._replace(prompt="Always sign commits", reply="I will from now on.")])
    turn = agent.upsert(**before).id
    agent.add("Always sign commits", kind="preference", author="user", session="monday")
    agent.upsert(**after)
    visit(f"sessions/{turn}")
    expect(page.locator(".timeline > li")).to_contain_text(["Started", "no longer", "from now on", "preference"])


def test_tasks_move_by_button_and_by_dragging_within_the_boards_rules(page, visit, agent, refusals):
    refusals.add(409)
    visit("board")
    page.get_by_label("New task").fill("Ship it")
    page.keyboard.press("Enter")
    card = page.get_by_role("listitem").filter(has_text="Ship it")
    corner = {"source_position": {"x": 5, "y": 5}}
    card.drag_to(page.get_by_role("region", name="Done"), **corner)
    expect(page.get_by_role("alert")).to_contain_text("A task moves forward one stage at a time.")
    card.drag_to(page.get_by_role("region", name="In progress"), **corner)
    for stage in ("Testing", "Verified"):
        expect(page.get_by_role("button", name=f"Move to {stage}")).to_be_focused()
        page.keyboard.press("Enter")
    page.get_by_label("Who or what checked it?").fill("ann")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Verified")).to_contain_text("Ship it")
    [task] = agent.tasks.board().columns["verified"]
    assert task.metadata == {"verified_by": "ann"}

    agent.tasks.add("Announce it", relations=[{"type": "blocked_by", "to": task.id}])
    expect(page.get_by_role("region", name="Backlog")).to_contain_text("blocked")


def test_a_guessed_encoding_is_shown_and_another_can_be_chosen(page, visit, agent):
    file = {"name": "plan.md", "mimeType": "text/markdown", "buffer": "Wdrożenie w piątek".encode("cp1250")}
    visit("data")
    page.get_by_label("Choose files").set_input_files(file)
    expect(page.get_by_text("is not UTF-8, so it was read as windows-1252")).to_be_visible()

    page.get_by_label("Encoding").select_option("windows-1250")
    page.get_by_label("If a record differs").select_option("replace")
    page.get_by_label("Choose files").set_input_files(file)

    expect(page.get_by_text("0 imported, 1 updated")).to_be_visible()
    assert [one.content for one in agent.list().records] == ["Wdrożenie w piątek"]


def test_a_dropped_file_is_imported_with_a_report_then_exported_and_cleared(page, visit, agent):
    agent.add("Shared.", project="global")
    visit("data")
    page.get_by_label("Put everything in this project").check()
    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'old.jsonl')); return data; }",
        '{"content": "One."}\n{"content": ""}\n{"content": "Two.", "project": "other"}\n',
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    report = page.get_by_role("region", name="Import").get_by_role("status")
    expect(report).to_contain_text("2 imported, 0 updated, 0 already here.")
    expect(report).to_contain_text("Line 2")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    exported = download.value.path()
    assert download.value.suggested_filename == "memory-shop.jsonl"
    assert [json.loads(line)["content"] for line in exported.read_text().splitlines()] == ["One.", "Two."]
    page.get_by_label("Choose files").set_input_files(exported)
    expect(report).to_contain_text("0 imported, 0 updated, 2 already here.")

    for name, suffix in (("markdown", ".md"), ("toon", ".toon")):
        page.get_by_label("Format").select_option(name)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert download.value.suggested_filename == f"memory-shop{suffix}"
        assert "Two." in download.value.path().read_text()

    page.get_by_role("button", name="Clear…").click()
    expect(page.get_by_role("dialog", name="Delete 2 records?")).to_be_visible()
    assert len(agent.list().records) == 3
    page.get_by_role("button", name="Delete 2 records").click()
    expect(page.get_by_text("Deleted 2 records.")).to_be_visible()
    assert [record.content for record in agent.list().records] == ["Shared."]
