import pytest
from playwright.sync_api import expect

from tests.api.test_uploads import BLOG, SHOP, bank_of, lines, under
from tests.api.web.browser.test_slow_replies import HOLD

pytestmark = pytest.mark.browser


@pytest.fixture
def on_disk(tmp_path):
    """Writes files under a folder of their own, and gives the first one's top."""

    def write(files):
        folder = tmp_path / f"drop-{len(list(tmp_path.glob('drop-*')))}"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        return folder / next(iter(files)).partition("/")[0]

    return write


@pytest.fixture
def drop(page, on_disk):
    """Drags from the desktop. A folder cannot be put into an event that a script makes."""

    def drag(files):
        page.locator(".drop").scroll_into_view_if_needed()
        box, browser = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(on_disk(files))], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data})
        browser.detach()

    return drag


@pytest.fixture
def reports(page):
    return page.locator(".import-report")


def test_folders_are_dropped_or_chosen_into_a_typed_project_or_their_own(page, visit, agent, drop, on_disk, reports):
    visit("data", project="")
    many = {f"src/{number}.json": "{}" for number in range(120)}  # a browser lists a hundred at a time
    drop(under("shop", SHOP | many | {".git/HEAD": "", "docs/adr/1.md": "Euros.", "AGENTS.md": "Be brief."}))
    expect(reports).to_contain_text(["5 imported, 0 updated, 0 already here.5 in shop."])
    expect(reports).to_contain_text(["drop it by itself to import it"])

    page.get_by_label("Into the project").fill("acme/blog ")
    page.get_by_label("Choose a folder").set_input_files(on_disk(BLOG))
    reports.get_by_role("link", name="acme/blog").click()
    expect(page.locator(".row")).to_have_count(4)
    assert [(one.project, one.records) for one in agent.projects().projects] == [("acme/blog", 4), ("shop", 5)]


def test_what_is_dropped_during_an_import_waits_its_turn_even_in_another_view(page, visit, agent, drop, reports):
    visit("data")
    page.evaluate(HOLD, "page/import")
    drop(SHOP)
    drop(BLOG)
    expect(reports).to_contain_text(["Importing…", "Waiting its turn"])
    page.get_by_role("link", name="Records").click()
    page.evaluate("release()")
    expect(page.locator(".row")).to_have_count(7)
    page.go_back()
    expect(reports).to_contain_text(["4 imported", "both are kept. To update those instead, choose “Take the file’s”."])


def test_a_bank_that_resembles_an_earlier_one_waits_for_an_answer(page, visit, agent, drop, reports):
    def goals():
        return sorted(
            (one.project, one.content) for one in agent.list(all_projects=True).records if "site" in one.content
        )

    visit("data")
    drop(bank_of("bakery"))
    expect(reports).to_contain_text(["4 imported"])
    drop(bank_of("patisserie"))
    page.get_by_role("button", name="Yes, update it").click()
    expect(reports).to_contain_text(["0 imported, 1 updated"])

    drop(bank_of("clinic"))
    expect(reports).to_contain_text(["such as “A site for a patisserie.”"])
    page.get_by_label("Into the project").fill("clinic")
    page.get_by_role("button", name="No, keep both").click()
    expect(reports).to_contain_text(["4 in clinic."])
    assert goals() == [("clinic", "A site for a clinic."), ("shop", "A site for a patisserie.")]


def test_a_project_name_that_is_too_long_is_refused_in_the_pages_words(page, visit, drop, reports, refusals):
    refusals.add(422)
    visit("data")
    page.get_by_label("Into the project").fill("x" * 201)
    drop(SHOP)
    expect(reports).to_contain_text(["The project’s name should have at most 200 characters"])


def test_an_export_of_all_projects_is_gathered_into_one_only_on_request(page, visit, agent, drop, reports):
    agent.add_batch([{"content": "Of the shop."}, {"content": "Of the blog.", "project": "blog"}])
    with agent.export() as file:
        export = {"all.jsonl": file.read().decode()}
    visit("data")
    drop(export)
    expect(reports).to_contain_text(["0 imported, 0 updated, 2 already here.1 in blog, 1 in shop."])
    page.get_by_label("Put everything in this project").check()
    drop(export)
    expect(reports).to_contain_text(["1 imported, 0 updated, 1 already here.2 in shop."])


def test_a_preview_and_a_conflict_are_told_in_the_pages_words(page, visit, agent, drop, reports):
    visit("data")
    page.get_by_label("Only report what would happen").check()
    drop({"facts.jsonl": lines({"id": "a", "content": "Ship on Fridays."})})
    expect(reports).to_contain_text(["1 would be imported, 0 would be updated"])
    assert agent.list().records == []
    page.get_by_label("Into the project").fill("till")
    page.get_by_role("button", name="Import it").click()
    expect(reports).to_contain_text(["1 imported, 0 updated, 0 already here.1 in till."])

    agent.patch(agent.list(project="till").records[0].id, content="Ship on Mondays.")
    drop({"facts.jsonl": lines({"id": "a", "content": "Ship daily."})})
    expect(reports).to_contain_text(["Choose “Take the file’s” to make"])
    expect(reports).not_to_contain_text(["on_conflict"])
