import gzip
import json
import re
from itertools import count

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.transfer.formats.markdown import outline
from tests.contents import exported, load, parsed

BANK = """\
Kept by the café team.

# Progress

## Done
- Search

```sh
# not a heading
```

---

Left to do
----------
Ranking, then tests.
---

### [2025-03-04 09:30] Empty
"""
TOPIC = """\
---
name: retry-rules
description: Retry twice, as agreed in PR #12: never more
metadata:
  type: feedback
  originSessionId: s-1
  modified: 2025-03-04T09:30:00.000Z
---

## Why
See [[queue-limits]], but not `[[this]]`.
"""
MEMORIES = """\
# Memories

## Patterns

### mem-1741080600-0a1b
> Handlers are pure.
> # They take a clock.
<!-- tags: style, api | created: 2025-03-04 | by: kim -->

## Decisions
Written by hand.

### mem-1741080600-0a1b
> One queue.
and no broker
<!-- tags:  | created: 2025-06-01 -->

## Fixes
"""
ITERATION = """\
## Iteration 4 (building)

**Time**: 2025-03-04 09:30
**Progress**: Yes | Tokens: 1,200 | Cost: $0.0300

### Tasks Completed
- index
- rank

### Tasks Blocked
- None

### Error
Timed out
"""
PHASE = (
    "# Planning Phase Memory\n\n**Completed**: 2025-03-04 09:30\n**Iterations**: 3\n\n## Key Decisions\n- One queue\n"
)
HANDOFF = "# Session Handoff Memory\n\n**Session ID**: s-1\n**Phase**: building\n**Iteration**: 4\n\n"
HANDOFF += "## Task In Progress\nrank\n"
TIME = "2025-03-04T09:30:00Z"


def records(memory, *names, **extent):
    return [tuple(map(line.get, names)) for line in parsed(exported(memory, **extent))]


def test_a_bank_gives_a_document_for_each_section(memory):
    load(memory, BANK.encode(), name="progress.md")

    assert records(memory, "title", "content") == [
        ("progress", "Kept by the café team."),
        ("Progress > Done", "- Search\n\n```sh\n# not a heading\n```"),
        ("Progress > Left to do", "Ranking, then tests."),
        ("Progress > Left to do > [2025-03-04 09:30] Empty", None),
    ]
    assert records(memory, "kind", "source", "created_at")[-1] == ("document", "progress.md", TIME)


@pytest.mark.parametrize(
    ("text", "is_dated"),
    [
        ("## Decision\n* [2025-03-04 09:30:00] - One queue", True),
        ("## Status\nGreen\n\n*Last updated: 2025-03-04 09:30*", True),
        ("## 2025-03-04T10:30+01:00\n### Why\nSpeed", True),
        ("---\ndate: 2025-03-04 09:30\n---\ntext", True),
        ("## Launch (2999-03-04)\nSoon", False),
        ("## 2025-13-45\nNo such day", False),
    ],
)
def test_a_section_keeps_the_time_that_it_states(memory, text, is_dated):
    now = memory.get(memory.add("now").id).created_at.isoformat()[:10]

    assert load(memory, text.encode(), name="log.md").errors == []
    assert records(memory, "created_at")[-1][0].startswith(TIME if is_dated else now)


def test_an_ambiguous_date_is_named_and_costs_no_text(memory):
    [remark] = load(memory, b"---\nauthor: kim\ndate: 03/04/2026\n---\n# A\ntext").remarks

    assert (remark.line, "ambiguous" in remark.reason) == (3, True)
    [(author, metadata)] = records(memory, "author", "metadata")
    assert (author, metadata["date"]) == ("kim", "03/04/2026")


def test_a_topic_file_is_one_document(memory):
    load(memory, TOPIC.replace("feedback", "project").encode())

    [record] = memory.list().records
    assert (record.kind, record.title, record.tags, record.session) == ("document", "retry-rules", ["project"], "s-1")
    assert record.content == "Retry twice, as agreed in PR #12: never more\n\n" + TOPIC.split("---\n\n")[1].strip()
    assert records(memory, "updated_at") == [(TIME,)]


