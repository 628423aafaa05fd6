"""Renaming and merging projects."""

import json
from itertools import pairwise

import pytest

from memoryd import ConflictError, InvalidInputError, NotFoundError
from memoryd.system.file_names import safe_name
from tests.contents import as_jsonl, exported, found, listed, load, parsed

pytestmark = pytest.mark.usefixtures("for_commands")


@pytest.fixture
def sound(memory, command):
    """Compacts, and has `doctor` compare the records, the index and the files."""

    def check():
        memory.compact()
        assert json.loads(command("doctor", "--dry-run", "--json").stdout)["findings"] == []

    return check


def names(memory, **extent):
    return {one.project: one.former_names for one in memory.projects(**extent).projects}


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["store", 'a "b" \\1 用户/x'])
def test_a_rename_keeps_ids_history_relations_and_the_archive(memory, sound, name):
    first = memory.add('"project":"shop"', project="shop", metadata={"project": "shop"}).id
    memory.patch(first, content="uploads retry")
    memory.add("so alert late", project="shop", relations=[{"type": "follows", "to": first}])
    load(memory, as_jsonl({"content": "old", "archived_at": "2020-01-01T00:00:00Z"}), project="shop")
    memory.add("kim's", project="shop", user="kim")
    before, history = exported(memory, user="default"), memory.history(first).versions

    def renamed(line):
        return line | {"project": name} | ({"history": [*map(renamed, line["history"])]} if "history" in line else {})

    assert memory.rename_project("shop", name).records == 3

    assert parsed(exported(memory, user="default")) == [*map(renamed, parsed(before))]
    assert memory.history(first).versions == [one.model_copy(update={"project": name}) for one in history]
    assert [one.content for one in memory.related(first).records] == ["so alert late"]
    assert found(memory, "old", project=name, archived=True) == ["old"]
    assert names(memory, user="default") == {name: ["shop"]}
    assert names(memory, user="kim") == {"shop": None}
    sound()


@pytest.mark.parametrize(("verb", "to"), [("rename_project", "store"), ("merge_project", "blog")])
def test_a_dry_run_reports_the_same_and_changes_nothing(memory, verb, to):
    for project in ("shop", "blog"):
        memory.add(f"of {project}", key="k", project=project)
    before = exported(memory), memory.projects()
    planned = getattr(memory, verb)("shop", to, dry_run=True)
    assert (exported(memory), memory.projects()) == before
    assert getattr(memory, verb)("shop", to) == planned.model_copy(update={"dry_run": False})


@pytest.mark.parametrize("steps", ["shop store", "shop mall store", "shop store shop", "shop mall store mall"])
def test_every_name_leads_to_the_last(memory, sound, state_dir, steps):
    steps = steps.split()
    memory.add("uploads retry", project="shop", key="k")
    memory.compact()
    for old, new in pairwise(steps):
        memory.rename_project(old, new)
    for name in set(steps):
        assert found(memory, "upload", project=name) == ["uploads retry"]
        assert memory.upsert("uploads retry", key="k", project=name).created is False
        assert memory.get(memory.add(f"by {name}", project=name).id).project == steps[-1]
        assert memory.stats(project=name) == memory.stats(user="default", project=name) == memory.stats()
        assert exported(memory, project=name) == exported(memory)
        assert {one.project for one in memory.events.list(project=name, after=0).events} == {steps[-1]}
    assert names(memory) == {steps[-1]: sorted(set(steps) - {steps[-1]})}
    sound()
    assert [path.name for path in (state_dir / "files/default").iterdir()] == [safe_name(steps[-1])]


def test_batches_filters_and_shared_scopes_follow(memory):
    memory.add("uploads retry", project="shop")
    memory.rename_project("shop", "store")
    memory.add_batch([{"content": name, "project": name} for name in ("shop", "store")])
    memory.upsert_batch([{"content": "keyed", "key": "k", "project": "shop"}])
    assert memory.patch_where(where={"key": "k"}, set={"tags": ["t"]}, project="shop").changed == 1
    assert memory.stats(project="store").records == 4
    assert found(memory, "upload", user="kim", shared=[{"user": "default", "project": "shop"}]) == ["uploads retry"]
    assert "uploads retry" in memory.context("upload", project="shop").text


def test_duplicates_and_retries_are_still_recognised(memory):
    first = memory.add("uploads retry", project="shop", idempotency_key="add")
    patched = memory.patch(first.id, tags=["net"], idempotency_key="patch")
    memory.rename_project("shop", "store")
    assert memory.add("uploads retry", project="shop", idempotency_key="add") == first
    assert memory.patch(first.id, tags=["net"], idempotency_key="patch") == patched
    assert [memory.add("uploads retry", project=name).existing_id for name in ("shop", "store")] == [first.id] * 2


