from itertools import count, permutations

import pytest

from tests.contents import found, listed, load

pytestmark = pytest.mark.usefixtures("migrated")

VAULT = {
    "shop/cart.md": "# Cart\nKept in [[redis]], taxed by [[Tax rules|the rules]].\n\n- depends_on [[prices]] (daily)",
    "infra/redis.md": "Runs on port 6380.",
    "shop/0007.md": "---\ntitle: Tax rules\n---\nVAT is added last.",
    "money/Prices.md": "In cents. See [the cart](../shop/cart.md#top).",
}


def put(memory, path, text, **options):
    folder, _, name = f"/vault/{path}".rpartition("/")
    return load(memory, text.encode(), **{"name": name, "folder": folder} | options)


def links(memory, **filters):
    records = memory.list(**filters).records
    texts = {one.id: one.content for one in records}
    return {(one.source, link.type, texts.get(link.to)) for one in records for link in one.relations}


@pytest.mark.parametrize("options", [{}, {"folder": None}])
@pytest.mark.parametrize("order", [1, -1])
def test_links_reach_other_folders_and_titles_and_keep_their_type(memory, order, options):
    for result in ("imported", "skipped"):
        for path, text in list(VAULT.items())[::order]:
            report = put(memory, path, text, **options)
            assert getattr(report, result) == 1
            assert result == "imported" or report.remarks == []

    assert links(memory) == {
        ("cart.md", "links_to", "Runs on port 6380."),
        ("cart.md", "links_to", "VAT is added last.\n\ntitle: Tax rules"),
        ("cart.md", "depends_on", VAULT["money/Prices.md"]),
        ("Prices.md", "links_to", VAULT["shop/cart.md"].removeprefix("# Cart\n")),
    }


@pytest.mark.parametrize(("link", "meant"), [("[[plan]]", "Near"), ("[[far/plan]]", "Far")])
def test_of_two_files_of_one_name_the_right_one_is_linked_in_any_order(memory, link, meant):
    projects = count()
    for files in permutations({"near/a.md": link, "near/plan.md": "Near", "far/plan.md": "Far"}.items()):
        project = f"p{next(projects)}"
        for path, text in files:
            put(memory, path, text, project=project)

        assert links(memory, project=project) == {("a.md", "links_to", meant)}


@pytest.mark.parametrize(
    ("link", "type_"),
    [
        ("[[The cache]]", "links_to"),
        ("[[kv]]", "links_to"),
        ("[[CI/CD store]]", "links_to"),
        ("[[Café]]", "links_to"),
        ("See `mem:kv`.", "links_to"),
        ("| [[kv\\|store]] |", "links_to"),
        ("- See [[kv]]", "links_to"),
        ("Both it\nand [[kv]]", "links_to"),
        ("part_of:: [[kv]]", "part_of"),
        ("---\nrelated: [[kv]]\n---\ntext", "related"),
    ],
)
def test_each_way_of_writing_a_link(memory, link, type_):
    put(memory, "a/from.md", link)
    put(memory, "b/Cafe\u0301.md", "---\naliases: [kv, CI/CD store]\n---\n# The cache\nText")

    assert links(memory) == {("from.md", type_, "Text\n\naliases: kv, CI/CD store")}


def test_a_dangling_link_is_remarked_once_and_pictures_and_code_are_no_links(memory):
    report = put(memory, "a.md", "# A\n![[map.png]]\n```\n[[code]]\n```\n# B\n[[Lost]]\n# C\n[[Lost]] [[a]]")

    assert [(one.line, "[[Lost]]" in one.reason) for one in report.remarks] == [(6, True)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_note_that_supersedes_another_hides_all_of_it(memory, order):
    for path, text in [("old.md", "# Why\nCookies\n# How\nSigned"), ("new.md", "- supersedes [[old]]")][::order]:
        put(memory, path, text)

    assert (listed(memory), found(memory, "signed")) == (["- supersedes [[old]]"], [])
