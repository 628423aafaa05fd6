import re

import pytest

from memoryd.schemas.transfer import Export
from memoryd.transfer.export_folder import write_folder
from tests.contents import exported, listed, load


def work(memory, tick):
    earlier = memory.sessions.start("Search", ticket="S-1").session_id
    memory.sessions.finalize(earlier, changes_made="Added an index")
    session = memory.sessions.start("Rank", ticket="S-1").session_id
    for phase in (*memory.settings.phases[1:], None):
        for step in ("Read", "Wrote"):
            tick()
            said = f"{step} before {phase}"
            memory.sessions.iterate(session, said, decisions=[f"Chose: {said}"], learnings=[f"Saw: {said}"])
            memory.tasks.add(f"Check {said}", tags=[step[::-1]])
            memory.add(said, kind="message", session="chat", title="Later" if step == "Read" else None)
        if phase:
            tick()
            memory.sessions.phase(session, phase, decisions=[f"Went on to {phase}"])
    return session


def seen(memory, session):
    return (
        memory.context(current_session=session, budget_tokens=4_000).text,
        memory.context("before").text,
        memory.tasks.board(),
        listed(memory, session="chat"),
        memory.sessions.get(session),
    )


@pytest.mark.parametrize("format", ["markdown", "toon"])
def test_a_session_is_the_same_after_export_clear_and_import(memory, format):
    session = work(memory, tick=lambda: None)
    before, data = seen(memory, session), exported(memory, format=format)

    memory.clear(user="default", all_projects=True)
    load(memory, data)

    assert "Previous phase" in before[0]
    assert seen(memory, session) == before


def test_a_markdown_export_with_no_numbers_comes_in_the_order_of_its_ids(memory, other):
    session = work(memory, tick=lambda: None)

    load(other, re.sub(rb'"export_order":\d+,', b"", exported(memory, format="markdown")))

    assert seen(other, session) == seen(memory, session)


def test_a_session_is_the_same_when_its_records_come_kind_by_kind(memory, other, clock, tmp_path):
    session = work(memory, tick=lambda: clock.advance(seconds=1))
    with memory.export() as file:
        write_folder(file, tmp_path / "bank", Export(format="markdown"))

    for path in sorted(tmp_path.glob("bank/*/*/*.md")):
        other.import_(path)

    assert seen(other, session) == seen(memory, session)


@pytest.mark.parametrize("move", [{}, {"user": "bob"}, {"project": "till"}], ids=str)
def test_a_turn_still_names_what_it_was_given(memory, open_memory, tmp_path, move):
    texts = {"shop": "Carts expire.", "global": "Be brief."}
    given = [{"id": memory.add(text, project=project).id, "on": "start"} for project, text in texts.items()]
    memory.add("Asked: why?", kind="exchange", project="shop", session="monday", metadata={"given": [*given, None]})
    other = open_memory(state_dir=tmp_path / "other")
    for expected in (3, 0):
        with memory.export() as file:
            report = other.import_(file, **move)
        assert (report.imported, report.updated, report.conflicts) == (expected, 0, [])

    [turn] = other.list(kinds=["exchange"], **{"project": "shop"} | move).records
    *entries, odd = turn.metadata["given"]
    assert [other.get(one["id"], user=turn.user).content for one in entries] == list(texts.values())
    assert odd is None