def test_the_caches_of_another_process_follow(memory, open_memory):
    other = open_memory()
    for project in ("shop", "blog"):
        memory.add(f"uploads of {project}", project=project, metadata={"n": 1})

    def seen(**view):
        return sorted(
            (one.content, one.project) for one in other.lookup("upload", where={"metadata.n": 1}, **view).results
        )

    views = {"project": "shop"}, {"project": "blog"}, {"all_projects": True}
    assert [len(seen(**view)) for view in views] == [1, 1, 2]
    memory.merge_project("shop", "blog")
    for view in views:
        assert seen(**view) == [("uploads of blog", "blog"), ("uploads of shop", "blog")]


def test_sessions_tasks_and_their_files_follow(memory, sound, state_dir):
    session = memory.sessions.start("Retry uploads", project="shop").session_id
    memory.sessions.iterate(session, "Found the cause")
    memory.scratch.put(session, "branch", "main")
    task = memory.tasks.add("Alert", project="shop").id
    folder = state_dir / "projects/default"
    files = files_under(folder / "shop")

    memory.rename_project("shop", "store")
    sound()

    assert [path.name for path in folder.iterdir()] == ["store"]
    assert files_under(folder / "store").keys() == files.keys() != set()
    assert memory.sessions.iterate(session, "Fixed it").iteration == 2
    assert memory.scratch.get(session, "branch").value == "main"
    assert [one.session_id for one in memory.sessions.list(project="shop").sessions] == [session]
    assert memory.tasks.claim(task, "kim").project == "store"
    assert task in memory.tasks.board(project="shop").model_dump_json()


@pytest.mark.parametrize("kind", ["fact", "task", "session"])
@pytest.mark.parametrize("order", [("shop", "blog"), ("blog", "shop")], ids=str)
def test_a_key_in_both_projects_loses_nothing(memory, clock, sound, order, kind):
    ids = []
    for project in order:
        ids.append(memory.add(f"from {project}", kind=kind, key="deploy", project=project).id)
        memory.add("the same", key="same", project=project)
        clock.advance(minutes=1)
    memory.add("in the way", kind=kind, key=f"deploy@{order[0]}", project="shop")

    clashes = memory.merge_project("shop", "blog").clashes

    assert [one.archived for one in clashes] == [False, True]
    assert [clashes[0].other, clashes[0].kept] == ids
    assert [(memory.get(one).key, memory.get(one).content) for one in ids] == [
        (f"deploy@{order[0]}~2", f"from {order[0]}"),
        ("deploy", f"from {order[1]}"),
    ]
    assert {one.key for one in memory.history(ids[0]).versions} == {"deploy", f"deploy@{order[0]}~2"}
    assert listed(memory, project="blog", key="same") == listed(memory, project="blog", archived=True) == ["the same"]
    sound()


