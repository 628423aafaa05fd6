"""Listing users, and deleting one so that not even the name is left."""

import json
import shutil
import subprocess
import sys
import zipfile
from datetime import datetime

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from benchmarks.durability.stores import assert_consistent
from memoryd import InvalidInputError
from memoryd.agents.hooks.main import respond
from memoryd.api.app import create_app
from memoryd.config import background
from memoryd.schemas.queries import Extent
from memoryd.store.sqlite import erasure
from memoryd.store.tables import RECEIPTS, metadata
from memoryd.upkeep import backups
from tests.contents import exported, found, load
from tests.release.recordings import RECORDED, read_json

GONE = "zqgone"

SEARCH = """
import pathlib, sys
for path in (root := pathlib.Path(sys.argv[1])).rglob("*"):
    data = bytes(path.relative_to(root)) + (path.read_bytes() if path.is_file() and path.stat().st_size else b"")
    if sys.argv[2].encode() in data.lower():
        print(path.relative_to(root).as_posix())
"""


@pytest.fixture
def traces(state_dir):
    """The tables, and the paths in the state folder, whose name or bytes hold a word."""

    def search(memory, word=GONE):
        # In another process, because closing the database file here would drop SQLite's locks on it.
        paths = subprocess.check_output([sys.executable, "-c", SEARCH, state_dir, word], text=True).split("\n")[:-1]
        with memory._store.read() as tx:
            tables = [name for name, table in metadata.tables.items() if word in str(tx.rows(select(table))).lower()]
        return {*paths, *tables}

    return search


def fill(memory, clock, user):
    """Something of every sort, whose text holds the start of the user's name."""
    word = user[:6].lower()
    scope = {"user": user, "project": f"{word}-shop"}
    record = memory.add(f"{word} swims", **scope, idempotency_key="add").id
    memory.patch(record, content=f"{word} dives", idempotency_key=f"{word} patch")
    memory.add(f"{word} of old", user=user, created_at=clock.ago(days=100))
    memory.add_batch([{"content": "spaced", "user": user, "project": f"{word} "}], idempotency_key="batch")
    memory.tasks.add(f"feed {word}", **scope, idempotency_key="task")
    session = memory.sessions.start(f"paint {word}", ticket=f"{word}-1", **scope, idempotency_key="start").session_id
    memory.scratch.put(session, f"{word}-key", 1, idempotency_key=f"{word} put")
    memory.sessions.iterate(session, f"{word} dug", idempotency_key=f"{word} iterate")
    memory.events.publish("skill_invoke", name=word, user=user, project=f"{word}-events", idempotency_key="publish")
    load(memory, [{"content": f"{word} imported", "user": user}], idempotency_key=f"{word} import")
    memory.keys.revoke(memory.keys.create(**scope, name=f"{word}'s phone").id)
    memory.keys.create(user="reader", shared=[scope, {"user": "acme", "project": "handbook"}])
    return memory.keys.create(user=user)


def pages(ask, field, **fields):
    seen, cursor = [], None
    while True:
        page = ask(cursor=cursor, **fields)
        seen.append(getattr(page, field))
        if not (cursor := page.next_cursor):
            return seen


def receipts_in(memory):
    with memory._store.read() as tx:
        return len(tx.rows(select(RECEIPTS.c.key)))


def test_users_and_projects_come_in_pages_in_the_order_of_their_names(memory, clock):
    names = ["Zoe", "a/b", "ann", "ann b", "émile", "用户"]
    for name in reversed(names):
        memory.add_batch([{"content": "x", "user": name, "project": project} for project in ("shop", "blog")])
    memory.add("old", user="ann", created_at=clock.ago(days=100))
    memory.compact()
    memory.delete(memory.add("x", user="emptied").id)

    users = pages(memory.users.list, "users", limit=3)
    assert [[one.user for one in page] for page in users] == [names[:3], names[3:]]
    assert vars(users[0][2]) == {"user": "ann", "projects": 3, "records": 2, "archived": 1}
    assert [(one.user, one.records) for one in memory.users.list(project="global").users] == [("ann", 0)]
    projects = pages(memory.projects, "projects", limit=5)
    assert [len(page) for page in projects] == [5, 5, 3]
    assert [one for page in projects for one in page] == memory.projects().projects
    assert [len(page) for page in pages(memory.projects, "projects", user="ann", limit=2)] == [2, 1]
    assert memory.projects(Extent(user="ann")) == memory.projects(user="ann")


