"""What two stores hold after each has edited, deleted and synced."""

import shutil

import pytest

from tests.contents import exported, load
from tests.transfer.sync.people import files_in, sync_all, text_in


def shared_fact(ann, bob, **fields):
    record_id = ann.memory.add("The timeout is 30 s.", kind="fact", **fields).id
    sync_all(ann, bob)
    return record_id


def test_a_record_arrives_with_its_id_and_its_maker_and_nothing_changes_after_that(ann, bob, folder):
    record_id = ann.memory.add("The timeout is 30 s.", kind="fact", tags=["net"]).id
    assert (ann.sync().sent, bob.sync().added) == (1, 1)
    before = files_in(folder)
    assert [(one.sent, one.added, one.updated) for one in sync_all(ann, bob)] == [(0, 0, 0)] * 2
    assert (files_in(folder), len(before)) == (before, 1)
    assert ann.view() == bob.view()
    assert [one.memory.get(record_id).synced_from for one in (ann, bob)] == [None, "ann"]
    assert "fact (shared by ann): The timeout" in bob.memory.context("timeout").text


def test_edits_to_different_fields_entries_and_tags_merge(ann, bob):
    record_id = shared_fact(ann, bob, tags=["a", "b"], metadata={"x": 1, "y": 1})
    ann.memory.patch(record_id, content="60 s", tags=["a", "c"], merge_metadata={"x": 2})
    bob.memory.patch(record_id, title="Timeout", tags=["a", "b", "d"], merge_metadata={"y": None})
    assert [one.conflicts for one in sync_all(ann, bob)] == [[], []]
    record = ann.memory.get(record_id)
    assert (record.title, record.content, record.metadata) == ("Timeout", "60 s", {"x": 2})
    assert sorted(record.tags) == ["a", "c", "d"]
    assert ann.view() == bob.view()


def test_an_edit_outlasts_what_it_replaced_however_slow_its_clock(ann, bob):
    ann.clock.advance(days=400)
    record_id = shared_fact(ann, bob)
    bob.memory.patch(record_id, content="60 s")
    assert [one.conflicts for one in sync_all(bob, ann)] == [[], []]
    assert ann.texts() == ["60 s"]


def conflicted(ann, bob):
    record_id = shared_fact(ann, bob)
    ann.memory.patch(record_id, content="45 s")
    bob.clock.advance(hours=1)
    bob.memory.patch(record_id, content="60 s")
    sync_all(ann, bob)
    return record_id


def test_a_conflict_has_one_winner_keeps_the_other_value_and_is_listed_everywhere(ann, bob, person):
    record_id, cy = conflicted(ann, bob), person("cy")
    ann.memory.patch(record_id, tags=["unrelated"])
    for one, report in zip((ann, bob, cy), sync_all(ann, bob, cy), strict=True):
        [conflict] = report.conflicts
        assert (conflict.field, conflict.kept.value, [side.value for side in conflict.others]) == (
            "content",
            "60 s",
            ["45 s"],
        )
        assert (one.texts(), one.history(record_id).count("45 s")) == (["60 s"], 1)


def test_a_conflict_is_settled_by_keeping_by_taking_or_by_editing(person):
    for name, settle, expected in (
        ("keep", lambda memory, record_id: memory.sync.settle(record_id), "60 s"),
        ("take", lambda memory, record_id: memory.sync.settle(record_id, take=["content"]), "45 s"),
        ("edit", lambda memory, record_id: memory.patch(record_id, content="50 s"), "50 s"),
    ):
        ann, bob = person(f"ann-{name}"), person(f"bob-{name}")
        ann.folder = bob.folder = ann.folder / name
        settle(ann.memory, conflicted(ann, bob))
        assert ann.memory.sync.status().conflicts == []
        assert [one.conflicts for one in sync_all(ann, bob)] == [[], []]
        assert ann.texts() == bob.texts() == [expected]


def test_one_key_or_one_text_made_on_both_sides_is_one_record(ann, bob):
    ann.memory.upsert("30 s", key="timeout", kind="fact")
    ann.memory.add("Tests use  port 0.", tags=["a"], session="s1")
    bob.clock.advance(hours=1)
    bob.memory.upsert("60 s", key="timeout", kind="fact")
    twin = bob.memory.add("Tests use port 0.", tags=["b"], session="s2").id
    bob.memory.add("See the other note.", relations=[{"type": "see", "to": twin}])
    _, report = sync_all(ann, bob)
    assert ann.view() == bob.view()
    assert ann.texts() == ["60 s", "See the other note.", "Tests use port 0."]
    assert [conflict.field for conflict in report.conflicts] == ["content"]
    by_text = {record.content: record for record in bob.records()}
    assert sorted(by_text["Tests use port 0."].tags) == ["a", "b"]
    assert by_text["See the other note."].relations[0].to == by_text["Tests use port 0."].id


def test_a_stores_own_repeats_stay_apart(ann, bob):
    for _ in range(2):
        ann.memory.add("Deployed.", dedup=False)
    sync_all(ann, bob)
    assert ann.texts() == bob.texts() == ["Deployed."] * 2


