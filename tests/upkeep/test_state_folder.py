"""A state folder that was there before, and may be someone's home or project."""

import os
import stat
import sys

import pytest

from memoryd import ConfigError
from memoryd.agents.hooks.seen import Seen
from memoryd.config import load_settings
from memoryd.store import changes
from memoryd.upkeep import backups

has_modes = pytest.mark.skipif(sys.platform == "win32", reason="has no such permissions")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


@has_modes
@pytest.mark.parametrize(("before", "after"), [(None, 0o700), (0o755, 0o700), (0o1777, 0o1777)])
def test_the_state_folder_is_its_owners_alone(open_memory, state_dir, before, after):
    if before:
        state_dir.mkdir()
        state_dir.chmod(before)
    open_memory()
    assert mode(state_dir) == after


@has_modes
@pytest.mark.parametrize(("other", "after"), [(None, 0o700), ("README.md", 0o755)])
def test_a_folder_with_other_things_stays_open_and_what_memoryd_writes_is_private(open_memory, state_dir, other, after):
    with open_memory() as memory:
        memory.keys.create(user="ann")
        memory.sessions.finalize(memory.sessions.start().session_id)
        memory.compact()
    if other:
        put(state_dir / other)
    state_dir.chmod(0o755)
    open_memory()

    assert mode(state_dir) == after
    assert (state_dir / "projects").is_dir()
    assert [path.name for path in state_dir.iterdir() if mode(path) & 0o077 and path.name != other] == []


@pytest.mark.parametrize("name", ["projects/shop/src/main.py", "projects/todo.txt", "files/cv.pdf", "server.json"])
def test_a_folder_where_memoryd_would_replace_something_is_refused(open_memory, state_dir, name):
    theirs = put(state_dir / name)
    before = sorted(state_dir.rglob("*"))
    with pytest.raises(ConfigError, match=theirs.name):
        open_memory()
    assert sorted(state_dir.rglob("*")) == before


@pytest.mark.sqlite
def test_a_restore_moves_nobodys_projects(memory, tmp_path):
    saved = backups.back_up(memory.settings, tmp_path / "saved.db").path
    theirs = put(tmp_path / "ann/projects/shop/src/main.py")
    with pytest.raises(ConfigError, match="state_dir"):
        backups.restore(load_settings(state_dir=tmp_path / "ann"), saved)
    assert theirs.exists()


def test_its_own_files_are_not_in_the_way_when_their_marker_is_lost(open_memory, state_dir):
    with open_memory() as memory:
        memory.sessions.finalize(memory.sessions.start().session_id)
    (state_dir / "files/.store.json").unlink()
    assert open_memory().sessions.list().sessions


def test_erasure_removes_only_a_sessions_files(memory, state_dir, monkeypatch):
    memory.sessions.finalize(memory.sessions.start(project="p").session_id)
    theirs = [put(state_dir / "projects" / name) for name in ("shop/src/main.py", "default/p/notes.txt")]
    memory.clear(user="default", project="p")
    # As for a scope that an earlier compaction has forgotten, when every folder without an owner is erased.
    found = changes.scopes_with_deletions
    monkeypatch.setattr(changes, "scopes_with_deletions", lambda *given: {*found(*given), 0})
    memory.compact()

    assert {path for path in (state_dir / "projects").rglob("*") if path.is_file()} == set(theirs)


def test_hooks_prune_only_their_own_files(state_dir):
    theirs = put(state_dir / "hooks/useCart.ts")
    (seen := Seen(state_dir, "long ago")).told.add(["an id"])
    for path in theirs.parent.iterdir():
        os.utime(path, (0, 0))
    seen.prune()

    assert list(theirs.parent.iterdir()) == [theirs]
