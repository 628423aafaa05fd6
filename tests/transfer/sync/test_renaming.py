"""A rename or a merge is one store's own affair."""

import shutil

import pytest

from tests.transfer.sync.people import files_in, sync_all, text_in


def shared_id(ann, bob):
    record_id = ann.memory.add("uploads retry").id
    ann.memory.add("alerts page")
    sync_all(ann, bob)
    return record_id


@pytest.mark.parametrize("name", ["shop", "store"])
def test_stores_with_different_names_go_on_converging(ann, bob, folder, name):
    record_id, files = shared_id(ann, bob), files_in(folder)
    ann.memory.rename_project("shop", "store")
    report = ann.sync(project=name)
    assert (report.project, report.sent, report.deleted, files_in(folder)) == ("store", 0, 0, files)

    ann.memory.patch(record_id, content="uploads retry twice")
    bob.memory.delete(bob.memory.lookup("alerts").results[0].id)
    bob.memory.add("bob's")
    sync_all(ann, bob)
    assert ann.texts(project="store") == bob.texts() == ["bob's", "uploads retry twice"]


def test_a_deletion_from_before_the_rename_still_travels(ann, bob):
    ann.memory.delete(shared_id(ann, bob))
    ann.memory.rename_project("shop", "store")
    sync_all(ann, bob)
    assert ann.texts() == bob.texts() == ["alerts page"]


def test_a_new_clone_is_synced_under_the_name_that_its_folder_knows(ann, bob, folder, tmp_path):
    shared_id(ann, bob)
    ann.memory.rename_project("shop", "store")
    bob.memory.add("bob's")
    bob.sync()
    assert ann.sync(shutil.copytree(folder, tmp_path / "clone"), project="store").added == 1


@pytest.mark.parametrize("names", [("shop", "till"), ("till", "shop")], ids=str)
def test_a_merge_with_a_private_project_warns_and_deletes_nothing(ann, bob, names):
    shared_id(ann, bob)
    ann.memory.add("shared", key="k")
    sync_all(ann, bob)
    ann.memory.add("private", key="k", project="till")
    assert "shares the records of both" in ann.memory.merge_project(*names).warnings[0]
    sync_all(ann, bob)
    assert ann.texts() == bob.texts() == ["alerts page", "private", "shared", "uploads retry"]


@pytest.mark.parametrize("syncs_first", [True, False])
def test_two_projects_of_one_folder_converge_once_everyone_has_merged_them(ann, bob, syncs_first):
    shared_id(ann, bob)
    till = ann.memory.add("of the till", project="till").id
    sync_all(ann, bob, project="till")
    assert "till does not" in ann.memory.merge_project("till", "shop").warnings[-1]
    ann.sync()
    if syncs_first:
        bob.sync()
    bob.memory.merge_project("till", "shop")
    sync_all(ann, bob)
    assert ann.texts() == bob.texts() == ["alerts page", "of the till", "uploads retry"]
    ann.memory.patch(till, content="edited")
    sync_all(ann, bob)
    assert ann.texts() == bob.texts() == ["alerts page", "edited", "uploads retry"]


def test_a_store_that_takes_another_name_in_the_folder_leaves_no_text_behind(ann, folder):
    record_id = ann.memory.add("uploads retry").id
    ann.sync()
    ann.sync(name="store")
    ann.memory.delete(record_id)
    ann.sync()
    assert [path.parent.name for path in files_in(folder)] == ["store"]


def test_a_deletion_after_a_merge_takes_the_text_out_of_the_part_that_was_left(ann, folder):
    till = ann.memory.add("of the till", project="till").id
    ann.memory.add("of the shop")
    for project in ("till", "shop"):
        ann.sync(project=project)
    ann.memory.merge_project("till", "shop")
    ann.memory.delete(till)
    ann.sync()
    assert "of the till" not in text_in(folder)
    assert "of the shop" in text_in(folder)


def test_two_projects_may_each_go_by_the_others_name_in_the_folder(ann, folder):
    for project, name in (("till", "shop"), ("shop", "till")):
        ann.memory.add(f"of the {project}", project=project)
        ann.sync(project=project, name=name)
    assert len(files_in(folder)) == 2
