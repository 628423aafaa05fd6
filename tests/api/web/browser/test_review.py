from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from memoryd import Client, Memory
from memoryd.capture.exchanges import Turn, exchanges_of
from memoryd.capture.given import given_entry
from tests.api.web.browser.test_tending import delete_selected
from tests.processes import running_server

pytestmark = pytest.mark.browser

THIRTY, SIXTY = "The upload timeout is 30 seconds.", "The upload timeout is 60 seconds."
FROM_A_PROMPT = {"kind": "preference", "author": "user", "session": "monday"}


def press(page, text, button):
    page.locator(".review li").filter(has_text=text).get_by_role("button", name=button).first.click()


def finish(page):
    page.get_by_role("button", name="Do it now").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()


def keep_turn(agent, *given):
    [fields] = exchanges_of([Turn("codex", "monday", "Why do uploads retry?", "They no longer do.", ["upload.py"])])
    return agent.upsert(**fields, metadata={"given": list(given)}).id


def test_each_item_is_settled_with_one_press_and_stays_settled(page, visit, agent):
    month_ago = datetime.now(UTC) - timedelta(days=30)
    for text in ("Be <b>brief</b>.", "Sign commits."):
        agent.add(text, **FROM_A_PROMPT)
    for text in (THIRTY, SIXTY, "Bob lives in Berlin.", "Bob moved from Berlin to Lisbon."):
        agent.add(text, kind="fact")
    for text in ("Stripe allows 100 calls.", "Vite needs Node."):
        agent.add(text, kind="research", created_at=month_ago)
    note = agent.add("Carts expire.", paths=["cart.py", "gone.py"]).id
    keep_turn(agent, given_entry(note, version=1, on="start", gone=["gone.py"]))
    visit()
    page.get_by_role("link", name="Review 7").click()

    press(page, "Be <b>brief</b>.", "Keep")
    press(page, "Sign commits.", "Forget")
    press(page, "Berlin", "Both are right")
    page.get_by_role("group", name="Newer").filter(has_text=SIXTY).get_by_role("button").click()
    press(page, "gone.py", "Keep without the file")
    press(page, "Stripe", "Still true")
    press(page, "Vite", "Archive")
    finish(page)

    expect(page.get_by_role("link", name="Review", exact=True)).to_be_visible()
    assert {one.content for one in agent.list(term="long", include_stale=False).records} == {
        *("Be <b>brief</b>.", SIXTY, "Bob lives in Berlin.", "Bob moved from Berlin to Lisbon."),
        *("Stripe allows 100 calls.", "Carts expire."),
    }
    assert [one.content for one in agent.list(archived=True).records] == ["Vite needs Node."]
    assert agent.get(note).paths == ["cart.py"]


def test_the_keyboard_goes_from_item_to_item_and_a_choice_can_be_undone(page, visit, agent):
    for text in ("Be brief.", "Sign commits."):
        agent.add(text, **FROM_A_PROMPT)
    visit("review")
    items = page.locator(".review li")
    items.first.get_by_role("button", name="Forget").press("Enter")

    expect(items).to_have_count(1)
    expect(items.get_by_role("button", name="Keep")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(items).to_contain_text(["Sign commits.", "Be brief."])
    assert agent.review().counts.preferences == 2


@pytest.mark.parametrize("choice", ["Forget", "Both are right"])
def test_a_record_that_changed_while_a_choice_waited_is_spared(page, visit, agent, refusals, choice):
    refusals.add(409)
    fields = FROM_A_PROMPT if choice == "Forget" else {"kind": "fact"}
    *_, newer = (agent.add(text, **fields).id for text in (THIRTY, SIXTY))
    visit("review")
    press(page, SIXTY, choice)
    edited = agent.patch(newer, tags=["uploads"])
    page.get_by_role("button", name="Do it now").click()
    expect(page.get_by_role("alert")).to_contain_text("skipped (changed in the meantime).")
    assert agent.get(newer) == edited


def test_a_record_that_is_about_to_be_deleted_is_not_offered_for_review(page, visit, agent):
    agent.add("Be brief.", **FROM_A_PROMPT)
    visit("records")
    page.get_by_label("Select all shown").click()
    delete_selected(page)
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_text("That was the last one")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".review li")).to_contain_text(["Be brief."])


