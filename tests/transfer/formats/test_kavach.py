import gzip
import io

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from memoryd.transfer.formats.detection import FORMATS, format_of
from memoryd.transfer.formats.entries import validated
from memoryd.transfer.formats.source import Source
from tests.contents import exported, found, load, parsed
from tests.transfer.formats.test_toon import as_toon

DECISIONS = """\
# What we settled

DECISION:kettle
  date: 2026-03-02
  status: approved
  title: Buy a steel kettle
  author: ana
  tags: kitchen, tea
  options[5]
    1. Glass
    2. Steel: heavy
  effects[]:
    + Lasts
    - Dents
  prices[2]{shop,note}
    corner,cheap, far
  rationale: Ratio 2:1 in favour
  supersedes: pot

DECISION:pot
  updated: when we know
  title: Use the pot
"""
BOARD = """\
KANBAN:active
  project: shop
  updated: 2026-03-04

[BACKLOG]

[IN_PROGRESS]
TASK:spout
  title: Weld the spout
  assignee: bo
  priority: P1
  depends_on: lid

[VERIFIED]
TASK:lid
  title: Fit the lid
  verified_by: ana
"""


def stored(memory):
    return parsed(exported(memory))


def some(record, *names):
    return tuple(record.get(name) for name in names)


def test_an_entry_becomes_a_record_of_its_folder_s_project(memory):
    report = load(memory, DECISIONS.encode(), name="bank/decisions/shop/all.toon")

    kettle, pot = stored(memory)
    assert (report.format, report.errors) == ("block-toon", [])
    assert some(kettle, "kind", "project", "key", "title") == ("decision", "shop", "kettle", "Buy a steel kettle")
    assert some(kettle, "status", "author", "tags") == ("approved", "ana", ["kitchen", "tea"])
    assert some(kettle, "created_at", "relations") == (
        "2026-03-02T00:00:00Z",
        [{"type": "supersedes", "to": pot["id"]}],
    )
    assert some(kettle["metadata"], "options", "prices", "rationale", "comments") == (
        ["Glass", "Steel: heavy"],
        [{"shop": "corner", "note": "cheap, far"}],
        "Ratio 2:1 in favour",
        ["# What we settled"],
    )
    assert "effects[]:\n  + Lasts\n  - Dents" in kettle["content"]
    assert pot["content"] == "updated: when we know"
    assert found(memory, "glass", project="shop") == [kettle["content"]]


def test_a_second_import_adds_nothing_and_an_edit_updates_one_record(memory):
    load(memory, DECISIONS.encode())
    edited = DECISIONS.replace("Dents", "Rusts").replace("DECISION:pot", "DECISION:cup\n  title: Cup\nDECISION:pot")

    assert load(memory, DECISIONS.encode()).skipped == 2
    report = load(memory, edited.encode())
    assert (report.imported, report.updated, report.skipped) == (1, 1, 1)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(DECISIONS.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(DECISIONS.replace("\n", " \n\n").encode("utf-8-sig"), id="blank lines"),
        pytest.param(gzip.compress(DECISIONS.rstrip().encode()), id="gzip"),
        pytest.param(DECISIONS.replace("title:", "Title:").replace("date:", "DATE:").encode(), id="letter case"),
        pytest.param(DECISIONS.replace("DECISION:", "DECISION: ").encode(), id="a space before the id"),
    ],
)
def test_however_it_was_saved_it_says_the_same(memory, data):
    load(memory, DECISIONS.encode())

    assert load(memory, data).skipped == 2