@pytest.mark.parametrize(
    ("said", "description"),
    [
        pytest.param('"a \\ud800 b"', "a \\ud800 b", id="a lone surrogate"),
        pytest.param("a\n" + "".join(f"{' ' * depth}k:\n" for depth in range(40)), "a", id="deep nesting"),
        pytest.param(">\n  folded\n  text\ntags: [a]", "folded text", id="folded"),
        pytest.param("&a x\ntags: [*a, *a]", "&a x", id="aliases"),
    ],
)
def test_odd_front_matter_costs_no_text(memory, said, description):
    load(memory, f"---\nname: n\ndescription: {said}\n---\nbody".encode())

    assert records(memory, "content") == [(f"{description}\n\nbody",)]


@pytest.mark.parametrize("order", [1, -1])
def test_links_reach_their_files_whichever_comes_first(memory, order):
    files = {"MEMORY.md": "- [Retries](retry_rules.md)", "retry_rules.md": TOPIC, "queue_limits.md": "# Limits\nTen"}

    for result in ("imported", "skipped"):
        for name, text in list(files.items())[::order]:
            assert getattr(load(memory, text.encode(), name=name), result) == 1

    sources = dict(records(memory, "id", "source"))
    links = {source: [sources[one["to"]] for one in to] for source, to in records(memory, "source", "relations") if to}
    assert links == {"MEMORY.md": ["retry_rules.md"], "retry_rules.md": ["queue_limits.md"]}


def test_ralph_orchestrator_entries_last_and_keep_their_tags_and_times(memory):
    load(memory, MEMORIES.encode())

    assert records(memory, "kind", "content", "tags") == [
        ("learning", "Handlers are pure.\n# They take a clock.", ["style", "api"]),
        ("decision", "One queue.\nand no broker", None),
        ("document", "Written by hand.", None),
    ]
    assert records(memory, "created_at", "metadata")[:2] == [
        (TIME, {"id": "mem-1741080600-0a1b", "class": "Patterns", "by": "kim"}),
        ("2025-06-01T00:00:00Z", {"id": "mem-1741080600-0a1b", "class": "Decisions"}),
    ]


def test_ralph_pages_become_the_records_of_a_session(memory):
    load(memory, (PHASE + ITERATION + HANDOFF).encode())

    assert records(memory, "kind", "phase", "iteration", "session", "content") == [
        ("phase", "planning", None, None, "Key Decisions:\n- One queue"),
        ("iteration", "building", 4, None, "Tasks Completed:\n- index\n- rank\n\nError:\nTimed out"),
        ("handoff", "building", 4, "s-1", "Task In Progress:\nrank"),
    ]
    said = {
        "completed": ["index", "rank"],
        "error": "Timed out",
        "progress": "Yes",
        "tokens": "1,200",
        "cost": "$0.0300",
    }
    assert records(memory, "created_at", "metadata")[:2] == [
        (TIME, {"iterations": 3, "decisions": ["One queue"]}),
        (TIME, said),
    ]


def test_a_page_number_used_again_after_rotation_is_another_record(memory):
    load(memory, ITERATION.encode(), name="iter-004.md")

    assert load(memory, ITERATION.replace("03-04", "03-09").encode(), name="iter-004.md").imported == 1
    assert load(memory, ITERATION.encode(), name="archive/iter-004.md").skipped == 1


def test_our_own_pages_add_nothing_here_and_are_read_elsewhere(memory, open_memory, tmp_path):
    other = open_memory(state_dir=tmp_path / "other")
    session = memory.sessions.start(task="Search", project_root="/not/allowed").session_id
    memory.sessions.phase(session, to="building")
    files = memory.sessions.iterate(session, summary="Indexed", completed=["a\nb"], error="# 500").files

    assert [load(memory, one.content.encode()).skipped for one in files] == [1, 1]
    assert [load(other, one.content.encode()).imported for one in files] == [1, 1]
    said = {"summary": "Indexed", "completed": ["a\nb"], "error": "# 500"}
    assert records(other, "kind", "session", "metadata")[0] == ("iteration", session, said)


