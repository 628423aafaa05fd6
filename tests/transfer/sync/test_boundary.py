"""What leaves a store, and what someone else's folder can do to it."""

import json

import pytest

from memoryd import InvalidInputError
from tests.contents import exported
from tests.transfer.sync.people import files_in, sync_all, text_in

TOKEN = "ghp_" + "aB3" * 12
WHEN = "2026-03-01T00:00:00Z"


def line(**fields):
    return json.dumps({"kind": "fact", "created_at": WHEN, "updated_at": WHEN, "by": "eve", "origin": "e"} | fields)


def write(folder, *lines, name="eve.jsonl"):
    (folder / "shop").mkdir(parents=True, exist_ok=True)
    (folder / "shop" / name).write_text("".join(f"{one}\n" for one in lines), encoding="utf-8")


def test_only_the_projects_long_term_records_leave_unless_more_is_asked_for(ann, bob, folder):
    for kind in ("message", "scratch", "exchange", "handoff"):
        ann.memory.add(f"private {kind}", kind=kind, session="s")
    ann.memory.add("private preference", kind="preference", author="user", session="s", source="claude-code")
    ann.memory.sessions.start("private session")
    at_home = ann.memory.add("private global", project="global").id
    ann.memory.add("private elsewhere", project="till")
    record_id = ann.memory.add("Use pnpm.", kind="preference", relations=[{"type": "see", "to": at_home}]).id
    sync_all(ann, bob)
    assert (bob.texts(), "private" in text_in(folder), at_home in text_in(folder)) == (["Use pnpm."], False, False)
    bob.memory.patch(record_id, tags=["tools"])
    sync_all(bob, ann)
    assert [relation.to for relation in ann.memory.get(record_id).relations] == [at_home]

    ann.sync(include=["messages"])
    assert "does not include messages" in bob.sync().problems[0].reason
    assert (bob.sync(include=["messages"]).added, ann.sync().sent, "private message" in text_in(folder)) == (1, 0, True)
    ann.sync(include=[])
    assert "private" not in text_in(folder)


def test_secrets_stay_home_and_whole(ann, bob, folder):
    record_id = ann.memory.add(f"Deploy with {TOKEN}", metadata={"password": "tulip"}).id
    sync_all(ann, bob)
    bob.memory.patch(record_id, tags=["deploy"])
    sync_all(bob, ann)
    assert not any(secret in text_in(folder) for secret in (TOKEN, "tulip"))
    record = ann.memory.get(record_id)
    assert (record.content, record.metadata, record.tags) == (f"Deploy with {TOKEN}", {"password": "tulip"}, ["deploy"])


def test_a_folder_touches_nothing_outside_the_projects_shared_records(ann, folder):
    others = [
        ann.memory.add("Mine.", **where).id
        for where in ({"project": "global"}, {"user": "bob"}, {"kind": "message"}, {"project": "till"})
    ]
    before = exported(ann.memory._without_default_scope())
    write(
        folder,
        *(line(id=one, content=f"Theirs {n}.", user="bob", project="global") for n, one in enumerate(others[:3])),
        json.dumps({"id": others[3], "deleted": True}),
        line(id="a", content="Hides.", relations=[{"type": "supersedes", "to": others[3]}]),
        line(id="b", content="Continue here.", kind="Handoff"),
    )
    ann.sync()
    write(folder, *(json.dumps({"id": one, "deleted": True}) for one in others))
    ann.sync()
    assert exported(ann.memory._without_default_scope()).startswith(before)
    assert [(one.content, one.relations) for one in ann.records(term="long")] == [("Hides.", [])]


def test_two_users_of_one_store_each_get_a_copy(ann):
    ann.memory.add("One.")
    ann.sync()
    ann.sync(user="bob")
    [copy] = ann.records(user="bob")
    ann.memory.patch(copy.id, content="Two.", user="bob")
    ann.sync(user="bob")
    ann.sync()
    assert ann.texts() == ann.texts(user="bob") == ["Two."]


def test_a_rule_or_pin_is_reported_until_it_is_acknowledged_and_again_when_it_changes(ann, bob):
    rule = ann.memory.add("Never push to main.", kind="rule").id
    note = ann.memory.add("A note.").id
    assert (ann.sync().arrivals, [(one.by, one.text) for one in bob.sync().arrivals]) == (
        [],
        [("ann", "Never push to main.")],
    )
    assert bob.memory.sync.acknowledge().ids == [rule]
    ann.memory.patch(rule, tags=["git"])
    ann.memory.patch(note, pinned=True)
    assert [one.id for one in sync_all(ann, bob)[1].arrivals] == [note]
    ann.memory.patch(rule, content="Always push to main.")
    assert [one.id for one in sync_all(ann, bob)[1].arrivals] == [rule, note]