@pytest.mark.parametrize(
    ("name", "header", "kind", "project"),
    [
        ("patterns/global/a.toon", "STYLE:x", "pattern", "global"),
        ("proposals/research/a.toon", "IDEA:x", "proposal", "research"),
        ("C:\\bank\\roadmaps\\shop\\a.toon", "MILESTONE:x", "roadmap", "shop"),
        ("graph/shop/a.toon", "SERVICE:x", "entity", "shop"),
        ("research/shop/a.toon", "FACT:x", "research", "shop"),
        ("decisions/shop/a.toon", "FACT:x", "fact", "shop"),
        ("decisions/shop/a.toon", "[META]", "document", "shop"),
        ("STM/a.toon", "[TASK]", "note", "global"),
        ("STM/projects/shop/a.toon", "SESSION:x", "note", "shop"),
        ("GOVERNANCE.toon", "[LOCK]", "rule", "global"),
        ("a.toon", "[RESEARCH:TOPICS]", "document", "here"),
        ("a.toon", "[PATTERNS]", "document", "here"),
        (None, "DECISION:x", "decision", "here"),
    ],
)
def test_the_kind_goes_by_block_and_folder(memory, name, header, kind, project):
    load(memory, f"{header}\n  why: because".encode(), name=name, default_project="here")

    assert [some(one, "kind", "project") for one in stored(memory)] == [(kind, project)]


@pytest.mark.parametrize(
    ("lines", "expires_at", "pinned"),
    [
        ("ttl: 3d", "2026-03-07T00:00:00Z", None),
        ("ttl: 3d\n  expires: 2026-04-01", "2026-04-01T00:00:00Z", None),
        ("ttl: permanent", None, True),
    ],
)
def test_a_finding_keeps_its_lifetime(memory, lines, expires_at, pinned):
    text = f"FACT:boil\n  category: config\n  verified: 2026-03-04\n  {lines}\n  src: https://a.example\n  val: At: 100"
    load(memory, text.encode())

    [one] = stored(memory)
    assert some(one, "kind", "category", "expires_at", "pinned") == ("research", "config", expires_at, pinned)
    assert some(one, "verified_at", "links") == ("2026-03-04T00:00:00Z", [{"url": "https://a.example"}])
    assert one["content"].startswith("At: 100")


def test_a_board_s_sections_are_its_stages(memory):
    load(memory, BOARD.encode())

    _, spout, lid = stored(memory)
    assert some(spout, "kind", "project", "status", "assignee", "priority") == ("task", "shop", "in_progress", "bo", 1)
    assert spout["relations"] == [{"type": "blocked_by", "to": lid["id"]}]
    assert (lid["status"], lid["metadata"]["verified_by"]) == ("verified", "ana")


def test_cards_are_tasks(memory):
    rows = (
        "P0-1,done,Boil, pour, drink,high,task,passed,0,1,2\nP0-2,blocked,Wash up,low\nPHASE_1_CARDS\nP1-1,testing,Dry"
    )
    load(memory, f"KANBAN:shop\nupdated: 2026-03-04\n\nPHASE_0_CARDS\n{rows}".encode())

    _, *tasks = stored(memory)
    assert [some(one, "key", "status", "title", "priority", "phase") for one in tasks] == [
        ("P0-1", "done", "Boil, pour, drink", "high", "0"),
        ("P0-2", "backlog", "Wash up", "low", "0"),
        ("P1-1", "testing", "Dry", None, "1"),
    ]
    assert some(tasks[0]["metadata"], "type", "verification", "counts") == ("task", "passed", "0,1,2")
    assert tasks[1]["metadata"]["original_status"] == "blocked"


def test_what_kavach_s_own_writer_saves(memory):
    load(
        memory, b"[DECISION]\ntitle: Steel\n_value: kettle\noptions[]:\n  - Glass\n\n[DECISION]\n_value: pot\nwhy: old"
    )

    assert [some(one, "kind", "key", "title", "content") for one in stored(memory)] == [
        ("decision", "kettle", "Steel", "options[]:\n  - Glass"),
        ("decision", "pot", "pot", "why: old"),
    ]


