import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_project_is_renamed_and_then_merged_with_the_count_shown_first(page, visit, agent):
    def stored():
        return {one.project: one.records for one in agent.projects().projects}

    agent.add("Carts live in Redis.")
    for project in ("shop", "till"):
        agent.upsert(content=f"The {project} has its own port.", kind="fact", key="port", project=project)
    visit("data")
    name = page.get_by_label("To the name")
    name.fill("global")
    name.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Every project reads global, so none can be given that name.")

    name.fill("acme/shop")
    name.press("Enter")
    expect(page.get_by_role("dialog", name="Rename shop to acme/shop?")).to_be_visible()
    assert stored() == {"shop": 2, "till": 1}
    page.get_by_role("button", name="Move 2 records").click()
    expect(page.locator(".scope").get_by_label("Project")).to_have_value("acme/shop")
    expect(page.get_by_label("Move", exact=True).get_by_role("option")).to_have_text(["acme/shop", "till"])

    page.get_by_label("Move", exact=True).select_option("till")
    name.fill("acme/shop")
    page.get_by_role("button", name="Merge…").click()
    expect(page.get_by_role("dialog", name="Merge till into acme/shop?")).to_contain_text("added to the key: 1 record.")
    page.get_by_role("button", name="Move 1 record").click()
    expect(page.get_by_text("Merged till into acme/shop: 1 record.")).to_be_visible()
    assert stored() == {"acme/shop": 3}
