"""Commands and hooks agree on a folder's project."""

import json

import pytest

from memoryd.agents.hooks.main import respond
from tests.repositories import git, repository

pytestmark = pytest.mark.usefixtures("migrated")


@pytest.fixture
def run_in(command, monkeypatch):
    def run(folder, *arguments):
        monkeypatch.chdir(folder)
        done = command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)

    def run(folder, name="SessionStart", **fields):
        event = {"hook_event_name": name, "session_id": folder.name, "cwd": str(folder), **fields}
        return json.dumps(respond(json.dumps(event).encode(), {"capture": True}))

    return run


def test_memory_under_a_short_name_is_injected_into_one_subgroup_only(tmp_path, run_in, hook):
    red, blue = (repository(tmp_path / one, origin=f"h:{one}/backend/svc") for one in ("red", "blue"))
    run_in(tmp_path, "add", "Deploys need a ticket", "--project", "backend/svc")

    first, second = hook(red), hook(red)
    assert "Deploys need a ticket" in first
    assert "project rename backend/svc red/backend/svc" in first
    assert "project rename" not in second
    assert "Deploys need a ticket" not in hook(blue) + run_in(blue, "list")


def test_the_user_can_hand_memory_to_the_folder_that_it_belongs_to(tmp_path, command, run_in):
    wrong, right = (repository(tmp_path / one / "site") for one in ("home", "work"))
    run_in(tmp_path, "add", "Built with Hugo", "--project", "site")
    assert ["Hugo" in run_in(one, "list") for one in (wrong, right)] == [True, False]

    assert str(wrong) in command("project", "use", "site").stderr
    assert "blog, which has no records yet" in run_in(wrong, "project", "use", "blog")
    assert ["Hugo" in run_in(one, "list") for one in (wrong, right)] == [False, True]
    assert [command("project", "use", name).returncode for name in ("global", " ")] == [2, 2]


def test_the_rename_that_is_advised_ends_the_advice(tmp_path, run_in):
    run_in(shop := repository(tmp_path / "shop", origin="h:acme/shop"), "add", "Prices are in cents")
    git(shop, "remote", "set-url", "origin", "h:acme/store")
    run_in(shop, *json.loads(run_in(shop, "status", "--json"))["hint"].split("`")[1].split()[1:])

    status = json.loads(run_in(shop, "status", "--json"))
    assert (status["project"], status["hint"]) == ("acme/store", None)
    assert "Prices are in cents" in run_in(shop, "list")


def test_capture_stays_off_for_a_project_that_was_excepted_by_its_short_name(tmp_path, monkeypatch, run_in, hook):
    monkeypatch.setenv("MEMORY_CAPTURE_EXCEPT", "backend/svc")
    red, shop = repository(tmp_path / "red", origin="h:red/backend/svc"), repository(tmp_path / "shop")
    for folder in (red, shop):
        hook(folder, "UserPromptSubmit", prompt="From now on always use pnpm in this repository.")

    assert [one["project"] for one in json.loads(run_in(red, "status", "--json"))["projects"]] == ["shop"]


def test_a_teammate_with_the_new_remote_finds_what_was_synced_from_the_old_name(tmp_path, monkeypatch, run_in):
    run_in(mine := repository(tmp_path / "mine", origin="h:acme/shop"), "add", "Prices are in cents")
    git(mine, "remote", "set-url", "origin", "h:acme/store")
    run_in(mine, "sync", tmp_path / "drive")

    monkeypatch.setenv("MEMORY_USER", "lee")
    monkeypatch.setenv("MEMORY_STATE_DIR", str(tmp_path / "lee"))
    monkeypatch.delenv("MEMORY_DATABASE_URL", raising=False)
    run_in(theirs := repository(tmp_path / "theirs", origin="h:Acme/Store"), "sync", tmp_path / "drive")
    assert "Prices are in cents" in run_in(theirs, "list")


def test_deleting_a_user_forgets_their_folders(tmp_path, state_dir, run_in, memory):
    run_in(repository(tmp_path / "shop"), "add", "Prices are in cents", "--user", "kim")
    assert len([*state_dir.glob("project-names/*.json")]) == 1
    memory.users.delete("kim")
    assert not [*state_dir.glob("project-names/*.json")]
