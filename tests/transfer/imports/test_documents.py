from itertools import count

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.contents import listed, load

pytestmark = pytest.mark.usefixtures("migrated")

QUEUE, CACHE, PORT = "Use one queue for all jobs", "Cache prices for an hour", "Serve on port 80"


def log(*entries, top="Log"):
    return "".join([f"# {top}\n", *(f"## Decision\n{one}\n" for one in entries)]).encode()


def counts(report):
    return report.imported, report.updated, report.skipped


@pytest.mark.parametrize("where", [{"name": "log.md", "folder": "/a"}, {"name": "log.md"}, {}])
@pytest.mark.parametrize(
    ("after", "expected"),
    [
        pytest.param(log("New", QUEUE, CACHE, PORT), (1, 0, 3), id="inserted"),
        pytest.param(log(CACHE, PORT), (0, 0, 2), id="removed"),
        pytest.param(log(PORT, QUEUE, CACHE), (0, 0, 3), id="moved"),
        pytest.param(log(QUEUE, "Rewritten", PORT), (0, 1, 2), id="rewritten"),
        pytest.param(log("New", QUEUE, CACHE + " or two", PORT), (1, 1, 2), id="inserted and edited"),
        pytest.param(log(QUEUE, CACHE, PORT, top="Diary"), (0, 3, 0), id="retitled"),
    ],
)
def test_an_edit_among_repeated_headings_touches_only_what_changed(memory, where, after, expected):
    load(memory, log(QUEUE, CACHE, PORT), **where)

    report = load(memory, after, **where)

    assert counts(report) == expected
    assert len(report.remarks) == (sum(expected) < 3 or (b"Rewritten" in after and list(where) == ["name"]))
    assert counts(load(memory, after, **where)) == (0, 0, sum(expected))


@pytest.mark.parametrize(
    "places", [[{"name": "log.md", "folder": one} for one in "ab"], [{"name": f"{one}/log.md"} for one in "ab"]]
)
def test_two_banks_with_the_same_file_and_headings_stay_apart(memory, places):
    for _ in range(2):
        for text, where in zip((QUEUE, CACHE), places, strict=True):
            assert load(memory, log(text), **where).updated == 0

    assert counts(load(memory, log(PORT), **places[1])) == (0, 1, 0)
    assert sorted(listed(memory)) == [PORT, QUEUE]


def test_files_with_no_name_or_nearly_the_same_name_stay_apart(memory):
    for text, name in ((QUEUE, None), (CACHE, None), (PORT, "a-b.md"), ("Last", "a_b.md")):
        assert counts(load(memory, f"- {text}".encode(), name=name)) == (1, 0, 0)


def test_a_path_gives_its_name_and_folder(memory, tmp_path):
    for text, expected in ((QUEUE, (1, 0, 0)), ("Rewritten\n# More", (1, 1, 0))):
        (tmp_path / "log.md").write_bytes(log(text))
        assert counts(memory.import_(tmp_path / "log.md")) == expected
    assert {one.source for one in memory.list().records} == {"log.md"}


def test_a_similar_bank_shares_what_is_the_same_and_hides_nothing(memory):
    first, second = log(QUEUE, CACHE, PORT), log(QUEUE, CACHE, PORT + "80")
    load(memory, first, name="log.md", folder="/a")

    assert counts(load(memory, first, name="log.md", folder="/moved")) == (0, 0, 3)
    assert counts(load(memory, second, name="log.md", folder="/b")) == (1, 0, 2)
    for data, folder in ((first, "/a"), (second, "/b")):
        assert counts(load(memory, data, name="log.md", folder=folder)) == (0, 0, 3)
    assert counts(load(memory, log(QUEUE, CACHE, PORT + "81"), name="log.md", folder="/b")) == (0, 1, 2)
    assert sorted(listed(memory)) == [CACHE, PORT, PORT + "81", QUEUE]