def test_a_cursor_outlives_its_user_and_a_wrong_one_is_refused(memory):
    memory.add_batch([{"content": "x", "user": name} for name in ("ann", "bob")])
    cursor = memory.users.list(limit=1).next_cursor
    for wrong in (cursor[:-2], "!", "用", "AAo", memory.projects(limit=1).next_cursor):
        with pytest.raises(InvalidInputError, match="cursor"):
            memory.users.list(cursor=wrong)
    memory.users.delete("ann")
    assert [one.user for one in memory.users.list(cursor=cursor).users] == ["bob"]


@pytest.mark.parametrize(("user", "small_bytes"), [(GONE, erasure.SMALL_BYTES), ('ZqGone/é "%_"@example.org' * 4, 0)])
def test_after_compaction_the_name_is_nowhere_and_others_have_lost_nothing(
    memory, clock, traces, monkeypatch, user, small_bytes
):
    monkeypatch.setattr(erasure, "SMALL_BYTES", small_bytes)
    fill(memory, clock, "zqkept")
    receipts = receipts_in(memory)
    fill(memory, clock, user)
    memory.compact()
    kept, counted = exported(memory, user="zqkept"), memory.users.delete(user, dry_run=True)
    assert {trace.split("/")[0] for trace in traces(memory)} >= {"files", "projects", "receipts", "api_keys", "notices"}

    assert memory.users.delete(user, idempotency_key="forget") == counted
    assert (counted.records, counted.keys, counted.grants) == (memory.stats(user="zqkept").records + 1, 2, 1)
    assert (exported(memory, user=user), found(memory, GONE, user=user, all_projects=True)) == (b"", [])
    assert {event.type for event in memory.events.list(user=user, after=0).events} == {"memory_delete"}
    memory.compact()

    assert traces(memory) == set()
    assert memory.events.list(user=user, after=0).events == []
    assert (exported(memory, user="zqkept"), receipts_in(memory)) == (kept, receipts + 1)
    assert [[grant.user for grant in key.shared] for key in memory.keys.list().keys if key.user == "reader"] == [
        ["zqkept", "acme"],
        ["acme"],
    ]
    assert_consistent(memory.settings)


@pytest.mark.parametrize(
    "leave_a_trace",
    [
        lambda memory: memory.keys.create(user=GONE),
        lambda memory: memory.keys.create(user="ann", shared=[{"user": GONE}]),
        lambda memory: memory.delete(memory.add("x", user=GONE).id, idempotency_key="once"),
    ],
    ids=["key", "grant", "receipt"],
)
def test_a_user_with_no_records_is_erased_too(memory, traces, leave_a_trace):
    leave_a_trace(memory)
    memory.compact()
    assert traces(memory)
    memory.users.delete(GONE)
    memory.compact()
    assert traces(memory) == set()


def test_receipts_that_do_not_say_whose_they_are_go_by_their_outcomes(memory, clock, traces):
    fill(memory, clock, "zqkept")
    others = receipts_in(memory)
    fill(memory, clock, GONE)
    memory._store.write(lambda tx: tx.rows(update(RECEIPTS).values(owner=None)))
    memory.users.delete(GONE)
    memory.compact()
    assert traces(memory) == set()
    assert receipts_in(memory) == others + 2  # those of the event and the scratch value hold neither a name nor an id


@pytest.mark.sqlite
def test_a_user_of_the_first_release_is_erased(open_memory, state_dir, clock, traces):
    with zipfile.ZipFile(RECORDED / "0db2465/state.zip") as archive:
        archive.extractall(state_dir)
    clock.now = datetime.fromisoformat(read_json(RECORDED / "0db2465/calls.json")["clock"]["now"])
    memory = open_memory()
    names = [one.user for one in memory.users.list().users]
    assert any("receipts" in traces(memory, name) for name in names)
    for name in names:
        memory.users.delete(name)
    memory.compact()
    assert [traces(memory, f'"{name}"') | traces(memory, f"/{name}") for name in names] == [set()] * len(names)


def test_a_retry_is_harmless_and_under_its_key_spares_what_came_later(memory):
    memory.add("before", user="ann")
    first = memory.users.delete("ann", idempotency_key="forget")
    assert (first.records, memory.users.delete("ann").records) == (1, 0)
    assert memory.add("before", user="ann").added
    assert memory.users.delete("ann", idempotency_key="forget") == first
    memory.add("bob's", user="bob")
    memory.users.delete("bob", idempotency_key="forget")
    assert [one.user for one in memory.users.list().users] == ["ann"]
    memory.compact()
    assert found(memory, "before", user="ann") == ["before"]
    assert_consistent(memory.settings)


@pytest.mark.parametrize("name", [None, "", " ", "a\nb"])
def test_a_name_that_no_user_can_have_is_refused(memory, name):
    with pytest.raises(InvalidInputError, match="user"):
        memory.users.delete(name)


