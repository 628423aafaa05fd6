import json

import pytest

from tests.transcripts import Claude, as_file, event, rollout

pytestmark = pytest.mark.usefixtures("migrated")

REPLY = "The cart now lives in Redis."


@pytest.fixture
def shop(write_file, tmp_path):
    write_file("code/shop/.git/HEAD", "ref: refs/heads/main")
    write_file("code/shop/.git/config", '[remote "origin"]', "url = https://example.org/acme/shop.git")
    write_file("code/shop/src/cart.py")
    return tmp_path / "code/shop"


def records(command):
    return [json.loads(line) for line in command("export").stdout.split("\n") if line]


def test_each_transcript_goes_to_its_own_project(command, write_file, shop, tmp_path):
    folders = {
        "below": (shop / "src", shop / "src/cart.py"),
        "above": (shop.parent, shop / "src/cart.py"),
        "worktree": (shop / ".claude/worktrees/x", shop / ".claude/worktrees/x/src/cart.py"),
        "moved": (tmp_path / "old/shop", tmp_path / "old/shop/src/cart.py"),
        "gone": (tmp_path / "old/blog", tmp_path / "old/blog/src/cart.py"),
        "nowhere": (tmp_path, tmp_path / "a.txt"),
    }
    for name, (folder, file) in folders.items():
        session = Claude(folder, name).user(f"Move the {name} cart").tool("Edit", "", file_path=str(file))
        write_file(f"projects/{name}/{name}.jsonl", as_file(session.lines))
    lost = rollout(event("user_message", message="Round the tax"), folder=tmp_path / "lost")
    write_file("sessions/2026/03/18/rollout.jsonl", as_file(lost))

    result = command("import", "projects", "sessions")

    assert result.returncode == 0
    assert "nowhere.jsonl:1: It was recorded outside any project" in result.stderr
    assert {one["session"]: (one["project"], one.get("paths")) for one in records(command)} == {
        **dict.fromkeys(("below", "above", "worktree", "moved"), ("acme/shop", ["src/cart.py"])),
        "gone": ("blog", ["src/cart.py"]),
        "r1": ("acme/shop", None),
    }


def test_claude_codes_folder_gives_its_turns_and_notes_and_nothing_else(command, write_file, shop):
    original = Claude(shop, "z").turn("Move the cart", REPLY)
    fork = original.fork("a").turn("Try memcached for it", "Memcached loses carts on a restart.", 9)
    fork.lines.insert(0, {"type": "queue-operation", "sessionId": "a", "timestamp": fork.lines[-1]["timestamp"]})
    write_file("projects/shop/z.jsonl", as_file(original.lines))
    write_file("projects/shop/a.jsonl", as_file(fork.lines))
    write_file("projects/shop/z/tool-results/1.json", '[{"type": "text", "text": "OUTPUT"}]')
    write_file("projects/shop/agent-1.jsonl", as_file(Claude(shop).user("always use tabs", isSidechain=True).lines))
    write_file("projects/shop/titles.jsonl", '{"type": "summary", "summary": "Cart", "leafUuid": "x"}')
    write_file("projects/shop/new.jsonl", '{"type": "unheard-of", "sessionId": "new"}')
    write_file("projects/shop/sessions-index.json", '{"entries": [{"summary": "Cart"}]}')
    write_file("projects/shop/memory/MEMORY.md", "# Notes", "Prices are in cents.")

    results = [command("import", "projects", "--json") for _ in range(2)]

    assert [(one.returncode, json.loads(one.stdout)["imported"]) for one in results] == [(0, 3), (0, 0)]
    assert [(one["project"], one.get("session")) for one in records(command)] == [
        ("acme/shop", session) for session in (None, "z", "a")
    ]


def test_a_project_that_opted_out_under_a_former_name_is_not_imported(command, write_file, shop, monkeypatch):
    monkeypatch.setenv("MEMORY_CAPTURE_EXCEPT", "till")
    command("add", "A note", "--project", "till")
    command("project", "rename", "till", "acme/shop")
    path = write_file("s1.jsonl", as_file(Claude(shop).turn("Move the cart", REPLY).lines))

    assert "turned off for acme/shop" in command("import", path).stderr
    assert len(records(command)) == 1


def test_a_project_that_opted_out_is_imported_only_by_name(command, write_file, shop, monkeypatch):
    monkeypatch.setenv("MEMORY_CAPTURE_EXCEPT", '["acme/shop"]')
    path = write_file("s1.jsonl", as_file(Claude(shop).turn("Move the cart", REPLY).lines))

    assert "turned off for acme/shop" in command("import", path).stderr
    assert records(command) == []
    assert "1 imported" in command("import", path, "--project", "acme/shop").stdout