def test_a_file_sent_without_its_folder_updates_the_one_that_it_resembles(memory):
    load(memory, log(QUEUE, CACHE, PORT), name="log.md", folder="/a")

    assert counts(load(memory, log(QUEUE, CACHE, PORT + "80"), name="log.md")) == (0, 1, 2)


def test_links_by_a_topics_name_reach_it_in_any_order(memory):
    def topic(name, text):
        return f"---\nname: {name}\ntype: feedback\n---\n{text}".encode()

    files = {"feedback_a.md": topic("tabs", "[[spaces]] [[tabs]]"), "feedback_b.md": topic("spaces", "[[tabs]]")}
    load(memory, files["feedback_a.md"], name="feedback_a.md")
    load(memory, files["feedback_b.md"], name="feedback_b.md", dry_run=True)
    assert memory.list().records[0].version == 1
    load(memory, files["feedback_b.md"], name="feedback_b.md")

    spaces, tabs = memory.list().records
    assert ([one.to for one in tabs.relations], [one.to for one in spaces.relations]) == ([spaces.id], [tabs.id])
    assert [counts(load(memory, data, name=name)) for name, data in files.items()] == [(0, 0, 1)] * 2


@pytest.mark.parametrize("change", [{"content": "Mine", "title": "Renamed"}, {"kind": "rule"}, {"metadata": {}}])
def test_a_section_edited_here_is_a_conflict_and_no_second_record(memory, change):
    load(memory, log(QUEUE, CACHE), name="log.md")
    edited = memory.patch(memory.list().records[-1].id, **change)

    report = load(memory, log(QUEUE, CACHE), name="log.md")

    assert (counts(report), [one.id for one in report.conflicts]) == ((0, 0, 1), [edited.id])


def test_after_any_edits_every_section_is_stored_and_a_repeat_changes_nothing(memory):
    projects, section = count(), st.tuples(st.sampled_from("AB"), st.sampled_from([QUEUE, QUEUE + "!", CACHE, ""]))

    @seed(6)
    @settings(max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.lists(section, min_size=1, max_size=5), min_size=2, max_size=3))
    def holds(editions):
        project = f"p{next(projects)}"
        for sections in editions:
            data = "".join(f"# {title}\n{text}\n" for title, text in sections).encode()
            load(memory, data, name="a.md", project=project)
            assert counts(load(memory, data, name="a.md", project=project)) == (0, 0, len(sections))
            assert set(sections) <= {(one.title, one.content) for one in memory.list(project=project).records}

    holds()


@pytest.mark.parametrize("name", ["progress.md", None])
@pytest.mark.parametrize(
    "template",
    [
        "# Progress\n## Done\n- {}\n## Next\n- Nothing",
        "# Progress\nThis file tracks what works and what is left to build in the project.\n## Done\n{} works",
        "# Progress\n## Done\nThe {0} is built and has tests\n## Next\nMake the {0} faster than it is",
    ],
)
def test_two_projects_files_with_no_folder_are_both_kept(memory, template, name):
    shop, blog = (template.format(one).encode() for one in ("cart", "feed"))
    load(memory, shop, name=name)

    report = load(memory, blog, name=name)

    assert (report.updated, len(report.remarks)) == (0, bool(name))
    assert [load(memory, one, name=name).skipped for one in (shop, blog)] == [report.imported] * 2


@pytest.mark.parametrize("rest", ["## Next\nNone yet\n## Issues\nNone", "## Stage\nBeta\n## Health\nGreen"])
def test_sections_that_say_little_do_not_make_two_files_one(memory, rest):
    for done in ("The cart page shipped", "OAuth login for phones"):
        report = load(memory, f"## Done\n{done}\n{rest}".encode(), name="progress.md")

    assert (report.imported, report.updated) == (3, 0)


def test_replace_takes_a_rewritten_file_with_no_folder_for_the_same_file(memory):
    load(memory, log(QUEUE), name="log.md")

    assert counts(load(memory, log(CACHE), name="log.md", on_conflict="replace")) == (0, 1, 0)
