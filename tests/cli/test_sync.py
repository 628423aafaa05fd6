"""`memoryd sync` in real git clones, and the hooks that keep them in step."""

import json
import shutil
import subprocess

import pytest

from memoryd.agents.hooks.main import respond
from memoryd.config import background
from tests import databases
from tests.processes import eventually


class Clone:
    """A person's working tree and store. Each call makes them the current ones."""

    def __init__(self, name, tmp_path, monkeypatch, command):
        self.path, self._state = tmp_path / name / "shop", tmp_path / name / "state"
        self._name, self._monkeypatch, self._command = name, monkeypatch, command
        subprocess.run(["git", "clone", "-q", tmp_path / "acme/shop.git", self.path], check=True, capture_output=True)

    def git(self, *arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "pull.rebase=false"]
        return subprocess.run(["git", *identity, *arguments], cwd=self.path, check=True, capture_output=True).stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "memory", "--allow-empty")

    def __call__(self, *arguments):
        self._enter()
        return self._command(*arguments)

    def texts(self):
        return sorted(one["content"] for one in json.loads(self("list", "--json").stdout)["records"])

    def hook(self, name, **fields):
        self._enter()
        event = {"session_id": "s", "cwd": str(self.path), "hook_event_name": name, "source": "startup", **fields}
        return respond(json.dumps(event).encode(), {}) or {}

    def _enter(self):
        self._monkeypatch.chdir(self.path)
        for name, value in {
            "state_dir": self._state,
            "user": self._name,
            **databases.settings_for(self._state),
        }.items():
            self._monkeypatch.setenv(f"MEMORY_{name.upper()}", str(value))


@pytest.fixture
def clones(tmp_path, monkeypatch, command):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", tmp_path / "acme/shop.git"], check=True)
    ann = Clone("ann", tmp_path, monkeypatch, command)
    ann.git("checkout", "-qB", "main")
    ann("upsert", "30 s", "--key", "timeout", "--kind", "fact")
    assert ann("sync").stdout.endswith(".memoryd: 1 sent.\n")
    ann.commit()
    ann.git("push", "-qu", "origin", "main")
    return ann, Clone("bob", tmp_path, monkeypatch, command)


def test_two_clones_that_edit_one_record_merge_with_no_git_conflict(clones):
    ann, bob = clones
    bob("sync")
    for one, value in ((ann, "45 s"), (bob, "60 s")):
        one("upsert", value, "--key", "timeout", "--kind", "fact")
        one("add", f"Note on {value}")
        one("sync")
        one.commit()
    for one in (ann, bob, ann):
        one.git("pull", "-q", "--no-edit")
        one.git("push", "-q")
    assert "kept  (bob): 60 s\n    other (ann): 45 s" in bob("sync").stdout
    [conflict] = json.loads(ann("sync", "--json").stdout)["conflicts"]
    assert "both sides" not in ann("sync", "--settle", conflict["id"], "--take", "content").stdout
    ann.commit()
    ann.git("push", "-q")
    bob.git("pull", "-q")
    bob("sync")
    assert ann.texts() == bob.texts() == ["45 s", "Note on 45 s", "Note on 60 s"]


def test_one_persons_two_branches_merge_and_an_older_one_deletes_nothing(clones):
    ann, _ = clones
    for branch, value in (("feature", "45 s"), ("main", "60 s")):
        ann.git("checkout", "-qB", branch, "origin/main")
        ann("upsert", value, "--key", "timeout", "--kind", "fact")
        ann("add", f"On {branch}")
        ann("sync")
        ann.commit()
    ann.git("merge", "-q", "--no-edit", "feature")
    result = ann("sync")
    assert (result.returncode, "both sides" in result.stdout) == (0, False)
    assert ann.texts() == ["60 s", "On feature", "On main"]


def test_a_fork_reads_the_originals_folder(clones):
    _, bob = clones
    bob.git("remote", "set-url", "origin", "git@example.org:bob/shop.git")
    bob("sync")
    assert bob.texts() == ["30 s"]


def test_a_clone_goes_on_syncing_after_its_project_was_renamed(clones):
    ann, bob = clones
    ann("project", "rename", json.loads(ann("sync", "--json").stdout)["project"], "store")
    ann("add", "After the rename")
    assert ann("sync").stdout.startswith("Synced store with")
    ann.commit()
    ann.git("push", "-q")
    bob.git("pull", "-q")
    bob("sync")
    assert ann.texts() == bob.texts() == ["30 s", "After the rename"]


def test_a_damaged_file_is_named_and_the_exit_code_says_so(clones):
    _, bob = clones
    [path] = (bob.path / ".memoryd").rglob("*.jsonl")
    path.write_bytes(path.read_bytes() + b'{"id": "cut')
    result = bob("sync")
    assert (result.returncode, f"{path.name}: line 2" in result.stderr, bob.texts()) == (7, True, ["30 s"])


def test_global_is_shared_only_by_name(command, tmp_path):
    command("add", "Mine.")
    assert "--project global" in command("sync", tmp_path / "folder").stderr
    assert "1 sent" in command("sync", tmp_path / "folder", "--project", "global").stdout


