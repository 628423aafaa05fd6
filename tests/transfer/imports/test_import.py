import io
import os

import pytest

from memoryd import InvalidInputError
from tests.contents import as_jsonl, exported, found, listed, load, parsed

pytestmark = pytest.mark.usefixtures("migrated")


def outcome(report):
    counts = {name: getattr(report, name) for name in ("imported", "updated", "skipped")}
    counts |= {"conflicts": len(report.conflicts), "errors": len(report.errors)}
    return {name: number for name, number in counts.items() if number}


def by_content(memory, **extent):
    return {line["content"]: line for line in parsed(exported(memory, **extent))}


@pytest.mark.parametrize("on_conflict", ["newer", "keep", "replace"])
@pytest.mark.parametrize("scope", [{}, {"user": "kim", "project": "moved"}])
@pytest.mark.parametrize(
    ("entries", "stored"),
    [
        pytest.param([{"content": "yes"}] * 4, 4, id="equal lines"),
        pytest.param([{"id": "1", "content": "a"}, {"id": "1", "content": "b"}], 1, id="one id twice"),
        pytest.param([{"key": "k", "content": "a"}, {"key": "k", "content": "b"}], 1, id="one key twice"),
        pytest.param([{"id": text, "key": "k", "content": text} for text in "ab"], 1, id="two ids with one key"),
        pytest.param([{"id": "x", "format_version": 1, "version": 3, "content": "a"}], 1, id="ours, without times"),
    ],
)
def test_a_second_import_changes_nothing(memory, clock, entries, stored, scope, on_conflict):
    load(memory, entries, on_conflict=on_conflict, **scope)
    before = exported(memory)
    clock.advance(days=2)

    report = load(memory, entries, on_conflict=on_conflict, **scope)

    assert (report.imported, report.updated, report.errors) == (0, 0, [])
    assert exported(memory) == before
    assert len(parsed(before)) == stored


def test_of_two_entries_with_one_key_the_second_is_listed_as_a_conflict(memory):
    report = load(memory, [{"id": text, "key": "k", "content": text} for text in "ab"])

    assert [conflict.line for conflict in report.conflicts] == [2]
    assert listed(memory) == ["a"]


def test_import_goes_by_identity_and_not_the_dedup_window(memory):
    memory.add("same")

    assert outcome(load(memory, [{"content": "same"}])) == {"imported": 1}


def test_a_file_that_grew_adds_only_its_new_lines(memory):
    load(memory, [{"content": "yes"}, {"content": "no"}])
    grown = [{"content": text} for text in ("first", "yes", "no", "yes")]

    assert outcome(load(memory, grown)) == {"imported": 2, "skipped": 2}


def test_entries_of_different_scopes_may_have_the_same_id(memory):
    entries = []
    for user in ("kim", "lee"):
        entries.append({"id": "1", "user": user, "content": f"{user} old"})
        entries.append({"id": "2", "user": user, "content": user, "relations": [{"type": "supersedes", "to": "1"}]})

    assert outcome(load(memory, entries)) == {"imported": 4}
    assert [listed(memory, user=user) for user in ("kim", "lee")] == [["kim"], ["lee"]]


def test_entries_that_name_no_scope_take_the_configured_one(open_memory):
    memory = open_memory(user="kim", project="shop")
    load(memory, [{"content": "a"}, {"content": "b", "user": None, "project": None}, {"content": "c", "user": "lee"}])

    assert [(line["user"], line["project"]) for line in parsed(exported(open_memory()))] == [
        ("kim", "shop"),
        ("kim", "shop"),
        ("lee", "shop"),
    ]


def test_moving_to_another_scope_makes_copies_whose_relations_follow(eventful):
    data = exported(eventful, project="shop")

    assert outcome(load(eventful, data, project="copy")) == {"imported": 4}

    assert exported(eventful, project="shop") == data
    copies = by_content(eventful, project="copy")
    assert not {line["id"] for line in copies.values()} & {line["id"] for line in parsed(data)}
    assert copies["timeout is thirty"]["relations"][0]["to"] == copies["timeout is sixty"]["id"]
    assert {version["project"] for version in copies["edited long ago"]["history"]} == {"copy"}
    assert found(eventful, "timeout", project="copy") == ["timeout is sixty"]
    assert outcome(load(eventful, data, project="copy")) == {"skipped": 4}