def status_with(memory, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return TestClient(create_app(memory), base_url="http://localhost").get("/v1/stats", headers=headers).status_code


def test_deleting_the_last_key_leaves_the_server_closed(memory, open_memory, state_dir):
    key = memory.keys.create(user="ann").key
    memory.users.delete("ann")
    (state_dir / "keys_required").unlink()  # as on a replica that keeps no files
    assert memory.keys.list().keys == []
    assert [status_with(open_memory(), one) for one in (key, None)] == [401, 401]


@pytest.mark.sqlite
@pytest.mark.parametrize("lost", ["memory.db", "keys_required"])
def test_a_restore_does_not_bring_a_deleted_users_key_back(memory, open_memory, state_dir, tmp_path, lost):
    anns, bobs = (memory.keys.create(user=user).key for user in ("ann", "bob"))
    backups.back_up(memory.settings, tmp_path / "backup.db")
    memory.users.delete("ann")
    memory.close()
    (state_dir / lost).unlink()
    backups.restore(memory.settings, tmp_path / "backup.db")
    assert [status_with(open_memory(), key) for key in (anns, bobs)] == [401, 200]


@pytest.fixture
def set_aside(memory, clock, tmp_path):
    """The folder that a restore set aside. It holds two users, and the store holds neither."""
    backups.back_up(memory.settings, tmp_path / "empty.db")
    for user in (GONE, "zqkept"):
        fill(memory, clock, user)
    memory.close()
    return backups.restore(memory.settings, tmp_path / "empty.db").set_aside[0]


@pytest.mark.sqlite
def test_copies_that_were_set_aside_lose_the_user_and_keep_the_others(set_aside, open_memory, state_dir, traces):
    shutil.copytree(set_aside / "files", state_dir / "files-set-aside-20260101-000000")
    shutil.copytree(set_aside, backups.staging_folder(state_dir / "memory.db"))
    memory = open_memory()
    others = {path for path in traces(memory, "zqkept") if "restoring" not in path and not path.endswith("-wal")}

    assert memory.users.delete(GONE).not_erased == []

    assert (traces(memory), traces(memory, "zqkept")) == (set(), others)
    memory.close()
    backups.restore(memory.settings, set_aside / "memory.db")
    assert found(open_memory(), "dives", user="zqkept", all_projects=True) == ["zqkept dives"]


@pytest.mark.sqlite
def test_what_cannot_be_erased_is_left_as_it_is_and_reported(set_aside, open_memory, traces):
    (set_aside / "memory.db").write_bytes(damaged := b"\xff" * 100 + (set_aside / "memory.db").read_bytes()[100:])
    (own := set_aside / "projects" / GONE / "novel.txt").write_text("mine")
    memory = open_memory()

    faults = memory.users.delete(GONE, idempotency_key="forget").not_erased

    assert [fault.partition(":")[0] for fault in faults] == [
        f"{set_aside.name}/{one}" for one in ("projects", "memory.db")
    ]
    assert ((set_aside / "memory.db").read_bytes(), own.read_text()) == (damaged, "mine")
    assert {path.removeprefix(f"{set_aside.name}/") for path in traces(memory)} == {
        "memory.db",
        f"projects/{GONE}",
        f"projects/{GONE}/novel.txt",
    }


def test_files_from_when_they_were_kept_go_too(memory, open_memory, clock, traces):
    fill(memory, clock, GONE)
    memory.close()
    memory = open_memory(keep_files=False)
    memory.users.delete(GONE)
    memory.compact()
    assert traces(memory) == set()


@pytest.mark.usefixtures("for_commands")
def test_the_hooks_files_and_the_log_lose_the_user(memory, event, shop, state_dir, traces):
    for user, session, ends in ((GONE, "monday", True), (GONE, "tuesday", False), ("zqkept", "friday", False)):
        edit = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": f"{shop}/{user}.py"}}
        prompt = event("UserPromptSubmit", f"Please rename the module of {user} and fix its tests.", session=session)
        stop = event("Stop", "I renamed the module, and its tests pass again.", session=session)
        for data in (prompt, json.dumps(json.loads(prompt) | edit), *[stop] * ends):
            respond(data.encode(), {"user": user, "capture": True})
    memory.add("a claim to another's session", user=GONE, session="friday")
    background.log_file(state_dir).write_text(f"cannot write files/{GONE}/shop\ncannot write files/zqkept/shop\n")
    others = traces(memory, "zqkept")
    assert sorted(path.rpartition(".")[2] for path in traces(memory) if "hooks" in path) == ["files", "files", "turn"]

    memory.users.delete(GONE)
    memory.compact()

    assert (traces(memory), traces(memory, "zqkept")) == (set(), others)
