import re
from itertools import count

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memoryd.schemas.records import Record
from memoryd.transfer.formats.markdown import markdown_export
from tests.contents import exported, listed, load, parsed

AWKWARD = [
    *'\n\r\t #>,"[\\\x0b\x85\u2028\ufeffé',
    "```",
    "<!-- record {} -->",
    "-->",
    "&#10;",
    "&",
    "- tags: x",
    "# Project: ",
]
TEXTS = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=3), max_size=6
).map("".join)
LABELS = TEXTS.filter(str.strip)
FIELDS = st.fixed_dictionaries(
    {"content": LABELS},
    optional={
        **dict.fromkeys(("title", "phase", "status", "author", "sha"), TEXTS),
        **dict.fromkeys(("tags", "paths"), st.lists(LABELS, max_size=3)),
        "metadata": st.dictionaries(TEXTS, TEXTS | st.booleans() | st.none(), max_size=2),
        "priority": st.sampled_from([0, 3, "high"]),
        "pr_number": st.integers(0, 9),
        "pinned": st.booleans(),
        "archived_at": st.just("2026-01-02T03:04:05.000006Z"),
    },
)


def markdown(memory, **extent):
    lines = parsed(exported(memory, **extent))
    history = {line["id"]: [Record.model_validate(one) for one in line.get("history", [])] for line in lines}
    return "".join(markdown_export.write([Record.model_validate(line) for line in lines], history))


def by_id(memory, **extent):
    return {line["id"]: line for line in parsed(exported(memory, **extent))}


def test_any_records_come_back_whole_and_none_breaks_the_outline(memory, open_memory, tmp_path):
    other, numbers = open_memory(state_dir=tmp_path / "other"), count()

    @seed(6)
    @settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(FIELDS, st.lists(FIELDS, max_size=1)), min_size=1, max_size=3))
    def round_trip(records):
        project = f"p{next(numbers)}"
        ours = {"format_version": 1, "project": project, "version": 2}
        entries = [{**now, **ours, "id": f"{project}-{at}", "history": past} for at, (now, past) in enumerate(records)]
        assert load(memory, entries).imported == len(records)
        text = markdown(memory, project=project)

        report = load(other, text.encode())
        assert (report.errors, report.remarks) == ([], [])
        assert by_id(other, project=project) == by_id(memory, project=project)
        assert load(memory, text.encode(), on_conflict="replace").skipped == len(records)
        outline = [one.tag for one in MarkdownIt().parse(text) if one.type == "heading_open" and one.level == 0]
        assert (outline.count("h1"), outline.count("h5")) == (1, sum(bool(now.get("title")) for now, _ in records))

    round_trip()


def test_records_are_grouped_by_phase_kind_and_topic_whatever_their_order():
    base = {"version": 1, "user": "u", "project": "p", "created_at": "2026-01-01", "updated_at": "2026-01-01"}
    records = [
        Record(id="a", kind="fact", phase="build", tags=["db"], title="Pool", **base),
        Record(id="b", kind="decision", phase="build", content="Use WAL", **base),
        Record(id="c", kind="fact", content="Port 80", **base),
    ]
    text = "".join(markdown_export.write(records, {}))

    backwards = "".join(markdown_export.write(records[::-1], {}))
    assert re.sub('"export_order":.', "", text) == re.sub('"export_order":.', "", backwards)
    assert [line for line in text.split("\n") if line.startswith(("#", ">"))] == [
        "# Project: p (user u)",
        *("## No phase", "### Kind: fact", "#### No topic", "> Port 80"),
        *("## Phase: build", "### Kind: decision", "#### No topic", "> Use WAL"),
        *("### Kind: fact", "#### Topic: db", "##### Pool"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "field", "value"),
    [
        ("> 30 s", "> 60 s", "content", "60 s"),
        ("> 30 s", "> 30 s\n\nor less", "content", "30 s\n\nor less"),
        ("##### Timeout", "##### Limit", "title", "Limit"),
        ("### Kind: note", "### Kind: rule", "kind", "rule"),
        ("## No phase", "## Phase: build", "phase", "build"),
        ("- tags: net", "- tags: net, db", "tags", ["net", "db"]),
    ],
)
def test_an_edit_is_a_conflict_until_replace_makes_it_a_version(memory, old, new, field, value):
    record_id = memory.add("30 s", title="Timeout", tags=["net"]).id
    edited = markdown(memory).replace(old, new).encode()

    assert len(load(memory, edited).conflicts) == 1
    assert load(memory, edited, on_conflict="replace").updated == 1
    assert (memory.get(record_id).version, getattr(memory.get(record_id), field)) == (2, value)


@pytest.mark.parametrize(("old", "new"), [("Project: global", "Project: shop"), ("Topic: net", "Topic: db")])
def test_an_edit_that_changes_no_record_says_so(memory, old, new):
    memory.add("30 s", tags=["net"])

    report = load(memory, markdown(memory).replace(old, new).encode(), on_conflict="replace")

    assert (report.skipped, [new.split(":")[0] in one.reason for one in report.remarks]) == (1, [True])


def test_a_section_added_by_hand_joins_the_project_it_stands_in(memory):
    memory.add("old", project="shop")

    report = load(memory, (markdown(memory) + "\n## Mine\n\nnew\n").encode())

    assert (report.imported, report.skipped) == (1, 1)
    assert sorted(listed(memory, project="shop", include_global=False)) == ["new", "old"]


def test_a_heading_too_long_to_name_a_scope_names_none(memory):
    load(memory, f"<!-- memoryd export -->\n# Project: {' (user ' * 10_000})\ntext".encode())

    assert listed(memory) == ["text"]


def test_a_damaged_comment_costs_only_its_record(memory):
    load(memory, [{"content": "one"}, {"content": "two"}])

    report = load(memory, markdown(memory).replace('{"id"', "{id", 1).encode())

    assert ([error.line for error in report.errors], report.skipped, report.imported) == ([11], 1, 0)