@pytest.mark.parametrize("scope", [{"user": "lee"}, {"user": "kim", "project": "other"}])
def test_an_id_that_lives_in_another_scope_is_never_overwritten(memory, scope):
    victim = memory.get(memory.add("mine", user="kim").id)
    forged = {"id": victim.id, "format_version": 1, "version": 9, "content": "theirs", **scope}

    assert outcome(load(memory, [forged], on_conflict="replace")) == {"imported": 1}
    assert memory.get(victim.id) == victim


@pytest.mark.parametrize("own_id", ["a/b", "..", "a\nb"])
def test_an_id_that_no_url_can_carry_is_replaced(api, memory, own_id):
    load(memory, [{"id": own_id, "format_version": 1, "content": "text"}])

    assert api.get(f"/v1/records/{memory.list().records[0].id}").json()["content"] == "text"


@pytest.mark.parametrize("order", [1, -1])
def test_relations_follow_their_ids_across_the_files_of_a_moved_project(memory, other, order):
    memory.add("new", project="a", relations=[{"type": "supersedes", "to": memory.add("old", project="a").id}])

    for line in parsed(exported(memory))[::order]:
        load(other, [line], project="b")

    assert listed(other, project="b") == ["new"]


def test_a_relation_follows_a_global_record_that_moved_to_the_same_user(memory, other):
    memory.add("new", project="a", relations=[{"type": "supersedes", "to": memory.add("old").id}])

    for project in ("global", "a"):
        load(other, exported(memory, project=project), user="kim")

    assert listed(other, user="kim", project="a") == ["new"]


def test_a_relation_follows_an_entry_that_was_matched_by_its_key(memory):
    stored = memory.add("thirty", key="timeout").id
    entries = [
        {"id": "1", "key": "timeout", "content": "thirty"},
        {"content": "why", "relations": [{"type": "explains", "to": "1"}]},
    ]

    assert outcome(load(memory, entries)) == {"imported": 1, "skipped": 1}
    assert by_content(memory)["why"]["relations"][0]["to"] == stored


@pytest.mark.parametrize(
    ("edits_there", "edits_here", "on_conflict", "result", "history"),
    [
        ("bc", "", "newer", "updated", "abc"),
        ("bc", "b", "newer", "updated", "abc"),
        ("bc", "", "keep", "conflicts", "a"),
        ("", "x", "newer", "conflicts", "ax"),
        ("b", "x", "newer", "conflicts", "ax"),
        ("bc", "x", "newer", "conflicts", "ax"),
        ("", "x", "replace", "updated", "axa"),
        ("b", "x", "replace", "updated", "axb"),
        ("bcde", "x", "replace", "updated", "axe"),
    ],
)
def test_two_copies_of_a_record_are_settled_once(memory, other, edits_there, edits_here, on_conflict, result, history):
    record_id = other.add("a").id
    load(memory, exported(other))
    for store, edits in ((other, edits_there), (memory, edits_here)):
        for text in edits:
            store.patch(record_id, content=text)

    report = load(memory, exported(other), on_conflict=on_conflict)
    again = load(memory, exported(other), on_conflict=on_conflict)

    assert (outcome(report), again.updated) == ({result: 1}, 0)
    assert all((conflict.line, conflict.id) == (1, record_id) for conflict in report.conflicts)
    assert "".join(version.content for version in memory.history(record_id).versions) == history


@pytest.mark.parametrize("identity", [{"id": "1"}, {"key": "k"}])
def test_a_changed_source_updates_its_record_until_someone_edits_it_here(memory, clock, identity):
    load(memory, [{"content": "one", **identity}])
    [record] = memory.list().records
    clock.advance(days=1)

    assert outcome(load(memory, [{"content": "two", **identity}], on_conflict="keep")) == {"conflicts": 1}
    assert outcome(load(memory, [{"content": "two", **identity}])) == {"updated": 1}
    assert memory.patch(record.id, content="edited").created_at == record.created_at
    assert outcome(load(memory, [{"content": "three", **identity}])) == {"conflicts": 1}
    assert listed(memory) == ["edited"]