def test_hooks_read_no_folder_until_the_user_has_synced_it_nor_after_it_is_forgotten(clones, monkeypatch, tmp_path):
    _, bob = clones
    monkeypatch.setattr(background, "launch", lambda arguments, log: bob(*arguments))
    bob("sync", tmp_path / "elsewhere")
    for _ in range(2):
        for event in ("SessionStart", "SessionEnd"):
            bob.hook(event)
        assert "30 s" not in bob.texts()
        bob("sync", "--dry-run")
    bob("sync")
    bob("sync", "--forget")
    bob("add", "Stays home.")
    bob.hook("SessionEnd")
    assert bob.git("status", "--porcelain") == b""


def test_hooks_then_sync_in_the_background_and_report_a_rule(clones):
    ann, bob = clones
    bob("sync")
    ann("add", "Use tabs.", "--kind", "preference")
    ann("sync")
    ann.commit()
    ann.git("push", "-q")
    bob.git("pull", "-q")

    bob.hook("SessionStart")
    eventually(lambda: "Use tabs." in bob.texts())
    assert (
        "a sync brought a preference from ann: Use tabs." in bob.hook("UserPromptSubmit", prompt="ok")["systemMessage"]
    )
    assert "systemMessage" not in bob.hook("UserPromptSubmit", prompt="ok")

    bob("add", "From bob.")
    bob.hook("SessionEnd")
    eventually(lambda: any(b"From bob." in path.read_bytes() for path in (bob.path / ".memoryd").rglob("*.jsonl")))


def test_a_teammates_preference_is_not_given_as_the_users_own_word(clones, monkeypatch):
    ann, bob = clones
    monkeypatch.setattr(background, "launch", lambda arguments, log: None)
    ann("add", "Use tabs.", "--kind", "preference", "--author", "user")
    ann("sync", bob.path / ".memoryd")
    assert "preference from ann: Use tabs." in bob("sync").stdout
    told = bob.hook("SessionStart")["hookSpecificOutput"]["additionalContext"]
    assert "preference (shared by ann): Use tabs." in told
    assert "standing instructions" not in told


def test_a_folder_that_fails_does_not_keep_a_hook_from_the_others(clones, tmp_path):
    _, bob = clones
    bob("add", "First.")
    folders = [tmp_path / name for name in "abc"]
    for folder in folders:
        bob("sync", folder)
    [own] = folders[1].rglob("*.jsonl")
    own.unlink()
    own.mkdir()
    bob("add", "Second.")
    assert "Move it away" in bob("sync", "--known").stderr
    assert all(b"Second." in next(folder.rglob("*.jsonl")).read_bytes() for folder in folders[::2])
    assert json.loads(bob("sync", folders[1], "--forget", "--json").stdout)["forgotten"] is True


def test_a_clone_of_a_renamed_remote_is_asked_once_and_does_not_split_the_team(clones):
    _, bob = clones
    bob.git("remote", "set-url", "origin", "git@example.org:acme/store.git")
    bob("add", "From bob.")
    [part] = (bob.path / ".memoryd").iterdir()
    assert f"add --as '{part.name}'" in bob("sync").stderr
    assert bob.git("status", "--porcelain") == b""
    bob("sync", "--as", part.name)
    assert (bob("sync").returncode, bob.texts()) == (0, ["30 s", "From bob."])
    assert list(part.parent.iterdir()) == [part]


@pytest.mark.parametrize("owner", ["acme", "fork"])
def test_a_package_and_its_repository_never_share_a_part_of_the_folder(clones, owner):
    ann, bob = clones
    for one in clones:
        shutil.rmtree(one.path / ".memoryd", ignore_errors=True)
        (one.path / "shop").mkdir()
        (one.path / "shop/.memoryd-project").touch()
    root, ann.path = ann.path, ann.path / "shop"
    ann("add", "Of the package.")
    ann("sync")
    ann.path = root
    assert (ann("sync").stderr, ann.texts()) == ("", ["30 s"])

    shutil.copytree(root / ".memoryd", bob.path / ".memoryd")
    bob.git("remote", "set-url", "origin", f"git@example.org:{owner}/shop.git")
    for path, texts in ((bob.path, ["30 s"]), (bob.path / "shop", ["Of the package."])):
        bob.path = path
        assert (bob("sync").stderr, bob.texts()) == ("", texts)


def test_hooks_write_nothing_into_another_repository_that_took_the_folders_place(clones):
    ann, _ = clones
    [part] = (ann.path / ".memoryd").iterdir()
    shutil.rmtree(part)
    part.with_name("blog").mkdir()
    ann("sync", "--known")
    assert not part.exists()


def test_hooks_sync_a_folder_that_began_with_nothing_to_share(clones, tmp_path):
    _, bob = clones
    bob("sync", tmp_path / "folder")
    bob("add", "Later.")
    bob("sync", "--known")
    assert b"Later." in next((tmp_path / "folder").rglob("*.jsonl")).read_bytes()