def test_governance_is_rules(memory):
    text = "RULES[9]{name,description}\n  quiet,No noise, ever\n  tidy,Wash up\n"
    text += "[HOUSE]\nNO_SHOES: indoors\n[TTL:ALL]\na: 7d"
    load(memory, text.encode(), name="GOVERNANCE.toon")

    assert [some(one, "kind", "title", "content") for one in stored(memory)] == [
        ("rule", "quiet", "description: No noise, ever"),
        ("rule", "tidy", "description: Wash up"),
        ("rule", "HOUSE", "NO_SHOES: indoors"),
        ("rule", "TTL:ALL", "a: 7d"),
    ]


def test_a_table_of_edges_relates_its_nodes(memory):
    text = "NODES[2]{id,type}\n  api,service\n  db,store\nEDGES[1]{from,to,relation}\n  api,db,reads"
    load(memory, text.encode(), name="graph/shop/graph.toon")

    api, db, _ = stored(memory)
    assert api["relations"] == [{"type": "reads", "to": db["id"]}]


@pytest.mark.parametrize("path", ["decisions/shop/{}.toon", "{}/notes.toon"])
def test_repeated_headings_and_ids_overwrite_nothing(memory, path):
    for name in "ab":
        text = f"[RULES:ALL]\nof: {name}\nDECISION:{name}\n  say: one\nDECISION:{name}\n  say: two"
        report = load(memory, text.encode(), name=path.format(name))
        assert (report.imported, report.conflicts) == (3, [])


def test_an_ambiguous_date_costs_only_its_entry(memory):
    report = load(memory, DECISIONS.replace("2026-03-02", "03/04/2026").encode())

    assert (report.imported, report.errors[0].line) == (1, 3)
    assert "ambiguous" in report.errors[0].reason


def test_a_bank_converts_to_public_toon(memory, open_memory, tmp_path):
    load(memory, (DECISIONS + BOARD).encode())
    other = open_memory(state_dir=tmp_path / "other")

    assert load(other, as_toon(memory), name="research/shop/default.toon").format == "toon"
    assert exported(other) == exported(memory)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (None, "[core]\nbare = false"),
        (None, "# Notes\n\n[TOC]\n\nSome prose, and more"),
        ("a.md", "TODO:later\n  why: busy"),
        ("a.toon", "NOTES[1]{id,text}:\n  1,one"),
        ("a.toon", "OWNER:\n  name: ana\ntext: one"),
        ("a.toon", "notes[9000]{id,text}:\n" + "  1,one\n" * 9000),
    ],
    ids=range(6),
)
def test_other_text_is_not_mistaken_for_it(name, text):
    assert not FORMATS["block-toon"].recognises(Source(io.BytesIO(text.encode()), name))


LINES = st.sampled_from(
    [
        *("DECISION:@", "TASK:@", "fact:@", "KANBAN:@", "[@]", "[A:@]", "[DONE]", "[DECISION]", "NAME", "RULE: @"),
        *("# @", "@", "title: @", "_value: @", "status: @", "tags: @", "val: @", "date: @", "ttl: @", "id: @"),
        *("@: @", "@[2]", "@[]: @", "@[1]{@,@}", "ROWS[1]{a,a}", "ROWS[2]{id,title}", "@,@", "@,@,@,high,@", ","),
        *("PHASE_1_CARDS", "- @", "depends_on: @", "comments: @", "block: @", "priority: @", "project: @", "@:"),
    ]
)


@seed(1)
@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(["", "", "  ", "    ", "\t"]), LINES), min_size=1, max_size=10))
def test_no_word_of_any_file_is_lost(lines):
    pieces = "\n".join(["FIRST:entry", *map("".join, lines)]).split("@")
    words = [f"w{index}x" for index in range(len(pieces) - 1)]
    text = "".join(piece + word for piece, word in zip(pieces, [*words, ""], strict=True))
    source = Source(io.BytesIO(text.encode()), "a.toon")

    entries = [validated(one.fields) for one in format_of(source, None).read(source)]
    kept = "".join(entry.model_dump_json(exclude={"id"}) for entry in entries)
    assert [word for word in words if word not in kept] == []
    assert len({entry.id for entry in entries}) == len(entries)