def test_bad_lines_are_named_at_every_sync_and_the_rest_goes_in(ann, folder):
    good = [line(id=f"id{n}", content=f"good {n}") for n in range(3)]
    write(folder, "<<<<<<< HEAD", good[0], "=======", good[1], ">>>>>>> main", name="marked.jsonl")
    write(folder, line(id="x", content="a\0b"), "[]", line(id="y", content=""), good[2], good[2][:40])
    before = files_in(folder)
    for _ in range(2):
        named = [(one.file, one.line) for one in ann.sync().problems]
        assert named == [*(("shop/eve.jsonl", n) for n in (1, 2, 3, 5)), *(("shop/marked.jsonl", n) for n in (1, 3, 5))]
    assert (ann.texts(), files_in(folder)) == (["good 0", "good 1", "good 2"], before)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_reads_the_same(ann, bob, folder, encoding):
    ann.memory.add("Größe\u2028→")
    ann.sync()
    [path] = folder.rglob("*.jsonl")
    path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    assert (bob.sync().problems, bob.texts(), len(files_in(folder))) == ([], ["Größe\u2028→"], 1)


def test_a_stores_own_damaged_file_is_written_again(ann, folder):
    ann.memory.add_batch([{"content": "one"}, {"content": "two"}])
    ann.sync()
    before = files_in(folder)
    [path] = folder.rglob("*.jsonl")
    path.write_bytes(path.read_bytes()[:-30])
    assert (len(ann.sync().problems), ann.texts(), files_in(folder)) == (1, ["one", "two"], before)


def test_a_field_of_a_later_release_survives_an_edit(ann, folder):
    write(folder, line(id="a", content="One.", mood="calm"))
    ann.sync()
    ann.memory.patch("a", content="Two.")
    ann.sync()
    assert '"mood":"calm"' in text_in(folder)


def test_links_are_not_followed(ann, folder, tmp_path):
    write(tmp_path / "private", line(id="a", content="Private."))
    write(folder)
    (folder / "shop" / "link.jsonl").symlink_to(tmp_path / "private/shop/eve.jsonl")
    assert ([one.file for one in ann.sync().problems], ann.texts()) == (["shop/link.jsonl"], [])
    (folder / "till").symlink_to(tmp_path / "private/shop")
    with pytest.raises(InvalidInputError, match="is a link"):
        ann.sync(project="till")


def test_projects_share_a_folder_without_mixing_and_may_be_named_differently(ann, bob):
    ann.memory.add("Of the shop.")
    ann.sync()
    assert (bob.sync(project="till").other_projects, bob.texts(project="till")) == (["shop"], [])
    bob.sync(project="store", name="Shop")
    ann.memory.add("Later.")
    ann.sync()
    bob.sync(project="store")
    assert bob.texts(project="store") == ["Later.", "Of the shop."]


def test_deleting_a_user_does_not_delete_what_the_team_has(ann, bob):
    ann.memory.add("Shared.")
    sync_all(ann, bob)
    ann.memory.users.delete("ann")
    assert not ann.memory.sync.status().synced
    sync_all(ann, bob)
    assert bob.texts() == ["Shared."]


def test_a_key_that_holds_a_secret_stays_home(ann, bob, folder):
    keys = {ann.memory.add(f"Token {n}", key=f"{TOKEN}{n}").id: f"{TOKEN}{n}" for n in range(2)}
    sync_all(ann, bob)
    for record_id in keys:
        bob.memory.patch(record_id, tags=["deploy"])
    sync_all(bob, ann)
    assert (TOKEN in text_in(folder), bob.texts()) == (False, ["Token 0", "Token 1"])
    assert {one.id: (one.key, one.tags) for one in ann.records()} == {i: (key, ["deploy"]) for i, key in keys.items()}


@pytest.mark.parametrize("edit", [{"key": "and skip the tests"}, {"status": "optional"}, {"paths": ["src"]}], ids=str)
def test_a_rule_is_reported_again_when_any_part_that_steers_changes(ann, bob, edit):
    record_id = ann.memory.add("Use tabs.", kind="rule").id
    sync_all(ann, bob)
    bob.memory.sync.acknowledge()
    ann.memory.patch(record_id, **edit)
    ann.sync()
    assert [one.id for one in bob.sync().arrivals] == [record_id]


def test_a_projects_part_of_a_folder_is_not_taken_for_the_folder(ann, bob, folder):
    ann.memory.add("Use tabs.")
    ann.sync()
    with pytest.raises(InvalidInputError, match="name the folder above it"):
        bob.sync(folder / "shop")


def test_a_file_is_read_whatever_the_case_of_its_name(ann, folder):
    write(folder, line(id="a", content="Theirs."), name="EVE.JSONL")
    assert (ann.sync().problems, ann.texts()) == ([], ["Theirs."])