def test_keys_can_be_swapped(ann, bob):
    one, two = (ann.memory.upsert(key, key=key).id for key in "ab")
    sync_all(ann, bob)
    for record_id, key in ((one, "x"), (two, "a"), (one, "b")):
        ann.memory.patch(record_id, key=key)
    sync_all(ann, bob)
    assert {record.content: record.key for record in bob.records()} == {"a": "b", "b": "a"}


def test_a_deletion_travels_and_takes_the_text_out_of_the_folder_and_off_the_disk(ann, bob, folder, tmp_path):
    record_id = conflicted(ann, bob)
    bob.memory.delete(record_id)
    assert (bob.sync().sent, "60 s" in text_in(folder), ann.sync().deleted) == (1, False, 1)
    assert (ann.texts(), "45 s" in text_in(folder)) == ([], False)
    ann.memory.compact()
    assert not any(b"45 s" in path.read_bytes() for path in (tmp_path / "ann").rglob("*") if path.is_file())


def test_a_store_that_was_away_revives_nothing_even_by_editing(ann, bob):
    record_id = shared_fact(ann, bob, key="timeout")
    ann.memory.clear(user="ann", project="shop")
    ann.sync()
    for one in (ann, bob):
        one.clock.advance(days=400)
        one.memory.compact()
    bob.memory.patch(record_id, content="edited while away")
    ann.memory.add("The timeout is 30 s.", kind="fact", key="timeout")  # made again, on purpose
    sync_all(bob, ann)
    assert ann.texts() == bob.texts() == ["The timeout is 30 s."]
    assert record_id not in bob.view()


def test_an_older_or_missing_folder_deletes_and_reverts_nothing(ann, bob, folder, tmp_path, person):
    record_id, gone = shared_fact(ann, bob), ann.memory.add("Soon gone.").id
    sync_all(ann, bob)
    shutil.copytree(folder, tmp_path / "older")
    ann.memory.patch(record_id, content="60 s")
    ann.memory.delete(gone)
    ann.memory.add("New.")
    sync_all(ann, bob)
    for other in ("older", "missing"):
        bob.sync(tmp_path / other)
        (newcomer := person(f"new-{other}")).sync(tmp_path / other)
        assert bob.texts() == newcomer.texts() == ["60 s", "New."]


def test_a_copy_from_an_earlier_export_is_known_to_be_older(ann, bob):
    record_id = ann.memory.add("30 s").id
    load(bob.memory, exported(ann.memory).replace(b'"user":"ann"', b'"user":"bob"'))
    ann.memory.patch(record_id, content="60 s")
    assert [one.conflicts for one in sync_all(bob, ann)] == [[], []]
    assert bob.texts() == ["60 s"]


def test_each_stores_archive_is_its_own(person):
    ann, bob = person("ann", archive_days=1), person("bob", retention_days=0)
    ann.memory.upsert("Old.", key="k")
    sync_all(ann, bob)
    ann.clock.advance(days=100)
    ann.memory.compact()
    sync_all(ann, bob)
    assert (ann.texts(archived=True), bob.texts()) == (["Old."], ["Old."])
    ann.clock.advance(days=2)
    ann.memory.compact()
    sync_all(ann, bob)
    assert bob.texts() == ["Old."]


def test_a_key_that_is_used_again_after_archiving_is_an_edit(ann, bob):
    ann.memory.upsert("Old.", key="k")
    sync_all(ann, bob)
    ann.clock.advance(days=100)
    ann.memory.compact()
    ann.memory.upsert("New.", key="k")
    assert [one.conflicts for one in sync_all(ann, bob)] == [[], []]
    assert ann.texts() == bob.texts() == ["New."]


def test_one_edit_changes_one_line_and_a_dry_run_changes_nothing(ann, bob, folder):
    ids = [one.id for one in ann.memory.add_batch([{"content": f"note {n}"} for n in range(20)]).results]
    assert (ann.sync(dry_run=True).sent, folder.exists(), ann.memory.sync.status().synced) == (20, False, False)
    ann.sync()
    assert (bob.sync(dry_run=True).added, bob.texts()) == (20, [])
    before = text_in(folder).split("\n")
    ann.memory.patch(ids[7], content="changed")
    ann.sync()
    assert sum(one != other for one, other in zip(before, text_in(folder).split("\n"), strict=True)) == 1


@pytest.mark.parametrize("syncs_between", [True, False])
def test_what_is_imported_again_after_its_deletion_stays(ann, bob, syncs_between):
    for _ in range(3):
        load(ann.memory, b"# Uploads\n\nThey retry.\n", name="notes.md")
        sync_all(ann, bob)
        assert ann.texts() == bob.texts() == ["They retry."]
        bob.memory.patch(bob.records()[0].id, tags=["seen"])
        sync_all(bob, ann)
        assert [one.tags for one in ann.records()] == [["seen"]]
        ann.memory.delete(ann.records()[0].id)
        if syncs_between:
            sync_all(ann, bob)
            assert bob.texts() == []


@pytest.mark.sqlite
def test_one_text_made_in_a_store_and_in_its_copy_is_one_record(ann, person, tmp_path):
    ann.memory.add("before the copy")
    ann.memory.close()
    shutil.copytree(tmp_path / "ann", tmp_path / "laptop")
    both = person("ann"), person("laptop")
    for one in both:
        one.memory.add("on both", user="ann")
    sync_all(*both, user="ann")
    assert [one.texts(user="ann") for one in both] == [["before the copy", "on both"]] * 2
