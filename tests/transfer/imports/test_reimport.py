import json

import pytest

from memoryd.transfer.imports.identity import derived_id, name_for_id, name_for_text, text_digest
from tests.contents import exported, listed, load

OLD = "2020-03-04T09:30:00Z"
HERE = {"name": "decisions.csv", "folder": "/a"}
ELSEWHERE = [{"name": "decisions.csv", "folder": "/b"}, {"name": "infra.csv", "folder": "/a"}, {"name": "infra.csv"}]


def table(*texts, column="ID", prefix="D-"):
    return "\n".join([f"{column},Decision", *(f"{prefix}{n},{text}" for n, text in enumerate(texts, 1))]).encode()


@pytest.mark.parametrize("place", ELSEWHERE)
@pytest.mark.parametrize("style", [{}, {"prefix": ""}, {"column": "Key"}])
def test_an_unrelated_file_does_not_overwrite_another(memory, place, style):
    load(memory, table("Bill in euros", **style), **HERE)
    report = load(memory, table("Deploy on Fridays", **style), **place)

    assert (report.updated, report.imported + len(report.conflicts)) == (0, 1)
    assert "Bill in euros" in listed(memory)
    assert load(memory, table("Bill in dollars", **style), **HERE).updated == 1


def test_a_records_file_is_still_known_after_an_export(memory, other):
    load(memory, table("Bill in euros"), **HERE)

    assert load(other, exported(memory)).remarks == []
    [conflict] = load(other, table("Deploy on Fridays"), name="infra.csv").conflicts
    assert "another file" in conflict.reason
    assert load(other, table("Deploy on Fridays"), name="infra.csv", on_conflict="replace").updated == 1


def test_a_file_that_was_moved_and_edited_still_updates(memory):
    load(memory, table("a", "b", "c"), **HERE)

    assert load(memory, table("a", "b", "edited"), name="copy.csv", folder="/b").updated == 1


@pytest.mark.parametrize("entry", [{"id": "7d444840-9dc0-11d1-b245-5ffdce74fad2"}, {"id": "a", "created_at": OLD}])
def test_a_uuid_or_a_time_of_writing_shows_an_entry_to_be_the_same_in_any_file(memory, entry):
    load(memory, [entry | {"text": "old"}], name="may.json")

    assert load(memory, [entry | {"text": "new"}], name="june.json").updated == 1


def as_the_first_release_did(memory, name, project="global", **fields):
    own = derived_id(("default", project), name)
    assert load(memory, [{"format_version": 1, "id": own, "project": project, **fields}]).imported == 1
    return own


@pytest.mark.parametrize("category", ["decision", "billing"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_what_aged_out_on_arrival_comes_back_unless_it_was_edited(memory, category, is_edited):
    fields = {"content": "We bill in euros", "category": category, "created_at": OLD}
    own = as_the_first_release_did(memory, name_for_id("a1"), **fields)
    if is_edited:
        memory.patch(own, content="In dollars", updated_at=OLD)
    assert memory.compact().archived == 1

    report = load(memory, [{"id": "a1", **fields}])

    memory.compact()
    assert (report.updated, listed(memory)) == ((0, []) if is_edited else (1, ["We bill in euros"]))


@pytest.mark.parametrize("dated", [{}, {"created_at": OLD}])
def test_a_note_that_had_its_time_here_stays_in_the_archive(memory, clock, dated):
    load(memory, [{"text": "a", **dated}])
    clock.advance(days=91)
    memory.compact()

    assert (load(memory, [{"text": "a", **dated}]).skipped, listed(memory)) == (1, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [("0001.md", "# Use Redis\nStatus: {}\n"), ("log.csv", "ID,Decision,Status\n1,Use Redis,{}\n")],
)
def test_a_decision_follows_its_status_out_of_the_archive(memory, name, text):
    for status, live in (("Accepted", 1), ("Deprecated", 0), ("Accepted", 1)):
        load(memory, text.format(status).encode(), name=name, folder="/a")

        assert len(listed(memory)) == live


def test_a_chat_may_go_back_to_an_earlier_branch(memory):
    def turn(text, parent):
        message = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": [text]}}
        return {"parent": parent, "message": message}

    mapping = {"q": turn("q", None), "a": turn("a", "q"), "b": turn("b", "q")}
    for last in "aba":
        load(memory, [{"id": "c", "title": "Cart", "create_time": 1e9, "mapping": mapping, "current_node": last}])

        assert sorted(listed(memory)) == [last, "q"]


@pytest.mark.parametrize("mark", [{"is_deleted": True}, {"replaced_by": "b"}, {"invalid_at": OLD}])
def test_only_its_own_file_takes_back_a_mark(memory, mark):
    entry = {"id": "a", "text": "Porto"}
    for one in (entry, entry | mark):
        load(memory, [one], name="new.json", folder="/a")

    load(memory, [entry], name="older.json", folder="/a")
    assert listed(memory) == []
    load(memory, [entry], name="new.json", folder="/a")
    assert listed(memory) == ["Porto"]


@pytest.mark.parametrize("has_sync_ids", [False, True])
def test_engram_entries_of_the_first_release_are_mended(memory, has_sync_ids):
    rows = [{"id": 1, "content": "In Redis"}, {"id": 2, "content": "In cookies", "deleted_at": OLD}]
    for row in rows:
        own = {"sync_id": f"obs-{row['id']}"} if has_sync_ids else {}
        row |= own | {"type": "decision", "project": "shop", "scope": "personal"}
        name = name_for_id(f"engram/observations#{row['id']}")
        as_the_first_release_did(memory, name, "shop", content=row["content"], metadata=own)
    export = json.dumps({"sessions": [], "observations": rows}).encode()

    reports = [load(memory, export, name="later.json" if has_sync_ids else "engram.json") for _ in range(2)]

    assert [(one.imported, one.updated) for one in reports] == [(0, 2), (0, 0)]
    assert listed(memory, project="shop") == ["In Redis"]


def test_an_entry_with_a_uuid_keeps_the_record_of_the_first_release(memory):
    as_the_first_release_did(memory, name_for_text("any", 1), content="Porto", metadata={"uuid": "e1"})
    memory.add("mine", metadata={"uuid": "e1"})

    for text in ("Faro", "Braga"):
        assert load(memory, [{"uuid": "e1", "text": text}]).updated == 1
    assert sorted(listed(memory)) == ["Braga", "mine"]


@pytest.mark.parametrize("is_active", [False, True])
def test_an_entry_with_a_mark_keeps_the_record_of_the_first_release(memory, is_active):
    said = {"content": "Porto", "metadata": {"is_active": is_active}}
    as_the_first_release_did(memory, name_for_text(text_digest(said), 1), **said)

    assert load(memory, [{"text": "Porto", "is_active": is_active}]).imported == 0
    assert len(listed(memory)) == is_active


def test_a_summary_that_had_swallowed_its_facts_keeps_its_record(memory):
    said = {"content": "About Bob", "metadata": {"facts": ["Likes tea"]}}
    as_the_first_release_did(memory, name_for_text(text_digest(said), 1), **said)

    load(memory, [{"summary": "About Bob", "facts": ["Likes tea"]}])

    assert sorted(listed(memory)) == ["About Bob", "Likes tea"]