def test_a_sync_conflict_is_settled_for_the_other_edit_but_not_by_a_read_only_key(page, tmp_path, refusals):
    refusals.add(401)
    ann, bob = (Memory(state_dir=tmp_path / name, project="shop", background=False) for name in ("ann", "bob"))
    with ann, bob:
        record_id = ann.add("Uploads time out.").id
        for store, text in ((ann, None), (bob, None), (ann, THIRTY), (bob, SIXTY), (ann, None)):
            if text:
                store.patch(record_id, content=text)
            if text != THIRTY:
                store.sync_folder(tmp_path / "folder")
        keys = [ann.keys.create(user="default", read_only=read_only).key for read_only in (True, False)]

    def sign_in(key):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("group", name="In use")).to_contain_text(SIXTY)

    with running_server(state_dir=tmp_path / "ann") as server, Client(server.url, api_key=keys[1]) as client:
        page.goto(f"{server.url}/#/review")
        sign_in(keys[0])
        expect(page.locator(".review button")).to_have_count(0)
        page.get_by_role("button", name="Forget key").click()
        sign_in(keys[1])
        press(page, THIRTY, "Use this instead")
        finish(page)
        assert client.get(record_id).content == THIRTY
        page.goto("about:blank")


def test_a_turn_shows_what_it_was_given_and_what_has_become_of_each(page, visit, agent):
    texts = ("Never push to main.", THIRTY, "Carts expire.", "Mail is queued.", "Logs go to Loki.")
    retagged, changed, deleted, archived, replaced = ids = [agent.add(text).id for text in texts]
    turn = keep_turn(agent, *(given_entry(one, version=1, on="start", gone=()) for one in ids), None, {"id": 5})
    agent.patch(retagged, tags=["git"])
    agent.patch(changed, content=SIXTY)
    agent.delete(deleted)
    agent.archive(archived)
    agent.add("Logs go to files.", relations=[{"type": "supersedes", "to": replaced}])
    visit(f"sessions/{turn}")

    expect(page.locator(".turn blockquote")).to_have_text("Why do uploads retry?")
    expect(page.locator(".turn code")).to_have_text("upload.py")
    page.get_by_text("Given 5 memories, 4 outdated").click()
    expect(page.locator(".given li")).to_have_text(
        [
            "note Never push to main.",
            f"note {THIRTY} changed since",
            "A record that has been deleted, or was not imported",
            "note Mail is queued. archived since",
            "note Logs go to Loki. replaced since",
        ]
    )
    page.get_by_role("link", name=THIRTY).click()
    expect(page.get_by_role("article")).to_contain_text(SIXTY)


def test_a_session_shows_its_artifacts_feedback_and_score(page, visit, agent):
    session = agent.sessions.start("Stop the double charges").session_id
    agent.sessions.iterate(session, summary="Found the retry.")
    agent.sessions.phase(session, to="planning", artifacts=["docs/findings.md"])
    agent.sessions.phase(session, to="planning", summary="Planned.", artifacts=["docs/plan.md"])
    agent.sessions.finalize(session, changes_made="Dropped the retry.", feedback="Needed two tries.", score=0)
    visit(f"sessions/{session}")

    for name in ("docs/findings.md", "docs/plan.md"):
        expect(page.get_by_role("region", name="Timeline")).to_contain_text(name)
    for text in ("Score 0", "Dropped the retry.", "Needed two tries."):
        expect(page.get_by_role("region", name="Outcome")).to_contain_text(text)