@pytest.mark.parametrize(
    ("text", "format", "word"),
    [
        (BANK, "markdown-bank", "Search"),
        (TOPIC, "claude-memory", "See"),
        (MEMORIES, "ralph-orchestrator", "pure"),
        (ITERATION, "ralph", "index"),
        ("# Session Handoff Memory\n\nFree notes with **no** labels.", "markdown-bank", "Free"),
        ('# Config\n```json\n{"content": "quoted"}\n```', "markdown-bank", "json"),
    ],
)
def test_each_format_is_told_by_content_however_saved_and_an_edit_updates_one_record(memory, text, format, word):
    assert load(memory, text.encode(), dry_run=True).imported == load(memory, text.encode(), format="markdown").imported
    windows = text.replace("\n", "\r\n")
    saved = (text.encode("utf-8-sig"), windows.encode("utf-16"), windows.encode("cp1252"), gzip.compress(text.encode()))

    for data in (*saved, f"\n\n{text.rstrip()}".encode()):
        report = load(memory, data)
        assert (report.format, report.imported, report.updated, report.errors) == (format, 0, 0, [])
    edited = text.replace(word, "changed").encode()
    assert len(load(memory, edited, on_conflict="keep").conflicts) == load(memory, edited).updated == 1


@pytest.mark.parametrize(("name", "text"), [("run.py", "# a comment\nx = 1"), ("", "#!/bin/sh\n# b"), ("", "a,b\n1,2")])
def test_what_only_resembles_markdown_is_refused(memory, name, text):
    with pytest.raises(InvalidInputError, match="markdown-bank"):
        load(memory, text.encode(), name=name)


def test_a_section_too_long_for_a_record_is_split_and_a_file_too_long_is_refused(memory, monkeypatch):
    monkeypatch.setattr("memoryd.transfer.formats.markdown.memory_bank.MAX_CONTENT", 10)

    load(memory, b"# A\none\ntwo\nthree and four")

    assert records(memory, "content") == [("one\ntwo\n",), ("three and ",), ("four",)]
    with pytest.raises(TooLargeError, match="Split it"):
        load(memory, b"# A\n" * (outline.MAX_LINES + 1))


FIELDS_WITH_TEXT = ("title", "content", "tags", "metadata", "session", "phase")
PIECES = st.sampled_from(
    [
        *("# @", "### @", "@\n===", "@\n---", "---", "```", "> @", "- @", "    @", "", "<!-- @", "-->", "[@]: @"),
        *("name: @", "description: @ #@", "tags: [@, @]", "type: &@ @", "date: @", "metadata:", "  @: @", "[[@]]"),
        *("### mem-1741080600-0a1b @", "<!-- tags: @ | @ | created: @ -->", "## Iteration 1 (@)", "**Time**: @"),
        *("# Session Handoff Memory", "**Session ID**: @", "**Phase**: @", "**Progress**: @ | Cost: @", "## Error"),
    ]
)


def test_no_word_of_any_page_is_lost_and_a_second_import_adds_nothing(memory):
    projects = count()

    @seed(6)
    @settings(max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(["# @", "---\nname: @", ITERATION, MEMORIES]), st.lists(PIECES, max_size=10))
    def holds(start, pieces):
        words, options = count(), {"project": f"p{next(projects)}", "name": "page.md"}
        text = re.sub("@", lambda _: f"w{next(words)}x", "\n".join([start, *pieces]))

        first, again = (load(memory, text.encode(), **options) for _ in range(2))

        assert (first.errors, again.skipped) == ([], first.imported)
        stored = json.dumps(records(memory, *FIELDS_WITH_TEXT, project=options["project"]))
        assert [word for word in re.findall(r"w\d+x", text) if word not in stored] == []

    holds()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("[MEMORY BANK: ACTIVE]\n\n# Context\nFocus: search", None),
        ("[MEMORY BANK: ACTIVE]\n\nWe use tabs.", None),
        ("[DRAFT]\nStatus: open\n## Focus\nSearch", None),
        ("{{project}} notes\n# Focus\nSearch", None),
        ("{a draft}\n# Focus\nSearch", "notes.md"),
        ('# Settings\n{"a": 1}\n## Focus\nSearch', None),
    ],
)
def test_markdown_that_opens_like_toon_or_json_is_markdown(memory, text, name):
    report = load(memory, text.encode(), name=name)

    assert (report.format, report.errors) == ("markdown-bank", [])


def test_a_ralph_memory_may_say_when_it_was_updated(memory):
    load(memory, b"### mem-1-a1\n> Text\n<!-- tags: a, b | created: 2025-03-11, updated: 2025-03-24 -->")

    assert records(memory, "created_at", "updated_at") == [("2025-03-11T00:00:00Z", "2025-03-24T00:00:00Z")]