@pytest.mark.parametrize(
    ("verb", "project", "to", "error", "reason"),
    [
        ("rename_project", "shop", "blog", ConflictError, "merge them"),
        ("rename_project", "shpo", "store", NotFoundError, "shop"),
        ("rename_project", "shop", "", InvalidInputError, "to"),
        ("rename_project", "shop", "global", InvalidInputError, "to: must not be global"),
        ("merge_project", "global", "shop", InvalidInputError, "project: must not be global"),
        ("merge_project", "shop", "shop", InvalidInputError, "another project"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(memory, verb, project, to, error, reason):
    for name in ("shop", "blog", "global"):
        memory.add(name, project=name)
    before = exported(memory)
    with pytest.raises(error, match=reason):
        getattr(memory, verb)(project, to)
    assert exported(memory) == before


def test_a_merge_into_nothing_is_a_rename_and_a_repeat_moves_nothing(memory):
    memory.add("x", project="shop")
    assert "this is a rename" in memory.merge_project("shop", "store").warnings[0]
    assert memory.merge_project("shop", "store").records == memory.rename_project("shop", "store").records == 0


def test_clearing_all_of_a_former_name_is_refused_and_a_clear_of_chosen_records_follows(memory, command, sound):
    for kind in ("fact", "note"):
        memory.add(kind, kind=kind, project="shop")
    memory.rename_project("shop", "store")
    for options in ({}, {"dry_run": True}, {"term": "long"}, {"kinds": ["note"]}):
        with pytest.raises(ConflictError, match="shop is now store"):
            memory.clear(user="default", project="shop", **options)
    for name in ("clear", "reset"):
        refused = command(name, "--project", "shop")
        assert "shop is now store" in refused.stderr
        assert refused.returncode == 4
    assert memory.clear(user="default", project="shop", where={"kind": "note"}).cleared == 1
    assert memory.clear(user="default", project="store").cleared == 1
    sound()
    assert memory.projects(user="default").renamed == {"shop": "store"}
    assert memory.get(memory.add("anew", project="shop").id).project == "store"


def test_deleting_a_user_takes_their_former_names(memory, state_dir):
    memory.sessions.start("x", user="kim", project="zeppelin")
    memory.compact()
    memory.rename_project("zeppelin", "store", user="kim")
    memory.users.delete("kim")
    memory.compact()
    assert memory.projects(user="kim").renamed is None
    assert [path for path, data in files_under(state_dir).items() if b"zeppelin" in data + bytes(path)] == []
    assert memory.get(memory.add("anew", user="kim", project="zeppelin").id).project == "zeppelin"


FILES = {
    "ids.jsonl": as_jsonl({"id": "n1", "content": "one"}, {"id": "n2", "content": "two"}),
    "texts.jsonl": as_jsonl({"content": "one"}, {"content": "two", "project": "shop"}),
    "notes.md": b"# Uploads\n\nThey retry.\n\n## Limits\n\nThree times.\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("to", ["store", "blog"])
def test_a_file_that_was_imported_under_the_former_name_is_not_doubled(memory, name, to):
    memory.add("a post", project="blog")
    count = load(memory, FILES[name], name=name, project="shop").imported
    memory.merge_project("shop", to)
    before = exported(memory)
    for scope in ({"project": "shop"}, {"project": to}, {"default_project": "shop"}):
        assert load(memory, FILES[name], name=name, **scope).skipped == count > 0
    assert exported(memory) == before


def test_a_link_finds_a_file_that_arrives_after_the_rename(memory):
    load(memory, b"# Uploads\n\nThey retry. See [[alerts]].\n", name="notes.md", project="shop")
    memory.rename_project("shop", "store")
    load(memory, b"# Alerts\n\nPage someone.\n", name="alerts.md", project="shop")
    alerts = memory.lookup("page someone", project="store").results[0].id
    assert ["They retry" in one.content for one in memory.related(alerts).records] == [True]


def test_a_link_by_path_finds_a_file_that_arrives_after_the_rename(memory, command, tmp_path):
    (tmp_path / "notes.md").write_text("# Uploads\n\nSee [this](alerts.md).\n")
    (tmp_path / "alerts.md").write_text("# Alerts\n\nPage someone.\n")
    command("import", tmp_path / "notes.md", "--project", "shop")
    memory.rename_project("shop", "store")
    command("import", tmp_path / "alerts.md", "--project", "store")
    alerts = memory.lookup("page someone", project="store").results[0].id
    assert [one.title for one in memory.related(alerts).records] == ["Uploads"]


def test_a_merge_warns_of_the_threads_that_it_joins(memory):
    for project in ("shop", "blog"):
        for session in ("chat", f"only-{project}"):
            memory.add(f"of {project}", kind="message", session=session, project=project)
    warnings = memory.merge_project("blog", "shop", dry_run=True).warnings
    assert warnings == ["A session or thread that is in both projects becomes one: chat."]


def test_an_export_from_before_the_rename_comes_back_under_the_new_name(memory):
    gone = memory.add("gone", project="shop").id
    memory.add("kept", project="shop")
    data = memory.export().read()
    memory.rename_project("shop", "store")
    memory.delete(gone)
    report = load(memory, data)
    assert (report.imported, report.skipped, memory.get(gone).project) == (1, 1, "store")


def test_the_commands_list_rename_and_merge(memory, command):
    for project in ("shop", "blog"):
        memory.add(f"of {project}", key="k", project=project)
    assert "Would move" in command("project", "rename", "shop", "store", "--dry-run").stdout
    assert "Moved records from shop to store: 1." in command("project", "rename", "shop", "store").stdout
    assert "keeps its key" in command("project", "merge", "blog", "shop").stdout
    assert command("project", "list").stdout.splitlines()[-1].split() == ["store", "2", "0", "blog,", "shop"]
    assert json.loads(command("bank", "--project", "shop", "--json").stdout)["projects"][0]["records"] == 2


def test_hooks_read_and_write_under_the_former_name(memory, hook):
    memory.add("Never push to main.", kind="rule", project="shop", paths=["gone.py"])
    memory.rename_project("shop", "store")
    opening = hook("SessionStart")
    assert "Never push to main." in opening
    assert "gone.py no longer exists" in opening
    hook("Stop", "The upload client now retries three times, and then alerts.")
    assert memory.projects(project="store").projects[0].kinds == {"handoff": 1, "rule": 1}


@pytest.mark.parametrize(("old", "new", "excepted"), [("till", "shop", "till"), ("shop", "store", "store")])
def test_capture_stays_off_under_any_name_even_once_the_project_is_empty(memory, hook, monkeypatch, old, new, excepted):
    monkeypatch.setenv("MEMORY_CAPTURE_EXCEPT", excepted)
    memory.add("x", project=old)
    memory.rename_project(old, new)
    memory.clear(user="default", project=new)
    hook("Stop", "The upload client now retries three times, and then alerts.")
    assert memory.stats().records == 0
    monkeypatch.setenv("MEMORY_CAPTURE_EXCEPT", "blog")
    hook("Stop", "The upload client now retries three times, and then alerts.", session="tuesday")
    assert memory.stats().records == 1


def test_over_rest_a_clear_of_the_old_name_is_a_conflict(memory, api):
    memory.add("a note", project="shop")
    memory.rename_project("shop", "store")
    reply = api.post("/v1/clear", json={"user": "default", "project": "shop"})
    assert reply.status_code == 409
    assert "shop is now store" in reply.json()["detail"]