def test_a_keyed_entry_does_not_overwrite_a_record_written_here(memory):
    memory.upsert("mine", key="k")

    assert outcome(load(memory, [{"key": "k", "content": "theirs"}])) == {"conflicts": 1}
    assert outcome(load(memory, [{"key": "k", "content": "theirs"}], on_conflict="replace")) == {"updated": 1}
    assert listed(memory) == ["theirs"]


@pytest.mark.parametrize("ours", [{}, {"format_version": 1}])
@pytest.mark.parametrize("verb", ["verify", "compact"])
def test_importing_again_does_not_undo_verifying_or_archiving(memory, clock, ours, verb):
    entry = {"id": "1", "content": "text", "created_at": "2020-01-01", "expires_at": "2020-02-01", **ours}
    load(memory, [entry])
    memory.compact() if verb == "compact" else memory.verify(memory.list().records[0].id)
    before = exported(memory)
    clock.advance(days=1)

    assert outcome(load(memory, [entry])) == {"skipped": 1}
    assert exported(memory) == before


def test_a_later_export_carries_archiving_and_restoring_across(memory, other, clock):
    record_id = other.add("text").id
    load(memory, exported(other))

    for act in (other.compact, lambda: other.restore(record_id)):
        clock.advance(days=100)
        act()
        assert outcome(load(memory, exported(other))) == {"updated": 1}
        assert exported(memory) == exported(other)


def test_a_deletion_marker_withdraws_earlier_lines_and_never_a_stored_record(memory):
    stored = memory.add("stored").id
    entries = [{"id": "1", "content": "withdrawn"}, {"id": "1", "deleted": True}, {"id": stored, "deleted": True}]

    assert outcome(load(memory, entries)) == {}
    assert listed(memory) == ["stored"]


def test_records_as_the_api_returns_them_can_be_imported(api, memory, other):
    record_id = memory.add("one").id
    memory.patch(record_id, content="two")
    *history, current = api.get(f"/v1/records/{record_id}/history").json()["versions"]

    assert outcome(load(other, [current | {"history": history, "format_version": 1}])) == {"imported": 1}
    assert other.history(record_id) == memory.history(record_id)


def test_a_file_of_many_batches_keeps_its_order_and_counts_what_is_past_retention(api, memory):
    dates = [None, "2020-01-01"]
    entries = [{"content": str(n), "created_at": dates[n % 2], "format_version": 1} for n in range(600)]

    report = api.post("/v1/import?project=a", content=as_jsonl(*entries)).json()

    assert (report["format"], report["imported"], report["past_retention"]) == ("jsonl", 600, 300)
    assert list(by_content(memory, project="a")) == [str(n) for n in range(600)]
    assert memory.compact().archived == 300


def test_the_source_may_be_a_path_or_a_pipe_but_not_text(memory, tmp_path):
    (path := tmp_path / "in.jsonl").write_bytes(as_jsonl({"content": "from a path"}))
    reader, writer = os.pipe()
    os.write(writer, as_jsonl({"content": "from a pipe"}))
    os.close(writer)

    with os.fdopen(reader, "rb") as pipe:
        assert memory.import_(path).imported == memory.import_(pipe).imported == 1
    with pytest.raises(InvalidInputError, match="binary"):
        memory.import_(io.StringIO("{}"))
    with pytest.raises(InvalidInputError, match="cannot be read"):
        memory.import_(tmp_path / "missing.jsonl")


def test_disabled_memory_imports_nothing(open_memory):
    memory = open_memory(enabled=False)

    assert load(memory, [{"content": "text"}]).reason == "disabled"
    assert exported(memory) == b""


def test_zeros_that_a_crash_left_at_the_start_cost_one_line(memory):
    report = load(memory, b'\0\0\0\0\n{"content":"a"}\n{"content":"b"}\n')

    assert (report.imported, [error.line for error in report.errors]) == (2, [1])
