import pytest
from playwright.sync_api import expect

from memoryd import Client

pytestmark = pytest.mark.browser


@pytest.fixture
def administrator(locked_server):
    with Client(locked_server.url, api_key=locked_server.http.headers["Authorization"].split()[1]) as client:
        yield client


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Forget key")).to_be_visible()


def test_forgetting_the_key_signs_out_every_tab(page, locked_server, administrator, user, refusals):
    refusals.add(401)
    key = administrator.keys.create(user=user).key
    with page.context.new_page() as second:
        for one in (page, second):
            sign_in(one, locked_server.url, key)
        second.get_by_role("button", name="Forget key").click()
        for one in (page, second):
            expect(one.get_by_label("API key")).to_be_visible()
            assert one.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_projects_key_sees_its_new_task_and_cannot_move_a_global_one(
    page, locked_server, administrator, user, refusals
):
    refusals.add(401)
    administrator.tasks.add("Of every project", user=user)
    tasks = [{"kind": "task", "title": f"Task {number}", "user": user, "project": "shop"} for number in range(35)]
    administrator.add_batch(tasks + [one | {"title": f"Busy {one['title']}", "status": "in_progress"} for one in tasks])
    sign_in(page, f"{locked_server.url}/#/board", administrator.keys.create(user=user, project="shop").key)
    shared = page.get_by_role("listitem").filter(has_text="Of every project")
    expect(shared).to_have_attribute("draggable", "false")
    expect(shared.get_by_role("button")).to_have_count(0)

    page.get_by_label("New task").fill("The newest")
    page.keyboard.press("Enter")
    first = page.get_by_role("region", name="Backlog").get_by_role("listitem").first
    expect(first).to_contain_text("The newest")
    first.get_by_role("button", name="Move to In progress").click()
    expect(page.get_by_role("region", name="In progress").get_by_role("listitem").first).to_contain_text("The newest")
    expect(page.get_by_text("The newest")).to_have_count(1)
    page.evaluate("sessionStorage.clear()")


def test_a_read_only_key_gets_no_form_even_at_its_address(page, locked_server, administrator, user, refusals):
    refusals.add(401)
    sign_in(page, f"{locked_server.url}/#/new", administrator.keys.create(user=user, read_only=True).key)
    expect(page.get_by_role("main")).to_contain_text("This key can only read")
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()
